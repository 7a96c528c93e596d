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

// learn takes note of what the log says of a table or a partition. It comes before their first change, and again after they are altered.
func (f *follower) learn(ctx context.Context, message *pglogrepl.RelationMessage) error {
	f.relations[message.RelationID] = message
	f.announced = append(f.announced, message)
	delete(f.layouts, message.RelationID)
	l, bound := f.layoutOf(message.RelationID)
	if !bound {
		return nil
	}
	f.checkIdentity(l, message)
	isNew := func(c *pglogrepl.RelationMessageColumn) bool { return l.relation.column(c.Name) == nil }
	if !slices.Contains(l.columns, -1) && !slices.ContainsFunc(message.Columns, isNew) {
		return nil
	}
	// Either the table has just been altered, or this part of the log is older than that.
	if err := f.awaitVisible(ctx); err != nil {
		return err
	}
	return f.reinspect(ctx)
}

// layoutOf returns the layout of the table that has an OID now, if that fills a stream.
func (f *follower) layoutOf(oid uint32) (l layout, bound bool) {
	l, bound = f.layouts[oid]
	if bound {
		return l, true
	}
	index := slices.IndexFunc(f.tables, func(t *table) bool { return t.relation.OID == oid })
	if index < 0 || f.relations[oid] == nil {
		return l, false
	}
	t := f.tables[index]
	l = layout{table: t, known: f.state.of(t)}
	for _, field := range t.fields {
		l.columns = append(l.columns, slices.IndexFunc(f.relations[oid].Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == field.Name }))
	}
	f.layouts[oid] = l
	return l, true
}

// notePartitions remembers the partition that the log has announced for a table's next change.
// A partition that was made, filled and dropped between two looks at the catalog leaves no other trace.
func (f *follower) notePartitions(l layout) {
	for _, message := range f.announced {
		if !l.relation.Partitioned || message.RelationID == l.relation.OID {
			continue
		}
		f.checkIdentity(l, message)
		if _, known := l.known.Print.Partitions[message.RelationID]; !known {
			l.known.Print.Partitions[message.RelationID] = unseenPartition
			f.dirty = true
		}
	}
}

// checkIdentity has a table read again if this part of the log lacks the old keys of its rows.
func (f *follower) checkIdentity(l layout, message *pglogrepl.RelationMessage) {
	const partOfIdentity = 1
	for _, key := range l.schema.PrimaryKey {
		isLogged := func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == key && c.Flags&partOfIdentity != 0 }
		if !slices.ContainsFunc(message.Columns, isLogged) {
			f.markDiverged(l.table, "its replica identity lacked the stream's key for a while")
			return
		}
	}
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
