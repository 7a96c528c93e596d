package transform

import (
	"context"
	"crypto/cipher"
	"slices"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// maxMadeBytes ends a page whose rows are much larger than what was read for them.
const maxMadeBytes = 2 * record.MaxPageBytes

// Feed is a compiled definition. It implements delivery.Feed, and is safe for concurrent use.
type Feed struct {
	store     *record.Store
	pool      database.Querier
	selection record.Selection
	// filter is the source of the selection's, and fields what it was compiled against.
	filter *filter.Node
	fields *field.Catalog
	// stored are the selection's fields that no action makes.
	stored      []field.Field
	actions     []action.Action
	program     *action.Program
	container   connector.Container
	mapped      []mappedColumn
	edgeChanges bool
	// The slots of OriginEntityCode, EntityType and, if they are exported, Codes.
	code, entityType, codes int
	idCipher                cipher.Block
	// lists are the slots of the related fields that follow incoming edges.
	lists []int
	// reworked are the related fields that actions read or change.
	reworked []field.Field
	// concealment is nil unless an action hides something. relink is set if a feed that hides is used for delivery.
	concealment *concealment
	relink      func(context.Context, []Link) error
}

// Container implements delivery.Feed.
func (f *Feed) Container() connector.Container { return f.container }

// Snapshot implements delivery.Feed.
func (f *Feed) Snapshot(ctx context.Context, at, after int64, limit int) (delivery.Page, error) {
	return f.transform(ctx, at, func(selection record.Selection) (record.Page, error) {
		return f.store.Snapshot(ctx, selection, at, after, limit)
	})
}

// Changes implements delivery.Feed.
func (f *Feed) Changes(ctx context.Context, after int64, fanoutAfter string, until int64, limit int) (delivery.Page, error) {
	if f.selection.IsIndirect() {
		return f.fanOut(ctx, after, fanoutAfter, until, limit)
	}
	return f.transform(ctx, 0, func(selection record.Selection) (record.Page, error) {
		return f.store.Changes(ctx, selection, after, until, limit)
	})
}

// Expect implements delivery.Expecter.
func (f *Feed) Expect(after int64) { f.store.Expect(f.selection, after) }

// Current implements delivery.Feed.
func (f *Feed) Current(ctx context.Context, at int64, keys []string) ([]delivery.Item, error) {
	var items []delivery.Item
	for page, err := range f.CurrentPages(ctx, at, keys) {
		if err != nil {
			return nil, err
		}
		items = append(items, page...)
	}
	return items, nil
}

// Deletion implements delivery.Feed.
func (f *Feed) Deletion(key string) []value.Value {
	values := make([]value.Value, len(f.container.Columns))
	if id := slices.IndexFunc(f.container.Columns, func(c connector.Column) bool { return c.Key }); id >= 0 {
		values[id] = value.Of(key)
	}
	return values
}

// CountSnapshot implements delivery.Feed.
func (f *Feed) CountSnapshot(args *database.Args, at int64) string {
	return record.Counter{Args: args}.Snapshot(f.selection, at)
}

// CountChanges implements delivery.Feed.
func (f *Feed) CountChanges(args *database.Args, after, until int64) string {
	return record.Counter{Args: args}.Changes(f.selection, after, until)
}

// transform makes an item of each entry as it is read. at is the position of a snapshot, or 0 for changes.
func (f *Feed) transform(ctx context.Context, at int64, read func(record.Selection) (record.Page, error)) (delivery.Page, error) {
	var page delivery.Page
	var incoming incomingRequests
	rows, selection := f.newRowMaker(), f.selection
	if f.relink != nil {
		rows.survey = f.newSurvey()
	}
	made, overflows := 0, false
	selection.Each = func(entry *record.Entry) {
		overflows = made >= maxMadeBytes
		if overflows {
			return
		}
		if len(page.Items) == cap(page.Items) {
			page.Items = slices.Grow(page.Items, 3*len(page.Items)+1) // Items are large, so they are seldom moved.
		}
		page.Items = append(page.Items, delivery.Item{
			Source: entry.Position, Subject: entry.Subject, Unsure: entry.Unsure && !entry.Matches, AfterErasure: entry.AfterErasure,
		})
		item := &page.Items[len(page.Items)-1]
		item.Change, item.Position = changeOf(entry), max(at, entry.Position)
		if err := rows.fill(&item.Row, entry); err != nil {
			item.Values, item.Failure = nil, err.Error()
		}
		made += RowBytes(item.Values)
		if f.container.Incoming {
			incoming.add(len(page.Items)-1, item, entry, f.edgeChanges, rows)
		}
	}
	stored, err := read(selection)
	if err != nil {
		return delivery.Page{}, err
	}
	page.Next, page.Full = stored.Next, stored.Bytes >= record.MaxPageBytes
	if overflows {
		endPage(&page, len(page.Items))
	}
	if err := f.addIncoming(ctx, &page, incoming, rows.survey); err != nil {
		return delivery.Page{}, err
	}
	if rows.survey != nil && len(page.Items) > 0 {
		if err := f.guard(ctx, rows.survey); err != nil {
			return delivery.Page{}, err
		}
	}
	return page, nil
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
