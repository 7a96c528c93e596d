package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// A connector.Recaller keeps its own list of the records that it wants again. The column recall_at says when to read that list.
// It is set before a write is settled, so neither a crash nor `stream wait` can miss a recall.

// recheckInterval is how often a target looks for the rows that were missing when their records were sent.
const recheckInterval = time.Minute

// noteRecalls makes the reader due if a write that is about to be settled has recalled any record.
func (w *worker) noteRecalls(ctx context.Context, next phase) error {
	recaller, ok := w.destination.Target.(connector.Recaller)
	if !ok || next != phaseLive || w.HasRecalls {
		return nil
	}
	// After a load the list is always read, as that also starts the rechecks.
	if w.cursor.Phase == phaseLive {
		keys, err := w.recalled(ctx, recaller, 1)
		if err != nil || len(keys) == 0 {
			return err
		}
	}
	w.HasRecalls = true
	// The present time would not do, as a transaction that began a moment ago would take it for the future.
	err := execWithoutFlush(ctx, w.pool, nil, "update reader set recall_at = '-infinity' where id = $1", w.ID)
	return fault.Wrap(err, "note that records are recalled")
}

func (w *worker) recalled(ctx context.Context, recaller connector.Recaller, limit int) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	keys, err := recaller.Recalled(ctx, w.container, limit)
	return keys, fault.Wrap(err, "ask the target for recalled records")
}

// recall sends one batch of recalled records as they are now.
func (w *batchWorker) recall(ctx context.Context) error {
	recaller, ok := w.target.(connector.Recaller)
	if !ok { // The stream has moved to another kind of container.
		return w.endRecalls(ctx, false)
	}
	keys, err := w.recalled(ctx, recaller, retryRows)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return w.recheck(ctx, recaller)
	}
	items := make([]Item, len(keys))
	for i, key := range keys {
		items[i].Key = key
	}
	// A fan-out that is under way does not come back to the records that it has passed.
	if err := w.refresh(ctx, items, w.cursor.reach(), func(*Item) bool { return true }); err != nil {
		return err
	}
	if err := w.excuseFailed(ctx, recaller, items); err != nil {
		return err
	}
	return w.deliver(ctx, items, outcome{cursor: w.cursor, Batch: batchEntry{Retry: true}})
}

// excuseFailed tells the target of the items that have no row. They were parked when they first failed.
func (w *batchWorker) excuseFailed(ctx context.Context, recaller connector.Recaller, items []Item) error {
	var failed []string
	for i := range items {
		if items[i].Failure != "" {
			failed = append(failed, items[i].Key)
		}
	}
	if failed == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return fault.Wrap(recaller.Excuse(ctx, w.container, failed), "excuse recalled records")
}

// recheck has the target look for rows that have appeared, and ends the recalls if there are none.
func (w *batchWorker) recheck(ctx context.Context, recaller connector.Recaller) error {
	checking, cancel := context.WithTimeout(ctx, reshapeTimeout)
	defer cancel()
	again, err := recaller.Recheck(checking, w.container)
	if err != nil {
		return fmt.Errorf("look for rows that have appeared: %w", err)
	}
	keys, err := w.recalled(ctx, recaller, 1)
	if err != nil || len(keys) > 0 {
		return err
	}
	return w.endRecalls(ctx, again)
}

// endRecalls also clears the last failure, since a recheck that succeeds settles no write.
func (w *batchWorker) endRecalls(ctx context.Context, recheckLater bool) error {
	w.HasRecalls = false
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `update reader set recall_at = case when $2 then now() + $3::interval end,
			retry_at = null, failures = 0, last_error = '' where id = $1`, w.ID, recheckLater, recheckInterval)
		return fault.Wrap(err, "note that no record is recalled")
	})
}
