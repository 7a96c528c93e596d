package postgrescdc

import (
	"context"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/sluice/sluice/internal/base/value"
)

// layout is where a table's fields are in the log's rows, at this point of the log.
type layout struct {
	*table
	known *tableState
	// columns has an index for each field, or -1 if its column came later.
	columns []int
}

func (f *follower) learn(ctx context.Context, message *pglogrepl.RelationMessage) error {
	index := slices.IndexFunc(f.tables, func(t *table) bool { return t.relation.OID == message.RelationID })
	if index < 0 {
		return nil // A partition, whose rows come under its table's OID.
	}
	t := f.tables[index]
	l := layout{table: t, known: f.state.Tables[t.label]}
	for _, field := range t.fields {
		l.columns = append(l.columns, slices.IndexFunc(message.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == field.Name }))
	}
	f.layouts[message.RelationID] = l
	if !slices.Contains(l.columns, -1) {
		return nil
	}
	// The column has been dropped, which is an error, or this part of the log is older than it.
	if err := f.awaitVisible(ctx); err != nil {
		return err
	}
	return f.reinspect(ctx)
}

// read returns a row's texts, and the fields for which the log has none. Those are
// large values that an update left unchanged, unless the old row has them, and later columns.
func (l layout) read(row, old *pglogrepl.TupleData) (_ texts, unsent []int) {
	values := make(texts, len(l.columns))
	for field, index := range l.columns {
		if index < 0 {
			unsent = append(unsent, field)
			continue
		}
		column := row.Columns[index]
		if column.DataType == pglogrepl.TupleDataTypeToast && old != nil && old.Columns[index].DataType == pglogrepl.TupleDataTypeText {
			column = old.Columns[index]
		}
		switch column.DataType {
		case pglogrepl.TupleDataTypeText:
			values[field] = value.Of(string(column.Data))
		case pglogrepl.TupleDataTypeToast:
			unsent = append(unsent, field)
		}
	}
	return values, unsent
}

// streamHas reports whether the stream has the values of fields for a row that is not in doubt.
func (l layout) streamHas(fields []int) bool {
	return !slices.ContainsFunc(fields, func(field int) bool { return l.columns[field] < 0 || l.fields[field].Slot >= l.known.Width })
}
