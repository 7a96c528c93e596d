package record

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/export/filter"
)

// pickLanes is how many windows of the log Pick searches at once.
const pickLanes = 2

// Pick is Snapshot for a filter that few records pass. It returns only their Ids, and the position to go on after.
// The time goes into the database's tests, so it searches several windows at once.
func (s *Store) Pick(ctx context.Context, f *filter.Filter, at, after int64, limit int) (ids []string, next int64, err error) {
	var pages [pickLanes]Page
	start := func(lane int) int64 { return min(after+int64(lane)*window, at) }
	group, ctx := errgroup.WithContext(ctx)
	for lane := range pages {
		group.Go(func() (err error) {
			pages[lane], err = s.Snapshot(ctx, Selection{Filter: f}, at, start(lane), limit)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	next = after
	for lane, page := range pages {
		if next != start(lane) || len(ids)+len(page.Entries) > limit { // The window before is unfinished, or the page is full.
			break
		}
		for _, entry := range page.Entries {
			ids = append(ids, entry.ID)
		}
		next = page.Next
	}
	return ids, next, nil
}
