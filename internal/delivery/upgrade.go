package delivery

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
)

// listEarlierEventLogs fills reader_sent for the event logs that 0.1.0 started, which kept no such list.
// That needs each stream's compiled filter, so the migration has only marked them as unlisted.
func (e *Engine) listEarlierEventLogs(ctx context.Context) error {
	ids, err := database.Collect(ctx, e.pool, pgx.RowTo[string], "select id from reader where unlisted")
	if err != nil {
		return fmt.Errorf("find the event logs to upgrade: %w", err)
	}
	for _, id := range ids {
		if err := pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error { return e.listEventLog(ctx, tx, id) }); err != nil {
			return fmt.Errorf("list the records of event log %s: %w", id, err)
		}
	}
	return nil
}

func (e *Engine) listEventLog(ctx context.Context, tx pgx.Tx, id string) error {
	found, err := database.Collect(ctx, tx, pgx.RowToStructByName[reader], "update reader r set unlisted = false where id = $1 and unlisted returning "+readerColumns, id)
	if err != nil || len(found) == 0 { // Another server may have come first.
		return err
	}
	w := &worker{Engine: e, reader: found[0]}
	w.feed, err = e.Exports.Feed(w.Definition)
	if err != nil {
		return err
	}
	w.container = w.feed.Container()
	for page := (Page{}); page.Next < w.cursor.Position; {
		page, err = w.feed.Snapshot(ctx, w.cursor.Position, page.Next, maxBatchRows)
		if err != nil {
			return err
		}
		if err := w.rememberSent(ctx, tx, page.Items, false); err != nil {
			return err
		}
	}
	// A record whose Delete is parked is no longer selected, and the target still has it.
	_, err = tx.Exec(ctx, `insert into reader_sent (reader_id, place, container, key, generation)
		select reader_id, $2, $3, key, $4 from parked where reader_id = $1 and change = 'Delete' on conflict do nothing`,
		w.ID, w.Place, w.containerID(), w.Generation)
	return err
}
