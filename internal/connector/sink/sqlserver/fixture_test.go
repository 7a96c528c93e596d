package sqlserver_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

var (
	name = connector.Column{Name: "name", Type: value.Text}

	containerOf  = relationaltest.ContainerOf
	refusals     = connectortest.Refusals
	requireFault = relationaltest.RequireFault
)

// fixture exports the container "customers" to a recorder, which describes the database as a test has set it.
type fixture struct {
	relationaltest.Stream
	server *recorder
	// The members below are guarded by server.mu.
	at relational.Checkpoint
	// foreign names tables that exist and are not in at.Tables.
	foreign []string
	// shapes has the catalog's rows by a table's name.
	shapes map[string][][]string
	// traits has, by a table's name, its number of columns and whether it is referenced, intercepted and filtered, with | between them.
	traits map[string]string
	// otherwise answers what is not a question about the database's state.
	otherwise func(request) reply
}

func newFixture(t *testing.T, mode connector.Mode, columns ...connector.Column) *fixture {
	t.Helper()
	f := &fixture{Stream: relationaltest.Stream{TB: t, Container: containerOf("customers", mode, columns...)}, shapes: map[string][][]string{}}
	f.server, f.otherwise = &recorder{answer: f.answer}, func(request) reply { return reply{} }
	f.server.start(t)
	f.Target = f.server.open(t, nil)
	return f
}

func (r *recorder) open(t *testing.T, changes connector.Settings) connector.BatchTarget {
	t.Helper()
	settings := connector.Settings{"url": "sqlserver://ada@" + r.address + "?database=crm", "password": "secret", "encryption": "off"}
	maps.Copy(settings, changes)
	return relationaltest.Open(t, sqlserver.Connector{}, settings)
}

// set changes what the recorder answers.
func (f *fixture) set(change func()) {
	f.server.mu.Lock()
	defer f.server.mu.Unlock()
	change()
}

// stands says that the stream's last write has committed, in a load with that method or in none.
func (f *fixture) stands(method relational.Method) {
	at := relational.Checkpoint{Owner: f.Container.Owner, Token: f.Token, Method: method}
	if method != "" {
		at.LoadID = f.Load.ID
	}
	for _, table := range relational.Tables(f.Container) {
		at.Tables = append(at.Tables, table.Name)
		if at.Staged() {
			at.Tables = append(at.Tables, table.Part.Staging(f.Container.Name))
		}
	}
	if method == relational.Patching {
		at.Tables = append(at.Tables, relational.LeavingTable(f.Container.Name))
	}
	f.set(func() { f.at = at })
}

// onBatch answers each script that carries rows.
func (f *fixture) onBatch(answer func(request) []serverError) {
	f.set(func() {
		f.otherwise = func(r request) reply {
			if r.parameters["@batch"] == "" {
				return reply{}
			}
			return reply{errors: answer(r)}
		}
	})
}

// batches returns the scripts with rows that were sent since the last call.
func (f *fixture) batches() []request {
	return slices.DeleteFunc(f.server.take(), func(r request) bool { return r.parameters["@batch"] == "" })
}

func (f *fixture) answer(r request) (answer reply) {
	unquote := strings.NewReplacer("[dbo].[", "", "]]", "]", "]", "").Replace
	switch {
	case strings.Contains(r.sql, "select 'column'"):
		return reply{rows: f.shapes[unquote(r.parameters["@table"])]}
	case strings.Contains(r.sql, "select top (1) 1"):
		return reply{rows: [][]string{{"1"}}}
	case !strings.Contains(r.sql, "select 'checkpoint'"):
		return f.otherwise(r)
	}
	var asked []struct{ Name string }
	assert.NoError(f.TB, json.Unmarshal([]byte(r.parameters["@tables"]), &asked))
	for place, table := range asked {
		name, id := unquote(table.Name), strconv.Itoa(100+place)
		if slices.Contains(f.at.Tables, name) || slices.Contains(f.foreign, name) {
			answer.rows = append(answer.rows, append([]string{"object", strconv.Itoa(place), id, id}, catalog(cmp.Or(f.traits[name], "0|0|0|0"))[0]...))
		}
		if slices.Contains(f.at.Tables, name) {
			answer.rows = append(answer.rows, []string{"owned", id})
		}
	}
	if f.at.Notes != nil {
		notes, err := json.Marshal(f.at.Notes)
		assert.NoError(f.TB, err)
		answer.rows = append(answer.rows, []string{"notes", string(notes)})
	}
	if f.at.Owner != "" {
		answer.rows = append(answer.rows, []string{"checkpoint", f.at.Owner, f.at.Token, f.at.LoadID, string(f.at.Method)})
	}
	return answer
}

// catalog reads rows of the query for a table's shape, one to a line with | between fields.
func catalog(lines string) (rows [][]string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "|"))
	}
	return rows
}

// builtinCatalog has a column's name, type, bytes, precision, scale, nullability,
// collation, whether it is an identity, computed or generated, and its default.
const builtinCatalog = `
	column|Id|uniqueidentifier|16|0|0|0||0|0|0|
	column|PersistVersion|int|4|10|0|0||0|0|0|
	column|PersistHash|char|24|0|0|0||0|0|0|
	column|OriginEntityCode|nvarchar|2048|0|0|0||0|0|0|
	column|EntityType|nvarchar|2048|0|0|0||0|0|0|
	column|Timestamp|datetimeoffset|10|34|7|0||0|0|0|`
