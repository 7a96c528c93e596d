package transform

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// This file lets an event log keep its queue and its parked events when the stream is edited.

var _ delivery.EditableFeed = (*Feed)(nil)

// Continues implements delivery.EditableFeed. Any action may take something out of a value, so all must be the same.
func (f *Feed) Continues(earlier delivery.Feed) bool {
	before := earlier.(*Feed)
	was, is := before.container, f.container
	if len(before.actions)+len(f.actions) > 0 && !reflect.DeepEqual(before.actions, f.actions) ||
		!slices.Equal(before.HiddenFields(), f.HiddenFields()) ||
		was.Codes && !is.Codes || was.Outgoing && !is.Outgoing || was.Incoming && !is.Incoming {
		return false
	}
	for i, column := range was.Columns {
		j := slices.Index(is.Columns, column)
		if j < 0 || !column.Builtin && before.mapped[i-before.builtins()].source.Name != f.mapped[j-f.builtins()].source.Name {
			return false
		}
	}
	return true
}

// Remake implements delivery.Feed. The event was selected when it happened, so the present filter is not asked.
// A filter that reads a list is, as it may have had no verdict: a list that is too long parks the record either way.
func (f *Feed) Remake(ctx context.Context, key string, position, now int64) (*delivery.Item, error) {
	remaker := *f
	if !f.selection.FiltersByList() {
		remaker.selection.Filter = nil
	}
	var keys []string
	for _, id := range f.possibleIDs(key) {
		keys = append(keys, f.KeyOf(id))
	}
	// The record may not have changed since a position that has been pruned.
	positions := []int64{position, now}
	if f.selection.IsIndirect() {
		// A load's event has the position of its version. What the record borrowed then may have changed before the load.
		positions = []int64{now, position}
	}
	var items []delivery.Item
	for _, at := range positions {
		found, err := remaker.Current(ctx, at, keys)
		if err != nil && !errors.Is(err, record.ErrPruned) {
			return nil, err
		}
		if len(found) > 0 && found[0].Source <= position {
			items = found
			break
		}
	}
	if items == nil {
		return nil, nil
	}
	// If the stream's Ids have changed, the event keeps the old Id. A Delete will end that Id's history.
	event := &items[0]
	event.Key = key
	if event.Values != nil && f.builtins() > 0 && f.container.Columns[0].Name == connector.ColumnID {
		event.Values[0] = value.Of(key)
	}
	return event, nil
}

// DeleteEvents implements delivery.EditableFeed. The records are not read again:
// they are outside the stream now, and its present masks were not chosen for them.
func (f *Feed) DeleteEvents(ctx context.Context, at int64, records []delivery.SentRecord) ([]delivery.Item, error) {
	var ids []string
	for _, sent := range records {
		ids = append(ids, f.possibleIDs(sent.Key)...)
	}
	versions, err := f.store.VersionsAt(ctx, at, ids)
	if err != nil {
		return nil, err
	}
	now := value.OfTime(time.Now().Truncate(time.Microsecond))
	hidesCodes := slices.Contains(f.HiddenFields(), field.OriginEntityCode)
	items := make([]delivery.Item, len(records))
	for i, sent := range records {
		builtins := map[string]value.Value{
			connector.ColumnID: value.Of(sent.Key), connector.ColumnTimestamp: now,
			connector.ColumnPersistVersion:   value.Of(strconv.FormatInt(max(versions[ids[2*i]], versions[ids[2*i+1]]), 10)),
			connector.ColumnOriginEntityCode: orMasked(sent.Code), connector.ColumnEntityType: orMasked(sent.EntityType),
		}
		if sent.Code != nil && hidesCodes && field.Code(*sent.Code).ID().String() == sent.Key {
			builtins[connector.ColumnOriginEntityCode] = value.Of(action.Masked)
		}
		items[i].Row = connector.Row{Key: sent.Key, Change: connector.Delete, Position: at, Values: make([]value.Value, len(f.container.Columns))}
		for column := range f.builtins() {
			items[i].Values[column] = builtins[f.container.Columns[column].Name]
		}
	}
	return items, nil
}

func orMasked(text *string) value.Value {
	if text == nil || *text == "" {
		return value.Of(action.Masked)
	}
	return value.Of(*text)
}
