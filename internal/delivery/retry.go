package delivery

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// retryRows is small because a parked event can be as large as a record.
const retryRows = 100

// retryMark is a place among the parked changes. Those of one fan-out have the same position.
type retryMark struct{ position, id int64 }

// firstRetry is before every parked change.
var firstRetry = retryMark{position: math.MinInt64}

const cannotRemake = "This event was made under other masks or mappings than the stream has now, and its version of the record is no longer kept. Dismiss it."

// storedChange is a row of parked.
type storedChange struct {
	ID, Position, Source, Sequence int64
	Key, Reason, EventID           string
	Change                         connector.Change
	Payload                        *connector.Row
	// Columns names the payload's values. It is nil if they are the container's first columns.
	Columns  []string
	Outdated bool
}

// retries returns the oldest changes that are marked for a retry, after a mark. It skips those that
// the cursor has not passed yet, because their batch will be read again and would send them a second time.
func (w *worker) retries(ctx context.Context, after retryMark) ([]Item, error) {
	stored, err := database.Collect(ctx, w.pool, pgx.RowToStructByName[storedChange], `
		select id, position, coalesce(source, position) as source, coalesce(sequence, 0) as sequence, key, reason,
			coalesce(event_id::text, '') as event_id, change, payload, columns, outdated
		from parked where reader_id = $1 and retry and position between $2 and $3 and (position, id) > ($2, $4) order by position, id limit $5`,
		w.ID, after.position, w.cursor.Position, after.id, min(retryRows, w.maxRows))
	if err != nil {
		return nil, fmt.Errorf("read the parked changes: %w", err)
	}
	items := make([]Item, len(stored))
	for i := range stored {
		items[i], err = w.revive(ctx, &stored[i])
		if err != nil {
			return nil, fmt.Errorf("make a parked event again: %w", err)
		}
	}
	return items, nil
}

// revive turns a parked change into an item. An event is sent as it was, if it has a payload that the present definition allows.
func (w *worker) revive(ctx context.Context, stored *storedChange) (Item, error) {
	item := Item{Row: connector.Row{Key: stored.Key, Change: stored.Change, EventID: stored.EventID}, Source: stored.Source, Failure: stored.Reason}
	item.parkedID, item.parkedAt, item.sequence = stored.ID, stored.Position, stored.Sequence
	if w.synchronized() {
		return item, nil
	}
	if stored.Payload != nil {
		item.Row, item.Failure = *stored.Payload, ""
		item.Values = w.inPresentColumns(item.Values, stored.Columns)
		if !stored.Outdated {
			return item, nil
		}
	}
	remade, err := w.remake(ctx, &item)
	switch {
	case err != nil:
		return item, err
	case remade == nil && stored.Outdated:
		item.Values, item.Failure = nil, cannotRemake
	case remade != nil:
		remade.Change, remade.EventID = item.Change, item.EventID
		if i := w.builtin(connector.ColumnSequence); item.Values != nil && remade.Values != nil && i >= 0 {
			remade.Values[i] = item.Values[i]
		}
		item.Row, item.Failure = remade.Row, remade.Failure
		w.setEventColumns(&item)
	}
	return item, nil
}

func (w *worker) remake(ctx context.Context, event *Item) (*Item, error) {
	if event.Change != connector.Delete || w.LogID != "" {
		return w.feed.Remake(ctx, event.Key, event.Source, w.cursor.Position)
	}
	deletes, err := w.deletesOf(ctx, []SentRecord{w.sentRecordOf(event)})
	if err != nil {
		return nil, err
	}
	return &deletes[0], nil
}

// inPresentColumns arranges a payload's values for the container, which may have other columns by now.
func (w *worker) inPresentColumns(values []value.Value, names []string) []value.Value {
	arranged := make([]value.Value, len(w.container.Columns))
	if names == nil {
		copy(arranged, values)
		return arranged
	}
	for i, column := range w.container.Columns {
		if had := slices.Index(names, column.Name); had >= 0 {
			arranged[i] = values[had]
		}
	}
	return arranged
}

// numberUnnumbered gives an EventId and a Sequence to the retried events that have none. Release 0.1.0 parked some without.
func (w *worker) numberUnnumbered(c cursor, items []Item) cursor {
	for i := range items {
		if items[i].EventID == "" && items[i].Values != nil && !w.synchronized() {
			c.Sequence = w.advance(c, items[i:i+1]).Sequence
		}
	}
	return c
}

// retry sends parked events as they were, and synchronized records as they are now.
func (w *batchWorker) retry(ctx context.Context) error {
	items, err := w.retries(ctx, firstRetry)
	w.HasRetries = len(items) > 0
	if err != nil || !w.HasRetries {
		return err
	}
	if w.synchronized() {
		if err := w.refresh(ctx, items, w.cursor.Position, func(*Item) bool { return true }); err != nil {
			return err
		}
	}
	return w.deliver(ctx, items, outcome{cursor: w.numberUnnumbered(w.cursor, items), Batch: batchEntry{Retry: true}})
}
