package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
)

// ErrMoved means that a borrowed reader was changed from outside, or taken by
// another worker. What was learnt of its target meanwhile may be out of date.
var ErrMoved = errInterrupted

// Place returns the reader's generation and, once that has been loaded, the position that its target has reached.
func (p *Progress) Place() (generation uuid.UUID, position int64) {
	if p.generation != nil && p.position != nil {
		return *p.generation, *p.position
	}
	return uuid.Nil, 0
}

// Loan is a synchronized sink between two of its writes. While it lasts, nothing else is delivered for that sink.
type Loan struct {
	w *batchWorker
	// Position is where the target is, parked records aside.
	Position int64
	// Unsettled is where it may be in part, if a write has failed or was cut off. It is at least Position.
	Unsettled int64
	// Sending says that the target may be written to.
	Sending bool
}

// Borrow waits for a sink's turn to end, and gives the next one to use. It
// fails with ErrMoved unless the sink is past the load of that generation.
func (e *Engine) Borrow(ctx context.Context, id string, generation uuid.UUID, use func(context.Context, *Loan) error) (err error) {
	defer e.Wake()
	defer e.track(id)()

	w := &worker{Engine: e, id: id}
	var held *lease
	err = Poll(ctx, func() (bool, error) {
		if held, err = w.takeLease(ctx); held != nil || err != nil {
			return true, err
		}
		err := e.lazily(ctx, func(row pgx.Row) error { return row.Scan(nil) }, "update reader set wanted_at = now() where id = $1 returning true", id)
		if errors.Is(err, pgx.ErrNoRows) {
			return false, ErrMoved
		}
		return false, err
	})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeepTimeout)
		defer cancel()
		err = errors.Join(err, w.release(ctx, nil, 0))
	}()
	if w.generation != generation || w.cursor.Phase != phaseLive {
		return ErrMoved
	}
	turn, done := e.cancelOnRestart(ctx, w)
	defer done()
	if err = w.lend(turn, held, use); turn.Err() != nil && ctx.Err() == nil {
		return ErrMoved
	}
	return err
}

func (w *worker) lend(ctx context.Context, held *lease, use func(context.Context, *Loan) error) error {
	if err := w.open(ctx, held); err != nil {
		return err
	}
	defer w.destination.Release()
	target, ok := w.destination.Target.(connector.BatchTarget)
	if !ok || !w.synchronized() {
		return fmt.Errorf("reader %s keeps no synchronized container", w.id)
	}
	loan := &Loan{w: &batchWorker{worker: w, target: target}, Sending: w.sending}
	if w.hasSteps && w.sending && w.destination.Spec.Transactional {
		if err := loan.w.reconcile(ctx); err != nil {
			return err
		}
	}
	loan.Position = w.cursor.Position
	err := w.pool.QueryRow(ctx, "select greatest($2, max((outcome ->> 'Position')::bigint)) from reader_step where reader_id = $1",
		w.id, loan.Position).Scan(&loan.Unsettled)
	if err != nil {
		return err
	}
	return use(ctx, loan)
}

// Check fails with ErrMoved unless the loan has lasted until now.
func (l *Loan) Check(ctx context.Context) error {
	return l.w.whileOurs(ctx, func(pgx.Tx) error { return nil })
}

// Unpark forgets the keys' parked and dismissed changes up to Position. The target must hold their rows as they are then.
func (l *Loan) Unpark(ctx context.Context, keys []string) error {
	return l.w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "delete from parked where reader_id = $1 and key = any($2) and position <= $3", l.w.id, keys, l.Position)
		return err
	})
}

// Deletion returns the item that removes a key.
func (l *Loan) Deletion(key string) Item { return l.w.deletion(key, l.Position) }

// Overwrite writes items, which are as of Position, as a step that leaves the cursor where it is. Those that the
// target refuses are noted in the log and not parked: no change waits behind them, and their keys may be no record's.
func (l *Loan) Overwrite(ctx context.Context, items []Item) error {
	w := l.w
	for items := range slices.Chunk(items, w.maxRows) {
		err := w.overwrite(ctx, slices.Clone(items))
		if errors.Is(err, connector.ErrFenced) {
			return errors.Join(w.reconcile(ctx), ErrMoved)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *batchWorker) overwrite(ctx context.Context, items []Item) error {
	w.overwriting = true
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
		if err := w.whileOurs(ctx, func(tx pgx.Tx) error { return w.Note(ctx, tx, w.id, SeverityError, AreaIngestion, message) }); err != nil {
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
