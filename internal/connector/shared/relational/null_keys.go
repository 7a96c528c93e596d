package relational

import (
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// HasNullKey reports whether a row of a synchronized Records table has null in its key, as a pipeline's group can.
func (t Table) HasNullKey(row *connector.Row) bool {
	for i, v := range row.Values {
		if column := &t.Columns[i]; column.Key && !column.Builtin && !v.Present {
			return true
		}
	}
	return false
}

// AnyNullKey reports whether HasNullKey holds for one of the rows.
func (t Table) AnyNullKey(rows []connector.Row) bool {
	return slices.ContainsFunc(rows, func(row connector.Row) bool { return t.HasNullKey(&row) })
}

// WritesNullKey reports whether a row is written, not deleted, and has null in its key.
func (t Table) WritesNullKey(row connector.Row) bool {
	return row.Change != connector.Delete && t.HasNullKey(&row)
}
