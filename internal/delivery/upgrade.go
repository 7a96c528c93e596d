package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// listEarlierEventLogs fills reader_sent for the event logs that 0.1.0 started, which kept no such list.
// That takes each stream's filter, so a migration could only mark them.
func (e *Engine) listEarlierEventLogs(ctx context.Context) error {
	for {
		err := pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error { return e.listEventLog(ctx, tx) })
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("list the records of an event log: %w", err)
		}
	}
}

func (e *Engine) listEventLog(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, `update reader r set unlisted = false where id = (select id from reader where unlisted limit 1 for no key update)
		returning `+readerColumns)
	r, err := pgx.CollectOneRow(rows, pgx.RowToStructByName[reader])
	if err != nil {
		return err
	}
	w := &worker{Engine: e, reader: r}
	if w.feed, err = e.Exports.Feed(r.Definition); err != nil {
		return err
	}
	w.container = w.feed.Container()
	for page := (Page{}); page.Next < w.cursor.Position; {
		if page, err = w.feed.Snapshot(ctx, w.cursor.Position, page.Next, maxBatchRows); err != nil {
			return err
		}
		if err := w.rememberSent(ctx, tx, page.Items, nil); err != nil {
			return err
		}
	}
	// A record whose Delete is parked is no longer selected, and the target still has it.
	_, err = tx.Exec(ctx, `insert into reader_sent (reader_id, place, container, key, generation)
		select reader_id, $2, $3, key, $4 from parked where reader_id = $1 and change = 'Delete' on conflict do nothing`,
		w.ID, w.Place, w.containerID(), w.Generation)
	return err
}
