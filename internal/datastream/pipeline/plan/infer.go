package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Fields returns the result's columns as fields, for showing its rows. It may not suit a stream.
func (q *Query) Fields() schema.Schema {
	s := schema.Schema{Width: len(q.result.fields)}
	for i, name := range q.Names() {
		s.Fields = append(s.Fields, schema.Field{Name: name, Kind: schema.Physical, Type: q.result.fields[i].Type, Slot: i})
	}
	return s
}

// Infer returns the schema of a stream that suits the result: a change stream if its rows change.
func (q *Query) Infer() (_ schema.Schema, err error) {
	defer syntax.Recover(&err)
	if !q.result.retracts {
		return q.define(nil), nil
	}
	key, found := q.key()
	if !found {
		refuse(q.Query, "this query updates and deletes rows, and no primary key follows from it; %s", q.keyAdvice())
	}
	for _, i := range key {
		checkKeyField(q.result.fields[i])
	}
	return q.define(key), nil
}

// key returns the indexes of the columns that make the best primary key.
func (q *Query) key() ([]int, bool) {
	key, found := q.binder.key(q.result, false)
	if !found || slices.ContainsFunc(key, func(i int) bool { return q.result.fields[i].padded }) {
		key, found = q.binder.key(q.result, true)
	}
	if found && len(key) == 0 {
		// There is one row, and a stream's key needs a field.
		constant := slices.IndexFunc(q.result.fields, func(f field) bool { return f.literal != nil })
		if constant < 0 {
			constant = slices.IndexFunc(q.result.fields, func(f field) bool { return slices.Contains(q.result.identity, f.column) })
		}
		return []int{constant}, constant >= 0
	}
	return key, found
}

func (q *Query) keyAdvice() string {
	key, found := q.key()
	switch {
	case found:
		return fmt.Sprintf("the columns %q do", each(key, func(i int) string { return q.result.fields[i].name }))
	case !q.result.identified:
		return "create the output first, with the primary key that its rows have"
	case q.binder.identifies(q.result, nil, false):
		return "it has one row, so select a constant for the key, such as 1 AS id"
	}
	return "select the columns of GROUP BY, or the primary keys of the inputs"
}

func (q *Query) define(key []int) schema.Schema {
	var spec schema.Spec
	names := q.Names()
	if len(q.Columns) == len(names) {
		names = q.Targets(schema.Schema{})
	}
	for i, f := range q.result.fields {
		t := f.Type
		if t.Kind == flinksql.Null {
			refuse(f, "NULL has no type for the field %s; write CAST(NULL AS STRING), or another type", fault.Quote(names[i]))
		}
		if f.literal != nil && family(t) == schema.Varchar {
			t.Kind, t.Precision = schema.Varchar, schema.MaxLength // Its length is no limit that anyone has meant.
		}
		spec.Fields = append(spec.Fields, schema.FieldSpec{Name: names[i], Type: t.String()})
	}
	spec.PrimaryKey = each(key, func(i int) string { return names[i] })
	s, err := spec.Define(nil)
	if err != nil {
		refuse(q.Query, "no stream can hold this result: %s", fault.List(err)[0].Message)
	}
	return s.WithNullableKeys(q.NullableKeys(s, names))
}
