package postgres_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func (f *fixture) numbered(n int, texts ...string) (rows []connector.Row) {
	for i := range n {
		rows = append(rows, f.Row(strconv.Itoa(i), texts...))
	}
	return rows
}

func TestNativeTypesRefuseWhatTheyWouldAlter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized,
		connector.Column{Name: "name", Type: value.Text, Native: "VarChar( 3 )"},
		connector.Column{Name: "amount", Type: value.Number, Native: "decimal(4, 2)"},
		connector.Column{Name: "count", Type: value.Integer, Native: "smallint"},
		connector.Column{Name: "at", Type: value.DateTime, Native: "timestamp"})
	rows := []connector.Row{
		f.Row("fits", "東京😀", "-99.990", "32767", "2026-12-31T23:59:59.9999999Z"),
		f.Row("spaces", "abc "), f.Row("rounds", "", "1.005"), f.Row("overflows", "", "100"), f.Row("large", "", "0.5", "32768"),
	}
	require.NoError(t, f.Begin(true))
	require.Equal(t, []int{1, 2, 3, 4}, slices.Sorted(maps.Keys(refusals(t, f.Stage(rows...)))))
	require.NoError(t, f.Stage(rows[0]))
	require.NoError(t, f.Publish())

	reasons := refusals(t, f.Write(rows...))
	require.Len(t, reasons, 4)
	require.Equal(t, `the value of column "amount" does not fit in numeric(4,2)`, reasons[2])
	require.NoError(t, f.Write(rows[0]))
	require.Equal(t, []string{"東京😀 -99.99 32767 2026-12-31 23:59:59.999999"}, f.texts("select concat_ws(' ', name, amount, count, at) from customers"))
}

func TestATriggerOrADeferredConstraintRefusesARow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload()
	f.exec(`create function picky() returns trigger language plpgsql as $$ begin
			if new.name = 'Bob' then raise 'no Bobs' using errcode = 'U0001'; end if; return new; end $$;
		create constraint trigger picky after insert on customers initially deferred for each row execute function picky()`)
	for _, size := range []int{3, 1500} {
		reasons := refusals(t, f.Write(append(f.numbered(size, "Ada"), f.Row("b", "Bob"))...))
		require.Equal(t, map[int]string{size: "no Bobs (SQLSTATE U0001)"}, reasons)
	}
	require.Empty(t, f.names())
}

func TestABatchOfRefusedRowsComesToAnEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload()
	f.exec("alter table customers add check (name <> 'Bob')")
	for rows := f.numbered(1200, "Bob"); len(rows) > 0; {
		reasons := refusals(t, f.Write(rows...))
		require.Contains(t, reasons, len(reasons)-1, "the first rows are found first")
		rows = rows[len(reasons):]
	}
}

func TestAnEventThatTheLogHasIsNotAddedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	rows := f.numbered(1500, "Ada")
	f.Reload(rows[:2]...)
	require.NoError(t, f.Write(rows[:4]...))
	require.NoError(t, f.Write(rows...))
	require.Len(t, f.names(), len(rows))
}

func TestTheLongestNamesAndTheMostColumnsWork(t *testing.T) {
	t.Parallel()
	var columns []connector.Column
	for i := range 1600 - len(connector.BuiltinColumns(connector.Synchronized)) {
		columns = append(columns, connector.Column{Name: fmt.Sprintf("%063d", i), Type: value.Boolean})
	}
	f := newFixture(t, connector.Synchronized, columns...)
	for _, table := range []string{strings.Repeat("x", 63), strings.Repeat("x", 62) + "y", "excluded"} {
		f.Container.Name, f.Token = table, ""
		f.Reload(f.Row("a", "true"))
		f.Reload(f.Row("a", "true"))
		require.NoError(t, f.Write(f.Row("a", "false")))
		require.Equal(t, "false", f.rows(table)[0][columns[0].Name])
	}
}

func TestOneOfTwoWorkersWinsAStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	f.Reload()
	results := make([]error, 5)
	var workers sync.WaitGroup
	for i := range results {
		batch := connector.Batch{Fence: connector.Fence{From: f.Token, To: strconv.Itoa(i)}, Rows: f.numbered(10, "Ada")}
		workers.Go(func() { results[i] = f.Target.Write(t.Context(), f.Container, batch) })
	}
	workers.Wait()
	require.Equal(t, []error{nil}, slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, connector.ErrFenced) }))
	require.Len(t, f.names(), 10)
}

func TestAWorkerFrozenInACopyLosesItsLocks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload()
	frozen := connect(t, f.database)
	frozen.exec("set application_name = sluice; begin; select from sluice_checkpoint for update; update sluice_checkpoint set token = 'frozen'")
	silence, thaw := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := frozen.conn.PgConn().CopyFrom(t.Context(), silence, "copy customers from stdin")
		copied <- err
	}()

	require.Eventually(t, func() bool { return f.Write(f.Row("a", "Ada")) == nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, thaw.Close())
	require.Error(t, <-copied)
	require.Equal(t, []string{"Ada"}, f.names())
}
