package delivery

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	// writeTimeout frees a worker from a stalled target.
	writeTimeout = time.Minute
	// reshapeTimeout is for the calls whose work grows with the container.
	reshapeTimeout = 2 * time.Hour
)

// batchWorker takes a reader through its load and then its live changes.
type batchWorker struct {
	*worker
	target connector.BatchTarget
}

// run delivers until there is nothing left, or the job's time is up.
func (w *batchWorker) run(ctx context.Context) error {
	for time.Now().Before(w.deadline) {
		done, err := w.do(ctx, w.nextAction(w.destination.Spec.Transactional))
		if err != nil {
			return w.recoverFrom(ctx, err)
		}
		if done {
			break
		}
	}
	return nil
}

// do carries out an action. done says that the job has nothing more to do.
func (w *batchWorker) do(ctx context.Context, next action) (done bool, err error) {
	switch next {
	case checkTarget:
		if err := w.settleDoubt(ctx); err != nil {
			return false, err
		}
		w.Doubt, w.HasUnsettled = "", false
	case recoverWrite:
		err = w.reconcile(ctx)
		w.HasUnsettled = false
	case beginLoad:
		err = w.begin(ctx)
		w.HasUnsettled = false
	case sendLoad:
		err = w.stage(ctx)
	case publishLoad:
		err = w.publish(ctx)
	case addColumns:
		err = w.extend(ctx)
	case takeUpEdit:
		return true, w.takeUpEdit(ctx)
	case sendRecalled:
		err = w.recall(ctx)
	case retryParked:
		err = w.retry(ctx)
	case sendChanges:
		return w.follow(ctx)
	}
	return false, err
}

// recoverFrom handles the failures that the engine can mend by itself, and returns any other as it is.
func (w *batchWorker) recoverFrom(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, connector.ErrLost):
		return w.loadAgain(ctx, fmt.Sprintf("The %s has gone from the target", w.destination.Spec.ContainerKind))
	case errors.Is(err, connector.ErrNeedsFullLoad):
		return w.reload(ctx, fmt.Sprintf(differenceFailed, w.destination.Spec.ContainerKind))
	case w.EditAt != nil && fault.Has(err, fault.CodeConflict):
		return w.takeUpEdit(ctx) // The new definition may be what the target asks for.
	case errors.Is(err, connector.ErrFenced) && w.cursor.Phase != phaseBegin:
		before := w.cursor.Token
		if other := w.reconcile(ctx); other != nil || w.cursor.Token != before {
			return other
		}
	}
	return err
}

func (w *batchWorker) inspect(ctx context.Context) (connector.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return w.target.Inspect(ctx, w.container)
}

func (w *batchWorker) load() connector.Load {
	load := connector.Load{ID: loadID(w.Generation), Replace: w.Replace, FormerColumns: w.FormerColumns}
	if w.difference != nil {
		load.Difference = new(w.difference.Columns())
	}
	return load
}

func loadID(generation uuid.UUID) string { return hex.EncodeToString(generation[:]) }

// begin starts a load. It adopts the token that the container has, as a full load does not depend on earlier writes.
func (w *batchWorker) begin(ctx context.Context) error {
	checkpoint, err := w.inspect(ctx)
	if err != nil {
		return err
	}
	if err := w.requireBase(ctx, checkpoint.Token); err != nil {
		return err
	}
	w.cursor.Token = checkpoint.Token
	switch {
	case checkpoint != connector.Checkpoint{}:
		err = w.skipAppended(ctx)
	case w.destination.Spec.Transactional:
		err = w.forgetEarlierLoads(ctx)
	default: // A load that was never published may have left rows.
		err = w.forgetInherited(ctx)
	}
	if err != nil {
		return err
	}
	return w.enter(ctx, phaseLoad, w.target.Begin)
}

