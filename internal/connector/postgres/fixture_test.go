package postgres_test

import (
	"crypto/rand"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/postgres"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/pgtest"
	"github.com/sluice/sluice/internal/value"
)

// fixture exports the container "customers" to a database of its own, where it also has a user's session.
type fixture struct {
	session
	database  string
	target    connector.BatchTarget
	container connector.Container
	token     string
	load      connector.Load
}

var (
	name = connector.Column{Name: "name", Type: value.Text}
	city = connector.Column{Name: "city", Type: value.Text}
)

func newFixture(tb testing.TB, mode connector.Mode, columns ...connector.Column) *fixture {
	tb.Helper()
	f := &fixture{container: containerOf("customers", mode, columns...)}
	f.use(tb, pgtest.NewDatabase(tb))
	return f
}

func (f *fixture) use(tb testing.TB, database string) {
	tb.Helper()
	f.database, f.session = database, connect(tb, database)
	f.target = open(tb, connector.Settings{"url": database, "schema": "public"})
}

func open(tb testing.TB, settings connector.Settings) connector.BatchTarget {
	tb.Helper()
	target, err := postgres.Connector{}.Connect(tb.Context(), settings)
	require.NoError(tb, err)
	tb.Cleanup(target.Close)
	return target.(connector.BatchTarget)
}

func containerOf(name string, mode connector.Mode, columns ...connector.Column) connector.Container {
	return connector.Container{Name: name, Owner: "owner", Mode: mode, Columns: append(connector.BuiltinColumns(mode), columns...)}
}

func (f *fixture) mapTo(columns ...connector.Column) {
	f.container.Columns = append(connector.BuiltinColumns(f.container.Mode), columns...)
}

// row returns a record whose first mapped columns hold texts.
func (f *fixture) row(key string, texts ...string) connector.Row {
	row := connector.Row{Key: uuid.NewSHA1(uuid.Nil, []byte(key)).String(), Change: connector.Insert}
	row.Values = make([]value.Value, len(f.container.Columns))
	row.Values[0] = value.Of(row.Key)
	builtins := len(connector.BuiltinColumns(f.container.Mode))
	if f.container.Mode == connector.EventLog {
		row.EventID = uuid.NewString()
		row.Values[builtins-1] = value.Of(row.EventID)
	}
	for i, text := range texts {
		row.Values[builtins+i] = value.Of(text)
	}
	return row
}

func (f *fixture) step(do func(connector.Step) error) error {
	step := connector.Step{From: f.token, To: rand.Text()}
	err := do(step)
	if err == nil {
		f.token = step.To
	}
	return err
}

func (f *fixture) begin(replace bool) error {
	f.load = connector.Load{ID: rand.Text(), Replace: replace}
	return f.step(func(step connector.Step) error { return f.target.Begin(f.t.Context(), f.container, f.load, step) })
}

func (f *fixture) stage(rows ...connector.Row) error {
	return f.step(func(step connector.Step) error {
		return f.target.Stage(f.t.Context(), f.container, f.load, connector.Batch{Step: step, Rows: rows})
	})
}

func (f *fixture) publish() error {
	return f.step(func(step connector.Step) error { return f.target.Publish(f.t.Context(), f.container, f.load, step) })
}

func (f *fixture) write(rows ...connector.Row) error {
	return f.step(func(step connector.Step) error {
		return f.target.Write(f.t.Context(), f.container, connector.Batch{Step: step, Rows: rows})
	})
}

func (f *fixture) reload(rows ...connector.Row) {
	f.t.Helper()
	require.NoError(f.t, f.begin(true))
	require.NoError(f.t, f.stage(rows...))
	require.NoError(f.t, f.publish())
}

func (f *fixture) names() []string { return f.texts("select name from customers order by 1") }

// refusals requires a RefusedError and returns its reasons by index.
func refusals(tb testing.TB, err error) map[int]string {
	tb.Helper()
	var refused *connector.RefusedError
	require.ErrorAs(tb, err, &refused)
	reasons := map[int]string{}
	for _, row := range refused.Rows {
		reasons[row.Index] = row.Reason
	}
	return reasons
}

func requireFault(tb testing.TB, err error, contains string, path ...string) {
	tb.Helper()
	faults := fault.List(err)
	require.Len(tb, faults, 1, "%v", err)
	require.Equal(tb, path, faults[0].Path)
	require.Contains(tb, faults[0].Message, contains)
}
