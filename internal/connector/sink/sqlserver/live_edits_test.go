package sqlserver_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

var (
	city      = connector.Column{Name: "city", Type: value.Text}
	shortName = connector.Column{Name: "name", Type: value.Text, Native: "nvarchar(50)"}
)

// coded returns the row of the key a.
func (l *live) coded(name string, codes ...string) connector.Row {
	row := l.Row("a", name)
	row.Codes = codes
	return row
}

func (l *live) hasColumn(name string) bool {
	return len(l.texts("select name from sys.columns where object_id = object_id('~.customers') and name = @p1", name)) > 0
}

func TestLiveAReprocessKeepsColumnsThatWereAddedByHand(t *testing.T) {
	l := newLive(t, connector.Synchronized, name, city)
	l.Reload(l.Row("a", "Ada", "Leeds"), l.Row("b", "Bob", "York"))
	l.exec("alter table ~.customers add note nvarchar(20) null")
	l.exec("alter table ~.customers add grade int not null default 9")
	l.exec("update ~.customers set note = name, grade = 1")
	l.MapTo(name)
	require.Equal(t, connector.Survey{Rows: 2, KeptColumns: []string{"note", "grade"}}, l.Survey(true))
	l.Reload(l.Row("a", "Ada L."), l.Row("c", "Cy"))
	require.NoError(t, l.Write(l.Row("a", "Ada K.")))
	require.Equal(t, []string{"Ada K./Ada/1", "Cy//9"}, l.texts("select concat(name, '/', note, '/', grade) as name from ~.customers order by 1"))
	require.False(t, l.hasColumn("city"))

	l.MapTo(name, connector.Column{Name: "note", Type: value.Text})
	l.RequireObstacle(true, "added by hand")
	l.Container.TakeOver = true
	l.Reload(l.Row("a", "Ada", "exported"))
	require.Equal(t, []string{"exported/Ada"}, l.texts("select concat(note, '/', note_before_sluice) as name from ~.customers"))
}

func TestLiveAnAddedColumnWithoutADefaultRefusesOnlyNewRecords(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload()
	l.exec("alter table ~.customers add note int not null")
	l.exec("insert into ~.customers values ('" + l.Row("a").Key + "', 1, '', '', '', '2026-01-01', 'Ada', 7)")
	require.NoError(t, l.Begin(true))
	reasons := refusals(t, l.Stage(l.Row("a", "Ada L."), l.Row("b", "Bob")))
	require.Len(t, reasons, 1)
	require.Contains(t, reasons[1], `column "note"`)
	require.NoError(t, l.Stage(l.Row("a", "Ada L.")))
	require.NoError(t, l.Publish())
	require.Equal(t, []string{"Ada L.7"}, l.texts("select concat(name, note) as name from ~.customers"))
}

func TestLiveSideRowsKeepAddedColumns(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Container.Codes = true
	l.Reload(l.coded("Ada", "gone", "x", "X", "x "))
	l.exec("alter table ~.customersCodes add note int null")
	l.exec("update ~.customersCodes set note = Ordinal")
	const notes = "select concat(Code, '/', note) as name from ~.customersCodes order by Ordinal"
	require.NoError(t, l.Write(l.coded("Ada", "X", "x", "new", "x ")))
	require.Equal(t, []string{"X/2", "x/1", "new/", "x /3"}, l.texts(notes))
	l.Reload(l.coded("Ada", "x "))
	require.Equal(t, []string{"x /3"}, l.texts(notes))
}

func TestLiveACheckpointWithoutNotesGoesOn(t *testing.T) {
	l := newLive(t, connector.Synchronized, name, city)
	l.Container.Codes = true
	l.Reload(l.Row("a", "Ada", "Leeds"))
	l.exec("drop table ~.sluice_checkpoint_notes")
	l.exec("alter table ~.customers add note int null")
	l.exec("update ~.customers set note = 7")
	require.NoError(t, l.Write(l.Row("a", "Ada L.", "York")))
	l.MapTo(name)
	l.Container.Codes, l.FormerColumns = false, []string{"name", "city"}
	l.Reload(l.Row("a", "Ada"))
	require.False(t, l.hasColumn("city"))
	require.Equal(t, []string{"Ada7"}, l.texts("select concat(name, note) as name from ~.customers"))
	require.Equal(t, []string{"customers"}, l.tables())
}

