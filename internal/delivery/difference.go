package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// The container of a live reader holds the rows of its definition at its position, except for the records that are parked.
// So an edit needs only a difference load. The old definition becomes the reader's base, and the load has the rows that differ from it.
//
// An event log loads at its position, as it keeps its queue. A mirror loads at the head of the log and drops its queue. It also
// sends each record that its container may hold in another state: those in that queue, and the parked ones.
//
// Whenever it is in doubt what the container holds, the next generation is a full load.

// Differ is a Feed that can send only what an edit changes.
type Differ interface {
	// Since returns the difference from an earlier feed, or nil if everything has to be sent again.
	Since(earlier Feed) Difference
}

// Difference is the way from the rows of an earlier feed to those of a later one.
type Difference interface {
	Columns() connector.ColumnChanges
	// Snapshot is Feed.Snapshot for the records whose rows differ. Each is an Insert, an Update or a Delete.
	Snapshot(ctx context.Context, at, after int64, limit int) (Page, error)
	// CountSnapshot returns SQL for the number of records that Snapshot compares, the unchanged ones included.
	CountSnapshot(args *database.Args, at int64) string
	// Queued is Feed.Changes of the earlier feed. Its items must not be sent.
	Queued(ctx context.Context, after int64, fanoutAfter string, until int64, limit int) (Page, error)
	// IsObscured reports whether an erasure has removed what the earlier feed's rows at a position were made from.
	IsObscured(ctx context.Context, at int64) (bool, error)
}

const (
	editedDifference = "The stream has been edited, and sends only the difference."
	baseErased       = "An erasure has removed what is needed to tell the difference of the edit, so everything is sent again."
	differenceFailed = "Only the difference of the edit was to be sent. The %s does not allow that as it is now, so everything is sent again."
)

// differenceOf returns the difference between a feed and what a container holds: the rows of a base, which may be nil, and of the
// partial loads since. It is nil if there is none to go by.
func differenceOf(planner Planner, base json.RawMessage, partial []partialLoad, feed Feed) (Difference, error) {
	differ, ok := feed.(Differ)
	if !ok || base == nil {
		return nil, nil
	}
	earlier, err := planner.Feed(base)
	if err != nil {
		return nil, fmt.Errorf("compile the definition before the edit: %w", err)
	}
	difference := differ.Since(earlier)
	if difference == nil {
		return nil, nil
	}
	for _, load := range partial {
		sent, err := differenceOf(planner, load.Definition, nil, feed)
		if sent == nil {
			return nil, err
		}
		difference = &splice{Difference: sent, through: load.Through, rest: difference}
	}
	return difference, nil
}

// hasLostBase reports whether an erasure has blanked the base of a difference load, or obscured its rows.
func (w *worker) hasLostBase(ctx context.Context) (bool, error) {
	if w.difference == nil {
		return w.Base != nil, nil
	}
	return w.difference.IsObscured(ctx, w.cursor.Position)
}

// isUndoubted is the SQL for "nothing suggests that the container of the reader r differs from what was sent to it".
const isUndoubted = `(coalesce(r.doubt, 'start') = 'start' and r.wrong_generation is distinct from r.generation)`

// holdsBase is the SQL for "the container of the reader r holds the rows of coalesce(base_definition, definition) and its partial_loads".
// That is so after a load, and until a difference load first writes.
const holdsBase = `(r.position is not null and ` + isUndoubted + ` and (r.phase = 'live' or r.phase = 'begin' and r.base_definition is not null
	and not exists (select from reader_step where reader_id = r.id and outcome ->> 'Phase' <> 'live')
	and not exists (select from export_run where reader_id = r.id and finished_at is null and state = 'RUNNING')))`

// loadKind says what the load of a new generation sends.
type loadKind int

const (
	fullLoad loadKind = iota
	mirrorDifference
	eventDifference
)

