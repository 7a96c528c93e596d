package erase

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery/task"
)

// A deletion is sent directly, not through the queue of its stream or sink. So it works whatever their status, and after the stream is deleted.

const (
	sweepInterval = 2 * time.Second
	// attemptTimeout bounds one deletion. One whose server has died is tried again after as long.
	attemptTimeout = time.Minute
)

// Conditions on a row p of erasure_pending.
const (
	// targetOfPending is null if nothing leads to the copy any more.
	targetOfPending = `case when p.sink_id is null then (select target_id from stream_copy c where c.id = p.copy_id and ` + isReachable + `)
		else (select target_id from reader where id = p.sink_id and log_id = p.log_id and position is not null) end`
	canBeDone = "(" + targetOfPending + ") is not null"
	// wasRead says that a sink has been sent the entries through its queue.
	wasRead = `exists (select from reader where id = p.sink_id and log_id = p.log_id and phase = 'live' and position >= p.until)
		and not exists (select from parked where reader_id = p.sink_id and position > p.after and position <= p.until)`
)

func addPending(ctx context.Context, tx pgx.Tx, erasureID int64, copies []storedCopy) error {
	var ids []int64
	for _, c := range copies {
		ids = append(ids, c.Container)
	}
	_, err := tx.Exec(ctx, `insert into erasure_pending (erasure_id, copy_id, lease_epoch, retry_at)
		select $1, id, (select lease_epoch from reader where id = stream_id), now() from stream_copy where id = any($2)`, erasureID, ids)
	return fault.Wrap(err, "add pending deletions")
}

func addOwed(ctx context.Context, tx pgx.Tx, erasureID int64, all []owedEntries) error {
	batch := &pgx.Batch{}
	for _, owed := range all {
		// What can only be sent through a sink's queue never gets a job.
		batch.Queue(`insert into erasure_pending (erasure_id, sink_id, log_id, after, until, retry_at)
			values ($1, $2, $3, $4, $5, case when $6 then now() else 'infinity' end)`, erasureID, owed.sinkID, owed.logID, owed.after, owed.until, owed.mirrors)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fault.Wrap(err, "add pending deletions for sinks")
	}
	return dropTombstones(ctx, tx)
}

func dropTombstones(ctx context.Context, q database.Querier) error {
	return streamlog.DropTombstones(ctx, q, `exists (
		select from erasure_pending p where p.log_id = t.log_id and p.after < t.position and p.until >= t.position and `+canBeDone+")")
}

// settle clears away what needs no job: the entries that sinks have read by themselves, and the errors of targets that are out of reach.
func (s *Service) settle(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `delete from erasure_pending p where sink_id is not null and `+wasRead+`;
			update erasure_pending p set last_error = null where last_error is not null and not `+canBeDone)
		if err != nil {
			return fault.Wrap(err, "clear finished deletions")
		}
		return dropTombstones(ctx, tx)
	})
}

// claimPending returns the jobs for the pending deletions that meet a condition. Each target gets one, so that a dead target holds one worker.
func claimPending(ctx context.Context, tx pgx.Tx, condition string, args ...any) ([]task.Task, error) {
	bound := database.Args(args)
	timeout := bound.Bind(attemptTimeout)
	return task.Query[task.Erase](ctx, tx, `with due as (
			update erasure_pending p set retry_at = now() + `+timeout+`::interval, last_error = null
			where `+condition+` and retry_at <> 'infinity' and `+canBeDone+` returning p.id, `+targetOfPending+` as target_id)
		select array_agg(id order by id) from due group by target_id`, bound...)
}

func (s *Service) enqueue(ctx context.Context, tx pgx.Tx, condition string, args ...any) error {
	tasks, err := claimPending(ctx, tx, condition, args...)
	if err != nil {
		return fmt.Errorf("queue pending erasures: %w", err)
	}
	return s.queue.Enqueue(ctx, tx, tasks...)
}

// Run finishes erasures until ctx ends: it has failed deletions tried again, and purges what turns up later.
func (s *Service) Run(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() {
		upkeep.Chore{Name: "purging what erased records have left", Interval: sweepInterval, Do: func(ctx context.Context) error {
			return errors.Join(s.purgeRefused(ctx), s.purgeUnsearched(ctx), s.redactEdited(ctx), s.forgetLateFailures(ctx))
		}}.Repeat(ctx, s.log)
	})
	pending := task.NewDispatcher("pending erasures", s.pool, s.queue, func(ctx context.Context, tx pgx.Tx) ([]task.Task, error) {
		return claimPending(ctx, tx, "retry_at <= now()")
	})
	pending.Prepare = s.settle
	pending.Run(ctx, sweepInterval, s.log)
	chores.Wait()
}

// Delete is the work of a task.Erase job. A target's failure is recorded for a later job, and is not this one's error.
func (s *Service) Delete(ctx context.Context, pendingIDs []int64) error {
	for _, id := range pendingIDs {
		var owed owedEntries
		err := s.pool.QueryRow(ctx, `update erasure_pending p set claimed_until = now() + $2::interval
			where id = $1 and claimed_until < now() and `+canBeDone+` returning coalesce(sink_id, ''), coalesce(after, 0), coalesce(until, 0)`,
			id, attemptTimeout).Scan(&owed.sinkID, &owed.after, &owed.until)
		if errors.Is(err, pgx.ErrNoRows) {
			continue
		}
		if err != nil {
			return fault.Wrap(err, "claim pending deletions")
		}
		if err := s.release(context.WithoutCancel(ctx), id, s.attempt(ctx, id, owed)); err != nil {
			return err
		}
	}
	return nil
}

// release ends the claim on a pending deletion, which is done unless there is a failure.
func (s *Service) release(ctx context.Context, id int64, failure error) error {
	if failure != nil {
		_, err := s.pool.Exec(ctx, `update erasure_pending set last_error = $2, claimed_until = '-infinity',
			retry_at = now() + least((now() - (select erased_at from erasure where id = erasure_id)) / 10, $3) where id = $1`,
			id, value.Storable(failure.Error()), attemptTimeout)
		return fault.Wrap(err, "release a pending deletion")
	}
	// This runs for one sink at a time. Otherwise two that finish together would each keep the tombstone for the other.
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		batch.Queue("select from erasure where id = (select erasure_id from erasure_pending where id = $1) for no key update", id)
		batch.Queue("delete from erasure_pending where id = $1", id)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return fault.Wrap(err, "release a pending deletion")
		}
		return dropTombstones(ctx, tx)
	})
}
