package postgres

import (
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
