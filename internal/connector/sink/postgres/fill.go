package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// An edit that adds or removes a mapping updates every row. The rows that change in nothing else go to a narrow staging table, the fill table.
//
// A new column is added and filled in one transaction. Readers wait for that, as they would otherwise see a column without its values.

func fillTableName(container string) string { return relational.Records.Staging(container) + "Fill" }

// fillTable returns the fill table of a table of records, and the indexes of its columns in that table.
func (t table) fillTable(added []string) (fill table, indexes []int) {
	fill = t
	fill.Name, fill.Key, fill.Columns, fill.types = fillTableName(t.container), nil, nil, nil
	for i, column := range t.Columns {
		changes := column.Builtin && (column.Name == connector.ColumnPersistHash || column.Name == connector.ColumnTimestamp)
		if column.Key || changes || slices.Contains(added, column.Name) {
			fill.Columns, fill.types, indexes = append(fill.Columns, column), append(fill.types, t.types[i]), append(indexes, i)
		}
	}
	return fill, indexes
}

func createFillTable(ctx context.Context, tx *transaction, t table, added []string) error {
	fill, _ := t.fillTable(added)
	tx.queue(fill.createSQL())
	return restrictReaders(ctx, tx, fill, t)
}

// stageFills copies the rows that only fill columns to the fill table, and returns the others.
func stageFills(ctx context.Context, tx *transaction, at *relational.Checkpoint, t table, load connector.Load, rows []connector.Row) ([]connector.Row, error) {
	if at.Method != relational.Patching {
		return rows, nil
	}
	fill, indexes := t.fillTable(load.Difference.Added)
	if !slices.Contains(at.Tables, fill.Name) {
		return nil, connector.ErrLost
	}
	var others []connector.Row
	var narrow [][]value.Value
	for _, row := range rows {
		if !row.OnlyFills {
			others = append(others, row)
			continue
		}
		values := make([]value.Value, len(indexes))
		for i, index := range indexes {
			values[i] = row.Values[index]
		}
		narrow = append(narrow, values)
	}
	return others, tx.copyFrom(ctx, fill, narrow)
}

// writeFills applies the fill table to a table whose columns have the names that present gives. It asks for a full load if
// a row is missing, or a trigger or the like has kept it from being updated.
func writeFills(ctx context.Context, tx *transaction, t table, added []string, present func(column string) string) error {
	fill, _ := t.fillTable(added)
	hasRows, err := tx.ask(ctx, fmt.Sprintf("select exists (select from %s)", fill.identifier()))
	if !hasRows || err != nil {
		return err
	}
	var assignments []string
	for _, column := range fill.Columns {
		if !column.Key {
			assignments = append(assignments, quote(present(column.Name))+" = given."+quote(column.Name))
		}
	}
	// The records that were in the queue are staged whole as well, and have been written.
	tx.queue(fmt.Sprintf("delete from %s given using %s existing where %s", fill.identifier(), t.stagingCopy().identifier(), t.sameKey()))
	complete, err := tx.ask(ctx, fmt.Sprintf(`with filled as (update %[1]s existing set %[2]s from %[3]s given where %[4]s
			returning existing.%[5]s = given.%[5]s as arrived)
		select count(*) filter (where arrived) = (select count(*) from %[3]s) from filled`,
		t.identifier(), strings.Join(assignments, ", "), fill.identifier(), t.sameKey(), quote(connector.ColumnPersistHash)))
	// A rule can forbid that statement.
	if err == nil && !complete || serverError(err).Code == codeNotSupported {
		return connector.ErrNeedsFullLoad
	}
	return err
}
