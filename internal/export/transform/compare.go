package transform

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

const (
	// samplesOfKind is how many rows of each kind of change a comparison shows.
	samplesOfKind = 5
	// compareLanes is how many parts of the log are compared at once.
	compareLanes = 2
)

// Transition is a stream's way from one feed to another. A feed is nil where the stream has no target.
type Transition struct {
	Before, After *Feed
	// Moves says that the rows go to another container, and Drops that the old one goes.
	Moves, Drops bool
	// OnlyDifference says that the stream will send only the rows that differ. Feed.Since must allow that.
	OnlyDifference bool
	// Unsent says that Before has never sent a row, so there is none to change or remove.
	Unsent bool
	// RefusedBefore and RefusedAfter say why the target would refuse a row. They may be nil.
	RefusedBefore, RefusedAfter func(*connector.Row) string
	// Held has, for the Id of each parked record, the earlier version that the container has instead, or nil.
	Held map[string]*record.Record
}

// Comparison is what a transition does to a stream's rows.
type Comparison struct {
	Added, Changed, Removed, Unchanged int64
	// Parked counts the selected records that make no row afterwards, or one that does not fit, and Left the rows that stay in the old container.
	Parked, Left int64
	// Retyped names the columns that stay, with another type.
	AddedColumns, RemovedColumns, Retyped []string
	// RenamedColumns keep their values under another name.
	RenamedColumns []connector.Rename
	// Unmasked names the fields that were masked or hashed, and go out as they are.
	Unmasked []string
	Samples  []Sample
}

// Sample is a row that changes.
type Sample struct {
	Change connector.Change
	ID     string
	Code   string
	Values []ValueChange

	position int64
}

// Compare makes each record's row with both feeds, in one reading of the log as it is now.
// fields are the stored ones: the feed after may take a key for a type that it is about to get.
func (c Compiler) Compare(ctx context.Context, t Transition, fields *field.Catalog) (*Comparison, error) {
	total := &Comparison{Unmasked: t.plainlyUnmasked()}
	var sent *difference
	if t.OnlyDifference {
		sent = t.After.differenceFrom(t.Before)
		total.RenamedColumns = sent.columns.Renamed
	}
	pairs, reshaped := t.listColumns(total)
	if t.Before == nil && t.After == nil {
		return total, nil
	}
	reading, err := newJointReading(t, fields)
	if err != nil {
		return nil, err
	}
	var lanes []*comparer
	var visitors []func(*record.Entry)
	for range compareLanes {
		lane := &comparer{Transition: t, pairs: pairs, reshaped: reshaped, sent: sent, code: reading.code}
		lane.before, lane.after = reading.sides()
		lanes, visitors = append(lanes, lane), append(visitors, lane.visit)
	}
	head, err := c.Store.Head(ctx)
	if err == nil {
		err = c.Store.Walk(ctx, reading.selection, head, visitors...)
	}
	for _, lane := range lanes {
		total.add(&lane.found)
	}
	return total, err
}

func (c *Comparison) add(part *Comparison) {
	c.Added, c.Changed, c.Removed = c.Added+part.Added, c.Changed+part.Changed, c.Removed+part.Removed
	c.Unchanged, c.Parked, c.Left = c.Unchanged+part.Unchanged, c.Parked+part.Parked, c.Left+part.Left
	c.Unmasked = slices.Compact(slices.Sorted(slices.Values(append(c.Unmasked, part.Unmasked...))))
	all := slices.SortedFunc(slices.Values(append(c.Samples, part.Samples...)), func(a, b Sample) int { return cmp.Compare(a.position, b.position) })
	c.Samples = nil
	for _, change := range []connector.Change{connector.Insert, connector.Update, connector.Delete} {
		ofKind := slices.DeleteFunc(slices.Clone(all), func(s Sample) bool { return s.Change != change })
		c.Samples = append(c.Samples, ofKind[:min(len(ofKind), samplesOfKind)]...)
	}
}

func columnsOf(f *Feed) []connector.Column {
	if f == nil {
		return nil
	}
	return f.container.Columns
}

// listColumns returns the columns whose values count, and whether any comes or goes. It lists the changes of columns in c.
func (t Transition) listColumns(c *Comparison) (pairs []columnPair, reshaped bool) {
	before, after := columnsOf(t.Before), columnsOf(t.After)
	for _, pair := range pairColumns(before, after, c.RenamedColumns) {
		switch {
		case pair.builtin && (before == nil || after == nil):
			continue
		case pair.before < 0:
			c.AddedColumns = append(c.AddedColumns, pair.name)
		case pair.after < 0:
			c.RemovedColumns = append(c.RemovedColumns, pair.name)
		case pair.retyped:
			c.Retyped = append(c.Retyped, pair.name)
		}
		if !pair.isBuiltin(connector.ColumnTimestamp) && !pair.isBuiltin(connector.ColumnPersistHash) {
			pairs = append(pairs, pair)
		}
	}
	return pairs, len(c.AddedColumns)+len(c.RemovedColumns) > 0
}

