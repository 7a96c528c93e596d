package sourcetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

type stream struct {
	changes []source.Change
	// rows are by key or, in an append stream, by position.
	rows map[string]schema.Row
	// unswept has the keys that have not been written since the last Mark.
	unswept map[string]schema.Row
	// marked has the rows that an append stream had when its snapshot began.
	marked map[string]schema.Row
	parked map[string]source.Change
}

func newStream() *stream {
	return &stream{rows: map[string]schema.Row{}, parked: map[string]source.Change{}}
}

// apply returns an error if the change breaks the contract.
func (s *stream) apply(of schema.Schema, change source.Change) error {
	if !of.IsChange() && (change.Action == source.Delete || change.Action == source.Truncate) {
		return fmt.Errorf("an append stream got action %d", change.Action)
	}
	s.changes = append(s.changes, change)
	delete(s.parked, change.Identity)
	switch change.Action {
	case source.Put, source.Snapshot:
		return s.put(of, change)
	case source.Delete:
		delete(s.rows, s.keyOf(of, change.Row))
	case source.Truncate:
		clear(s.rows)
		clear(s.parked)
	case source.Mark:
		s.mark(of)
	case source.Sweep:
		for key := range s.unswept {
			delete(s.rows, key)
		}
		s.unswept, s.marked = nil, nil
	case source.Reject:
		s.parked[change.Identity] = change
		return checkReject(change)
	}
	return nil
}

// mark begins a snapshot. Where an append stream's is repeated, the new rows take the place of the old.
func (s *stream) mark(of schema.Schema) {
	switch {
	case of.IsChange():
		s.unswept = maps.Clone(s.rows)
		clear(s.parked)
	case s.marked == nil:
		s.marked = maps.Clone(s.rows)
	default:
		s.rows = maps.Clone(s.marked)
	}
}

func (s *stream) keyOf(of schema.Schema, row schema.Row) string {
	if !of.IsChange() {
		return strconv.Itoa(len(s.changes))
	}
	var key []byte
	for _, field := range of.KeyFields() {
		key = value.AppendJSONString(key, row.At(field.Slot).Text)
	}
	return string(key)
}

func (s *stream) put(of schema.Schema, change source.Change) error {
	row, key := slices.Clone(change.Row), s.keyOf(of, change.Row)
	was := key
	if change.Was != nil {
		was = s.keyOf(of, change.Was)
	}
	for _, slot := range change.Unchanged {
		if s.rows[was] == nil {
			return fmt.Errorf("%s keeps a value of a row that the stream lacks", change.Identity)
		}
		row[slot] = s.rows[was].At(slot)
	}
	delete(s.rows, was)
	delete(s.unswept, key)
	s.rows[key] = row
	for _, field := range of.Fields {
		v := row.At(field.Slot)
		if field.Kind != schema.Physical || !v.Present && !field.Type.NotNull {
			continue
		}
		if canonical, err := field.Type.Parse(v.Text); err != nil || !v.Present || canonical != v.Text {
			return fmt.Errorf("field %s has %+v, which is not a canonical %s", field.Name, v, field.Type)
		}
	}
	return nil
}

func checkReject(change source.Change) error {
	// An escaped backslash before "u0000" is harmless.
	unescaped := strings.ReplaceAll(string(change.Payload), `\\`, "")
	if change.Identity == "" || change.Reason == "" || !json.Valid(change.Payload) || strings.Contains(unescaped, `\u0000`) {
		return fmt.Errorf("a Reject lacks an identity, a reason or a payload that jsonb takes: %+v", change)
	}
	return errors.Join(value.CheckText(change.Identity), value.CheckText(change.Reason), value.CheckText(string(change.Payload)))
}
