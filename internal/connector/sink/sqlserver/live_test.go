package sqlserver_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

// live exports the container "customers" to a schema of its own on a server that executes T-SQL.
type live struct {
	relationaltest.Stream
	session
}

func newLive(t *testing.T, mode connector.Mode, columns ...connector.Column) *live {
	t.Helper()
	t.Parallel()
	l := &live{session: newSession(t), Stream: relationaltest.Stream{TB: t, Container: containerOf("customers", mode, columns...)}}
	l.Target = relationaltest.Open(t, sqlserver.Connector{}, l.settings)
	return l
}

func (l *live) names() []string { return l.texts("select name from ~.customers order by name") }

func TestLiveCheckNamesTheSettingAtFault(t *testing.T) {
	l := newLive(t, connector.Synchronized)
	for setting, wrong := range map[string]string{"url": l.settings["url"] + "_absent", "password": "wrong", "schema": "absent"} {
		right := l.settings[setting]
		l.settings[setting] = wrong
		requireFault(t, relationaltest.Open(t, sqlserver.Connector{}, l.settings).Check(t.Context()), "", setting)
		l.settings[setting] = right
	}
}

func TestLiveOneOfManyWorkersWinsEachStep(t *testing.T) {
	l := newLive(t, connector.EventLog, name)
	race := func(call func(worker *relationaltest.Stream) error) {
		workers, errs := make([]relationaltest.Stream, 4), make([]error, 4)
		var running sync.WaitGroup
		for i := range workers {
			workers[i] = l.Stream
			running.Go(func() { errs[i] = call(&workers[i]) })
		}
		running.Wait()
		won := 0
		for i, err := range errs {
			if !errors.Is(err, connector.ErrFenced) {
				require.NoError(t, err)
				l.Stream, won = workers[i], won+1
			}
		}
		require.Equal(t, 1, won)
	}
	race(func(s *relationaltest.Stream) error { return s.Begin(true) })
	race(func(s *relationaltest.Stream) error { return s.Stage(s.Row("a", "Ada")) })
	race((*relationaltest.Stream).Publish)
	race(func(s *relationaltest.Stream) error { return s.Write(s.Row("b", "Bob")) })
	require.Equal(t, []string{"Ada", "Bob"}, l.names())
}

func TestLiveAnEventThatTheLogHasIsNotAddedAgain(t *testing.T) {
	l := newLive(t, connector.EventLog, name)
	l.Container.Codes = true
	event := linked(l.Row("a", "Ada"))
	l.Reload(event)
	require.NoError(t, l.Write(event, l.Row("b", "Bob")))
	require.Equal(t, []string{"Ada", "Bob"}, l.names())
	require.Len(t, l.rows("customersCodes"), 3)
}

func TestLiveAUniqueIndexRefusesARowAndOutlastsAReprocess(t *testing.T) {
	l := newLive(t, connector.Synchronized, connector.Column{Name: "name", Type: value.Text, Native: "nvarchar(50)"})
	l.Reload(l.Row("a", "Ada"))
	l.exec("create unique index by_name on ~.customers (name)")
	require.NoError(t, l.Begin(true))
	require.Contains(t, refusals(t, l.Stage(l.Row("a", "Bob"), l.Row("b", "Eve"), l.Row("c", "Bob"))), 2)
	require.NoError(t, l.Stage(l.Row("a", "Bob"), l.Row("b", "Eve")))
	require.NoError(t, l.Publish())
	require.Contains(t, refusals(t, l.Write(l.Row("c", "Eve"))), 0)
	require.Equal(t, []string{"Bob", "Eve"}, l.names())
}

func TestLiveAReprocessSparesRowsThatReferToRecordsThatStay(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload(l.Row("a", "Ada"), l.Row("b", "Bob"))
	l.exec("create table ~.orders (name nvarchar(9), customer uniqueidentifier references ~.customers (Id) on delete cascade)")
	defer l.exec("drop table ~.orders")
	l.exec("insert into ~.orders select name, Id from ~.customers")
	l.Reload(l.Row("a", "Ada L."), l.Row("c", "Cy"))
	require.Equal(t, []string{"Ada L.", "Cy"}, l.names())
	require.Equal(t, []string{"Ada"}, l.texts("select name from ~.orders"))
}

