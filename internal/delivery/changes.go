package delivery

import (
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// changes yields the pages of changes from the cursor up to a position.
func (w *worker) changes(ctx context.Context, until int64) iter.Seq2[Page, error] {
	fanoutAfter := w.cursor.FanoutAfter
	pages := w.readAhead(ctx, w.cursor.Position, until, func(ctx context.Context, after int64, limit int) (Page, error) {
		page, err := w.feed.Changes(ctx, after, fanoutAfter, until, limit)
		fanoutAfter = page.FanoutAfter
		return page, err
	})
	return func(yield func(Page, error) bool) {
		for page, err := range pages {
			if err == nil {
				page.Items, err = w.withoutNeedlessDeletes(ctx, page.Items)
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

// withoutNeedlessDeletes drops the unsure Deletes of keys that the container does not have, where a Delete would be seen there.
func (w *worker) withoutNeedlessDeletes(ctx context.Context, items []Item) ([]Item, error) {
	if !w.tracksKeys() || !slices.ContainsFunc(items, func(item Item) bool { return item.Unsure }) {
		return items, nil
	}
	sent, err := database.Collect(ctx, w.pool, pgx.RowTo[string], "select key from reader_sent where reader_id = $1 and place = $2 and container = $3 and key = any($4)",
		w.ID, w.Place, w.containerID(), keysOf(items))
	if err != nil {
		return nil, fault.Wrap(err, "look up sent keys")
	}
	held := make(map[string]bool, len(items))
	for _, key := range sent {
		held[key] = true
	}
	return slices.DeleteFunc(items, func(item Item) bool {
		needless := item.Unsure && !held[item.Key]
		held[item.Key] = item.Change != connector.Delete
		return needless
	}), nil
}
