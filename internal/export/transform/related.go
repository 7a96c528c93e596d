package transform

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// fanOut is Changes for a feed with related fields or time rules, where one entry of the log can change many rows.
func (f *Feed) fanOut(ctx context.Context, after int64, fanoutAfter string, until int64, limit int) (delivery.Page, error) {
	steps, err := f.store.Steps(ctx, f.selection, after, fanoutAfter, until, limit)
	if err != nil {
		return delivery.Page{}, err
	}
	for {
		read, merged := steps, false
		if f.container.Mode == connector.Synchronized {
			read, merged = steps.Merged()
		}
		page, err := f.transform(ctx, 0, func(selection record.Selection) (record.Page, error) { return f.store.ReadSteps(ctx, selection, read) })
		switch {
		case err != nil:
			return delivery.Page{}, err
		case !page.Full:
			page.FanoutAfter = steps.FanoutAfter
			return page, nil
		case !merged:
			last := &page.Items[len(page.Items)-1]
			page.Next, page.FanoutAfter = last.Source-1, record.OwnStep
			if last.Subject != 0 {
				page.FanoutAfter = f.RecordID(last.Key)
			}
			return page, nil
		}
		steps = steps.FirstHalf() // A page that ends early would pass steps whose records come later.
	}
}

// Present returns the feed with its time rules going by the present time, and not by the log's clock. It is for showing rows.
func (f *Feed) Present() *Feed {
	present := *f
	present.selection.Present = true
	return &present
}

// Lag compares a version, which has borrowed its related fields, with what the feed made of the record at a position.
// It reports whether the record was selected then, and whether any related field that it exports had another value.
func (f *Feed) Lag(ctx context.Context, r *record.Record, at int64) (selected, differs bool, err error) {
	selection := f.selection
	selection.Present = false
	page, err := f.store.At(ctx, selection, at, 0, []string{r.ID.String()})
	if err != nil || len(page.Entries) == 0 {
		return false, false, err
	}
	for i, read := range selection.Fields {
		differs = differs || read.IsRelated() && page.Entries[0].Values[i] != r.Value(read)
	}
	return true, differs, nil
}

// Reworked returns the related fields that actions read or change. A row may have their values in any form.
func (f *Feed) Reworked() []field.Field { return f.reworked }

// checkLists refuses an entry with a list that is past its limits.
func (f *Feed) checkLists(entry *record.Entry) error {
	name := entry.TooLong
	for _, slot := range f.lists {
		if entry.Values[slot].Text == field.TooLong {
			name = f.selection.Fields[slot].Name
		}
	}
	if name == "" {
		return nil
	}
	return fmt.Errorf("the list %s has more than %d values or %d MiB; export those records in a stream of their own",
		name, field.MaxListValues, field.MaxListBytes>>20)
}

// tooLongIn returns Entry.TooLong for the record whose values get returns.
func (f *Feed) tooLongIn(get func(field.Field) value.Value) string {
	for _, read := range f.selection.Filter.Fields() {
		if read.Via.Incoming && get(read).Text == field.TooLong {
			return read.Name
		}
	}
	return ""
}

// isTypedList reports whether a field is a list whose values JSON does not write as strings. Its column is JSON.
func isTypedList(f field.Field) bool {
	return f.Via.Incoming && slices.Contains([]value.Type{value.Integer, value.Number, value.Boolean, value.JSON}, f.Via.FarType)
}

// typedList returns a list as JSON, with each value in its own type. What an action has turned into other text stays a string.
func typedList(list value.Value, t value.Type) string {
	text := []byte{'['}
	for i, item := range list.Items() {
		if i > 0 {
			text = append(text, ',')
		}
		if value.IsCanonical(t, item) {
			text = append(text, item...)
		} else {
			text = value.AppendJSONString(text, item)
		}
	}
	return string(append(text, ']'))
}