// plainlyUnmasked returns the hidden fields that go out with no action on them, whatever the records hold.
func (t Transition) plainlyUnmasked() (names []string) {
	if t.Before == nil || t.After == nil {
		return nil
	}
	stillHidden := t.After.HiddenFields()
	candidates := slices.DeleteFunc(t.Before.HiddenFields(), func(name string) bool { return slices.Contains(stillHidden, name) })
	for _, hidden := range t.Before.program.Hidden() {
		candidates = append(candidates, hidden.Name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		isChanged := slices.ContainsFunc(t.After.actions, func(a action.Action) bool {
			return strings.EqualFold(a.To, name) || strings.EqualFold(a.Field, name) && a.Type != action.CopyValue
		})
		if !isChanged && t.After.Exports(name) {
			names = append(names, name)
		}
	}
	return names
}

func (t Transition) sameFilter() bool {
	return t.Before == nil || t.After == nil ||
		reflect.DeepEqual(t.Before.filter, t.After.filter) && slices.Equal(t.Before.selection.Filter.Fields(), t.After.selection.Filter.Fields())
}

// comparer compares the rows of one lane.
type comparer struct {
	Transition
	before, after *side
	pairs         []columnPair
	reshaped      bool
	// sent is set if only the difference is sent. A row then counts as changed if it is sent.
	sent *difference
	// code is the index of the origin code among an entry's values.
	code  int
	found Comparison
}

func (c *comparer) visit(entry *record.Entry) {
	was, _ := c.before.rowOf(entry)
	if c.Before.isRefused(c.RefusedBefore, was) {
		was = nil
	}
	if held, isParked := c.Held[entry.ID]; isParked {
		was = c.Before.rowOf(held)
	}
	is, parked := c.after.rowOf(entry)
	if parked || c.After.isRefused(c.RefusedAfter, is) {
		is = nil
		c.found.Parked++
	}
	differs := was != nil && is != nil && c.differs(was, is)
	if differs {
		c.noteUnmasked(entry, was, is)
	}
	if c.Unsent {
		was = nil
	}
	// A row that gets another Id is removed and added.
	if was != nil && is != nil && !c.Moves && was.Key == is.Key {
		if differs {
			c.count(&c.found.Changed, connector.Update, entry, was, is)
		} else {
			c.found.Unchanged++
		}
		return
	}
	if is != nil {
		c.count(&c.found.Added, connector.Insert, entry, nil, is)
	}
	if was != nil && c.Moves && !c.Drops {
		c.found.Left++
	} else if was != nil {
		c.count(&c.found.Removed, connector.Delete, entry, was, nil)
	}
}

// eventColumns stand in for those that delivery fills, which a target would otherwise miss.
var eventColumns = map[string]value.Value{
	connector.ColumnChangeType: value.Of(string(connector.Insert)), connector.ColumnSequence: value.Of("1"), connector.ColumnEventID: value.Of(uuid.Nil.String()),
}

func (f *Feed) isRefused(screen func(*connector.Row) string, row *connector.Row) bool {
	if screen == nil || row == nil {
		return false
	}
	if f.container.Mode == connector.EventLog {
		event := *row
		event.EventID, event.Values = uuid.Nil.String(), slices.Clone(row.Values)
		for i := range f.builtins() {
			event.Values[i] = cmp.Or(eventColumns[f.container.Columns[i].Name], row.Values[i])
		}
		row = &event
	}
	return screen(row) != ""
}

// Exports reports whether a field is the source of a column.
func (f *Feed) Exports(name string) bool {
	for i := range f.container.Columns {
		if slot := f.slotOf(i); slot >= 0 && f.selection.Fields[slot].Name == name {
			return true
		}
	}
	return false
}

func (c *comparer) differs(was, is *connector.Row) bool {
	if c.sent != nil {
		return c.sent.differs(was, is)
	}
	return c.reshaped || slices.ContainsFunc(c.pairs, func(p columnPair) bool { return was.Values[p.before] != is.Values[p.after] }) ||
		was.Codes != nil && is.Codes != nil && !slices.Equal(was.Codes, is.Codes)
}

func valueAt(row *connector.Row, index int) value.Value {
	if row == nil || index < 0 {
		return value.Value{}
	}
	return row.Values[index]
}

func (c *comparer) count(counter *int64, change connector.Change, entry *record.Entry, was, is *connector.Row) {
	if *counter++; *counter > samplesOfKind {
		return
	}
	sample := Sample{Change: change, ID: entry.ID, Code: entry.Values[c.code].Text, position: entry.Position}
	for _, p := range c.pairs {
		v := ValueChange{p.name, valueAt(was, p.before), valueAt(is, p.after)}
		switch {
		case change == connector.Update && v.Before != v.After,
			change == connector.Insert && p.after >= c.After.builtins(),
			change == connector.Delete && p.before >= c.Before.builtins():
			sample.Values = append(sample.Values, v)
		}
	}
	c.found.Samples = append(c.found.Samples, sample)
}

// noteUnmasked finds what plainlyUnmasked cannot: a mask that has gained a condition, say, or a copy that is made before it.
func (c *comparer) noteUnmasked(entry *record.Entry, was, is *connector.Row) {
	for _, hidden := range c.Before.program.Hidden() {
		secret := entry.Values[c.before.slots[hidden.Index].index].Text
		if secret == "" || slices.Contains(c.found.Unmasked, hidden.Name) {
			continue
		}
		shows := func(f *Feed, row *connector.Row, column int) bool {
			if column < 0 || f.slotOf(column) < 0 {
				return false
			}
			text := row.Values[column].Text
			return f.selection.Fields[f.slotOf(column)].Name == hidden.Name && strings.EqualFold(strings.TrimSpace(text), strings.TrimSpace(secret)) ||
				len(secret) >= distinctiveLength && strings.Contains(text, secret)
		}
		spared := func(p columnPair) bool {
			return p.before >= 0 && c.Before.slotOf(p.before) == hidden.Index && shows(c.Before, was, p.before)
		}
		if slices.ContainsFunc(c.pairs, func(p columnPair) bool { return shows(c.After, is, p.after) && !shows(c.Before, was, p.before) }) &&
			!slices.ContainsFunc(c.pairs, spared) {
			c.found.Unmasked = append(c.found.Unmasked, hidden.Name)
		}
	}
}
