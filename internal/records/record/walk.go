package record

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// walkWindow is how many positions one statement of a walk looks at.
const walkWindow = 50_000

// Walk gives each selected record, as it was at a position, to one of the
// visitors. They run at the same time, and each is bound as Selection.Each is.
func (s *Store) Walk(ctx context.Context, selection Selection, at int64, visitors ...func(*Entry)) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, visit := range visitors {
		group.Go(func() error {
			for after := int64(i) * walkWindow; after < at; after += int64(len(visitors)) * walkWindow {
				q := &query{Selection: selection, unpaged: true}
				q.Each = visit
				until := min(at, after+walkWindow)
				sql := q.project(fmt.Sprintf("%s from record_version v where v.position <= %s and %s order by v.position offset 0",
					currentColumns(), q.args.Bind(until), q.current(after, at)), at)
				if _, err := q.page(ctx, s.pool, sql, at, until, 0); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
