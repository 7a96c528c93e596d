package streamlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
)

// The readers of a change stream keep their rows when it is cleared. So the log keeps one entry for each of
// those rows, with nothing but its key. No reader sees these entries. They tell a writer what is left to delete.

// Clear makes every entry count as gone. Prune then frees their space.
func (l *Log) Clear(ctx context.Context, tx pgx.Tx) error {
	// The pruner deletes entries and then locks the log, so it has to be kept away first.
	if _, err := l.Pin(ctx, tx, Earliest); err != nil {
		return err
	}
	batch := &pgx.Batch{}
	batch.Queue("select from data_log where id = $1 for no key update", l.ID)
	if l.Schema.IsChange() {
		// A reader that has not had a delete still has the row.
		batch.Queue(`update data_entry set op = 'u' where log_id = $1 and op = 'd'
			and position > `+l.bound("floor")+` and position > `+delivery.OldestPinIn("$1"), l.ID)
	}
	batch.Queue("update data_log set floor = head, horizon = head where id = $1", l.ID)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "clear the log")
}

// DropCleared deletes what is left of cleared entries, for a schema that they would not fit.
func (l *Log) DropCleared(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "delete from data_entry where log_id = $1 and position <= "+l.bound("floor"), l.ID)
	return fault.Wrap(err, "delete the cleared entries")
}

// Floor returns the position up to which entries have been dropped whole, or 0.
func (l *Log) Floor(ctx context.Context, q database.Querier) (floor int64, err error) {
	err = q.QueryRow(ctx, "select "+l.bound("floor")).Scan(&floor)
	return floor, fault.Wrap(err, "read the log's floor")
}

// ClearedKeys is a relation of the position and key of each row that was cleared, and has been neither written nor deleted since.
func (l *Log) ClearedKeys() string {
	return fmt.Sprintf("(select position, key from data_entry e where log_id = %s and position <= %s and op <> 'd' and position >= (select position %s))",
		l.id(), l.bound("floor"), l.lastEntry("e.key", endOfLog))
}

// isCleared is the SQL for "this key is among ClearedKeys".
func (l *Log) isCleared(key string) string {
	return fmt.Sprintf("(%[1]s > 0 and coalesce((select position <= %[1]s and op <> 'd' %[2]s), false))", l.bound("floor"), l.lastEntry(key, endOfLog))
}

// keepsClearedKeys is the SQL for "someone may have the cleared rows of the data_log l".
var keepsClearedKeys = "(l.schema ? 'primary_key' and " + delivery.OldestPinIn("l.id") + " is not null)"

// strip reduces one batch of cleared entries to their keys, and reports whether there was any.
func (l *Log) strip(ctx context.Context, tx pgx.Tx) (bool, error) {
	if err := l.lockOutPins(ctx, tx); err != nil {
		return false, err
	}
	var from, to int64
	err := tx.QueryRow(ctx, `select stripped, coalesce((select position from data_entry
			where log_id = l.id and position > l.stripped and position <= l.floor order by position offset $3 limit 1), floor)
		from data_log l where id = $1 and version = $2 and stripped < floor and `+keepsClearedKeys, l.ID, l.Version, pruneBatch).Scan(&from, &to)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("find cleared entries: %w", err)
	}
	batch := &pgx.Batch{}
	batch.Queue(deleteSuperseded, l.ID, from, to)
	batch.Queue("update data_entry set before = null, after = "+l.KeyRow("key")+" where log_id = $1 and position > $2 and position <= $3", l.ID, from, to)
	batch.Queue("update data_log set stripped = $2 where id = $1", l.ID, to)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return false, fmt.Errorf("reduce cleared entries to their keys: %w", err)
	}
	return true, nil
}
