package delivery

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// fileWorker writes a reader's next file. Unlike a batchWorker, it has no deadline.
type fileWorker struct {
	*worker
	target connector.FileTarget
}

// openRun is a run whose name and range are fixed.
type openRun struct {
	id    int64
	runID uuid.UUID
	name  string
	until int64
}

func (w *fileWorker) run(ctx context.Context) error {
	why, err := w.reasonToReload(ctx)
	if err != nil {
		return err
	}
	switch {
	case why == edited:
		return w.takeUpEdit(ctx)
	case why != "":
		return w.reload(ctx, why)
	}
	settled, err := w.planner.Settled(ctx)
	if err != nil {
		return err
	}
	var run *openRun
	err = w.whileOurs(ctx, func(tx pgx.Tx) error {
		if err := w.schedule(ctx, tx); err != nil {
			return err
		}
		run, err = w.open(ctx, tx, settled)
		return err
	})
	if err != nil || run == nil {
		return err
	}
	if err := w.export(ctx, run); err != nil {
		if ctx.Err() == nil && !errors.Is(err, ErrInterrupted) {
			_, noteErr := w.pool.Exec(ctx, "update export_run set error = $2 where id = $1 and finished_at is null", run.id, asReason(err.Error()))
			err = errors.Join(err, noteErr)
		}
		return err
	}
	if w.EditAt != nil && run.until >= *w.EditAt {
		return w.whileOurs(ctx, func(tx pgx.Tx) error { return w.loadAfterQueue(ctx, tx, run) })
	}
	return nil
}

// reasonToReload returns why the next file must begin a load, or "".
func (w *fileWorker) reasonToReload(ctx context.Context) (string, error) {
	switch {
	case w.Doubt == doubtUpgrade:
		return upgraded, nil
	case w.Doubt == doubtRestore:
		return restoredDatabase + soSentAgain, nil
	case w.Doubt == doubtMoved:
		return newLocation, nil
	case !w.editIsDue():
		return "", nil
	}
	// A file that has been begun may have been published, so it is finished first.
	if running, err := RunningFile(ctx, w.pool, w.ID); running != "" || err != nil {
		return "", err
	}
	return edited, nil
}

// loadAfterQueue runs after the file that has emptied an edited stream's queue. It asks for the file with the new load now, and not at the next scheduled time.
func (w *fileWorker) loadAfterQueue(ctx context.Context, tx pgx.Tx, queue *openRun) error {
	if err := w.takeUpEditIn(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `insert into export_run (reader_id, manual) select reader_id, manual from export_run
		where id = $2 and not exists (select from export_run where reader_id = $1 and finished_at is null)`, w.ID, queue.id)
	return fault.Wrap(err, "queue a run for the load")
}

// schedule queues a run if the scheduled time has come. Several missed times make one run.
func (w *fileWorker) schedule(ctx context.Context, tx pgx.Tx) error {
	var now time.Time
	var due bool
	if err := tx.QueryRow(ctx, "select now(), sending and next_run_at <= now() from reader where id = $1", w.ID).Scan(&now, &due); err != nil || !due {
		return fault.Wrap(err, "queue a scheduled run")
	}
	_, err := tx.Exec(ctx, `with planned as (update reader set next_run_at = $2 where id = $1)
		insert into export_run (reader_id, manual) select $1, false
		where not exists (select from export_run where reader_id = $1 and finished_at is null and not manual and state = 'QUEUED')`,
		w.ID, w.target.NextRun(now))
	return fault.Wrap(err, "queue a scheduled run")
}

// open returns the run that was interrupted or, if the log is settled, starts the next. It may return nil.
func (w *fileWorker) open(ctx context.Context, tx pgx.Tx, settled bool) (*openRun, error) {
	var run openRun
	var started bool
	var dataTime time.Time
	// A started run comes first, even when paused: the next one's range begins where its own ends.
	// Data times are whole seconds and never repeat, since file names are made from them.
	err := tx.QueryRow(ctx, `select id, run_id, state = 'RUNNING', coalesce(file_name, ''),
			coalesce(until, greatest(least(@edit_at, (select `+logHead+` from reader r where id = @id)), @position)),
			greatest(date_trunc('second', now()), (select max(data_time) + interval '1 second' from export_run where reader_id = @id))
		from export_run where reader_id = @id and finished_at is null and (manual or @sending or state = 'RUNNING')
		order by state = 'RUNNING' desc, id limit 1`, pgx.NamedArgs{"id": w.ID, "sending": w.Sending, "edit_at": w.EditAt, "position": w.cursor.Position}).
		Scan(&run.id, &run.runID, &started, &run.name, &run.until, &dataTime)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err != nil || started:
		return &run, fault.Wrap(err, "start a run")
	case !settled:
		_, err := tx.Exec(ctx, "update reader set retry_at = now() + interval '0.5 seconds' where id = $1", w.ID)
		return nil, fault.Wrap(err, "start a run")
	}
	run.name, err = w.target.FileName(w.ID, w.container, dataTime)
	if err != nil {
		return nil, err
	}
	if w.synchronized() { // The file has every record, so it tries the parked ones again.
		if _, err := tx.Exec(ctx, "delete from parked where reader_id = $1", w.ID); err != nil {
			return nil, fmt.Errorf("clear the parked changes: %w", err)
		}
	}
	_, err = tx.Exec(ctx, "update export_run set state = 'RUNNING', started_at = now(), data_time = $2, until = $3, file_name = $4 where id = $1",
		run.id, dataTime, run.until, run.name)
	return &run, fault.Wrap(err, "start a run")
}

