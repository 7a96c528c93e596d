package importer_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/record"
)

// shown returns a record's name, or "-", and then the type and far end of each edge.
func (s *server) shown(code string) []string {
	s.t.Helper()
	r := s.record(code)
	shown := []string{"-"}
	if r.Name != nil {
		shown[0] = *r.Name
	}
	for _, edge := range r.Edges {
		shown = append(shown, edge.Type+" "+string(edge.To))
	}
	return shown
}

func (s *server) write(w record.Write) {
	s.t.Helper()
	_, err := s.store.Write(s.t.Context(), []record.Write{w})
	require.NoError(s.t, err)
}

func set(key, text string) []record.Property {
	return []record.Property{{Key: key, Input: value.Input{Text: text, Type: value.Text}}}
}

func TestNamesAndEdgesFollowTheirKeys(t *testing.T) {
	t.Parallel()
	first := newServer(t)
	s := serverOn(t, first.pool)
	const one = "/C#import:1"
	s.load("c.csv", "id\n1\n", options{})
	first.load("c.csv", "id,surname,rep\n1,Berg,3\n", options{Name: "surname", Edges: []string{"rep=/ServedBy:/E"}, ColumnTypes: []string{"rep=integer"}})

	i := s.load("c.csv", "id,SURNAME,Rep\n1,Dahl,4\n2,Eide,007\n", options{})
	require.Equal(t, []string{"Dahl", "/ServedBy /E#import:4"}, s.shown(one), "a later file, on another server")
	require.Equal(t, []string{"Eide", "/ServedBy /E#import:007"}, s.shown("/C#import:2"), "a new record")
	require.Contains(t, notices(i), "2 do not exist, such as /E#import:4 on line 2")
	s.write(record.Write{Code: "/C#import:2", Properties: set("c.rep", "8")})
	require.Equal(t, []string{"Eide", "/ServedBy /E#import:8"}, s.shown("/C#import:2"), "an edit")

	s.write(record.Write{Code: one, Name: new(value.Of("By hand")), Edges: []record.Edge{{Type: "ServedBy", To: "/E#import:9"}}})
	require.EqualValues(t, 1, s.load("c.csv", "id,surname,rep\n1,Dahl,4\n", options{}).Unchanged)
	s.write(record.Write{Code: one, Properties: set("C.REP", "5")})
	require.Equal(t, []string{"By hand", "/ServedBy /E#import:5", "/ServedBy /E#import:9"}, s.shown(one), "only the key's own edge moves")
	s.write(record.Write{Code: one, Properties: append(set("c.surname", "Foss"), set("c.rep", "6")...), Name: new(value.Of("Ms Foss")), ClearEdgeTypes: []string{"ServedBy"}})
	require.Equal(t, []string{"Ms Foss"}, s.shown(one), "what a write says comes first")
	s.write(record.Write{Code: one, Replace: true, Properties: append(set("c.surname", "Foss"), set("c.rep", "6")...)})
	require.Equal(t, []string{"Foss", "/ServedBy /E#import:6"}, s.shown(one), "a replace")
	s.load("c.csv", "id,surname,rep\n1,,\n", options{})
	require.Equal(t, []string{"-"}, s.shown(one), "empty cells")

	s.load("c.csv", "id,surname,rep\n1,Lund,3\n", options{Origin: "crm"})
	require.Equal(t, []string{"Lund", "/ServedBy /E#import:3"}, s.shown("/C#crm:1"), "another origin")
	roles, err := record.RolesOf(t.Context(), s.pool, []string{"c.surname"})
	require.NoError(t, err)
	require.Contains(t, roles, record.KeyRole{Key: "c.surname", Role: record.RoleName, Scope: "/C#crm"}, "masks must know of it")

	s.load("c.csv", "id,surname,company\n1,Berg,Acme\n", options{Name: "company"})
	s.load("c.csv", "id,surname,rep\n1,Moe,3\n", options{Forget: []string{"rep"}})
	require.Equal(t, []string{"Acme"}, s.shown(one), "a replaced and a forgotten rule")
}

