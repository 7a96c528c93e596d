package sluicedb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// recordMapper converts a container's rows to record writes. Its int fields are column indexes.
type recordMapper struct {
	field.Naming
	columns []connector.Column
	keys    []string
	key     []int
	name    int
	edges   []edgeColumn
}

type edgeColumn struct {
	field.EdgeRule
	column int
}

// newRecordMapper checks settings against a container. A fault's path is a setting's name, or "columns" and an index.
func newRecordMapper(settings connector.Settings, container connector.Container) (*recordMapper, error) {
	n, err := naming(settings)
	m := &recordMapper{Naming: n, columns: container.Columns, name: -1}
	faults := []error{err}
	var names []string
	for i, column := range container.Columns {
		key := n.Vocabulary + "." + column.Name
		if earlier := slices.IndexFunc(m.keys, func(other string) bool { return strings.EqualFold(other, key) }); earlier >= 0 {
			faults = append(faults, fault.At(fault.Invalid("it would have the same key as field %q, as keys ignore letter case", names[earlier]), "columns", i))
		}
		faults = append(faults, fault.At(field.CheckKeyName(key), "columns", i))
		names, m.keys = append(names, column.Name), append(m.keys, key)
		if column.Key {
			m.key = append(m.key, i)
		}
	}
	find := func(setting, name string) int {
		i := columnIndex(container, name)
		if i < 0 {
			faults = append(faults, fault.At(fault.Invalid("the stream has no field %s%s", fault.Quote(name), fault.Suggest(name, names)), setting))
		}
		return i
	}
	var given []int
	for _, name := range settings.List("key", ",") {
		given = append(given, find("key", name))
	}
	switch {
	case given == nil && m.key == nil:
		faults = append(faults, fault.At(fault.Invalid("an append stream has no primary key, so name the fields that identify a record"), "key"))
	case given != nil && m.key != nil && !slices.Equal(slices.Sorted(slices.Values(given)), m.key):
		faults = append(faults, fault.At(fault.Invalid("the records of a change stream are identified by its primary key; leave this out"), "key"))
	case given != nil:
		m.key = given
	}
	if name := settings["name"]; name != "" {
		m.name = find("name", name)
	}
	for _, edge := range settings.List("edges", ",") {
		name, text, _ := strings.Cut(edge, "=")
		rule, err := field.ParseEdgeRule(text, n.Origin)
		m.edges = append(m.edges, edgeColumn{rule, find("edges", strings.TrimSpace(name))})
		faults = append(faults, fault.At(err, "edges"))
	}
	return m, errors.Join(faults...)
}

// recipe returns the keys that give the records their codes, names and edges.
func (m *recordMapper) recipe() record.Recipe {
	recipe := record.Recipe{Naming: m.Naming}
	for _, column := range m.key {
		recipe.CodeKeys = append(recipe.CodeKeys, m.keys[column])
	}
	if m.name >= 0 {
		recipe.Rules = append(recipe.Rules, record.KeyRule{Key: m.keys[m.name]})
	}
	for _, edge := range m.edges {
		recipe.Rules = append(recipe.Rules, record.KeyRule{Key: m.keys[edge.column], EdgeType: edge.Type, FarScope: edge.Scope()})
	}
	return recipe
}

// write converts a row to a write that merges it into its record. A deleted row clears its vocabulary's values, as a snapshot
// import does. The record is then deleted, unless another source still has values in it.
func (m *recordMapper) write(row *connector.Row) (w record.Write, err error) {
	parts := make([]string, len(m.key))
	for i, column := range m.key {
		parts[i] = m.identity(row, column)
		if m.columns[column].Key && !row.Values[column].Present {
			parts[i] = streamlog.NullKey // It is a pipeline's group.
		}
		if parts[i] == "" {
			return w, fmt.Errorf("the key field %q is null or empty", m.columns[column].Name)
		}
	}
	w.Code, err = field.NewCode(m.EntityType, m.Origin, field.JoinKey(parts))
	if err != nil {
		return w, err
	}
	for _, edge := range m.edges {
		w.ClearEdgeTypes = append(w.ClearEdgeTypes, edge.Type)
	}
	if row.Change == connector.Delete {
		w.ClearVocabulary, w.DeleteIfEmpty = m.Vocabulary, true
		return w, nil
	}
	w.Properties = make([]record.Property, len(m.columns))
	for i, v := range row.Values {
		w.Properties[i].Key = m.keys[i]
		if v.Present {
			w.Properties[i].Input = value.Input{Text: v.Text, Type: m.columns[i].Type}
		}
	}
	if m.name >= 0 {
		w.Name = &row.Values[m.name]
	}
	for _, edge := range m.edges {
		if key := m.identity(row, edge.column); key != "" {
			to, err := edge.To(key)
			if err != nil {
				return w, err
			}
			w.Edges = append(w.Edges, record.Edge{Type: edge.Type, To: to})
		}
	}
	return w, nil
}

// identity returns a column's value for use in a code. A whole number loses its decimals, so 7.00 becomes 7.
func (m *recordMapper) identity(row *connector.Row, column int) string {
	text := row.Values[column].Text
	if whole, fraction, _ := strings.Cut(text, "."); m.columns[column].Type == value.Number && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return text
}