func (w *fileWorker) export(ctx context.Context, run *openRun) error {
	next := outcome{cursor: w.cursor}
	file, err := w.target.Export(ctx, w.container, run.runID.String(), run.name, func(yield func([]connector.Row, error) bool) {
		for batch, err := range w.batches(ctx, run.until, &next) {
			if err == nil {
				batch, err = w.admit(ctx, batch, &next)
			}
			if !yield(rowsOf(batch), err) || err != nil {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	rows := next.Exported - w.cursor.Exported
	next.Phase, next.Position, next.FanoutAfter = phaseLive, run.until, ""
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, settleSQL, w.settleArgs(next)).Scan(nil)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrInterrupted
		}
		if err != nil {
			return fault.Wrap(err, "finish a run")
		}
		// A synchronized file is a load of its own, so the count of the backlog starts again.
		_, err = tx.Exec(ctx, `with recounted as (
				update reader set generation = gen_random_uuid(), tally_position = null where id = @id and @synchronized)
			update export_run set state = 'DONE', finished_at = now(), location = @location, row_count = @rows, byte_count = @bytes, error = null
			where id = @run`, pgx.NamedArgs{
			"id": w.ID, "synchronized": w.synchronized(), "run": run.id, "location": file.Location, "rows": rows, "bytes": file.Bytes,
		})
		if err != nil {
			return fault.Wrap(err, "finish a run")
		}
		return Note(ctx, tx, w.ID, SeverityInfo, AreaTarget, fmt.Sprintf("Wrote %d rows to %s.", rows, file.Location))
	})
}

// batches yields a file's items and counts them into next. A synchronized file
// is a snapshot; an event file has the retries, the load if it is the first, and the changes.
// A load ends with the deletes that are due.
func (w *fileWorker) batches(ctx context.Context, until int64, next *outcome) iter.Seq2[[]Item, error] {
	at, changesUntil := w.cursor.Position, until
	loadUntil := at
	if w.synchronized() {
		at, loadUntil, changesUntil = until, until, 0
	} else if w.cursor.Phase == phaseLive {
		loadUntil = 0
	}
	load := w.readAhead(ctx, 0, loadUntil, w.readLoad(at))
	changes := w.changes(ctx, changesUntil)
	counted := func(pages iter.Seq2[Page, error], loading bool) iter.Seq2[[]Item, error] {
		return func(yield func([]Item, error) bool) {
			w.loading = loading
			defer func() { w.loading = false }()
			for page, err := range pages {
				next.cursor = w.advance(next.cursor, page.Items)
				next.Seen += int64(page.Unchanged)
				if err == nil && loading {
					err = w.forgetDismissed(ctx, page.Items)
				}
				if !yield(page.Items, err) {
					return
				}
			}
		}
	}
	parts := []iter.Seq2[[]Item, error]{w.retried(ctx, next), counted(load, true), w.deletesDue(ctx, next), counted(changes, false)}
	return func(yield func([]Item, error) bool) {
		for _, part := range parts {
			for items, err := range part {
				if !yield(items, err) {
					return
				}
			}
		}
	}
}

func (w *fileWorker) retried(ctx context.Context, next *outcome) iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		for after := firstRetry; w.HasRetries && !w.synchronized(); {
			items, err := w.retries(ctx, after)
			if err == nil && len(items) == 0 {
				return
			}
			if err == nil {
				after = retryMark{position: items[len(items)-1].parkedAt, id: items[len(items)-1].parkedID}
				next.cursor = w.numberUnnumbered(next.cursor, items)
			}
			if !yield(items, err) {
				return
			}
		}
	}
}

func (w *fileWorker) deletesDue(ctx context.Context, next *outcome) iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		if w.cursor.Phase == phaseLive {
			return
		}
		for deletes, err := range w.departures(ctx, true) {
			next.Sequence = w.advance(next.cursor, deletes).Sequence
			if !yield(deletes, err) {
				return
			}
		}
	}
}

// admit parks what cannot go into the file and counts the rest into next. It
// also ends the run early if the stream was stopped or edited.
func (w *fileWorker) admit(ctx context.Context, items []Item, next *outcome) ([]Item, error) {
	err := w.pool.QueryRow(ctx, "select revision from reader where id = $1 and lease_epoch = $2 and generation = $3",
		w.ID, w.Epoch, w.Generation).Scan(&w.Revision)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrInterrupted
	}
	if err != nil {
		return nil, fault.Wrap(err, "read the reader's revision")
	}
	for i := range items {
		if item := &items[i]; item.Failure == "" {
			item.Failure = w.target.Refuse(w.container, &item.Row)
		}
	}
	// Events marked for a retry are in this file before any later one, so they hold nothing back.
	parked, err := w.parkedAmong(ctx, items, w.HasRetries)
	if err != nil {
		return nil, err
	}
	items, err = w.parkFailed(ctx, items, parked)
	next.Exported += int64(len(items))
	for i := range items {
		if id := items[i].parkedID; id != 0 {
			next.Unparked = append(next.Unparked, id)
		}
	}
	if err != nil {
		return nil, err
	}
	return items, w.rememberSent(ctx, w.pool, items, true)
}
