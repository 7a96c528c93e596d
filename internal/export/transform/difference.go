package transform

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

var _ delivery.Differ = (*Feed)(nil)

// difference implements delivery.Difference. A plan counts with it too.
type difference struct {
	before, after *Feed
	columns       connector.ColumnChanges
	// compared has the columns whose values say whether a copy has changed.
	compared []columnPair
	// everyRow says that no row stays as it is.
	everyRow bool
	// sameRows says that a record which both feeds select has the same row in both.
	sameRows bool
	// candidates selects the records whose rows may differ. It is nil if there are none.
	candidates *filter.Filter
}

// Since implements delivery.Differ.
func (f *Feed) Since(earlier delivery.Feed) delivery.Difference {
	if d := f.differenceFrom(earlier.(*Feed)); d != nil {
		return d
	}
	return nil
}

// differenceFrom returns nil if the edit needs a full load.
func (f *Feed) differenceFrom(earlier *Feed) *difference {
	before := *earlier
	before.relink = nil // Its rows are only compared, so they cannot leak anything.
	if !sameContainer(before.container, f.container) || retypesKey(before.Fields(), f.Fields()) {
		return nil
	}
	d := &difference{before: &before, after: f}
	d.columns.Renamed = f.renamesSince(&before)
	reshaped, retyped := d.pair()
	otherParts := before.container.Codes != f.container.Codes ||
		before.container.Outgoing != f.container.Outgoing || before.container.Incoming != f.container.Incoming
	mirror := f.container.Mode == connector.Synchronized
	// Every document names all of its members, so only a table can change its columns and keep its rows.
	if mirror && (otherParts || retyped || reshaped && !f.edgeChanges) {
		return nil
	}

	d.everyRow = otherParts || mirror && reshaped
	d.sameRows = !otherParts && !reshaped && !retyped && d.makesSameValues() && !d.testsNewList()
	if d.sameRows {
		d.candidates = filter.Differing(before.selection.Filter, f.selection.Filter)
	} else {
		d.candidates = filter.Either(before.selection.Filter, f.selection.Filter)
	}
	return d
}

// sameContainer reports whether two containers differ at most in their columns and side parts, and key their rows alike.
func sameContainer(a, b connector.Container) bool {
	a.Columns, a.TakeOver, a.Codes, a.Outgoing, a.Incoming = b.Columns, b.TakeOver, b.Codes, b.Outgoing, b.Incoming
	return reflect.DeepEqual(a, b)
}

// retypesKey reports whether a vocabulary key has another type afterwards. Its stored values may then have been respelled.
func retypesKey(before, after []field.Field) bool {
	return slices.ContainsFunc(before, func(was field.Field) bool {
		return slices.ContainsFunc(after, func(is field.Field) bool { return is.Name == was.Name && is.Type != was.Type })
	})
}

// renamesSince returns the mappings of a table that have only got another name.
func (f *Feed) renamesSince(before *Feed) (renames []connector.Rename) {
	if !f.edgeChanges {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(before.mapped), func(c mappedColumn) bool { return columnIndex(f.container.Columns, c.Name) >= 0 })
	for _, is := range f.mapped {
		i := slices.IndexFunc(gone, func(was mappedColumn) bool {
			return was.source.Name == is.source.Name && sameType(was.Column, is.Column)
		})
		if i >= 0 && columnIndex(before.container.Columns, is.Name) < 0 {
			renames = append(renames, connector.Rename{From: gone[i].Name, To: is.Name})
			gone = slices.Delete(gone, i, i+1)
		}
	}
	return renames
}

