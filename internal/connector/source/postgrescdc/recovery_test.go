package postgrescdc_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

var errStore = errors.New("the store failed")

// failAfterRows stores batches up to the first that has changes.
func failAfterRows(e *sourcetest.Engine) {
	stored := false
	e.Around = func(_ context.Context, batch source.Batch, store func()) error {
		if stored {
			return errStore
		}
		store()
		stored = len(batch.Changes) > 0
		return nil
	}
}

// holdRows keeps batches with changes from being stored until release is closed, and signals the first on held.
func holdRows(e *sourcetest.Engine) (held, release chan struct{}) {
	held, release = make(chan struct{}, 1), make(chan struct{})
	e.Around = func(ctx context.Context, batch source.Batch, store func()) error {
		if count(batch.Changes, source.Put)+count(batch.Changes, source.Snapshot) > 0 {
			select {
			case held <- struct{}{}:
			default:
			}
			select {
			case <-release:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		store()
		return nil
	}
	return held, release
}

func TestGoesOnWithinALargeTransaction(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (n int)`)
	e := d.scanned()
	d.follow(e).Stop()
	d.exec(`insert into t select generate_series(1, 12000)`)
	for batches := 1; batches <= 2; batches++ {
		failAfterRows(e)
		require.ErrorIs(t, e.Start().Wait(), errStore)
		require.Len(t, e.Changes(0), batches*source.BatchChanges)
	}
	e.Around = nil
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestEndsExactAfterAnInterruptedOrForcedSnapshot(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t select i, i, repeat('a', 3000) from generate_series(1, 2000) i`)
	e := d.scanned()
	failAfterRows(e)
	require.ErrorIs(t, e.Start().Wait(), errStore)
	require.InDelta(t, source.BatchBytes/3000, len(e.Rows(0)), 10)

	d.exec(`delete from t where id > 10`)
	e.Around, e.Job.Latest = nil, true
	run := e.Start()
	e.AwaitRows(0, d.rows("t")...)
	run.Stop()

	d.exec(`delete from t where id > 5`)
	e.Job.Latest = false
	e.Force()
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestRefusesToRepeatAnAppendStreamsSnapshot(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (n int); insert into t select generate_series(1, 6000)`)
	e := d.scanned()
	requireFatal := func(cause string) {
		err := e.Start().Wait()
		require.True(t, sourcetest.IsFatal(err), err)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, "clear the stream, and activate the connection with --force")
	}
	failAfterRows(e)
	require.ErrorIs(t, e.Start().Wait(), errStore)
	e.Around = nil
	requireFatal("the snapshot was interrupted")

	e.Force(0)
	d.stop(e, d.follow(e))
	require.Len(t, e.Rows(0), 6000)
	d.exec(`select pg_drop_replication_slot('sluice_` + e.Job.Owner + `')`)
	requireFatal("is gone")
}

func TestTakesANewSnapshotWhereTheLogHasAGap(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]string{
		"slot":        `select pg_drop_replication_slot('%s')`,
		"publication": `drop publication %s_inserts`,
		"membership":  `alter publication %s drop table t; insert into t values (7); alter publication %[1]s add table t`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDatabase(t, documents+`insert into t values (1), (2)`)
			e := d.scanned()
			d.stop(e, d.follow(e))
			d.exec(`update t set id = 3 where id = 1`, fmt.Sprintf(gap, "sluice_"+e.Job.Owner))
			// The new slot is not mistaken for the old one.
			e.Around = func(_ context.Context, batch source.Batch, store func()) error {
				if len(batch.Changes) > 0 {
					return errStore
				}
				store()
				return nil
			}
			require.ErrorIs(t, e.Start().Wait(), errStore)
			e.Around = nil
			e.Start()
			e.AwaitRows(0, d.rows("t")...)
		})
	}
}

// A rewrite waits for the snapshot, to which the table would else look empty.
func TestKeepsTablesFromBeingRewrittenDuringTheSnapshot(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1); create table first (id int primary key); insert into first select generate_series(1, 6000)`)
	e := d.scanned()
	held, release := holdRows(e)
	e.Start()
	<-held
	_, err := d.pool.Exec(t.Context(), `set local lock_timeout = '50ms'; alter table t alter n type int`)
	require.ErrorContains(t, err, "lock timeout")
	close(release)
	e.AwaitRows(1, d.rows("t")...)
}

func TestNoticesThatATableIsReplaced(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1)`)
	e := d.scanned()
	run := d.follow(e)
	d.exec(`alter table t rename to old; create table t (like old including all); insert into t values (2)`)
	require.ErrorContains(t, run.Wait(), "table public.t was replaced")
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestTakesOverFromAFrozenRun(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t select generate_series(1, 6000)`)
	e := d.scanned()
	held, _ := holdRows(e)
	e.Start()
	<-held
	e.Around = nil
	d.follow(e).Stop()
	d.exec(`set local lock_timeout = '20s'; truncate t`) // The frozen snapshot has lost its lock.

	held, _ = holdRows(e)
	e.Start()
	d.exec(`insert into t values (1)`)
	<-held
	e.Around = nil
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestAnswersTheServerButConfirmsNothingWhileStoringIsSlow(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents)
	address, err := url.Parse(d.url)
	require.NoError(t, err)
	parameters := address.Query()
	parameters.Set("options", "-cwal_sender_timeout=2s")
	address.RawQuery = parameters.Encode()
	d.url = address.String()
	e := d.scanned()
	awaitAnswerAfter := func(interval string) {
		since := query[string](d, "select (now() + $1::text::interval)::text", interval)[0]
		e.Await("the server has an answer", func() bool {
			return d.slot(e, "active_pid in (select pid from pg_stat_replication where reply_time > '"+since+"')")
		})
	}
	held, release := holdRows(e)
	d.follow(e)
	d.exec(`insert into t values (-1)`)
	<-held
	d.exec(`insert into t values (0)`)
	committed := query[string](d, "select pg_current_wal_lsn()::text")[0]
	d.exec(`insert into t select generate_series(1, 20000)`) // More than is read ahead.
	awaitAnswerAfter("2.5s")

	// The next batch has one whole transaction, and the start of another.
	release <- struct{}{}
	<-held
	awaitAnswerAfter("10ms")
	require.True(t, d.slot(e, "confirmed_flush_lsn < '"+committed+"'"))
	close(release)
	e.Await("all have come", func() bool { return count(e.Changes(0), source.Put) == 20002 })
}

