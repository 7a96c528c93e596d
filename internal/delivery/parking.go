package delivery

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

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
	// retry says that it waits for a retry, which the events held behind it then share.
	retry bool
}

func (p parkedKeys) has(key string) bool {
	_, ok := p[key]
	return ok
}

// parkedAmong looks up the items' keys. Events that were dismissed do not count, nor do those that are being retried.
func (w *worker) parkedAmong(ctx context.Context, items []Item, retrying bool) (parkedKeys, error) {
	parked := parkedKeys{}
	if !w.hasParked || len(items) == 0 {
		return parked, nil
	}
	keys := make([]string, len(items))
	for i := range items {
		keys[i] = items[i].Key
	}
	rows, err := w.pool.Query(ctx, `select p.key, p.id, p.position, p.retry from unnest($2::text[]) wanted (key), lateral (
		select * from parked where reader_id = $1 and key = wanted.key and ($4 or not dismissed and not (retry and $3)) order by position limit 1) p`,
		w.id, keys, retrying, w.synchronized())
	if err != nil {
		return nil, err
	}
	var key string
	var first firstParked
	_, err = pgx.ForEachRow(rows, []any{&key, &first.id, &first.position, &first.retry}, func() error {
		parked[key] = first
		return nil
	})
	return parked, err
}

type parkedRow struct {
	Key      string           `json:"key"`
	Position int64            `json:"position"`
	Change   connector.Change `json:"change"`
	Reason   string           `json:"reason"`
	Payload  *connector.Row   `json:"payload"`
	Held     bool             `json:"held"`
	Retry    bool             `json:"retry"`
	Sequence int64            `json:"sequence,omitempty"`
	EventID  string           `json:"event_id,omitempty"`
}

// screen parks the items that have failed, and the events that must wait
// behind a parked one, and returns the rest. It adds to parked.
func (w *worker) screen(ctx context.Context, items []Item, parked parkedKeys) ([]Item, error) {
	var rows []parkedRow
	var screened []Item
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
			Key: item.Key, Position: item.order(), Change: item.Change, Reason: storable(item.Failure), Held: item.Failure == "",
			Retry: behind && earlier.retry, Sequence: item.sequence, EventID: item.EventID,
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
		rows, screened = append(rows, row), append(screened, item)
		return true
	})
	if rows == nil {
		return items, nil
	}
	w.hasParked = true
	return items, w.whileOurs(ctx, func(tx pgx.Tx) error {
		if err := w.rememberSent(ctx, tx, screened, nil); err != nil {
			return err
		}
		return w.park(ctx, tx, rows)
	})
}

func (w *worker) park(ctx context.Context, tx pgx.Tx, rows []parkedRow) error {
	batch := &pgx.Batch{}
	if w.synchronized() {
		batch.Queue("delete from parked where reader_id = $1 and key in (select key from json_to_recordset($2) as r (key text))", w.id, rows)
	}
	batch.Queue(`insert into parked (reader_id, key, position, change, reason, payload, held, retry, sequence, event_id, has_gaps)
		select $1, r.*, $3 from json_to_recordset($2)
			as r (key text, position bigint, change text, reason text, payload json, held boolean, retry boolean, sequence bigint, event_id uuid)
		on conflict (reader_id, key, position) do update set reason = excluded.reason, held = excluded.held, retry = excluded.retry,
			payload = case when parked.dismissed then excluded.payload else parked.payload end, dismissed = false`,
		w.id, rows, w.logID == "" || w.synchronized())
	batch.Queue(countExceptions, w.id, w.epoch, len(rows))
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	return w.noteParked(ctx, tx, w.id, len(rows), rows[0].Key, rows[0].Reason)
}

func (e *Engine) noteParked(ctx context.Context, tx pgx.Tx, id string, count int, firstKey, firstReason string) error {
	message := fmt.Sprintf("Record %s was parked: %s", firstKey, firstReason)
	if count > 1 {
		message = fmt.Sprintf("%d changes were parked. The first is of record %s: %s", count, firstKey, firstReason)
	}
	return e.Note(ctx, tx, id, SeverityError, AreaIngestion, message)
}

// storable makes an outside system's message fit for a text column.
func storable(message string) string {
	return fmt.Sprintf("%.*s", maxReasonRunes, value.Storable(message))
}
