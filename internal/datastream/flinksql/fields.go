package flinksql

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Complete checks the computed fields and the watermark of s, and returns it with the computed fields' types.
// Faults have the paths fields[i].expression and watermark.
func Complete(s schema.Schema) (schema.Schema, error) {
	columns, err := Columns(s, Entry{Row: "row", WrittenAt: "written_at", Position: "position", Partition: "partition"})
	if err != nil {
		return schema.Schema{}, err
	}
	s.Fields = slices.Clone(s.Fields)
	for i, f := range s.Fields {
		if f.Kind == schema.Computed {
			s.Fields[i].Type = columns[i].Type
		}
	}
	if s.Watermark != nil {
		if _, err := WatermarkDelay(s); err != nil {
			return schema.Schema{}, fault.At(err, "watermark")
		}
	}
	return s, nil
}

// Entry is SQL for the parts of a stream's record: a text[] row, a timestamptz, a bigint and an integer.
type Entry struct{ Row, WrittenAt, Position, Partition string }

// Texts returns SQL for the canonical text of each field of s, in order.
func Texts(s schema.Schema, e Entry) ([]string, error) {
	columns, err := Columns(s, e)
	return each(columns, Expr.Text), err
}

// Columns returns each field of s as a typed expression, in order. A computed field is always repeatable.
func Columns(s schema.Schema, e Entry) ([]Expr, error) {
	scope := fieldScope{fields: s.Fields, columns: each(s.Fields, e.column), writtenAt: e.WrittenAt}
	var faults []error
	for i, f := range s.Fields {
		if f.Kind == schema.Computed {
			var err error
			scope.columns[i], err = scope.compute(f.Expression)
			faults = append(faults, fault.At(fault.About(err, "field %s", fault.Quote(f.Name)), "fields", i, "expression"))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return scope.columns, nil
}

// column returns a physical or a metadata field.
func (e Entry) column(f schema.Field) Expr {
	var metadata Expr
	switch {
	case f.Kind == schema.Physical:
		return FromText(fmt.Sprintf("((%s)[%d])", e.Row, f.Slot+1), f.Type)
	case f.Kind == schema.Computed:
		return Expr{}
	case f.Key == schema.MetadataTimestamp:
		metadata = storedAt(e.WrittenAt)
	case f.Key == schema.MetadataOffset:
		metadata = Expr{SQL: "((" + e.Position + ")::bigint)", Type: bigintType}
	default:
		// A stream with one partition may give a constant.
		metadata = Expr{SQL: "((" + e.Partition + ")::integer)", Type: intType, foldable: true}.notNullIf(true)
	}
	return widen(metadata, f.Type).notNullIf(f.Type.NotNull)
}

// storedAt returns a timestamptz as a TIMESTAMP_LTZ.
func storedAt(sql string) Expr {
	return Expr{SQL: "((" + sql + ") at time zone 'UTC')", Type: finest(instantType)}.notNullIf(true)
}

// fieldScope is that of a computed field.
type fieldScope struct {
	fields    []schema.Field
	columns   []Expr
	writtenAt string
}

func (s fieldScope) compute(expression string) (Expr, error) {
	node, err := syntax.ParseExpr(expression)
	if err != nil {
		return Expr{}, err
	}
	e, err := Compile(node, s)
	switch {
	case err != nil:
	case e.Unrepeatable != "":
		err = syntax.Errorf(node, "%s() would give each reader of a record another value; use it in a pipeline", e.Unrepeatable)
	case e.Type.Kind == Null:
		err = syntax.Errorf(node, "NULL has no type; write CAST(NULL AS STRING)")
	}
	return e, err
}

func (s fieldScope) Resolve(name *syntax.Name) (Expr, int, error) {
	first := name.Parts[0]
	switch i := slices.IndexFunc(s.fields, func(f schema.Field) bool { return f.Name == first.Name }); {
	case i < 0:
		return Expr{}, 0, UnknownColumn(first, each(s.fields, func(f schema.Field) string { return f.Name }))
	case s.fields[i].Kind == schema.Computed:
		return Expr{}, 0, syntax.Errorf(first, "%s is computed too; repeat its expression here", fault.Quote(first.Name))
	default:
		return s.columns[i], 1, nil
	}
}

func (fieldScope) Intercept(syntax.Expr) (Expr, bool) { return Expr{}, false }

func (s fieldScope) ProcessingTime() string { return s.writtenAt }

// WatermarkDelay returns how far the watermark of s, which must have one, lags its field.
func WatermarkDelay(s schema.Schema) (time.Duration, error) {
	name := s.Watermark.Name
	if f, _ := s.Field(name); !isTimestamp(f.Type) {
		return 0, fault.Invalid("a watermark needs a TIMESTAMP or TIMESTAMP_LTZ field, and %s is %s", fault.Quote(name), f.Type.Kind)
	}
	node, err := syntax.ParseExpr(s.Watermark.Expression)
	if err != nil {
		return 0, err
	}
	var delay time.Duration
	if difference, ok := node.(*syntax.Binary); ok && difference.Op == "-" {
		delay, err = Duration(difference.Right)
		if err != nil {
			return 0, err
		}
		if delay < 0 {
			return 0, syntax.Errorf(difference.Right, "a watermark cannot run ahead of its field; drop the interval's sign")
		}
		node = difference.Left
	}
	if column, ok := node.(*syntax.Name); !ok || len(column.Parts) != 1 || column.Parts[0].Name != name {
		return 0, syntax.Errorf(node, "a watermark is its field, alone or less an interval: `%s` - INTERVAL '5' SECOND", name)
	}
	return delay, nil
}
