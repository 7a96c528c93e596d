package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
)

const (
	// sliceTime is how long a job delivers before others get a turn.
	sliceTime  = 5 * time.Second
	minBackoff = 200 * time.Millisecond
	maxBackoff = 10 * time.Second
	// maxThrottle caps a target's own wish to be left alone.
	maxThrottle = time.Hour
	never       = 100 * 365 * 24 * time.Hour
)

// errInterrupted ends a slice whose reader was changed from outside or taken by another worker.
var errInterrupted = errors.New("the reader has changed")

// worker delivers for one reader while it has the lease.
type worker struct {
	*Engine
	id              string
	role            Role
	logID           string
	state           json.RawMessage
	epoch, revision int64
	generation      uuid.UUID
	sending         bool
	replace         bool
	reshape         bool
	doubt           doubt
	place           uuid.UUID
	formerColumns   []string
	cursor          cursor
	// nextAt, if set, is where the queue ends and another definition takes over.
	nextAt *int64
	// These spare queries in the usual case, when all three are false.
	hasSteps, hasParked, hasRetries bool
	// loading says that the items at hand are a load's.
	loading bool

	deadline    time.Time
	planner     Planner
	feed        Feed
	container   connector.Container
	destination Destination
	// batchRows is the row limit of the next read, which grows up to maxRows.
	batchRows, maxRows int
}

// Drain is the work of a task.Drain or task.Fetch job. It takes the reader's lease, delivers
// for a slice of time and gives the lease back. A target's failure is recorded
// on the reader, for a later job to try again, and is not the job's error.
func (e *Engine) Drain(ctx context.Context, id string) error {
	defer e.Wake() // Only after the release: what was written meanwhile found the reader busy.
	defer e.track(id)()

	w := &worker{Engine: e, id: id, deadline: time.Now().Add(sliceTime)}
	held, err := w.takeLease(ctx)
	if held == nil {
		return err
	}
	if held.working {
		ctx, done := e.cancelOnRestart(ctx, w)
		if err = w.work(ctx, held); ctx.Err() != nil {
			err = nil
		}
		done()
	}
	if errors.Is(err, errInterrupted) {
		err = nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeepTimeout)
	defer cancel()
	return w.release(ctx, err, held.failures)
}

// lease is what a worker finds on taking a reader, besides what it keeps itself.
type lease struct {
	working    bool
	targetID   string
	definition json.RawMessage
	failures   int
	sentPlace  *uuid.UUID
	sentTarget string
}

// takeLease returns nil if another worker has the reader, or it has gone.
func (w *worker) takeLease(ctx context.Context) (*lease, error) {
	held := &lease{}
	err := w.lazily(ctx, func(row pgx.Row) error {
		return row.Scan(&held.working, &held.targetID, &held.definition, &held.failures, &w.epoch, &w.revision, &w.generation, &w.sending, &w.replace, &w.nextAt,
			&w.cursor.Phase, &w.cursor.Position, &w.cursor.LoadAfter, &w.cursor.Sequence, &w.cursor.Seen, &w.cursor.Exported, &w.cursor.Token,
			&w.hasSteps, &w.hasParked, &w.hasRetries, &w.role, &w.logID, &w.state, &w.doubt, &w.reshape, &w.place, &held.sentPlace, &held.sentTarget, &w.formerColumns)
	}, `update reader r set lease_server = $2, lease_epoch = lease_epoch + 1, queued_at = null, wanted_at = null, served_at = now()
		where id = $1 and not `+isLeased+`
		returning coalesce(retry_at <= now(), true) and `+hasWork+`, coalesce(target_id, ''), definition, failures, lease_epoch, revision,
			generation, sending, replace, next_at, phase, coalesce(position, 0), load_after, sequence, seen, exported, token,
			exists (select from reader_step where reader_id = $1), exists (select from parked where reader_id = $1),
			`+hasRetry+`, role, coalesce(log_id, ''), state, coalesce(doubt, ''), reshape,
			coalesce(place, '00000000-0000-0000-0000-000000000000'), sent_place, sent_target, former_columns`, w.id, w.server)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("lease reader %s: %w", w.id, err)
	}
	return held, nil
}

