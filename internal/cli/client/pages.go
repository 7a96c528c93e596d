package client

import "iter"

const pageSize = 200

// PageInfo says where a page ends.
type PageInfo struct {
	HasNextPage bool
	EndCursor   *string
}

// Pages yields the items of a paged list, asking for each page only when it is
// needed. A limit of 0 means all of them. An error is the last thing yielded.
func Pages[T any](limit int, fetch func(first int, after *string) ([]T, PageInfo, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var after *string
		for seen := 0; limit == 0 || seen < limit; {
			first := pageSize
			if limit > 0 {
				first = min(first, limit-seen)
			}
			items, page, err := fetch(first, after)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if !page.HasNextPage || page.EndCursor == nil {
				return
			}
			seen, after = seen+len(items), page.EndCursor
		}
	}
}
