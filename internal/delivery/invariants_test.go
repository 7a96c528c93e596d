package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
)

// Each test here states one of the invariants in docs/architecture.md.

const patience = 30 * time.Second

var errDown = errors.New("the target is down")

func loseAnswer(_ connector.Batch, commit func() error) error { return errors.Join(commit(), errDown) }

// loaded returns a rig whose reader "r" has finished the load of an empty log.
func loaded(t *testing.T) *rig {
	r := newRig(t)
	r.start("r", "target")
	require.NoError(t, r.serve())
	return r
}

func TestNoWriteIsSkippedOrDoubledWhateverFails(t *testing.T) {
	r := loaded(t)
	random := rand.New(rand.NewPCG(1, 1))
	var want []string
	for range 40 {
		for range random.IntN(2 * rowsPerBatch) {
			key := string(rune('a' + random.IntN(5)))
			r.write(key)
			want = append(want, fmt.Sprint("Update ", key, len(want)+1))
		}
		r.target.next([]line{fail(errDown), loseAnswer}[random.IntN(2)])
		_ = r.serve() // It fails unless nothing is queued.
	}
	r.target.next()
	require.NoError(t, r.serve())
	require.Equal(t, want, r.target.held())
}

func TestCursorStaysAfterAFailureAndTheReplayHasTheSameIds(t *testing.T) {
	r := newRig(t)
	r.target.transactional = false
	r.start("r", "target")
	require.NoError(t, r.serve())
	r.write("a", "b")
	r.target.next(loseAnswer)
	require.ErrorContains(t, r.serve(), errDown.Error())
	require.Zero(t, r.progress().Position())
	require.Equal(t, errDown.Error(), r.progress().LastError)

	require.NoError(t, r.serve())
	require.EqualValues(t, 2, r.progress().Position())
	require.Empty(t, r.progress().LastError)
	require.NotEmpty(t, r.target.offered[0][0].EventID)
	require.Equal(t, r.target.offered[0], r.target.offered[1])
}

func TestRefusedRecordIsParkedAndHoldsBackOnlyItsOwnLaterEvents(t *testing.T) {
	r := loaded(t)
	r.write("a", "b", "a", "c")
	r.target.next(refuse("a"))
	require.NoError(t, r.serve())
	require.Equal(t, []string{"Update b2", "Update c4"}, r.target.held())
	require.EqualValues(t, []int64{4, 2}, []int64{r.progress().Position(), r.progress().Parked})

	r.change(func(tx pgx.Tx) error {
		_, err := r.engine.Controls.RetryParked(t.Context(), tx, "r", nil)
		return err
	})
	require.NoError(t, r.serve())
	require.Equal(t, []string{"Update b2", "Update c4", "Update a1", "Update a3"}, r.target.held())
	require.Zero(t, r.progress().Parked)
}

func TestOneWorkerDeliversAtATimeAndOneThatLostItsLeaseWritesNothing(t *testing.T) {
	r := loaded(t)
	_, other := r.newServer()
	r.exec("insert into server values ($1, now() + interval '1 hour')", database.ServerID(r.pool))
	r.write("a")
	slow, stalled, resume := stall()
	defer resume()
	r.target.next(slow)
	first := make(chan error, 1)
	go func() { first <- r.engine.Serve(t.Context(), "r") }()
	<-stalled

	r.write("a")
	require.NoError(t, other.Serve(t.Context(), "r"))
	require.Empty(t, r.target.held(), "the lease is taken")

	r.exec("delete from server") // The first server's heartbeat has stopped.
	require.NoError(t, other.Serve(t.Context(), "r"))
	resume()
	require.NoError(t, <-first)
	require.Equal(t, []string{"Update a1", "Update a2"}, r.target.held())
	require.EqualValues(t, 2, r.progress().Position())
}

func TestDeleteThatArrivesLateIsNotSentAgainByTheNextLoad(t *testing.T) {
	r := loaded(t)
	r.write("a", "-a")
	var arrive func() error
	timeOut := func(_ connector.Batch, commit func() error) error {
		arrive = commit
		return errDown
	}
	overtaken := func(_ connector.Batch, commit func() error) error { return errors.Join(arrive(), commit()) }
	r.target.next(timeOut, overtaken)
	require.Error(t, r.serve())
	require.NoError(t, r.serve())

	r.change(func(tx pgx.Tx) error {
		return r.engine.Controls.RestartWithQueue(t.Context(), tx, "r", assignment("target", "a"))
	})
	require.NoError(t, r.serve())
	require.NoError(t, r.serve())
	require.Equal(t, []string{"Update a1", "Delete a2"}, r.target.held())
}

