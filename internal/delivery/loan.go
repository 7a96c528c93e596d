package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Loan is a synchronized sink between two of its writes. While it lasts, nothing else is delivered for that sink.
type Loan struct {
	w *batchWorker
	// Position is the log position that the target has reached, except for parked records.
	Position int64
	// Unsettled is how far some rows may have come, if a write has failed or was cut off, or a fan-out is under way. It is at least Position.
	Unsettled int64
	// Sending says that the target may be written to.
	Sending bool
}

// Borrow waits for a sink's job to end, takes the lease, and calls use. It fails with
// ErrInterrupted unless the sink is still in that generation and has finished its load.
func (e *Engine) Borrow(ctx context.Context, id string, generation uuid.UUID, use func(context.Context, *Loan) error) (err error) {
	defer e.Wake()
	defer e.leases.track(id)()

	r, err := e.awaitLease(ctx, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.leases.release(ctx, r)) }()
	if r.Generation != generation || r.Phase != phaseLive {
		return ErrInterrupted
	}
	leased, done := e.leases.watch(ctx, r)
	defer done()
	err = (&worker{Engine: e, reader: *r}).lend(leased, use)
	if leased.Err() != nil && ctx.Err() == nil {
		return ErrInterrupted
	}
	return err
}

// Hold calls use while it has the leases of some readers, so that none of their writes is under way. All callers must give them in one order.
func (u *Purger) Hold(ctx context.Context, ids []string, use func() error) (err error) {
	e := u.engine
	defer e.Wake()
	for _, id := range ids {
		defer e.leases.track(id)()
		r, waitErr := e.awaitLease(ctx, id)
		if errors.Is(waitErr, ErrInterrupted) { // It has been deleted.
			continue
		}
		if waitErr != nil {
			return waitErr
		}
		defer func() { err = errors.Join(err, e.leases.release(ctx, r)) }()
	}
	return use()
}

// awaitLease takes a reader's lease once it is free. Meanwhile it keeps the dispatcher from starting another job.
func (e *Engine) awaitLease(ctx context.Context, id string) (r *reader, err error) {
	err = Poll(ctx, func() (done bool, err error) {
		r, err = e.leases.take(ctx, id)
		if r != nil || err != nil {
			return true, err
		}
		err = execWithoutFlush(ctx, e.pool, func(row pgx.Row) error { return row.Scan(nil) }, "update reader set wanted_at = now() where id = $1 returning true", id)
		if errors.Is(err, pgx.ErrNoRows) {
			return false, ErrInterrupted
		}
		return false, fault.Wrap(err, "ask for a lease")
	})
	return r, err
}

func (w *worker) lend(ctx context.Context, use func(context.Context, *Loan) error) error {
	if err := w.open(ctx); err != nil {
		return err
	}
	defer w.destination.Release()
	target, ok := w.destination.Target.(connector.BatchTarget)
	if !ok || !w.synchronized() {
		return fmt.Errorf("reader %s keeps no synchronized container", w.ID)
	}
	loan := &Loan{w: &batchWorker{worker: w, target: target}, Sending: w.Sending}
	if w.HasUnsettled && w.Sending && w.destination.Spec.Transactional {
		if err := loan.w.reconcile(ctx); err != nil {
			return err
		}
	}
	loan.Position = w.cursor.Position
	err := w.pool.QueryRow(ctx, "select greatest($2, max("+stepReach+")) from reader_step where reader_id = $1",
		w.ID, w.cursor.reach()).Scan(&loan.Unsettled)
	if err != nil {
		return fault.Wrap(err, "read the unsettled writes")
	}
	return use(ctx, loan)
}

// Check fails with ErrInterrupted unless the loan has lasted until now.
func (l *Loan) Check(ctx context.Context) error {
	return l.w.whileOurs(ctx, func(pgx.Tx) error { return nil })
}

// Unpark forgets the keys' parked and dismissed changes up to Position. The target must hold their rows as they are then.
func (l *Loan) Unpark(ctx context.Context, keys []string) error {
	return l.w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "delete from parked where reader_id = $1 and key = any($2) and position <= $3", l.w.ID, keys, l.Position)
		return fault.Wrap(err, "unpark repaired records")
	})
}

// Deletion returns the item that removes a key.
func (l *Loan) Deletion(key string) Item { return l.w.deletion(key, l.Position) }

// Overwrite writes items as of Position, and leaves the cursor where it is. Items that the target refuses are logged and
// not parked, since no change waits behind them and a key that was found in the target may belong to no record.
func (l *Loan) Overwrite(ctx context.Context, items []Item) error {
	w := l.w
	for items := range slices.Chunk(items, w.maxRows) {
		err := w.overwrite(ctx, slices.Clone(items))
		if errors.Is(err, connector.ErrFenced) {
			return errors.Join(w.reconcile(ctx), ErrInterrupted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *batchWorker) overwrite(ctx context.Context, items []Item) error {
	for len(items) > 0 {
		next := w.outcomeOf(outcome{cursor: w.cursor, Batch: batchEntry{Retry: true}}, nil, nil, items)
		err := w.write(ctx, items, &next)
		refused, isRefusal := errors.AsType[*connector.RefusedError](err)
		switch {
		case err == nil:
			return w.settle(ctx, next)
		case !isRefusal:
			return err
		}
		first := refused.Rows[0]
		message := fmt.Sprintf("The target refused %d repairs. The first is of record %s: %s", len(refused.Rows), items[first.Index].Key, first.Reason)
		if err := w.whileOurs(ctx, func(tx pgx.Tx) error { return Note(ctx, tx, w.ID, SeverityError, AreaIngestion, message) }); err != nil {
			return err
		}
		for _, refusal := range refused.Rows {
			items[refusal.Index].Failure = refusal.Reason
		}
		items = slices.DeleteFunc(items, func(item Item) bool { return item.Failure != "" })
		if !w.destination.Spec.Transactional { // It has taken the others.
			return w.settle(ctx, w.outcomeOf(outcome{cursor: w.cursor, Wrote: true, Batch: batchEntry{Retry: true}}, nil, nil, items))
		}
	}
	return nil
}

// Reload has the sink load anew, since its container has gone.
func (l *Loan) Reload(ctx context.Context) error {
	return l.w.reload(ctx, fmt.Sprintf("The %s has gone from the target, so everything is sent again.", l.w.destination.Spec.ContainerKind))
}
