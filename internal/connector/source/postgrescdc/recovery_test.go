package postgrescdc_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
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
		require.Equal(t, batches*source.BatchChanges, count(e.Changes(0), source.Put))
	}
	e.Around = nil
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestGoesOnWithAnInterruptedSnapshotAndEndsExactAfterAForcedOne(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t select i, i, repeat('a', 3000) from generate_series(1, 2000) i`)
	e := d.scanned()
	for range 3 { // They store the Mark, a small chunk, and one that fills a batch.
		failAfterRows(e)
		require.ErrorIs(t, e.Start().Wait(), errStore)
	}
	stored := len(e.Rows(0))
	require.Greater(t, stored, 0)
	require.Less(t, stored, 2000)

	d.exec(`delete from t where id in (1, 2000); update t set n = 0 where id in (2, 1999); update t set id = -id where id = 1998`)
	e.Around, e.Job.Latest = nil, true
	run := d.follow(e)
	e.AwaitRows(0, d.rows("t")...)
	require.Equal(t, 1998, count(e.Changes(0), source.Snapshot))
	run.Stop()

	d.exec(`delete from t where id > 5`)
	e.Job.Latest = false
	e.Force()
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

// The log spells a row as its transaction wrote it, however late that commits.
func TestReadsAgainOnlyOnceEarlierWritersHaveEnded(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create type mood as enum ('old'); create table t (id int primary key, mood mood)`)
	e := d.scanned()
	d.follow(e)
	late, err := d.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = late.Rollback(context.Background()) }()
	_, err = late.Exec(t.Context(), `insert into t values (1, 'old')`)
	require.NoError(t, err)
	d.exec(`alter type mood rename value 'old' to 'new'`)
	e.Await("a read is due", e.Reading)
	d.exec(`insert into t values (2, 'new')`)
	e.AwaitRows(0, `{"id":2,"mood":"new"}`)
	require.True(t, e.Reading())
	require.NoError(t, late.Commit(t.Context()))
	e.AwaitRows(0, d.rows("t")...)
}

// Some of these changes commit between the reading of a chunk and its mark.
func TestStoresNoRowAfterANewerVersionOfIt(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (id int primary key, version int); insert into t select generate_series(1, 12000), 0`)
	e := d.scanned()
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for writing.Err() == nil {
			_, err := d.pool.Exec(t.Context(), `update t set version = version + 1 where id in (50, 3000, 8000, 11000)`)
			assert.NoError(t, err)
		}
	})
	defer writer.Wait()
	defer stop()
	d.follow(e)
	stop()
	writer.Wait()
	e.AwaitRows(0, d.rows("t")...)
	newest := map[string]int{}
	for _, change := range e.Changes(0) {
		if change.Row != nil {
			version, err := strconv.Atoi(change.Row[1].Text)
			require.NoError(t, err)
			require.GreaterOrEqual(t, version, newest[change.Identity], change.Identity)
			newest[change.Identity] = version
		}
	}
}

func TestReadsAgainWhenItsStateComesFromABackup(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents)
	original, restored := d.scanned(), d.scanned()
	run := d.follow(original)
	restored.Job.Owner, restored.Job.Restored = original.Job.Owner, true
	restored.SetState(string(original.State()))
	d.exec(`insert into t values (1)`)
	position := query[string](d, "select pg_current_wal_lsn()::text")[0]
	original.AwaitRows(0, d.rows("t")...)
	original.Await("the slot has moved", func() bool { return d.slot(original, "confirmed_flush_lsn >= '"+position+"'") })
	d.stop(original, run)
	restored.Start()
	restored.AwaitRows(0, d.rows("t")...)
}

func TestGoesOnFromWhatTheFirstReleaseStored(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table keyed (id int primary key); create table plain (n int); insert into keyed values (1); insert into plain values (1)`)
	e := d.scanned()
	slot := "sluice_" + e.Job.Owner
	d.exec(fmt.Sprintf(`create publication %s for table keyed with (publish_via_partition_root = true);
		create publication %[1]s_inserts for table plain with (publish = 'insert, truncate', publish_via_partition_root = true)`, slot))
	position := query[int64](d, `select (lsn - '0/0')::int8 from pg_create_logical_replication_slot($1, 'pgoutput')`, slot)[0]
	e.SetState(query[string](d, `select json_build_object('position', $1::int8, 'appended', true, 'tables',
		json_object_agg('public.' || prrelid::regclass, json_build_object('member', oid::int8, 'width', 1)))::text from pg_publication_rel`, position)[0])
	d.exec(`insert into plain values (2)`)
	d.follow(e)
	d.exec(`delete from plain where n = 1`, `insert into plain values (3)`)
	e.AwaitRows(1, `{"n":2}`, `{"n":3}`)
	require.Len(t, e.Parked(1), 1)
	e.AwaitRows(0, `{"id":1}`) // It stands for a row that was missed.
}

func TestRefusesToRepeatAnAppendStreamsSnapshot(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (n int); insert into t select generate_series(1, 6000)`)
	e := d.scanned()
	failAfterRows(e)
	require.ErrorIs(t, e.Start().Wait(), errStore)
	e.Around = nil
	d.stop(e, d.follow(e))
	require.Len(t, e.Rows(0), 6000)
	d.exec(`select pg_drop_replication_slot('sluice_` + e.Job.Owner + `')`)
	err := e.Start().Wait()
	require.True(t, sourcetest.IsFatal(err), err)
	require.ErrorContains(t, err, "is gone")
	require.ErrorContains(t, err, "clear the stream, and activate the connection with --force")
}

func TestTakesANewSnapshotWhereTheLogHasAGap(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]string{
		"slot":        `select pg_drop_replication_slot('%s')`,
		"publication": `drop publication %s`,
		"inserts":     `drop publication %s_inserts`,
		"options":     `alter publication %s set (publish = 'update'); insert into t values (7); alter publication %[1]s set (publish = 'insert, update, delete, truncate')`,
		"operations":  `alter publication %s set (publish = 'update'); insert into t values (7)`,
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

func TestBeginsASnapshotAgainWhenItsTableIsRewritten(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t select i, i from generate_series(1, 500) i`)
	e := d.scanned()
	held, release := holdRows(e)
	e.Start()
	<-held
	d.exec(`alter table t alter n type int using -n`)
	close(release)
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
	d.exec(`truncate t`)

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
