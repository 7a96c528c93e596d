package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery/task"
)

// A load that is given up may leave a staging copy in the target. The change that gives it up adds a row to
// abandoned_load in its own transaction. A job then drops the copy, and tries again until the target answers.

const (
	dropTimeout = 10 * time.Second
	// dropWait is how long a control waits for that job.
	dropWait = 3 * time.Second
)

// queueAbandon records the reader's load as abandoned, if one has begun and is not complete.
func queueAbandon(batch *pgx.Batch, id string) {
	// With the row locked, the statements that follow see every write that a worker has announced.
	batch.Queue("select from reader where id = $1 for update", id)
	batch.Queue(`insert into abandoned_load (generation, reader_id, lease_epoch, target_id, log_id, definition)
		select generation, id, lease_epoch, target_id, log_id, definition from reader
		where id = $1 and position is not null and target_id is not null and next_run_at is null
			and (phase in ('load', 'publish') or phase = 'begin' and exists (select from reader_step where reader_id = $1))
		on conflict do nothing`, id)
}

// findAbandonedLoads is a task.Finder that gives each target one job at a time. A copy is not dropped while the worker that
// wrote it still has its lease. Nor is it while the reader's next load is about to begin, as that may drop the same tables.
func findAbandonedLoads(ctx context.Context, tx pgx.Tx) ([]task.Task, error) {
	return task.Query[task.DropAbandonedLoad](ctx, tx, `update abandoned_load set tried_at = now()
		where coalesce(tried_at < now() - $1::interval, true) and generation in (
			select distinct on (target_id) generation from abandoned_load a
			where not exists (select from abandoned_load where target_id = a.target_id and tried_at >= now() - $1::interval)
				and not exists (select from reader r where id = a.reader_id and (lease_epoch = a.lease_epoch and `+isLeased+`
					or sending and phase = 'begin' and failures = 0 and target_id = a.target_id and next_run_at is null))
			order by target_id, tried_at nulls first)
		returning generation::text`, dropTimeout)
}

// DropAbandonedLoad drops the staging copy of a load that was given up. If that fails, a later job tries again.
func (e *Engine) DropAbandonedLoad(ctx context.Context, generation string) error {
	var targetID, logID string
	var definition json.RawMessage
	var load uuid.UUID
	err := e.pool.QueryRow(ctx, "select generation, target_id, coalesce(log_id, ''), definition from abandoned_load where generation = $1",
		generation).Scan(&load, &targetID, &logID, &definition)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read an abandoned load: %w", err)
	}
	failure := abandon(ctx, e.of(logID), targetID, definition, load)
	if failure != nil && !fault.Has(failure, fault.CodeNotFound) {
		_, err := e.pool.Exec(ctx, "update abandoned_load set failures = failures + 1, tried_at = now() where generation = $1", generation)
		return errors.Join(fmt.Errorf("drop a staging copy: %w", failure), err)
	}
	_, err = e.pool.Exec(ctx, "delete from abandoned_load where generation = $1", generation)
	return fault.Wrap(err, "forget an abandoned load")
}

func abandon(ctx context.Context, planner Planner, targetID string, definition json.RawMessage, generation uuid.UUID) error {
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	feed, err := planner.Feed(definition)
	if err != nil {
		return err
	}
	destination, err := planner.Open(ctx, targetID)
	if err != nil {
		return err
	}
	defer destination.Release()
	if stager, ok := destination.Target.(connector.Stager); ok {
		return stager.Abandon(ctx, feed.Container(), connector.Load{ID: loadID(generation)})
	}
	return nil
}

// AwaitDropped is called after a load was given up. When it returns, the staging copy has gone, unless the target is slow or down.
func (c *Controls) AwaitDropped(ctx context.Context, id string) error {
	deadline := time.Now().Add(dropWait)
	return Poll(ctx, func() (bool, error) {
		var waiting bool
		err := c.pool.QueryRow(ctx, "select exists (select from abandoned_load where reader_id = $1 and failures = 0)", id).Scan(&waiting)
		if err != nil || !waiting || time.Now().After(deadline) {
			return true, fault.Wrap(err, "read the abandoned loads")
		}
		return false, c.abandonedLoads.Dispatch(ctx)
	})
}
