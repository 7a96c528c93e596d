package importer_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
)

func TestRowsMergeIntoRecords(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	const file = "id,Name,zip,region,empty\n1,Ann,0171,NA,\n2,Bob,,EU,\n"
	first := s.load("c.csv", file, options{Name: "name"})
	require.Equal(t, []int64{2, 2, 2, 2}, []int64{first.Rows, first.Created, first.Done, first.Total})
	require.Equal(t, map[string]string{"c.id": "1", "c.Name": "Ann", "c.zip": "0171", "c.region": "NA"}, s.values("1"))
	require.Equal(t, "Ann", *s.record("/C#import:1").Name)
	require.Equal(t, value.Text, s.keys()["c.empty"])

	head := s.head()
	require.EqualValues(t, 2, s.load("c.csv", file, options{Name: "name"}).Unchanged)
	require.Equal(t, head, s.head())

	s.load("c.csv", " ID , NAME ,zip\n1,Anna,\n", options{KeepExisting: true})
	require.Equal(t, map[string]string{"c.id": "1", "c.Name": "Anna", "c.zip": "0171", "c.region": "NA"}, s.values("1"))
	require.EqualValues(t, 1, s.load("c.csv", "id,zip\n1,\n", options{}).Updated)
	s.load("c.jsonl", `{"id": 1.0, "region": ""}`+"\n"+`{"id": 2, "region": null}`, options{})
	require.Equal(t, map[string]string{"c.id": "1.0", "c.Name": "Anna", "c.region": ""}, s.values("1"))
	require.Equal(t, map[string]string{"c.id": "2", "c.Name": "Bob"}, s.values("2"))
}

func TestJSONRegistersKeysByTypeAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	i := s.load("c.json", `[
		{"id": 1, "n": 9007199254740993, "ok": true, "mixed": 1.50, "deep": "x", "none": null, "text": "\\u0000"},
		{"id": 2, "n": 12345678901234567.89, "mixed": "N/A", "deep": {"b": 1.10, "a": []}}]`, options{})
	require.Equal(t, map[string]value.Type{
		"c.id": value.Number, "c.n": value.Number, "c.ok": value.Boolean, "c.mixed": value.Text, "c.deep": value.JSON, "c.text": value.Text,
	}, s.keys())
	require.Equal(t, map[string]string{
		"c.id": "1", "c.n": "9007199254740993", "c.ok": "true", "c.mixed": "1.50", "c.deep": `"x"`, "c.text": `\u0000`,
	}, s.values("1"))
	require.Equal(t, map[string]string{"c.id": "2", "c.n": "12345678901234567.89", "c.mixed": "N/A", "c.deep": `{"a":[],"b":1.10}`}, s.values("2"))
	require.Contains(t, notices(i), `Column "mixed" mixes types from line 3`)

	s.load("c.csv", "id,deep\n1,\"[1, 2]\"\n", options{})
	require.Equal(t, "[1,2]", s.values("1")["c.deep"])
}

func TestBadRowsStopTheImportUnlessAFlagSaysOtherwise(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	file := "id,n,note\n1,5,ok\n2,N/A,x\n,7,x\n4,8\n5,9,Ac\x00me\n6,1,caf\xe9\n7,1," + strings.Repeat("x", record.MaxRecordBytes) + "\n8,2,ok\n"
	opts := options{ColumnTypes: []string{"N=integer"}}
	failed := s.refuse("c.csv", file, opts)
	all := []importer.Problem{{Line: 3, Column: "n"}, {Line: 4, Column: "id"}, {Line: 5}, {Line: 6, Column: "note"}, {Line: 7, Column: "note"}, {Line: 8}}
	require.Equal(t, all, places(failed))
	require.Equal(t, `key c.n has type integer, and "N/A" is not a whole number`, failed.Problems[0].Message)
	require.Contains(t, failed.Problems[4].Message, "--encoding")
	require.Contains(t, failed.Error, "--skip-bad-rows")

	opts.SkipBadRows, opts.DryRun = true, true
	require.EqualValues(t, 6, s.load("c.csv", file, opts).Skipped)
	require.Empty(t, s.keys())
	require.Zero(t, s.head())

	opts.DryRun = false
	skipped := s.load("c.csv", file, opts)
	require.Equal(t, []int64{8, 2, 6}, []int64{skipped.Rows, skipped.Created, skipped.Skipped})
	require.Equal(t, all, places(skipped))

	opts.NullBadCells, opts.Nulls = true, []string{"N/A"}
	nulled := s.load("c.csv", file, opts)
	require.Equal(t, []int64{3, 3}, []int64{nulled.Created, nulled.Skipped})
	require.Equal(t, all[1:], places(nulled))
	require.Equal(t, map[string]string{"c.id": "5", "c.n": "9"}, s.values("5"))
}

