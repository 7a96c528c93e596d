package delivery

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

const (
	maxReasonRunes = 2000
	heldReason     = "An earlier event of this record is parked."
)

// parkedKeys has the earliest parked row of each key.
type parkedKeys map[string]firstParked

type firstParked struct {
	id, position int64
	// retry says that it is marked for a retry. Events that are parked behind it get the same mark.
	retry bool
}

func (p parkedKeys) has(key string) bool {
	_, ok := p[key]
	return ok
}

// parkedAmong returns the first parked change of each item's key. In an event log it ignores
// dismissed events and, with retrying, those that are marked for a retry.
func (w *worker) parkedAmong(ctx context.Context, items []Item, retrying bool) (parkedKeys, error) {
	parked := parkedKeys{}
	if !w.HasParked || len(items) == 0 {
		return parked, nil
	}
	rows, err := w.pool.Query(ctx, `select p.key, p.id, p.position, p.retry from unnest(@keys::text[]) wanted (key), lateral (
		select * from parked where reader_id = @id and key = wanted.key and (@synchronized or not dismissed and not (retry and @retrying))
		order by position limit 1) p`, pgx.NamedArgs{"id": w.ID, "keys": keysOf(items), "retrying": retrying, "synchronized": w.synchronized()})
	if err != nil {
		return nil, fault.Wrap(err, "look up parked keys")
	}
	var key string
	var first firstParked
	_, err = pgx.ForEachRow(rows, []any{&key, &first.id, &first.position, &first.retry}, func() error {
		parked[key] = first
		return nil
	})
	return parked, fault.Wrap(err, "look up parked keys")
}

// parkedRow is a row of parked.
type parkedRow struct {
	Key      string
	Position int64
	Change   connector.Change
	Reason   string
	// Payload is what a retry needs: a sink's event as it was exported, or whatever a source or a pipeline chooses.
	Payload any
	// Held marks an event that only waits for an earlier one of its record.
	Held  bool
	Retry bool
	// HasGaps keeps the row, hidden, after a dismissal, as a note that the target lacks the change.
	HasGaps  bool
	Sequence int64
	EventID  string
	// IsEvent says that the row keeps its first payload and time when it is parked again, so that each retry sends the same.
	IsEvent bool
}

// parkFailed parks the items that have failed, and the events that must wait
// behind a parked one, and returns the rest. It adds to parked.
func (w *worker) parkFailed(ctx context.Context, items []Item, parked parkedKeys) ([]Item, error) {
	var rows []parkedRow
	var withheld []Item
	items = slices.DeleteFunc(items, func(item Item) bool {
		earlier, behind := parked[item.Key]
		behind = behind && !w.synchronized() && earlier.position <= item.order()
		if item.Failure == "" && !behind {
			return false
		}
		if behind && earlier.position == item.order() {
			return true // A replay of what is parked already.
		}
		row := parkedRow{
			Key: item.Key, Position: item.order(), Change: item.Change, Reason: item.Failure, Held: item.Failure == "",
			HasGaps: w.LogID == "" || w.synchronized(), Retry: behind && earlier.retry, Sequence: item.sequence, EventID: item.EventID,
			IsEvent: !w.synchronized(),
		}
		if row.Held {
			row.Reason = heldReason
		}
		if !w.synchronized() && item.Values != nil {
			row.Payload = new(item.Row)
		}
		if !behind {
			parked[item.Key] = firstParked{id: earlier.id, position: item.order()}
		}
		rows, withheld = append(rows, row), append(withheld, item)
		return true
	})
	if rows == nil {
		return items, nil
	}
	w.HasParked = true
	return items, w.whileOurs(ctx, func(tx pgx.Tx) error {
		if err := w.rememberSent(ctx, tx, withheld, false); err != nil {
			return err
		}
		if w.synchronized() { // Only a record's latest change matters there.
			if _, err := tx.Exec(ctx, "delete from parked where reader_id = $1 and key = any($2)", w.ID, keysOf(withheld)); err != nil {
				return fmt.Errorf("replace parked changes: %w", err)
			}
		}
		return park(ctx, tx, w.ID, rows)
	})
}

// park stores, counts and logs the changes that a reader of any role could not deliver.
// A change that is parked already gets the new reason.
func park(ctx context.Context, tx pgx.Tx, id string, rows []parkedRow) error {
	if len(rows) == 0 {
		return nil
	}
	batch := &pgx.Batch{}
	for _, row := range rows {
		again := "change = excluded.change, payload = excluded.payload, parked_at = now()"
		if row.IsEvent {
			again = "payload = case when p.dismissed then excluded.payload else p.payload end"
		}
		batch.Queue(`insert into parked as p (reader_id, key, position, change, reason, payload, held, retry, has_gaps, sequence, event_id)
			values ($1, $2, $3, $4, $5, $6, $7, $8, $9, nullif($10::bigint, 0), nullif($11, '')::uuid)
			on conflict (reader_id, key, position) do update
			set reason = excluded.reason, held = excluded.held, retry = excluded.retry, dismissed = false, `+again,
			id, row.Key, row.Position, row.Change, asReason(row.Reason), row.Payload, row.Held, row.Retry, row.HasGaps, row.Sequence, row.EventID)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("park %d changes: %w", len(rows), err)
	}
	return noteParked(ctx, tx, id, NewlyParked{Count: len(rows), FirstKey: rows[0].Key, FirstReason: rows[0].Reason})
}

// noteParked counts what has been parked, and logs it.
func noteParked(ctx context.Context, tx pgx.Tx, id string, parked NewlyParked) error {
	batch := &pgx.Batch{}
	QueueCounts(batch, id, Counts{Exceptions: int64(parked.Count)})
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("count the parked changes: %w", err)
	}
	message := fmt.Sprintf("Record %s was parked: %s", parked.FirstKey, parked.FirstReason)
	if parked.Count > 1 {
		message = fmt.Sprintf("%d changes were parked. The first is of record %s: %s", parked.Count, parked.FirstKey, parked.FirstReason)
	}
	return Note(ctx, tx, id, SeverityError, AreaIngestion, message)
}

// asReason shortens an outside system's message, and makes it fit for a text column.
func asReason(message string) string {
	return fmt.Sprintf("%.*s", maxReasonRunes, value.Storable(message))
}
