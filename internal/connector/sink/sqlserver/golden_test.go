package sqlserver_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

var survey = regexp.MustCompile(`select ('checkpoint'|'column'|top \(1\) 1)`)

// scenarios between them send every kind of statement. Each has a file in testdata.
var scenarios = map[string]func(*testing.T) *fixture{
	"check": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.set(func() { f.otherwise = permitted(nil) })
		require.NoError(t, f.Target.Check(t.Context()))
		return f
	},
	"first_load": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, connector.Column{Name: "it's 東京; --", Type: value.Text},
			connector.Column{Name: "n", Type: value.Integer}, connector.Column{Name: "amount", Type: value.Number},
			connector.Column{Name: "ok", Type: value.Boolean}, connector.Column{Name: "day", Type: value.Date},
			connector.Column{Name: "at", Type: value.DateTime}, connector.Column{Name: "more", Type: value.JSON})
		f.Container.Codes, f.Container.Outgoing = true, true
		require.NoError(t, f.Begin(true))
		f.stands(relational.InPlace)
		require.NoError(t, f.Stage(linked(f.Row("a", "Łódź 🏭", "9007199254740993", "19.90", "true", "0001-01-01", "9999-12-31T23:59:59.999999999Z", `{"a":1}`))))
		f.stands(relational.InPlace)
		require.NoError(t, f.Publish())
		return f
	},
	"live_changes": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, name)
		f.Container.Codes, f.Container.Incoming = true, true
		f.stands("")
		changed, deleted := linked(f.Row("a", "Ada")), f.Row("b")
		changed.Incoming.Partial, deleted.Change = true, connector.Delete
		require.NoError(t, f.Write(changed, deleted))
		return f
	},
	"refused_row": func(t *testing.T) *fixture {
		f := newFixture(t, connector.EventLog, name)
		f.stands("")
		f.onBatch(func(request) []serverError { return []serverError{{547, "A constraint failed."}} })
		require.Len(t, refusals(t, f.Write(f.Row("a", "Ada"))), 1)
		return f
	},
	"reprocess": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, connector.Column{Name: "name", Type: value.Text, Native: "nvarchar(200)"},
			connector.Column{Name: "City", Type: value.Text}, connector.Column{Name: "retyped", Type: value.Date})
		f.Container.Codes = true
		f.stands("")
		f.Container.Codes = false
		f.FormerColumns = []string{"name", "city", "retyped", "gone"}
		f.set(func() { f.otherwise = withView })
		reload(t, f, relational.Replacing, builtinCatalog+`
			column|name|nvarchar|200|0|0|1|Polish_CS_AS|0|0|0|
			column|city|nvarchar|-1|0|0|1||0|0|0|
			column|retyped|int|4|10|0|1||0|0|0|
			column|gone|bit|1|1|0|1||0|0|0|DF_gone
			column|theirs|bit|1|1|0|1||0|0|0|
			column|computed|int|4|10|0|1||0|1|0|
			index|PK_customers|1||Id
			index|by_name|0|([name] IS NOT NULL)|name
			index|by_name|0|([name] IS NOT NULL)|PersistVersion
			index|by_computed|0||computed
			check|([name]<>N'poison')
			check|([computed]>(0))`)
		return f
	},
	"reprocess_under_a_foreign_key": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.stands("")
		reload(t, f, relational.Replacing, builtinCatalog+"\nindex|PK_customers|1||Id\nreferenced")
		return f
	},
	"difference": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, connector.Column{Name: "label", Type: value.Text})
		f.FormerColumns = []string{"name"}
		f.stands("")
		f.set(func() {
			f.shapes["customers"] = catalog(builtinCatalog + "\ncolumn|name|nvarchar|-1|0|0|1||0|0|0|\nindex|PK_customers|1||Id")
		})
		require.NoError(t, f.BeginDifference(connector.ColumnChanges{Renamed: []connector.Rename{{From: "name", To: "label"}}}))
		f.stands(relational.Patching)
		require.NoError(t, f.Stage(f.Row("a", "Ada"), f.Deleted("b")))
		f.stands(relational.Patching)
		require.NoError(t, f.Publish())
		return f
	},
	"customised_tables": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, name)
		f.Container.Codes = true
		f.stands("")
		f.set(func() { f.traits = map[string]string{"customers": "7|0|1|0", "customersCodes": "5|0|1|1"} })
		require.NoError(t, f.Write(linked(f.Row("a", "Ada")), f.Deleted("b")))
		return f
	},
	"required_column": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Load.ID = "load"
		f.stands(relational.Replacing)
		f.set(func() { f.at.Notes = map[string]relational.Note{"customers": {Required: "note"}} })
		require.NoError(t, f.Stage(f.Row("a")))
		return f
	},
	"replace_history": func(t *testing.T) *fixture {
		f := newFixture(t, connector.EventLog)
		f.stands("")
		f.set(func() { f.traits = map[string]string{"customers": "9|0|1|0"} })
		reload(t, f, relational.Replacing, eventCatalog)
		return f
	},
	"swap":           swapBesideAConflict,
	"existing_table": writeToAnExistingTable,
	"survey": func(t *testing.T) *fixture {
		f := withColumnToDrop(t)
		require.Empty(t, f.Survey(true).Obstacles)
		return f
	},
	"append_to_history": func(t *testing.T) *fixture {
		f := newFixture(t, connector.EventLog, connector.Column{Name: "n", Type: value.Integer}, name)
		f.stands("")
		f.FormerColumns = []string{"n", "earlier"}
		reload(t, f, relational.Appending, eventCatalog+"\ncolumn|n|int|4|10|0|1||0|0|0|\ncolumn|earlier|date|3|10|0|0||0|0|0|")
		return f
	},
	"take_over": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Container.TakeOver = true
		f.set(func() {
			f.foreign = []string{"customers"}
			f.shapes["customers"] = catalog("column|Id|int|4|10|0|0||1|0|0|\nindex|PK_theirs|1||Id")
		})
		require.NoError(t, f.Begin(true))
		return f
	},
	"change_stream": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Container.Columns = []connector.Column{{Name: "ratio", Type: value.Number, Float: true}, textKey, {Name: "n", Type: value.Integer, Key: true}}
		require.NoError(t, f.Begin(true))
		f.stands("")
		require.NoError(t, f.Write(rowOf(connector.Update, "0.0000001", "ab1", "1"), rowOf(connector.Delete, "", "AB1", "1"), rowOf(connector.Delete, "", "ab1 ", "1")))
		return f
	},
	"null_key": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Container.Columns = []connector.Column{textKey, name}
		f.stands("")
		f.set(func() {
			f.shapes["customers"] = catalog(`
				column|k|nvarchar|900|0|0|0|Latin1_General_BIN2|0|0|0|
				index|PK_customers|1||k`)
		})
		require.NoError(t, f.Write(connector.Row{Change: connector.Create, Values: []value.Value{{}, value.Of("Ada")}}))
		f.stands("")
		require.NoError(t, f.Write(connector.Row{Change: connector.Delete, Values: make([]value.Value, 2)}))
		return f
	},
	"append_stream": func(t *testing.T) *fixture {
		f := newFixture(t, connector.EventLog)
		f.Container.Columns = []connector.Column{{Name: "amount", Type: value.Number, Precision: 5, Scale: 2}}
		require.NoError(t, f.Begin(true))
		f.stands("")
		require.NoError(t, f.Write(rowOf(connector.Create, "19.90"), rowOf(connector.Create, "")))
		return f
	},
	"extend": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Container.Columns = []connector.Column{textKey, {Name: "n", Type: value.Number, Precision: 12, Key: true}, name}
		f.stands("")
		f.set(func() {
			f.shapes["customers"] = catalog(`
				column|k|nvarchar|900|0|0|0|Latin1_General_BIN2|0|0|0|
				column|n|bigint|8|19|0|0||0|0|0|
				index|PK_customers|1||k
				index|PK_customers|1||n`)
		})
		require.NoError(t, f.Target.(connector.Extender).Extend(t.Context(), f.Container))
		return f
	},
	"erase": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, name)
		f.Container.Codes, f.Container.Outgoing = true, true
		f.stands("")
		erasure := connector.Erasure{Key: f.Row("a", "Ada").Key, Edges: []string{f.Row("b", "Bob").Key}}
		require.NoError(t, f.Target.(connector.Eraser).Erase(t.Context(), f.Container, erasure))
		return f
	},
	"verify": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized, name, connector.Column{Name: "day", Type: value.Date})
		f.Container.Codes, f.Container.Outgoing = true, true
		f.stands("")
		target, row := f.Target.(connector.Comparer), f.Row("a", "Ada")
		_, err := target.Compare(t.Context(), f.Container, []connector.Row{row})
		require.NoError(t, err)
		for _, after := range []string{"", row.Key} {
			_, _, err = target.Keys(t.Context(), f.Container, after, 100)
			require.NoError(t, err)
		}
		return f
	},
	"drop": func(t *testing.T) *fixture {
		f := newFixture(t, connector.Synchronized)
		f.Container.Codes = true
		f.stands(relational.Replacing)
		require.NoError(t, f.Target.Drop(t.Context(), f.Container))
		return f
	},
}