func TestANameFollowsTheSourceThatGaveIt(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const one = "/C#import:1"
	s.load("c.csv", "id,name\n1,Ann\n", options{Name: "name"})
	s.load("erp.csv", "id,label\n1,ANN AS\n", options{Vocabulary: "erp", Name: "label"})
	s.load("c.csv", "id,name\n1,Anna\n", options{})
	require.Equal(t, []string{"ANN AS"}, s.shown(one))
	s.load("erp.csv", "id,label\n2,Other\n", options{Vocabulary: "erp", Snapshot: true, Force: true})
	require.Equal(t, []string{"Anna"}, s.shown(one))
}

func TestABadCellLeavesTheStoredValue(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	opts := options{Name: "n", ColumnTypes: []string{"n=integer", "rep=integer"}, Edges: []string{"rep=/ServedBy:/E", "deputy=/ServedBy:/E"}}
	s.load("c.csv", "id,n,rep,deputy,note\n1,5,3,4,old\n", opts)
	opts.NullBadCells = true
	for _, opts.Snapshot = range []bool{false, true} {
		i := s.load("c.csv", "id,n,rep,deputy,note\n1,five,three,6,new\n", opts)
		require.Len(t, i.Problems, 2)
		require.Equal(t, map[string]string{"c.id": "1", "c.n": "5", "c.rep": "3", "c.deputy": "6", "c.note": "new"}, s.values("1"))
		require.Equal(t, []string{"5", "/ServedBy /E#import:3", "/ServedBy /E#import:6"}, s.shown("/C#import:1"))
	}
}

func TestEdgesThatLeadNowhere(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	employees := s.load("e.csv", "id,boss\n3,4\n4,\n", options{EntityType: "E", Origin: "hr", Edges: []string{"boss=/ReportsTo:/E"}})
	require.Empty(t, employees.Notices, "a far end may come later in the file")
	s.write(record.Write{Code: "/E#hr:4", Codes: []string{"/E#hr:44"}})

	const file = "id,rep\n1,3\n2,44\n3,3\n"
	withEdge := func(edge string) options { return options{Origin: "crm", Edges: []string{edge}} }
	require.Contains(t, s.refuse("c.csv", file, withEdge("rep=/ServedBy:/E")).Error, "pass --edge rep=/ServedBy:/E#hr")
	require.Empty(t, s.load("c.csv", file, withEdge("rep=/ServedBy:/E#hr")).Notices)
	require.Contains(t, notices(s.load("c.csv", file+"4,5\n", withEdge("rep=/ServedBy:/E#hr"))), `Of the 3 records that column "rep" names, 1 do not exist, such as /E#hr:5 on line 5`)
	require.Contains(t, notices(s.load("c.csv", file, withEdge("rep=/ServedBy:/E#crm"))), "2 do not exist")

	// The only far end that is missing comes after more than one batch of others, and twice.
	large := countingRows("id,boss\n", "%d,%[1]d\n", 10_001) + "x,nobody\ny,nobody\n"
	checked := s.load("c.csv", large, options{Edges: []string{"boss=/ReportsTo:/C"}, DryRun: true})
	require.Contains(t, notices(checked), `Of the 10002 records that column "boss" names, 1 do not exist, such as /C#import:nobody on line 10003`)
}

// countingRows returns a header, and a row for each of count numbers from 100.
func countingRows(header, row string, count int) string {
	file := []byte(header)
	for i := range count {
		file = fmt.Appendf(file, row, 100+i)
	}
	return string(file)
}

func TestAKeyWithPointZeroMakesNoSecondRecord(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.load("c.csv", "id\n42\n", options{})
	require.Contains(t, s.refuse("c.csv", "id\n42.0\n", options{}).Error, "sluice vocabulary set-type c.id integer")
	require.Contains(t, s.refuse("c.csv", countingRows("id\n", "%d.0\n", 10_001)+"42.0\n", options{}).Error, "has 42.0")
	require.Contains(t, s.refuse("c.csv", "id,boss\n1,42.0\n", options{Edges: []string{"boss=/ReportsTo:/C"}}).Error, "--column-type boss=integer")
	require.EqualValues(t, 1, s.load("c.csv", "id\n42.0\n", options{ColumnTypes: []string{"id=text"}}).Created)
	require.EqualValues(t, 1, s.load("c.csv", "id\n42.0\n", options{}).Unchanged)
}