func TestLiveAFailedPublishLeavesTheOldCopy(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload(l.Row("a", "Ada"))
	l.MapTo(name, connector.Column{Name: "added", Type: value.Date})
	require.NoError(t, l.Begin(true))
	require.NoError(t, l.Stage(l.Row("b", "Bob")))
	l.exec("alter table ~.customers add constraint late check (name <> 'Bob')")
	require.Error(t, l.Publish())
	require.Equal(t, []string{"Ada"}, l.names())
	l.exec("alter table ~.customers drop constraint late")
	require.NoError(t, l.Publish())
	require.Equal(t, []string{"Bob"}, l.names())
}

func TestLiveATableMadeAgainByHandIsNotOurs(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload(l.Row("a", "Ada"))
	l.exec("drop table ~.customers")
	l.exec("create table ~.customers (Id int primary key)")
	require.ErrorIs(t, l.Write(l.Row("b")), connector.ErrLost)
	l.Token = ""
	requireFault(t, l.Begin(true), "take_over", "name")
	l.Container.TakeOver = true
	l.Reload(l.Row("b", "Bob"))
	require.Equal(t, []string{"Bob"}, l.names())
}

func TestLiveASideTableThatIsTakenOverIsLost(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Container.Codes = true
	l.Reload(linked(l.Row("a", "Ada")))
	rival := relationaltest.Stream{TB: t, Target: l.Target, Container: containerOf("customersCodes", connector.Synchronized)}
	rival.Container.Owner, rival.Container.TakeOver = "rival", true
	rival.Reload(rival.Row("b"))
	require.ErrorIs(t, l.Write(l.Row("c")), connector.ErrLost)
	require.NoError(t, l.Target.Drop(t.Context(), l.Container))
	require.Len(t, l.rows("customersCodes"), 1)
}

func TestLiveAStreamThatLostItsBookkeepingCanTakeOver(t *testing.T) {
	l := newLive(t, connector.Synchronized, name)
	l.Reload(l.Row("a", "Ada"))
	for _, table := range []string{"sluice_checkpoint", "sluice_checkpoint_tables"} {
		l.exec("drop table ~." + table)
		require.ErrorIs(t, l.Write(l.Row("b")), connector.ErrLost)
		l.Token, l.Container.TakeOver = "", false
		requireFault(t, l.Begin(true), "take_over", "name")
		l.Container.TakeOver = true
		l.Reload(l.Row("b", table))
		require.Equal(t, []string{table}, l.names())
	}
}

func TestLiveAppendingWidensAndRenamesAColumn(t *testing.T) {
	l := newLive(t, connector.EventLog, connector.Column{Name: "Name", Type: value.Text, Native: "nvarchar(3)"})
	l.Reload(l.Row("a", "Ada"))
	l.MapTo(name)
	require.NoError(t, l.Begin(false))
	require.NoError(t, l.Stage(l.Row("a", "Ada Lovelace")))
	require.NoError(t, l.Publish())
	require.Equal(t, []string{"Ada", "Ada Lovelace"}, l.names())
}

func TestLiveEveryNativeTypeHoldsItsLimit(t *testing.T) {
	var columns []connector.Column
	var texts, want []string
	for i, c := range []struct {
		valueType          value.Type
		native, text, read string
	}{
		{value.Integer, "tinyint", "255", "255"},
		{value.Integer, "smallint", "-32768", "-32768"},
		{value.Number, "decimal(38,0)", strings.Repeat("9", 38), strings.Repeat("9", 38)},
		{value.Number, "decimal(2,2)", "-0.9900", "-0.99"},
		{value.DateTime, "datetime2(3)", "9999-12-31T23:59:59.9999Z", "9999-12-31T23:59:59.999Z"},
		{value.Boolean, "varchar(5)", "false", "false"},
		{value.Text, "nvarchar(2)", "😀", "😀"},
	} {
		columns = append(columns, connector.Column{Name: fmt.Sprint("v", i), Type: c.valueType, Native: c.native})
		texts, want = append(texts, c.text), append(want, c.read)
	}
	l := newLive(t, connector.Synchronized, columns...)
	l.Reload(l.Row("a", texts...))
	require.NoError(t, l.Write(l.Row("b", texts...)))
	rows := l.rows("customers")
	require.Len(t, rows, 2)
	for _, row := range rows {
		for i, column := range columns {
			require.Equal(t, want[i], row[column.Name], column.Native)
		}
	}
}