func TestAdvancesTheSlotWithoutStoringWhileItsTablesAreIdle(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`create table own (n int)`)
	e := d.engine("id int primary key", "n bigint", "body string")
	lag := func() *source.Lag {
		lag, err := postgrescdc.Source{}.Lag(t.Context(), e.Job.Settings, e.Job.Owner, e.State())
		require.NoError(t, err)
		return lag
	}
	require.Nil(t, lag())
	e.Around = func(ctx context.Context, _ source.Batch, store func()) error {
		store()
		_, err := d.pool.Exec(ctx, `insert into own values (0)`) // As when streams are kept in the same database.
		return err
	}
	run := d.follow(e)
	d.exec(`insert into t values (1)`)
	e.AwaitRows(0, d.rows("t")...)
	batches := e.Batches()
	for range 3 {
		d.exec(`insert into own values (1)`)
		position := query[string](d, "select pg_current_wal_lsn()::text")[0]
		e.Await("the slot has moved", func() bool { return d.slot(e, "confirmed_flush_lsn >= '"+position+"'") })
	}
	require.Equal(t, batches, e.Batches())

	run.Stop()
	d.exec(`insert into own select generate_series(1, 10000); insert into t values (2)`)
	require.Greater(t, *lag().Bytes, int64(10000*24))
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
	require.Equal(t, 1, count(e.Changes(0), source.Mark))

	for range 2 {
		require.NoError(t, postgrescdc.Source{}.Release(t.Context(), e.Job.Settings, e.Job.Owner))
	}
	require.Nil(t, lag())
	require.Empty(t, query[string](d, "select pubname from pg_publication"))
}