var textKey = connector.Column{Name: "k", Type: value.Text, Key: true}

// rowOf returns a data stream's row, which is null where a text is empty.
func rowOf(change connector.Change, texts ...string) connector.Row {
	row := connector.Row{Change: change}
	for _, text := range texts {
		row.Values = append(row.Values, value.Value{Text: text, Present: text != ""})
	}
	return row
}

const eventCatalog = builtinCatalog + `
	column|ChangeType|nvarchar|32|0|0|0||0|0|0|
	column|Sequence|bigint|8|19|0|0||0|0|0|
	column|EventId|uniqueidentifier|16|0|0|0||0|0|0|
	index|PK_customers|1||EventId`

// reload loads one row with that method, into a table with that shape.
func reload(t *testing.T, f *fixture, method relational.Method, shape string) {
	t.Helper()
	f.set(func() { f.shapes["customers"] = catalog(shape) })
	require.NoError(t, f.Begin(method == relational.Replacing))
	earlier := f.at.Tables
	f.stands(method)
	require.NoError(t, f.Stage(f.Row("a")))
	f.stands(method)
	f.set(func() { f.at.Tables = append(f.at.Tables, earlier...) })
	require.NoError(t, f.Publish())
}

func linked(row connector.Row) connector.Row {
	row.Codes = []string{"/Customer#crm:ab1", "/Customer#crm:AB1", "/Customer#crm:ab1 "}
	row.Outgoing.Present = []connector.Edge{
		{ID: "00112233-4455-6677-8899-aabbccddeeff", Type: "/Knows", Code: "/Customer#crm:x", Properties: map[string]string{"since": "2020", "role": ""}},
	}
	row.Incoming = row.Outgoing
	return row
}

