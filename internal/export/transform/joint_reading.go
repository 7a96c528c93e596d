package transform

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// jointReading reads each record once for both feeds of a transition.
type jointReading struct {
	selection     record.Selection
	before, after *reader
	// code is the index of the origin code among the selection's fields.
	code int
}

// reader says where a feed finds its fields in a joint reading.
type reader struct {
	*Feed
	slots []source
	// tested has the filter's fields, by name. It is nil if the selection has only what the filter passes.
	tested map[string]source
}

// source is the index of a field among those that are read.
type source struct {
	index int
	// becomes is set for a key that is about to get this type, and is read as text.
	becomes value.Type
}

func newJointReading(t Transition, stored *field.Catalog) (*jointReading, error) {
	j := &jointReading{selection: record.Selection{Present: true}}
	becomes := func(f field.Field) value.Type {
		if key, known := stored.Find(f.Far().Name); known && !f.Via.Incoming && key.Type != f.Type && t.After != nil && slices.Contains(t.After.Fields(), f) {
			return f.Type
		}
		return ""
	}
	j.selection.Filter = cmp.Or(t.After, t.Before).selection.Filter
	tests := true
	switch {
	case slices.ContainsFunc(j.selection.Filter.Fields(), func(f field.Field) bool { return becomes(f) != "" }):
		j.selection.Filter = nil // The database has the values as they are before.
	case t.sameFilter():
		tests = false
	default:
		j.selection.Filter = filter.Either(t.Before.selection.Filter, t.After.selection.Filter)
	}
	j.before = j.add(t.Before, tests, func(field.Field) value.Type { return "" })
	j.after = j.add(t.After, tests, becomes)
	j.code = j.source(field.Field{Name: field.OriginEntityCode, Type: value.Text}, "").index
	if count := len(j.selection.Fields); count > MaxFields {
		return nil, fault.Limit("the stream uses %d fields before and after, and a plan takes %d", count, MaxFields)
	}
	return j, nil
}

func (j *jointReading) add(f *Feed, tests bool, becomes func(field.Field) value.Type) *reader {
	if f == nil {
		return nil
	}
	r := &reader{Feed: f}
	for _, read := range f.selection.Fields {
		r.slots = append(r.slots, j.source(read, becomes(read)))
	}
	if tests {
		r.tested = map[string]source{}
		for _, read := range f.selection.Filter.Fields() {
			r.tested[read.Name] = j.source(read, becomes(read))
		}
	}
	return r
}

func (j *jointReading) source(f field.Field, becomes value.Type) source {
	if becomes != "" {
		f.Type = value.Text
	}
	index := slices.Index(j.selection.Fields, f)
	if index < 0 {
		index, j.selection.Fields = len(j.selection.Fields), append(j.selection.Fields, f)
	}
	return source{index, becomes}
}

func (s source) of(entry *record.Entry) value.Value {
	v := entry.Values[s.index]
	if s.becomes != "" && v.Present {
		text, err := value.Parse(s.becomes, v.Text)
		return value.Value{Text: text, Present: err == nil}
	}
	return v
}

// side makes one feed's rows, one at a time.
type side struct {
	*reader
	rows   *rowMaker
	entry  record.Entry
	row    connector.Row
	values []value.Value
}

// sides returns a new side for each feed, or nil where there is none.
func (j *jointReading) sides() (before, after *side) {
	open := func(r *reader) *side {
		if r == nil {
			return nil
		}
		return &side{
			reader: r, rows: r.newRowMaker(), values: make([]value.Value, len(r.container.Columns)),
			entry: record.Entry{Values: make([]value.Value, len(r.slots))},
		}
	}
	return open(j.before), open(j.after)
}

// rowOf returns a record's row, which lasts until the next call, or nil. parked says that it is selected, and has none.
func (s *side) rowOf(entry *record.Entry) (_ *connector.Row, parked bool) {
	if s == nil || s.tested != nil && !s.selection.Filter.Match(func(f field.Field) value.Value { return s.tested[f.Name].of(entry) }) {
		return nil, false
	}
	s.entry.ID, s.entry.Version, s.entry.TooLong = entry.ID, entry.Version, entry.TooLong
	if s.tested != nil {
		s.entry.TooLong = s.tooLongIn(func(f field.Field) value.Value { return s.tested[f.Name].of(entry) })
	}
	for i, slot := range s.slots {
		s.entry.Values[i] = slot.of(entry)
		if slot.becomes != "" && !s.selection.Fields[i].IsRelated() && s.entry.Values[i] != entry.Values[slot.index] {
			// Respelling the value makes a version.
			version, _ := strconv.ParseInt(s.entry.Version, 10, 64)
			s.entry.Version = strconv.FormatInt(version+1, 10)
		}
	}
	s.row, s.rows.values = connector.Row{Change: connector.Insert}, s.values
	if s.rows.fill(&s.row, &s.entry) != nil {
		return nil, true
	}
	return &s.row, false
}
