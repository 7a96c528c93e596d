package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// This file has what a difference load does otherwise than a full one.

func (t table) leavingTable() string { return quote(t.schema, relational.LeavingTable(t.container)) }

func (e *editor) CreateLeaving() {
	e.tx.queue(fmt.Sprintf("create table %s (%s uuid not null)", e.tables[0].leavingTable(), quote(connector.ColumnID)))
}

func (e *editor) Retypes(edit relational.Edit) bool {
	from, edit := e.shapes[edit.Name].afterRenames(edit)
	_, retyped := from.changedColumns(e.tables[edit.Index], edit)
	return len(retyped) > 0
}

// queuePatch prepares a Patching load for a batch. It lists the rows that leave, and removes earlier copies of the others.
func queuePatch(tx *transaction, at *relational.Checkpoint, tables []table, rows []connector.Row) {
	if at.Method != relational.Patching {
		return
	}
	written, deleted := relational.SplitIDs(rows)
	if len(deleted) > 0 {
		var args arguments
		ids := args.unnest([]columnType{tables[0].typeOf(connector.ColumnID)}, deleted)
		tx.queue(fmt.Sprintf("insert into %s %s", tables[0].leavingTable(), ids), args...)
	}
	if len(written) == 0 {
		return
	}
	tx.queue("set local enable_seqscan = off") // The copies grow fast, and have no statistics.
	for _, table := range tables {
		table.stagingCopy().queueDeletions(tx, []relational.Deletion{{Columns: table.Table.Key[:1], Keys: written}})
	}
}

// patchedAway returns the condition for the rows that a Patching load removes. They belong to a record that leaves or is staged,
// and are not staged themselves.
func (t table) patchedAway() string {
	key, id := quoteAll(t.Key), quote(connector.ColumnID)
	candidates := fmt.Sprintf("select %s from %s", id, t.leavingTable())
	if t.Part != relational.Records {
		candidates = fmt.Sprintf("select %s from %s where %s in (%s union all select %s from %s)",
			key, t.identifier(), quote(t.Key[0]), candidates, id, quote(t.schema, relational.Records.Staging(t.container)))
	}
	return fmt.Sprintf("(%[1]s) in (%[2]s except select %[1]s from %[3]s)", key, candidates, t.stagingCopy().identifier())
}

// patch writes the rows of a Patching load, and changes the table's columns.
// ALTER TABLE blocks readers until the commit, so it comes last unless the table lacks a column for the rows.
func patch(ctx context.Context, tx *transaction, t table, from *shape, edit relational.Edit) error {
	_, renamed := from.afterRenames(edit)
	if slices.ContainsFunc(t.columnNames(), func(name string) bool { return !renamed.Owns(name) }) {
		if _, err := reshape(ctx, tx, t, from, edit); err != nil {
			return err
		}
		edit.Renamed = nil
		return writePatch(ctx, tx, t, edit)
	}
	if err := writePatch(ctx, tx, t, edit); err != nil {
		return err
	}
	if dropped, _ := from.changedColumns(t, edit); len(dropped) > 0 {
		tx.queue("set constraints all immediate") // A table with pending checks cannot be altered.
	}
	_, err := reshape(ctx, tx, t, from, edit)
	return err
}

// writePatch writes the staged rows to a table in which the edit's Renamed columns still have their old names.
func writePatch(ctx context.Context, tx *transaction, t table, edit relational.Edit) error {
	oldName := func(column string) string {
		if i := slices.IndexFunc(edit.Renamed, func(r relational.Rename) bool { return r.To == column }); i >= 0 {
			return edit.Renamed[i].From
		}
		return column
	}
	present := t
	present.Columns = slices.Clone(t.Columns)
	for i, column := range t.Columns {
		present.Columns[i].Name = oldName(column.Name)
	}
	for _, rename := range edit.Renamed {
		t.stagingCopy().queueRename(tx, relational.Rename{From: rename.To, To: rename.From})
	}
	if err := writeStaged(ctx, tx, present, edit); err != nil || t.Part != relational.Records {
		return err
	}
	return writeFills(ctx, tx, t, edit.Added, oldName)
}

// afterRenames returns the shape and the edit as they are once the edit's Renamed columns have their new names.
func (s *shape) afterRenames(edit relational.Edit) (*shape, relational.Edit) {
	renamed := *s
	renamed.Columns, edit.Own = slices.Clone(s.Columns), slices.Clone(edit.Own)
	for i, column := range s.Columns {
		if name := edit.NewName(column.Name); name != "" {
			renamed.Columns[i].Name, edit.Own[slices.Index(edit.Own, column.Name)] = name, name
		}
	}
	edit.Renamed = nil
	return &renamed, edit
}

func (t table) queueRename(tx *transaction, rename relational.Rename) {
	tx.queue(fmt.Sprintf("alter table %s rename column %s to %s", t.identifier(), quote(rename.From), quote(rename.To)))
}