func (e *Engine) track(id string) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.draining[id]++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.draining[id]--; e.draining[id] == 0 {
			delete(e.draining, id)
		}
	}
}

// cancelOnRestart returns a context that the heartbeat ends once the worker's
// reader has been stopped, restarted, moved or taken, so that a stalled write does not hold up what follows.
func (e *Engine) cancelOnRestart(ctx context.Context, w *worker) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	turn := turn{ID: w.id, Epoch: w.epoch, Generation: w.generation, Place: w.place}
	if w.role != RoleSink {
		turn.Revision = w.revision
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.turns[turn] = cancel
	return ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.turns, turn)
		cancel()
	}
}

// open prepares a sink's feed and its destination, which the caller releases.
func (w *worker) open(ctx context.Context, held *lease) (err error) {
	w.planner = w.of(w.logID)
	if w.feed, err = w.planner.Feed(held.definition); err != nil {
		return err
	}
	w.container = w.feed.Container()
	if w.destination, err = w.planner.Open(ctx, held.targetID); err != nil {
		return err
	}
	w.maxRows = maxBatchRows
	if limiter, ok := w.destination.Target.(connector.BatchLimiter); ok {
		w.maxRows = min(w.maxRows, limiter.MaxRows())
	}
	w.batchRows = min(firstBatchRows, w.maxRows)
	return nil
}

func (w *worker) work(ctx context.Context, held *lease) (err error) {
	if w.role != RoleSink {
		return w.process(ctx, held.definition)
	}
	defer w.recoverAs(&err)
	if err := w.open(ctx, held); err != nil {
		return err
	}
	defer w.destination.Release()
	if err := w.inheritSent(ctx, held); err != nil {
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
		w.log.Error("delivery panicked", "stream", w.id, "panic", cause, "stack", string(debug.Stack()))
		*err = errors.New("an internal error stopped delivery; the server's log has the details")
	}
}

// release gives the lease back. A failure gets a back-off and, unless it is the same as before, a log entry.
func (w *worker) release(ctx context.Context, failure error, failures int) error {
	if failure == nil {
		return w.lazily(ctx, nil, "update reader set lease_server = null, queued_at = null where id = $1 and lease_epoch = $2", w.id, w.epoch)
	}
	delay := min(minBackoff<<min(failures, 10), maxBackoff)
	if throttled, ok := errors.AsType[*connector.ThrottledError](failure); ok {
		delay = max(delay, min(throttled.After, maxThrottle))
	}
	if _, fatal := errors.AsType[fatalError](failure); fatal {
		delay = never
	}
	w.log.Warn("delivery failed", "stream", w.id, "error", failure, "retry_in", delay)
	// After a change from outside, the failure belongs to settings that are gone.
	batch := &pgx.Batch{}
	batch.Queue(`insert into reader_log (reader_id, severity, area, message) select id, $4, $5, $6 from reader
		where id = $1 and lease_epoch = $2 and revision = $3 and last_error <> $6`,
		w.id, w.epoch, w.revision, SeverityError, AreaTarget, storable(failure.Error()))
	batch.Queue(`update reader set failures = failures + 1, last_error = $4, failed_at = now(), retry_at = now() + $5::interval
		where id = $1 and lease_epoch = $2 and revision = $3`, w.id, w.epoch, w.revision, storable(failure.Error()), delay)
	batch.Queue(countExceptions, w.id, w.epoch, 1)
	batch.Queue("update reader set lease_server = null, queued_at = null where id = $1 and lease_epoch = $2", w.id, w.epoch)
	if delay < sweepInterval {
		time.AfterFunc(delay, w.Wake)
	}
	return w.pool.SendBatch(ctx, batch).Close()
}

// whileOurs runs change in a transaction, unless the reader has changed or has another worker.
func (w *worker) whileOurs(ctx context.Context, change func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		ours, err := tx.Exec(ctx, "select from reader where id = $1 and lease_epoch = $2 and revision = $3 for no key update", w.id, w.epoch, w.revision)
		if err != nil {
			return err
		}
		if ours.RowsAffected() == 0 {
			return errInterrupted
		}
		return change(tx)
	})
}

func (w *worker) synchronized() bool { return w.container.Mode == connector.Synchronized }
