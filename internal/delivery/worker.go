package delivery

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// jobTime is how long a job delivers before it leaves its worker to other readers.
	jobTime    = 5 * time.Second
	minBackoff = 200 * time.Millisecond
	maxBackoff = 10 * time.Second
	// maxThrottle caps the wait that a target can ask for, as with Retry-After.
	maxThrottle = time.Hour
	never       = 100 * 365 * 24 * time.Hour
)

// ErrInterrupted means that a reader was changed from outside, or taken by another worker, while it was being served.
// What was learnt of its target meanwhile may be out of date.
var ErrInterrupted = errors.New("the reader has changed")

// worker serves one reader while it has the lease.
type worker struct {
	*Engine
	reader
	deadline time.Time

	// The rest is a sink's.
	planner   Planner
	feed      Feed
	container connector.Container
	// difference is set if the load sends only what an edit changes.
	difference  Difference
	destination Destination
	// batchRows is the row limit of the next read, which grows up to maxRows.
	batchRows, maxRows int
	// loading says that the items at hand belong to a load.
	loading bool
}

// Serve is the work of every job that moves data. It takes the reader's lease, does what is due, and gives the lease back.
// It returns a failure after recording it on the reader, which gets another job once the back-off is over.
func (e *Engine) Serve(ctx context.Context, id string) error {
	defer e.Wake() // Only after the release: what was written meanwhile found the reader busy.
	defer e.leases.track(id)()

	r, err := e.leases.take(ctx, id)
	if r == nil {
		return err
	}
	w := &worker{Engine: e, reader: *r, deadline: time.Now().Add(jobTime)}
	if r.Due {
		err = w.serve(ctx)
	}
	return errors.Join(err, e.leases.release(ctx, r))
}

func (w *worker) serve(ctx context.Context) error {
	leased, done := w.leases.watch(ctx, &w.reader)
	defer done()
	failure := w.work(leased)
	if failure == nil || leased.Err() != nil || errors.Is(failure, ErrInterrupted) {
		return nil
	}
	return w.recordFailure(ctx, failure)
}

// open prepares a sink's feed and its destination, which the caller releases.
func (w *worker) open(ctx context.Context) (err error) {
	w.planner = w.of(w.LogID)
	w.feed, err = w.planner.Feed(w.Definition)
	if err != nil {
		return err
	}
	w.container = w.feed.Container()
	w.difference, err = differenceOf(w.planner, w.Base, w.PartialLoads, w.feed)
	if err != nil {
		return err
	}
	w.destination, err = w.planner.Open(ctx, w.TargetID)
	if err != nil {
		return err
	}
	w.destination.Target = connector.For(w.destination.Target, w.container)
	w.maxRows = maxBatchRows
	if limiter, ok := w.destination.Target.(connector.BatchLimiter); ok {
		w.maxRows = min(w.maxRows, limiter.MaxRows())
	}
	w.batchRows = min(firstBatchRows, w.maxRows)
	return nil
}

func (w *worker) work(ctx context.Context) (err error) {
	defer w.recoverAs(&err)
	if w.Role != RoleSink {
		return w.process(ctx)
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	defer w.destination.Release()
	lost, err := w.hasLostBase(ctx)
	if err != nil {
		return err
	}
	if lost {
		return w.reload(ctx, baseErased)
	}
	if err := w.inheritSent(ctx); err != nil {
		return err
	}
	switch target := w.destination.Target.(type) {
	case connector.BatchTarget:
		return (&batchWorker{worker: w, target: target}).run(ctx)
	case connector.FileTarget:
		return (&fileWorker{worker: w, target: target}).run(ctx)
	}
	return fmt.Errorf("the %s connector takes neither batches nor files", w.destination.Spec.Name)
}

// recoverAs turns a panic into the reader's failure, so that one stream cannot take the others down.
func (w *worker) recoverAs(err *error) {
	if cause := recover(); cause != nil {
		w.log.Error("delivery panicked", "stream", w.ID, "panic", cause, "stack", string(debug.Stack()))
		*err = errors.New("an internal error stopped delivery; the server's log has the details")
	}
}

// recordFailure sets the time of the next attempt, and logs the failure unless it is the same as the last.
// It returns the failure, or nil if the reader has been changed meanwhile: then it belongs to settings that are gone.
func (w *worker) recordFailure(ctx context.Context, failure error) error {
	delay := min(minBackoff<<min(w.Failures, 10), maxBackoff)
	if throttled, ok := errors.AsType[*connector.ThrottledError](failure); ok {
		delay = max(delay, min(throttled.After, maxThrottle))
	}
	if _, fatal := errors.AsType[fatalError](failure); fatal {
		delay = never
	}
	w.log.Warn("delivery failed", "stream", w.ID, "error", failure, "retry_in", delay)
	reason := asReason(failure.Error())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeepTimeout)
	defer cancel()
	err := w.whileOurs(ctx, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		batch.Queue("insert into reader_log (reader_id, severity, area, message) select id, $2, $3, $4 from reader where id = $1 and last_error <> $4",
			w.ID, SeverityError, AreaTarget, reason)
		batch.Queue("update reader set failures = failures + 1, last_error = $2, failed_at = now(), retry_at = now() + $3::interval where id = $1",
			w.ID, reason, delay)
		QueueCounts(batch, w.ID, Counts{Exceptions: 1})
		return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "record a failure")
	})
	if errors.Is(err, ErrInterrupted) {
		return nil
	}
	if delay < sweepInterval {
		time.AfterFunc(delay, w.Wake)
	}
	return errors.Join(errors.New(reason), err)
}

// whileOurs runs change in a transaction, unless the reader has changed or has another worker.
func (w *worker) whileOurs(ctx context.Context, change func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		ours, err := tx.Exec(ctx, "select from reader where id = $1 and lease_epoch = $2 and revision = $3 for no key update", w.ID, w.Epoch, w.Revision)
		if err != nil {
			return fault.Wrap(err, "lock the reader")
		}
		if ours.RowsAffected() == 0 {
			return ErrInterrupted
		}
		return change(tx)
	})
}

func (w *worker) synchronized() bool { return w.container.Mode == connector.Synchronized }