// pair chooses the columns to compare. It reports whether any column comes or goes, and whether any gets another type.
func (d *difference) pair() (reshaped, retyped bool) {
	mirror := d.after.container.Mode == connector.Synchronized
	for _, p := range pairColumns(d.before.container.Columns, d.after.container.Columns, d.columns.Renamed) {
		if p.before < 0 {
			d.columns.Added = append(d.columns.Added, p.name)
		}
		reshaped, retyped = reshaped || p.before < 0 || p.after < 0, retyped || p.retyped
		// A mirror must have the hash of a first load. In an event log, another hash of the same values is no news.
		if !p.isBuiltin(connector.ColumnTimestamp) && (mirror || !p.isBuiltin(connector.ColumnPersistHash)) {
			d.compared = append(d.compared, p)
		}
	}
	return reshaped, retyped
}

// makesSameValues reports whether both feeds fill the same columns, in the same order, from the same fields and actions.
func (d *difference) makesSameValues() bool {
	before, after := d.before, d.after
	links := func(f *Feed) []Link {
		if f.concealment == nil {
			return nil
		}
		return f.concealment.links
	}
	return (len(before.actions)+len(after.actions) == 0 || reflect.DeepEqual(before.actions, after.actions)) &&
		slices.Equal(links(before), links(after)) &&
		slices.Equal(before.selection.Fields, after.selection.Fields) && slices.Equal(before.stored, after.stored) &&
		!slices.ContainsFunc(d.compared, func(p columnPair) bool {
			return p.before != p.after || before.slotOf(p.before) != after.slotOf(p.after)
		})
}

// testsNewList reports whether the new filter reads a related list that the old one did not.
// A record whose list is too long is then parked, although both filters select it.
func (d *difference) testsNewList() bool {
	return slices.ContainsFunc(d.after.selection.Filter.Fields(), func(f field.Field) bool {
		return f.Via.Incoming && !slices.Contains(d.before.selection.Filter.Fields(), f)
	})
}

// differs reports whether a record's copy has changed. A column that only one row has counts as null in the other.
func (d *difference) differs(was, is *connector.Row) bool {
	return d.everyRow || !sameParts(was, is) || slices.ContainsFunc(d.compared, func(p columnPair) bool { return p.differs(was, is) })
}

// onlyFills implements connector.Row.OnlyFills.
func (d *difference) onlyFills(was, is *connector.Row) bool {
	return d.everyRow && d.after.container.Mode == connector.Synchronized && sameParts(was, is) &&
		!slices.ContainsFunc(d.compared, func(p columnPair) bool {
			return p.before >= 0 && p.after >= 0 && !p.isBuiltin(connector.ColumnPersistHash) && p.differs(was, is)
		})
}

func sameParts(a, b *connector.Row) bool {
	return slices.Equal(a.Codes, b.Codes) && sameEdges(a.Outgoing, b.Outgoing) && sameEdges(a.Incoming, b.Incoming)
}

func sameEdges(a, b connector.Edges) bool {
	return slices.EqualFunc(a.Present, b.Present, func(a, b connector.Edge) bool {
		return a.ID == b.ID && a.Type == b.Type && a.Code == b.Code && maps.Equal(a.Properties, b.Properties)
	})
}

// Columns implements delivery.Difference.
func (d *difference) Columns() connector.ColumnChanges { return d.columns }

// Queued implements delivery.Difference.
func (d *difference) Queued(ctx context.Context, after int64, fanoutAfter string, until int64, limit int) (delivery.Page, error) {
	return d.before.Changes(ctx, after, fanoutAfter, until, limit)
}

// IsObscured implements delivery.Difference.
func (d *difference) IsObscured(ctx context.Context, at int64) (bool, error) {
	return d.before.store.HasLostFarRecords(ctx, d.before.selection, at)
}

// CountSnapshot implements delivery.Difference.
func (d *difference) CountSnapshot(args *database.Args, at int64) string {
	if d.candidates == nil {
		return "0"
	}
	return record.Counter{Args: args}.Snapshot(record.Selection{Filter: d.candidates}, at)
}