func TestAProblemInAOneLineArrayNamesItsObject(t *testing.T) {
	t.Parallel()
	i := newServer(t).refuse("c.json", `[{"id":1,"name":"Acme"},{"id":2,"name":"Ac\u0000me"},{"id":3,"name":"\ud83d"}]`, options{})
	require.Equal(t, []importer.Problem{{Line: 1, Column: "name"}, {Line: 1, Column: "name"}}, places(i))
	require.Contains(t, i.Problems[0].Message, `object 2: "Ac\x00me" holds a NUL`)
	require.Contains(t, i.Problems[1].Message, "half of a character")
}

func TestProblemsAreCountedPastThoseListed(t *testing.T) {
	t.Parallel()
	i := newServer(t).refuse("c.csv", "id,a\n"+strings.Repeat(",x\n", 1500), options{})
	require.EqualValues(t, 1500, i.ProblemCount)
	require.Len(t, i.Problems, importer.MaxProblems)
}

func TestLaterRowsOrFlagsSettleDoubtfulValues(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	opts := options{ColumnTypes: []string{"day=date", "n=number"}}
	const doubtful = "id;day;n\n1;01/02/2024;1.234\n"
	i := s.refuse("c.csv", doubtful, opts)
	require.Contains(t, i.Problems[0].Message, "day=dd/MM/yyyy")
	require.Contains(t, i.Problems[1].Message, "--decimal-separator")

	i = s.load("c.csv", doubtful+"2;13/02/2024;0,5\n", opts)
	require.Empty(t, i.Problems)
	require.Contains(t, notices(i), "day first")
	require.Equal(t, map[string]string{"c.id": "1", "c.day": "2024-02-01", "c.n": "1234"}, s.values("1"))

	s.load("c.csv", doubtful, options{DateFormats: []string{"day=yyyy/MM/dd", "day=MM/dd/yyyy", "day=dd/MM/yyyy"}, DecimalSeparator: "."})
	require.Equal(t, map[string]string{"c.id": "1", "c.day": "2024-01-02", "c.n": "1.234"}, s.values("1"))

	s.load("c.csv", "id,at\n1,1.2.24 13:05\n", options{DateFormats: []string{"at=d.M.yy HH:mm"}})
	require.Equal(t, "2024-02-01T13:05:00Z", s.values("1")["c.at"])
}

func TestKeys(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	composite := s.load("c.csv", "a,b\nx|y,z\nx,y|z\nx\\,y\\|z\n", options{Key: []string{"a", "b"}})
	require.EqualValues(t, 3, composite.Created)
	require.Equal(t, "x|y", s.values(`x\|y|z`)["c.a"])

	repeated := s.load("c.csv", "id,v\nab1,1\nAB1,2\nab1 ,3\n\nab1,4\n", options{})
	require.Equal(t, []int64{3, 1}, []int64{repeated.Created, repeated.Updated})
	require.Equal(t, "4", s.values("ab1")["c.v"])
	require.Contains(t, notices(repeated), `"ab1" is on line 2 and again on line 6`)
	require.Contains(t, notices(repeated), "end with a space, the first on line 4")

	require.Contains(t, notices(s.load("c.csv", "id\n1\n2.0\n", options{})), "end in .0, the first on line 3")

	s.load("c.csv", "n\n007\n8.0\n", options{Key: []string{"n"}, ColumnTypes: []string{"n=integer"}})
	require.Equal(t, "7", s.values("007")["c.n"])
	require.Equal(t, "8", s.values("8")["c.n"])
}