func TestStatusAndItsJobCommitTogether(t *testing.T) {
	r := loaded(t)
	r.change(func(tx pgx.Tx) error { return r.engine.Controls.Hold(t.Context(), tx, "r") })
	r.write("a")
	before := r.jobs()

	tx, err := r.pool.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, r.engine.Controls.Send(t.Context(), tx, "r", nil))
	require.NoError(t, tx.Rollback(t.Context()))
	require.Equal(t, before, r.jobs())
	require.NoError(t, r.serve())
	require.Empty(t, r.target.held())

	r.change(func(tx pgx.Tx) error { return r.engine.Controls.Send(t.Context(), tx, "r", nil) })
	require.Equal(t, append(before, "deliver r"), r.jobs())
}

func TestAtMostOneBatchIsReadAhead(t *testing.T) {
	r := loaded(t)
	r.write(slices.Repeat([]string{"a"}, 20*rowsPerBatch)...)
	measure := func(batch connector.Batch, commit func() error) error {
		r.log.Lock()
		defer r.log.Unlock()
		if inMemory := r.log.readUpTo - batch.Rows[0].Position + 1; inMemory > 2*rowsPerBatch {
			return fmt.Errorf("%d rows are in memory", inMemory)
		}
		return commit()
	}
	r.target.next(slices.Repeat([]line{measure}, 20)...)
	require.NoError(t, r.serve())
	require.Len(t, r.target.offered, 20)
}

func TestTargetWithManyStreamsLeavesWorkersForOthers(t *testing.T) {
	r := newRig(t)
	for i := range 9 {
		r.start(fmt.Sprint("slow", i), "slow")
	}
	r.start("quick", "quick")
	r.exec("delete from test_job; update reader set queued_at = null")

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.engine.Run(ctx) })
	require.Eventually(t, func() bool { return len(r.jobs()) > 0 }, patience, time.Millisecond)
	stop()
	running.Wait()
	require.Contains(t, r.jobs(), "deliver quick")
	require.Len(t, r.jobs(), 5, "four of the slow target's, and the other")
}

func TestEditKeepsTheEventsAndTheQueueUnlessAskedToReplaceThem(t *testing.T) {
	r := loaded(t)
	r.write("a", "b")
	require.NoError(t, r.serve())
	r.write("a")
	r.change(func(tx pgx.Tx) error {
		return r.engine.Controls.RestartWithQueue(t.Context(), tx, "r", assignment("target", "b"))
	})
	require.NoError(t, r.serve())
	require.NoError(t, r.serve())
	require.Equal(t, []string{"Update a1", "Update b2", "Update a3", "Insert a3", "Delete b3"}, r.target.held())

	r.change(func(tx pgx.Tx) error {
		return errors.Join(r.engine.Controls.SetReplace(t.Context(), tx, "r", true), r.engine.Controls.Restart(t.Context(), tx, "r", assignment("target", "b")))
	})
	require.Equal(t, "reprocess r", r.jobs()[len(r.jobs())-1])
	require.NoError(t, r.serve())
	require.Equal(t, []string{"Insert a3"}, r.target.held())
}

func TestEventThatIsParkedAgainKeepsWhatItWasFirstParkedWith(t *testing.T) {
	r := loaded(t)
	r.write("a")
	r.target.next(refuse("a"), refuse("a"))
	require.NoError(t, r.serve())
	// Release 0.1.0 did not fill in event_id. An edit has since named the payload's columns, which were other than today's.
	r.exec(`update parked set event_id = null, retry = true, columns = '{Earlier}'`)
	stored := func() (row string) {
		require.NoError(t, r.pool.QueryRow(t.Context(), "select (payload, parked_at)::text from parked").Scan(&row))
		return row
	}
	first := stored()
	require.NoError(t, r.serve())
	require.Len(t, r.target.offered, 2)
	require.Equal(t, first, stored())
}
