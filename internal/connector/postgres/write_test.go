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

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/value"
)

func (f *fixture) numbered(n int, texts ...string) (rows []connector.Row) {
	for i := range n {
		rows = append(rows, f.row(strconv.Itoa(i), texts...))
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
		f.row("fits", "東京😀", "-99.990", "32767", "2026-12-31T23:59:59.9999999Z"),
		f.row("spaces", "abc "), f.row("rounds", "", "1.005"), f.row("overflows", "", "100"), f.row("large", "", "0.5", "32768"),
	}
	require.NoError(t, f.begin(true))
	require.Equal(t, []int{1, 2, 3, 4}, slices.Sorted(maps.Keys(refusals(t, f.stage(rows...)))))
	require.NoError(t, f.stage(rows[0]))
	require.NoError(t, f.publish())

	reasons := refusals(t, f.write(rows...))
	require.Len(t, reasons, 4)
	require.Equal(t, `the value of column "amount" does not fit in numeric(4,2)`, reasons[2])
	require.NoError(t, f.write(rows[0]))
	require.Equal(t, []string{"東京😀 -99.99 32767 2026-12-31 23:59:59.999999"}, f.texts("select concat_ws(' ', name, amount, count, at) from customers"))
}

func TestATriggerOrADeferredConstraintRefusesARow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.reload()
	f.exec(`create function picky() returns trigger language plpgsql as $$ begin
			if new.name = 'Bob' then raise 'no Bobs' using errcode = 'U0001'; end if; return new; end $$;
		create constraint trigger picky after insert on customers initially deferred for each row execute function picky()`)
	for _, size := range []int{3, 1500} {
		reasons := refusals(t, f.write(append(f.numbered(size, "Ada"), f.row("b", "Bob"))...))
		require.Equal(t, map[int]string{size: "no Bobs (SQLSTATE U0001)"}, reasons)
	}
	require.Empty(t, f.names())
}

func TestABatchOfRefusedRowsComesToAnEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.reload()
	f.exec("alter table customers add check (name <> 'Bob')")
	for rows := f.numbered(1200, "Bob"); len(rows) > 0; {
		reasons := refusals(t, f.write(rows...))
		require.Contains(t, reasons, len(reasons)-1, "the first rows are found first")
		rows = rows[len(reasons):]
	}
}

func TestAnEventThatTheLogHasIsNotAddedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	rows := f.numbered(1500, "Ada")
	f.reload(rows[:2]...)
	require.NoError(t, f.write(rows[:4]...))
	require.NoError(t, f.write(rows...))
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
		f.container.Name, f.token = table, ""
		f.reload(f.row("a", "true"))
		f.reload(f.row("a", "true"))
		require.NoError(t, f.write(f.row("a", "false")))
		require.Equal(t, "false", f.rows(table)[0][columns[0].Name])
	}
}

func TestOneOfTwoWorkersWinsAStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	f.reload()
	results := make([]error, 5)
	var workers sync.WaitGroup
	for i := range results {
		batch := connector.Batch{Step: connector.Step{From: f.token, To: strconv.Itoa(i)}, Rows: f.numbered(10, "Ada")}
		workers.Go(func() { results[i] = f.target.Write(t.Context(), f.container, batch) })
	}
	workers.Wait()
	require.Equal(t, []error{nil}, slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, connector.ErrFenced) }))
	require.Len(t, f.names(), 10)
}

func TestAWorkerFrozenInACopyLosesItsLocks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.reload()
	frozen := connect(t, f.database)
	frozen.exec("set application_name = sluice; begin; select from sluice_checkpoint for update; update sluice_checkpoint set token = 'frozen'")
	silence, thaw := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := frozen.conn.PgConn().CopyFrom(t.Context(), silence, "copy customers from stdin")
		copied <- err
	}()

	require.Eventually(t, func() bool { return f.write(f.row("a", "Ada")) == nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, thaw.Close())
	require.Error(t, <-copied)
	require.Equal(t, []string{"Ada"}, f.names())
}
