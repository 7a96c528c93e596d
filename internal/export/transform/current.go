package transform

import (
	"context"
	"iter"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/record"
)

// CurrentPages is Current a page at a time, for records that may not fit in memory together.
func (f *Feed) CurrentPages(ctx context.Context, at int64, keys []string) iter.Seq2[[]delivery.Item, error] {
	return func(yield func([]delivery.Item, error) bool) {
		ids := make([]string, len(keys))
		for i, key := range keys {
			ids[i] = f.RecordID(key)
		}
		for after := int64(0); after < at; {
			page, err := f.transform(ctx, at, func(selection record.Selection) (record.Page, error) {
				return f.store.At(ctx, selection, at, after, ids)
			})
			after = page.Next
			if !yield(page.Items, err) || err != nil {
				return
			}
		}
	}
}
