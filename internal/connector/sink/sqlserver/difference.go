package sqlserver

import (
	"fmt"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// This file has what a difference load does otherwise than a full one.

// leavingTable returns the relational.LeavingTable of a table of records.
func (t table) leavingTable() table {
	id := t.named([]string{connector.ColumnID})
	return table{schema: t.schema, name: relational.LeavingTable(t.described.Name), columns: id}
}

func (e *editor) CreateLeaving() { e.script.addNested(e.tables[0].leavingTable().createSQL()) }

func (e *editor) Retypes(edit relational.Edit) bool {
	t := e.tables[edit.Index]
	found := e.ownShape(edit).counterparts(t)
	for _, wanted := range t.columns {
		had, exists := found[wanted.name]
		if _, kept := had.keeps(wanted); exists && !kept {
			return true
		}
	}
	return false
}

// addPatch prepares a Patching load for a batch. It lists the rows that leave, and removes earlier copies of the others.
func addPatch(s *script, document *batchDocument, tables []table, rows []connector.Row) {
	written, deleted := relational.SplitIDs(rows)
	leaving := tables[0].leavingTable()
	if len(deleted) > 0 {
		s.add(leaving.insertSQL(document.add(leaving.columns, deleted)) + ";")
	}
	if len(written) == 0 {
		return
	}
	ids := document.add(leaving.columns, written)
	for _, t := range tables {
		join := fmt.Sprintf("\njoin %s as given on existing.%s = given.%s", ids, quote(t.described.Key[0]), quote(connector.ColumnID))
		s.add(t.stagingCopy().deleteSQL(join, false))
	}
}

// isPatched returns the condition that the row "existing" of a table belongs to a record that leaves or is staged.
func (e *editor) isPatched(t table) string {
	records := e.tables[0]
	return fmt.Sprintf("existing.%s in (select %[2]s from %[3]s union all select %[2]s from %[4]s)",
		quote(t.described.Key[0]), quote(connector.ColumnID), records.leavingTable().identifier(), records.stagingCopy().identifier())
}