// Snapshot implements delivery.Difference. If only the filter has changed, the database picks the records on which the two
// filters disagree, and no other record is read.
func (d *difference) Snapshot(ctx context.Context, at, after int64, limit int) (delivery.Page, error) {
	if d.candidates == nil {
		return delivery.Page{Next: at}, nil
	}
	store, until := d.after.store, at
	read := func(selection record.Selection) (record.Page, error) {
		return store.Snapshot(ctx, selection, at, after, limit)
	}
	if d.sameRows {
		ids, next, err := store.Pick(ctx, d.candidates, at, after, limit)
		if err != nil || len(ids) == 0 {
			return delivery.Page{Next: next}, err
		}
		until = next
		read = func(selection record.Selection) (record.Page, error) { return store.At(ctx, selection, at, after, ids) }
	}

	was, err := d.before.transform(ctx, at, read)
	if err != nil {
		return delivery.Page{}, err
	}
	is, err := d.after.transform(ctx, at, read)
	if err != nil {
		return delivery.Page{}, err
	}
	page := d.merge(was, is, until, limit)
	return page, d.fillDeletes(ctx, at, page.Items)
}

// merge compares two pages of one snapshot, as far as both reach. The Deletes that it returns still have their old values.
func (d *difference) merge(was, is delivery.Page, until int64, limit int) delivery.Page {
	page := delivery.Page{Next: min(until, was.Next, is.Next)}
	page.Full = was.Full && was.Next == page.Next || is.Full && is.Next == page.Next
	first := func(items []delivery.Item) int64 {
		if len(items) == 0 {
			return page.Next + 1
		}
		return items[0].Source
	}
	for old, next := was.Items, is.Items; min(first(old), first(next)) <= page.Next; {
		switch {
		case first(old) < first(next):
			old[0].Change = connector.Delete
			page.Items, old = append(page.Items, old[0]), old[1:]
		case first(next) < first(old):
			page.Items, next = append(page.Items, next[0]), next[1:]
		case d.changes(&old[0], &next[0]):
			page.Items, old, next = append(page.Items, next[0]), old[1:], next[1:]
		default:
			page.Unchanged, old, next = page.Unchanged+1, old[1:], next[1:]
		}
		if len(page.Items) == limit {
			page.Next = page.Items[limit-1].Source
		}
	}
	return page
}

// changes reports whether a record that both feeds select is to be sent. It then sets the change of is.
func (d *difference) changes(was, is *delivery.Item) bool {
	if was.Failure != "" {
		return is.Failure == "" // Otherwise it is parked already.
	}
	is.Change, is.OnlyFills = connector.Update, is.Failure == "" && d.onlyFills(&was.Row, &is.Row)
	return is.Failure != "" || d.differs(&was.Row, &is.Row)
}

// fillDeletes replaces the old rows of the records that leave with Deletes in the new columns.
func (d *difference) fillDeletes(ctx context.Context, at int64, items []delivery.Item) error {
	var leaving []*delivery.Item
	var sent []delivery.SentRecord
	for i := range items {
		if item := &items[i]; item.Change == connector.Delete {
			leaving = append(leaving, item)
			sent = append(sent, delivery.SentRecord{
				Key: item.Key, Code: d.before.builtinOf(item, connector.ColumnOriginEntityCode), EntityType: d.before.builtinOf(item, connector.ColumnEntityType),
			})
		}
	}
	if d.after.container.Mode == connector.Synchronized || len(leaving) == 0 {
		for _, item := range leaving {
			item.Row, item.Failure = connector.Row{Key: item.Key, Change: connector.Delete, Position: at, Values: d.after.Deletion(item.Key)}, ""
		}
		return nil
	}
	events, err := d.after.DeleteEvents(ctx, at, sent)
	for i, event := range events {
		leaving[i].Row, leaving[i].Failure = event.Row, ""
	}
	return err
}

// builtinOf returns the text of a built-in column, or nil if the item lacks it.
func (f *Feed) builtinOf(item *delivery.Item, name string) *string {
	i := columnIndex(f.container.Columns[:f.builtins()], name)
	if i < 0 || item.Values == nil {
		return nil
	}
	return &item.Values[i].Text
}
