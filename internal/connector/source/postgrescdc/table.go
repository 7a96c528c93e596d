package postgrescdc

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/identity"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// table converts the rows of a source table to changes for its stream.
type table struct {
	binding int
	stream  string
	name    tableName
	label   string
	schema  schema.Schema
	// fields are the physical ones, and key has indexes into them.
	fields []schema.Field
	key    []int
	// relation is set while the source runs.
	relation relation
}

// texts is a row as PostgreSQL writes it, in the order of a table's fields.
type texts []value.Value

func newTable(index int, name tableName, binding source.Binding) *table {
	t := &table{binding: index, stream: binding.Stream, name: name, label: name.String(), schema: binding.Schema, fields: binding.Schema.Physical()}
	for _, key := range t.schema.PrimaryKey {
		t.key = append(t.key, t.field(key))
	}
	return t
}

func (t *table) keyed() bool { return len(t.key) > 0 }

// field returns the index of the field with a name, or -1.
func (t *table) field(name string) int {
	return slices.IndexFunc(t.fields, func(f schema.Field) bool { return f.Name == name })
}

func (t *table) selectAll() string {
	columns := make([]string, len(t.fields))
	for i, field := range t.fields {
		columns[i] = quote(field.Name)
	}
	return "select " + strings.Join(columns, ", ") + " from " + t.relation.from()
}

// identify is empty for the rows of an append stream.
func (t *table) identify(row texts) string {
	if !t.keyed() {
		return ""
	}
	key := make([]value.Value, len(t.key))
	for i, field := range t.key {
		key[i] = row[field]
	}
	return identity.Of(t.label, key)
}

// sameKey tells a new spelling of a key, such as 1.50 for 1.5, from a new key.
func (t *table) sameKey(a, b schema.Row) bool {
	return !slices.ContainsFunc(t.key, func(field int) bool { return a[t.fields[field].Slot] != b[t.fields[field].Slot] })
}

// change returns a Reject if the row does not fit. The fields in unchanged are not read.
func (t *table) change(action source.Action, row texts, unchanged []int) source.Change {
	change, err := t.convert(action, row, unchanged)
	switch {
	case err == nil:
		return change
	case action == source.Delete:
		return t.reject(opDelete, row, err)
	}
	rejected := t.reject(opInsert, row, err)
	rejected.Row = change.Row
	return rejected
}

// convert returns the first field's error, and a change with the values that do fit.
func (t *table) convert(action source.Action, row texts, unchanged []int) (source.Change, error) {
	change := source.Change{Action: action, Binding: t.binding, Row: make(schema.Row, t.schema.Width), Identity: t.identify(row)}
	var first error
	for i, field := range t.fields {
		switch isKey := slices.Contains(t.key, i); {
		case !isKey && action == source.Delete:
		case !isKey && slices.Contains(unchanged, i):
			change.Unchanged = append(change.Unchanged, field.Slot)
		case row[i].Present:
			text, err := canonical(field.Type, row[i].Text)
			if err != nil {
				first = cmp.Or[error](first, fault.Invalid("field %q %v", field.Name, err))
				continue
			}
			change.Row[field.Slot] = value.Of(text)
		case isKey || field.Type.NotNull:
			first = cmp.Or[error](first, fault.Invalid("field %q is null, but its type is NOT NULL", field.Name))
		}
	}
	return change, first
}

// operation is what was done to a row that is parked.
type operation string

const (
	opInsert     operation = "insert" // In a change stream, an update too.
	opUpdate     operation = "update"
	opDelete     operation = "delete"
	opTruncate   operation = "truncate"
	opIncomplete operation = "incomplete"
	opAlter      operation = "alter"
)

var errIncomplete = fault.Conflict("the log lacks values of this row that the stream does not have either, and the table no longer has the row; a later change replaces this one")

func (t *table) appendOnly(op operation) error {
	return fault.Conflict("an append stream takes only inserts, and not this %s in table %s; dismiss it, or fill a stream with a primary key", op, t.label)
}

// outdated says that an append stream no longer has the rows of its table.
func (t *table) outdated() error {
	return fault.Conflict("the append stream may differ from table %s, and cannot take rows back; "+
		"clear it and activate the connection with --force, or dismiss this to leave it as it is", t.label)
}

// payload is what is stored of a parked row.
type payload struct {
	Table     string                 `json:"table"`
	Operation operation              `json:"operation"`
	Row       map[string]value.Value `json:"row,omitempty"`
}

func (t *table) reject(op operation, row texts, reason error) source.Change {
	p := payload{Table: t.label, Operation: op, Row: map[string]value.Value{}}
	for i, text := range row {
		p.Row[t.fields[i].Name] = text
	}
	encoded, _ := json.Marshal(p) // It has only strings.
	return source.Change{Action: source.Reject, Binding: t.binding, Identity: t.identify(row), Reason: reason.Error(), Payload: encoded}
}

// Decode implements source.Source.
func (Source) Decode(settings connector.Settings, bindings []source.Binding, encoded json.RawMessage) ([]source.Change, error) {
	_, tables, err := bind(settings, bindings)
	if err != nil {
		return nil, err
	}
	var p payload
	if err := json.Unmarshal(encoded, &p); err != nil {
		return nil, fmt.Errorf("read a parked row: %w", err)
	}
	index := slices.IndexFunc(tables, func(t *table) bool { return t.label == p.Table })
	if index < 0 {
		return nil, fault.Conflict("the connection no longer reads table %s; dismiss this record", p.Table)
	}
	t, action := tables[index], source.Put
	switch {
	case p.Operation == opIncomplete:
		return nil, errIncomplete
	case p.Operation == opAlter:
		return nil, t.outdated()
	case p.Operation == opDelete && t.keyed():
		action = source.Delete
	case p.Operation != opInsert:
		return nil, t.appendOnly(p.Operation)
	}
	row := make(texts, len(t.fields))
	for i, field := range t.fields {
		row[i] = p.Row[field.Name]
	}
	change, err := t.convert(action, row, nil)
	if err != nil {
		return nil, err
	}
	return []source.Change{change}, nil
}