func TestEdgesOfATypeAreReplaced(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	opts := options{Edges: []string{"rep=ServedBy:Employee#hr", "deputy=/ServedBy:/Employee", "boss=/ReportsTo:/C"}}
	s.load("c.csv", "id,rep,deputy,boss\n1,3,4,2\n", opts)
	reports := record.Edge{Type: "/ReportsTo", To: "/C#import:2"}
	require.Equal(t, []record.Edge{reports, {Type: "/ServedBy", To: "/Employee#hr:3"}, {Type: "/ServedBy", To: "/Employee#import:4"}}, s.record("/C#import:1").Edges)

	s.load("c.jsonl", `{"id": 1, "rep": 5.0}`, opts)
	require.Equal(t, []record.Edge{reports, {Type: "/ServedBy", To: "/Employee#hr:5"}}, s.record("/C#import:1").Edges)

	opts.KeepExisting = true
	require.EqualValues(t, 1, s.load("c.csv", "id,rep,deputy,boss\n1,,,\n", opts).Unchanged)
	opts.KeepExisting = false
	s.load("c.csv", "id,rep,deputy,boss\n1,,,2\n", opts)
	require.Equal(t, []record.Edge{reports}, s.record("/C#import:1").Edges)
}

func TestARecordThatOutgrowsTheLimitIsAProblemOnItsLine(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	half := strings.Repeat("x", record.MaxRecordBytes/2)
	s.load("c.csv", "id,a,b\n2,"+half+",\n", options{})
	file := "id,b\n1,small\n2," + half + "\n"
	require.Equal(t, []importer.Problem{{Line: 3}}, places(s.refuse("c.csv", file, options{})))
	i := s.load("c.csv", file, options{SkipBadRows: true})
	require.Equal(t, []int64{1, 1}, []int64{i.Created, i.Skipped})
}

func TestMistakenOptionsAreRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.load("c.csv", "id,Total,Due Date\n1,5,x\n", options{})
	for want, opts := range map[string]options{
		"sluice vocabulary set-type c.Total number":    {ColumnTypes: []string{"total=number"}},
		"sluice vocabulary set-type 'c.Due Date' date": {DateFormats: []string{"due date=dd/MM/yyyy"}},
		"COLUMN=type":                {ColumnTypes: []string{"total"}},
		`unknown type "float"`:       {ColumnTypes: []string{"x=float"}},
		"two types":                  {ColumnTypes: []string{"x=date", "X=text"}},
		"has no year":                {DateFormats: []string{"x=dd/MM"}},
		"/EdgeType:/FarType":         {Edges: []string{"x=/ServedBy"}},
		"--key":                      {Key: []string{}},
		"given twice":                {Key: []string{"id", "ID"}},
		"--vocabulary":               {EntityType: "/Acme.Customer"},
		"without a colon":            {Origin: "a:b"},
		"unknown format":             {Format: "xls"},
		"unknown encoding":           {Encoding: "ebcdic"},
		"is not a delimiter":         {Delimiter: "||"},
		"is not a decimal separator": {DecimalSeparator: "'"},
	} {
		_, err := s.try("c.csv", "id\n1\n", opts)
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.List(err), want)
	}
	require.Contains(t, s.refuse("c.csv", "id,name\n1,x\n", options{Name: "nam"}).Error, `did you mean "name"?`)
	require.Contains(t, s.refuse("c.csv", "id,"+strings.Repeat("x", 300)+"\n1,x\n", options{}).Error, "rename the column")
}