func TestLiveATakeOverKeepsWhatTheTablesHeld(t *testing.T) {
	l := newLive(t, connector.EventLog, name)
	l.Container.Codes = true
	l.Reload(l.coded("Ada", "code"))
	l.Container.Owner, l.Container.TakeOver, l.Container.Codes, l.Token = "rival", true, false, ""
	foreign := l.Survey(false).Foreign
	require.Len(t, foreign, 2)
	l.Append(l.Row("b", "Bob"))
	require.Equal(t, []string{"Bob"}, l.names())
	require.NoError(t, l.Target.Drop(t.Context(), l.Container))
	require.Len(t, l.tables(), 2)
	require.Equal(t, []string{"Ada"}, l.texts("select name from ~."+foreign[0].Copy))
	require.Equal(t, []string{"code"}, l.texts("select Code as name from ~."+foreign[1].Copy))
}

func TestLiveALoadThatDoesNotReplaceKeepsEveryEvent(t *testing.T) {
	l := newLive(t, connector.EventLog, connector.Column{Name: "name", Type: value.Integer})
	l.Container.Codes = true
	require.NoError(t, l.Begin(false))
	require.NoError(t, l.Stage(l.coded("1", "first")))
	l.Container.Codes = false
	l.MapTo(name)
	l.Append(l.Row("a", "********"))
	require.ElementsMatch(t, []string{"1", "********"}, l.names())

	l.exec("drop table ~.customers")
	l.Container.Codes, l.Token = true, ""
	l.Append(l.coded("Ada", "second"))
	require.Len(t, l.rows("customersCodes"), 2)

	l.Container.Mode, l.Container.Codes = connector.Synchronized, false
	l.MapTo(name)
	requireFault(t, l.Begin(false), "holds events")
}

func TestLiveAChainOfUniqueValuesLandsBesideAConflict(t *testing.T) {
	l := newLive(t, connector.Synchronized, shortName)
	l.Reload(l.Row("a", "one"), l.Row("b", "two"), l.Row("c", "three"))
	l.exec("create unique index by_name on ~.customers (name)")
	rows := []connector.Row{l.Row("a", "TWO"), l.Row("d", "three"), l.Row("b", "four")}
	require.Equal(t, []int{1}, slices.Sorted(maps.Keys(refusals(t, l.Write(rows...)))))
}

func TestLiveRowsSwapUniqueValues(t *testing.T) {
	l := newLive(t, connector.Synchronized, shortName)
	l.Reload(l.Row("a", "one"), l.Row("b", "two"))
	l.exec("alter table ~.customers add constraint by_name unique (name)")
	swap := []connector.Row{l.Row("a", "two"), l.Row("b", "one")}
	require.Equal(t, []int{0}, slices.Sorted(maps.Keys(refusals(t, l.Write(l.Row("c", "two"), swap[0], swap[1])))))
	require.NoError(t, l.Write(swap...))
	require.Equal(t, []string{"two", "one"}, l.texts("select name from ~.customers order by OriginEntityCode"))
}

func TestLiveAWriteThatATriggerDropsIsRefused(t *testing.T) {
	for refused, event := range []string{"delete", "update", "insert"} {
		t.Run(event, func(t *testing.T) {
			l := newLive(t, connector.Synchronized, name)
			l.Reload(l.Row("a", "Ada"), l.Row("b", "Bob"))
			l.exec("create trigger ~.skip on ~.customers instead of " + event + " as begin set nocount on; end")
			defer l.exec("drop trigger ~.skip")
			rows := []connector.Row{l.Deleted("a"), l.Row("b", "Bob K."), l.Row("c", "Cy")}
			rows[1].Values[2].Text = "222222222222222222222222"
			reasons := refusals(t, l.Write(rows...))
			require.Len(t, reasons, 1)
			require.Contains(t, reasons[refused], "no effect")
			require.NoError(t, l.Begin(true))
			require.NoError(t, l.Stage(rows[1:]...))
			requireFault(t, l.Publish(), "no effect")
		})
	}
}

func TestLiveARecordThatAReprocessRefusesKeepsItsRow(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload(l.Row("a", "Adelaide"))
	l.exec("alter table ~.customers add note int null")
	l.exec("update ~.customers set note = 7")
	l.MapTo(connector.Column{Name: "name", Type: value.Text, Native: "nvarchar(3)"})
	require.NoError(t, l.Begin(true))
	for range 2 {
		require.Len(t, refusals(t, l.Stage(l.Row("a", "Adelaide"), l.Row("b", "Robert"))), 2)
	}
	require.NoError(t, l.Publish())
	require.Equal(t, []string{"/7"}, l.texts("select concat(name, '/', note) as name from ~.customers"))
}
