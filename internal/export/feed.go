package export

import (
	"context"

	"github.com/sluice/sluice/internal/action"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/filter"
	"github.com/sluice/sluice/internal/record"
)

// Feed is a compiled definition. It implements delivery.Feed, and is safe for concurrent use.
type Feed struct {
	store     *record.Store
	selection record.Selection
	// filter is the source of the selection's, and fields what it was compiled against.
	filter *filter.Node
	fields *field.Catalog
	// stored are the selection's fields that no action makes.
	stored      []field.Field
	program     *action.Program
	container   connector.Container
	mapped      []mappedColumn
	edgeChanges bool
	// The slots of OriginEntityCode, EntityType and, if they are exported, Codes.
	code, entityType, codes int
}

// Container implements delivery.Feed.
func (f *Feed) Container() connector.Container { return f.container }

// Snapshot implements delivery.Feed.
func (f *Feed) Snapshot(ctx context.Context, at, after int64, limit int) (delivery.Page, error) {
	page, err := f.store.Snapshot(ctx, f.selection, at, after, limit)
	if err != nil {
		return delivery.Page{}, err
	}
	return f.transform(ctx, page, at)
}

// Changes implements delivery.Feed.
func (f *Feed) Changes(ctx context.Context, after, until int64, limit int) (delivery.Page, error) {
	page, err := f.store.Changes(ctx, f.selection, after, until, limit)
	if err != nil {
		return delivery.Page{}, err
	}
	return f.transform(ctx, page, 0)
}

// Current implements delivery.Feed.
func (f *Feed) Current(ctx context.Context, at int64, keys []string) ([]delivery.Item, error) {
	var items []delivery.Item
	for after := int64(0); after < at; {
		stored, err := f.store.At(ctx, f.selection, at, after, keys)
		if err != nil {
			return nil, err
		}
		page, err := f.transform(ctx, stored, at)
		if err != nil {
			return nil, err
		}
		items, after = append(items, page.Items...), page.Next
	}
	return items, nil
}

// CountSnapshot implements delivery.Feed.
func (f *Feed) CountSnapshot(args *database.Args, at int64) string {
	return record.Counter{Args: args}.Snapshot(f.selection, at)
}

// CountChanges implements delivery.Feed.
func (f *Feed) CountChanges(args *database.Args, after, until int64) string {
	return record.Counter{Args: args}.Changes(f.selection, after, until)
}

// transform makes the items of a page. at is the position of a snapshot, or 0 for changes.
func (f *Feed) transform(ctx context.Context, stored record.Page, at int64) (delivery.Page, error) {
	page := delivery.Page{Items: make([]delivery.Item, len(stored.Entries)), Next: stored.Next, Full: stored.Bytes >= record.MaxPageBytes}
	rows := f.newRowMaker(len(stored.Entries))
	for i := range stored.Entries {
		entry := &stored.Entries[i]
		item := &page.Items[i]
		item.Source, item.Key, item.Change, item.Position = entry.Position, entry.ID, changeOf(entry), max(at, entry.Position)
		if err := rows.fill(&item.Row, entry); err != nil {
			item.Row.Values, item.Failure = nil, err.Error()
		}
	}
	if !f.container.Incoming {
		return page, nil
	}
	err := f.addIncoming(ctx, &page, stored.Entries)
	return page, err
}

func changeOf(entry *record.Entry) connector.Change {
	switch {
	case !entry.Matches:
		return connector.Delete
	case entry.Matched:
		return connector.Update
	case entry.IsNew:
		return connector.Create
	}
	return connector.Insert
}
