package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func (f *fixture) coded(key, name string) connector.Row {
	row := f.Row(key, name)
	row.Codes = []string{name}
	return row
}

func TestALoadThatDoesNotReplaceKeepsEveryEvent(t *testing.T) {
	t.Parallel()
	for test, c := range map[string]struct {
		meanwhile    func(*fixture)
		names, codes []string
	}{
		"key dropped":        {func(f *fixture) { f.exec("alter table customers drop constraint customers_pkey") }, nil, nil},
		"side key dropped":   {func(f *fixture) { f.exec(`alter table "customersCodes" drop constraint "customersCodes_pkey"`) }, nil, nil},
		"no notes":           {(*fixture).forgetNotes, nil, nil},
		"side table dropped": {func(f *fixture) { f.exec(`drop table "customersCodes"`) }, nil, []string{"Bob"}},
		"table emptied":      {func(f *fixture) { f.exec("truncate customers") }, []string{"Bob"}, nil},
		"table dropped":      {func(f *fixture) { f.exec("drop table customers"); f.Token = "" }, []string{"Bob"}, nil},
		"codes switched off": {func(f *fixture) { f.Container.Codes = false }, nil, []string{"Ada"}},
		"replacing load abandoned": {func(f *fixture) {
			require.NoError(f.TB, f.Begin(true))
			require.NoError(f.TB, f.Stage(f.coded("c", "Cy")))
		}, nil, nil},
		"appending load abandoned": {func(f *fixture) {
			require.NoError(f.TB, f.Begin(false))
			require.NoError(f.TB, f.Stage(f.coded("c", "Cy")))
			require.NoError(f.TB, f.Target.(connector.Stager).Abandon(f.TB.Context(), f.Container, f.Load))
		}, []string{"Ada", "Bob", "Cy"}, []string{"Ada", "Bob", "Cy"}},
		"append begun by 0.1.0": {func(f *fixture) {
			require.NoError(f.TB, f.Begin(true))
			f.exec("update sluice_checkpoint set load_method = 'append'")
			f.forgetNotes()
			require.ErrorIs(f.TB, f.Publish(), connector.ErrLost)
		}, nil, nil},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.EventLog, name)
			f.Container.Codes = true
			f.Reload(f.coded("a", "Ada"))
			c.meanwhile(f)
			f.Append(f.coded("b", "Bob"))
			require.NoError(t, f.Write(f.Row("z", "Zoe")))
			for _, want := range []*[]string{&c.names, &c.codes} {
				if *want == nil {
					*want = []string{"Ada", "Bob"}
				}
			}
			require.Equal(t, append(c.names, "Zoe"), f.names())
			require.Equal(t, c.codes, f.texts(`select "Code" from "customersCodes" order by 1`))
			require.Equal(t, []string{"customers", "customersCodes"}, f.tables())
		})
	}
}

func TestAnUnfinishedFirstLoadKeepsItsEvents(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	retried := f.Row("a", "Ada")
	require.NoError(t, f.Begin(false))
	require.NoError(t, f.Stage(retried))
	f.Append(retried, f.Row("b", "Bob"), f.Deleted("a"))
	require.Equal(t, []string{"Ada", "Bob", "-"}, f.texts(`select coalesce(name, '-') from customers order by "Sequence"`))
}

func TestAnAppendSinkKeepsItsRowsAndAUsersKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog)
	f.Container.Columns = []connector.Column{name}
	f.Reload(dataRow(connector.Create, "Ada"))
	f.exec("alter table customers add id integer generated always as identity primary key")
	f.Append(dataRow(connector.Create, "Ada"))
	require.Equal(t, []string{"1Ada", "2Ada"}, f.texts("select id || name from customers order by 1"))
	require.Equal(t, []string{"customers_pkey"}, f.texts("select indexname from pg_indexes where tablename = 'customers'"))

	f.MapTo(name)
	f.RequireObstacle(false, "lack the key")
}

func TestEventsDoNotGiveWayToASynchronizedCopyUnasked(t *testing.T) {
	t.Parallel()
	for _, noted := range []bool{true, false} {
		f := newFixture(t, connector.Synchronized, name)
		f.Reload(f.Row("a", "Ada"))
		f.Container.Mode = connector.EventLog
		f.MapTo(name)
		f.Append(f.Row("b", "Bob"))
		require.Equal(t, []string{"Bob"}, f.names(), "a synchronized copy can be sent again")

		if !noted {
			f.forgetNotes()
		}
		f.Container.Mode = connector.Synchronized
		f.MapTo(name)
		f.RequireObstacle(false, "holds events")
		f.Reload(f.Row("c", "Cy"))
		require.Equal(t, []string{"Cy"}, f.names())
		require.NotContains(t, f.columns(), "EventId")
	}
}

func TestAMaskTurnsEarlierValuesIntoTheirTexts(t *testing.T) {
	t.Parallel()
	texts := map[value.Type]string{
		value.Integer: "-7", value.Number: "19.90", value.Boolean: "true", value.Date: "2026-01-05", value.DateTime: "2026-01-05T23:30:00.25Z", value.List: `["a"]`,
	}
	var typed, masked []connector.Column
	var earlier []string
	for valueType, text := range texts {
		typed, earlier = append(typed, connector.Column{Name: string(valueType), Type: valueType}), append(earlier, text)
		masked = append(masked, connector.Column{Name: string(valueType), Type: value.Text})
	}
	f := newFixture(t, connector.EventLog, typed...)
	f.Target = open(t, connector.Settings{"url": f.database + "&options=-ctimezone%3DAsia/Tokyo"})
	f.Reload(f.Row("a", earlier...))
	f.MapTo(masked...)
	f.Append(f.Row("a", "********"))
	for valueType, text := range texts {
		require.Equal(t, []string{text}, f.texts("select "+quote(string(valueType))+` from customers where "Sequence" = 1`))
	}

	f.MapTo(typed...)
	f.RequireObstacle(false, "holds earlier events")
}