// statements returns a request's script, and those in its parameters.
func (r request) statements() []string {
	statements := []string{r.sql}
	for _, name := range r.names {
		if strings.HasPrefix(name, "@sql") {
			statements = append(statements, r.parameters[name])
		}
	}
	return statements
}

// transcript leaves out a request that repeats an earlier one.
func transcript(requests []request) string {
	var entries []string
	for _, r := range requests {
		entry := r.sql + "\n"
		for _, name := range r.names {
			entry += fmt.Sprintf("-- %s: %s\n", name, strings.ReplaceAll(r.parameters[name], "\n", "\n--   "))
		}
		if !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return strings.Join(entries, "go\n\n")
}

func TestSendsTheStatementsOnFile(t *testing.T) {
	t.Parallel()
	for scenario, run := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			requests := run(t).server.take()
			if scenario != "reprocess" { // Its file has the queries that every write starts with.
				requests = slices.DeleteFunc(requests, func(r request) bool { return survey.MatchString(r.sql) })
			}
			path, sent := filepath.Join("testdata", scenario+".sql"), transcript(requests)
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(sent), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, string(want), sent, "if the change is meant, run this test with -update")
		})
	}
}

func TestEveryStatementParses(t *testing.T) {
	t.Parallel()
	parser := os.Getenv("SLUICE_TEST_TSQL_PARSER")
	if parser == "" {
		pgtest.Missing(t, "SLUICE_TEST_TSQL_PARSER is not set; .ci/run installs the parser and sets it")
	}
	var sent []string
	for _, run := range scenarios {
		for _, r := range run(t).server.take() {
			sent = append(sent, r.statements()...)
		}
	}
	slices.Sort(sent)
	sent = slices.Compact(sent)

	// Each fault is put into a real statement, to show that the parser reads that far.
	var broken []string
	for right, wrong := range map[string]string{
		"end catch;":            "end;",
		"] add\n":               "] add column\n",
		"'$.c0',":               "'$.c0',,",
		"update existing set":   "update existing",
		"has moved.', 1;":       "has moved., 1;",
		"select top (1) 1 from": "select 1 limit 1 from",
		"primary key ([Id]));":  "primary key ([Id]);",
	} {
		i := slices.IndexFunc(sent, func(statement string) bool { return strings.Contains(statement, right) })
		require.GreaterOrEqual(t, i, 0, "no statement has %q", right)
		broken = append(broken, strings.Replace(sent[i], right, wrong, 1))
	}

	input, err := json.Marshal(slices.Concat(sent, broken))
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), "node", parser)
	command.Stdin, command.Stderr = bytes.NewReader(input), t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	var errors [][]string
	require.NoError(t, json.Unmarshal(output, &errors))
	require.Len(t, errors, len(sent)+len(broken))
	for i, statement := range sent {
		require.Empty(t, errors[i], statement)
	}
	for i, statement := range broken {
		require.NotEmpty(t, errors[len(sent)+i], statement)
	}
	t.Logf("%d scripts parse, and %d broken ones do not", len(sent), len(broken))
}