// differenceKind returns the kind of difference load that can take a reader to its next definition, or fullLoad.
func (c *Controls) differenceKind(ctx context.Context, tx pgx.Tx, id string) (loadKind, error) {
	var holds, inFanout bool
	var base, next json.RawMessage
	var partial []partialLoad
	err := tx.QueryRow(ctx, "select "+holdsBase+`, fanout_after <> '', coalesce(base_definition, definition), partial_loads,
		coalesce(next_definition, definition) from reader r where id = $1`, id).Scan(&holds, &inFanout, &base, &partial, &next)
	if err != nil || !holds {
		return fullLoad, fault.Wrap(err, "read what the container holds")
	}
	feed, err := c.Exports.Feed(next)
	if err != nil {
		return fullLoad, err
	}
	difference, err := differenceOf(c.Exports, base, partial, feed)
	switch {
	case difference == nil:
		return fullLoad, err
	case feed.Container().Mode == connector.Synchronized:
		return mirrorDifference, nil
	case inFanout: // Some of the log's records are ahead of its position.
		return fullLoad, nil
	}
	return eventDifference, nil
}

// MaySendDifference reports whether the load that a reader has yet to make can be a difference load, if its definitions allow one.
func (r *Reports) MaySendDifference(ctx context.Context, tx pgx.Tx, id string) (may bool, err error) {
	err = tx.QueryRow(ctx, `select case when next_definition is null then base_definition is not null else next_differs and `+isUndoubted+` end
		from reader r where id = $1`, id).Scan(&may)
	return may, fault.Wrap(err, "read the kind of the next load")
}

// takeUpEdit begins the generation of the edit that has waited for an event log's queue.
func (w *worker) takeUpEdit(ctx context.Context) error {
	if err := w.passQuietQueue(ctx); err != nil {
		return err
	}
	return w.whileOurs(ctx, func(tx pgx.Tx) error { return w.takeUpEditIn(ctx, tx) })
}

