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

// An edit that adds or removes a mapping updates every row. This file makes that cheap in two ways.
//
// The rows that change in nothing else go to a narrow staging table, the fill table.
//
// ALTER TABLE locks readers out until the commit. So a new column is added beforehand under a provisional name, in a transaction
// of its own. The publishing transaction fills it, and takes the lock only to rename it.

// fillTableName is also the start of the provisional columns' names.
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

func (t table) provisionalName(added int) string {
	return fmt.Sprint(fillTableName(t.container), added)
}

func (t table) isProvisional(column string) bool {
	return strings.HasPrefix(column, fillTableName(t.container))
}

// addProvisionalColumns prepares for Publish. It adds none if a trigger or a subscriber would be sent rows with those names,
// or if Publish is going to refuse.
func (t *target) addProvisionalColumns(ctx context.Context, container connector.Container, load connector.Load, token string) error {
	if load.Difference == nil || len(load.Difference.Added) == 0 || container.Mode != connector.Synchronized {
		return nil
	}
	return t.transact(ctx, func(tx *transaction) error {
		site, err := t.checkedSite(ctx, tx, container, t.queueFence(tx, container, load.ID, connector.Fence{From: token, To: token}))
		if err != nil {
			return err
		}
		e := site.Editor.(*editor)
		records := e.tables[0]
		shape := e.shapes[records.Name]
		nameIsTaken := slices.ContainsFunc(shape.Columns, func(c foundColumn) bool { return slices.Contains(load.Difference.Added, c.Name) })
		if shape.HasTriggers || shape.intercepts() || nameIsTaken {
			return nil
		}
		survey, err := site.Survey(ctx, load)
		if err != nil || survey.NeedsFullLoad || len(survey.Obstacles) > 0 {
			return err
		}
		published, err := tx.ask(ctx, "select exists (select from pg_publication_tables where schemaname = $1 and tablename = $2)", t.schema, records.Name)
		if published || err != nil {
			return err
		}
		var actions []string
		for i, name := range load.Difference.Added {
			actions = append(actions, fmt.Sprintf("add column if not exists %s %s", quote(records.provisionalName(i)), records.typeOf(name)))
		}
		records.queueAlter(tx, actions)
		return nil
	})
}

// dropProvisionalColumns drops those that a load has left which is not going to be published.
func (t *target) dropProvisionalColumns(ctx context.Context, tx *transaction, container connector.Container, at *relational.Checkpoint) error {
	if at.Method != relational.Patching || !at.Owns(container, container.Name) {
		return nil
	}
	records := t.named(container.Name)
	records.container = container.Name
	shapes, err := readShapes(ctx, tx, records)
	if err != nil || shapes[0] == nil {
		return err
	}
	var actions []string
	for _, column := range shapes[0].Columns {
		if records.isProvisional(column.Name) {
			actions = append(actions, "drop column "+quote(column.Name))
		}
	}
	records.queueAlter(tx, actions)
	return nil
}

// withProvisional returns the edit with the table's provisional columns as Sluice's own, which are to be renamed.
func (s *shape) withProvisional(t table, edit relational.Edit) relational.Edit {
	edit.Own, edit.Renamed = slices.Clone(edit.Own), slices.Clone(edit.Renamed)
	for i, name := range edit.Added {
		provisional := t.provisionalName(i)
		if s.column(provisional).Name != "" {
			edit.Own, edit.Renamed = append(edit.Own, provisional), append(edit.Renamed, relational.Rename{From: provisional, To: name})
		}
	}
	return edit
}