func (w *batchWorker) enter(ctx context.Context, to phase, call func(context.Context, connector.Container, connector.Load, connector.Fence) error) error {
	next := outcome{cursor: w.cursor}
	next.Phase = to
	err := w.attempt(ctx, &next, func(fence connector.Fence) error {
		ctx, cancel := context.WithTimeout(ctx, reshapeTimeout)
		defer cancel()
		return call(ctx, w.container, w.load(), fence)
	})
	if err != nil {
		return err
	}
	return w.settle(ctx, next)
}

func (w *batchWorker) stage(ctx context.Context) error {
	at := w.cursor.Position
	if w.difference != nil && w.cursor.BaseAt < at {
		return w.stageQueued(ctx)
	}
	for page, err := range w.readAhead(ctx, w.cursor.LoadAfter, at, w.readLoad(at)) {
		if err != nil {
			return err
		}
		if err := w.forgetDismissed(ctx, page.Items); err != nil {
			return err
		}
		next := w.advance(w.cursor, page.Items)
		next.LoadAfter, next.Seen = page.Next, next.Seen+int64(page.Unchanged)
		if page.Next == at {
			next.Phase = phasePublish
		}
		if err := w.deliver(ctx, page.Items, outcome{cursor: next}); err != nil || time.Now().After(w.deadline) {
			return err
		}
	}
	w.cursor.Phase = phasePublish // An empty log has no page.
	return nil
}

// publish first deletes the records that earlier loads sent and this one has not, unless it replaces them all.
// A mirror's difference load first tries its parked records again.
func (w *batchWorker) publish(ctx context.Context) error {
	if w.difference != nil && w.synchronized() {
		if w.HasRetries {
			return w.retry(ctx)
		}
		if err := w.removeParked(ctx); err != nil {
			return err
		}
	}
	if w.Replace {
		if err := w.forgetEarlierLoads(ctx); err != nil {
			return err
		}
	}
	for deletes, err := range w.departures(ctx, false) {
		if err != nil {
			return err
		}
		next := w.cursor
		next.Sequence = w.advance(next, deletes).Sequence
		if err := w.deliver(ctx, deletes, outcome{cursor: next}); err != nil || time.Now().After(w.deadline) {
			return err
		}
	}
	return w.enter(ctx, phaseLive, w.target.Publish)
}

// follow delivers the changes up to the present head, or up to an edit that waits. idle says that there were none.
func (w *batchWorker) follow(ctx context.Context) (idle bool, err error) {
	var until int64
	err = w.pool.QueryRow(ctx, "select coalesce($2, "+logHead+") from reader r where id = $1", w.ID, w.EditAt).Scan(&until)
	if err != nil {
		return false, fmt.Errorf("read the end of the queue: %w", err)
	}
	if until <= w.cursor.Position {
		if feed, ok := w.feed.(Expecter); ok {
			feed.Expect(w.cursor.Position)
		}
		return true, nil
	}
	for page, err := range w.changes(ctx, until) {
		if err != nil {
			return false, err
		}
		next := w.advance(w.cursor, page.Items)
		next.Position, next.FanoutAfter = page.Next, page.FanoutAfter
		if w.synchronized() {
			page.Items = collapse(page.Items)
		}
		if err := w.deliver(ctx, page.Items, outcome{cursor: next}); err != nil || time.Now().After(w.deadline) {
			return false, err
		}
	}
	return false, nil
}

// extend gives the container the columns that the definition has gained.
func (w *batchWorker) extend(ctx context.Context) error {
	if extender, ok := w.target.(connector.Extender); ok {
		ctx, cancel := context.WithTimeout(ctx, reshapeTimeout)
		defer cancel()
		if err := extender.Extend(ctx, w.container); err != nil {
			return err
		}
	}
	w.LacksColumns = false
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "update reader set reshape = false where id = $1", w.ID)
		return fault.Wrap(err, "record the added columns")
	})
}

const edited = "The stream has been edited or reprocessed, and loads anew."