// passQuietQueue moves an event log up to the moment of its edit, as far as its queue has no events. The load then goes by the
// time of the edit. Otherwise a new time rule would go by that of the last write, and select the wrong records.
func (w *worker) passQuietQueue(ctx context.Context) error {
	if w.cursor.Phase != phaseLive || w.cursor.FanoutAfter != "" {
		return nil
	}
	for w.cursor.Position < w.EditSavedAt {
		page, err := w.feed.Changes(ctx, w.cursor.Position, "", w.EditSavedAt, w.batchRows)
		if err != nil || len(page.Items) > 0 || page.FanoutAfter != "" {
			return err
		}
		next := w.cursor
		next.Position = page.Next
		if err := w.settle(ctx, outcome{cursor: next}); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) takeUpEditIn(ctx context.Context, tx pgx.Tx) error {
	// Only a transactional target can tell whether an unsettled write has arrived.
	var differs bool
	err := tx.QueryRow(ctx, "select next_differs and ($2 or not exists (select from reader_step where reader_id = $1)) from reader where id = $1",
		w.ID, w.destination.Spec.Transactional).Scan(&differs)
	if err != nil {
		return fault.Wrap(err, "read the waiting edit")
	}
	kind := fullLoad
	if differs {
		if err := w.cutLoadShort(ctx, tx); err != nil {
			return err
		}
		kind, err = w.Controls.differenceKind(ctx, tx, w.ID)
	}
	switch {
	case err != nil:
		return err
	case kind == fullLoad:
		return w.reloadIn(ctx, tx, edited, fullLoad)
	}
	return w.reloadIn(ctx, tx, editedDifference, kind)
}

// requireBase fails with connector.ErrNeedsFullLoad if a difference load finds a token that no write of the reader has left.
func (w *batchWorker) requireBase(ctx context.Context, token string) error {
	if w.difference == nil || !w.destination.Spec.Transactional || token == w.cursor.Token {
		return nil
	}
	// That is the load's own Begin, or one of a mirror's last writes. An event log's were settled before the edit was taken up.
	landed, err := w.landed(ctx, token)
	if err == nil && landed == nil {
		return connector.ErrNeedsFullLoad
	}
	return err
}

// readLoad reads a page of the load at a position.
func (w *worker) readLoad(at int64) func(ctx context.Context, after int64, limit int) (Page, error) {
	return func(ctx context.Context, after int64, limit int) (Page, error) {
		if w.difference == nil {
			return w.feed.Snapshot(ctx, at, after, limit)
		}
		page, err := w.difference.Snapshot(ctx, at, after, limit)
		if err != nil {
			return page, err
		}
		page.Items, err = w.withoutRemade(ctx, page.Items)
		return page, err
	}
}

// stageQueued sends the present state of each record that was in a mirror's queue when it was edited.
func (w *batchWorker) stageQueued(ctx context.Context) error {
	at := w.cursor.Position
	page, err := w.readPage(ctx, w.cursor.BaseAt, func(ctx context.Context, after int64, limit int) (Page, error) {
		return w.difference.Queued(ctx, after, w.cursor.FanoutAfter, at, min(limit, firstBatchRows))
	})
	if err != nil {
		return err
	}
	items := collapse(page.Items)
	queued := slices.Clone(items)
	if err := w.refresh(ctx, items, at, func(*Item) bool { return true }); err != nil {
		return err
	}
	for i := range items {
		items[i].Source = cmp.Or(items[i].Source, queued[i].Subject, queued[i].Source) // So that a Delete is logged too.
	}
	next := w.cursor
	next.BaseAt, next.FanoutAfter = page.Next, page.FanoutAfter
	return w.deliver(ctx, items, outcome{cursor: next, Batch: batchEntry{Retry: true}})
}

// removeParked deletes the rows of the records that a mirror's difference load has left parked. A full load would not have them,
// and they may show what the edit has masked. The deletions are not resumed after a crash, as they can be repeated.
// In a table that someone else owns, a parked record's row stays.
func (w *batchWorker) removeParked(ctx context.Context) error {
	for after := ""; w.HasParked && !w.container.IsExisting(); {
		deletes, err := database.Collect(ctx, w.pool, func(row pgx.CollectableRow) (Item, error) {
			var key string
			var source int64
			err := row.Scan(&key, &source)
			item := w.deletion(key, w.cursor.Position)
			item.Source = source
			return item, err
		}, "select key, position from parked where reader_id = $1 and key > $2 order by key limit $3", w.ID, after, w.maxRows)
		if err != nil || len(deletes) == 0 {
			return fault.Wrap(err, "list the parked records")
		}
		after = deletes[len(deletes)-1].Key
		next := outcome{cursor: w.cursor, Deleted: keysOf(deletes), Batch: batchEntry{Retry: true}}
		next.Batch.pack(deletes)
		if err := w.write(ctx, deletes, &next); err != nil {
			return fmt.Errorf("remove the rows of parked records: %w", err)
		}
		if err := w.settle(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// withoutRemade leaves the records out of an event log's difference load whose last parked event has their present version, and
// will be made again under the new definition. The retry of that event tells all that the load would.
func (w *worker) withoutRemade(ctx context.Context, items []Item) ([]Item, error) {
	if w.synchronized() || len(items) == 0 {
		return items, nil
	}
	var versions map[string]int64
	err := w.pool.QueryRow(ctx, `select json_object_agg(key, source) from (
			select distinct on (key) * from parked where reader_id = $1 and key = any($2) and position < 0 and not dismissed order by key, position desc
		) last where change <> 'Delete' and (outdated or payload is null)`, w.ID, keysOf(items)).Scan(&versions)
	return slices.DeleteFunc(items, func(item Item) bool {
		return item.Change != connector.Delete && versions[item.Key] >= item.Source
	}), fault.Wrap(err, "look up the parked events")
}

// forgetDismissed drops the dismissed events of the records that an event log's difference load is about to send.
// The others still mark the log as incomplete.
func (w *worker) forgetDismissed(ctx context.Context, items []Item) error {
	if w.difference == nil || w.synchronized() || !w.HasParked || len(items) == 0 {
		return nil
	}
	_, err := w.pool.Exec(ctx, `delete from parked where reader_id = $1 and key = any($2) and dismissed
		and exists (select from reader where id = $1 and generation = $3)`, w.ID, keysOf(items), w.Generation)
	return fault.Wrap(err, "forget dismissed events")
}
