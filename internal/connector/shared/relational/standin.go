package relational

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// A load deletes every row that it has not staged. But a refused record is still in the stream, and its row may have values in a
// user's columns, or be referred to by a foreign key. So Sluice stages a stand-in: the row with its mapped columns set to null.
// The old values cannot stay, because the edit may be masking them.

// NeedsStandIns reports whether deleting a refused record's row in the current load could destroy a user's data.
func (c *Checkpoint) NeedsStandIns() bool {
	return c.Method.replacesRows() && slices.ContainsFunc(slices.Collect(maps.Values(c.Notes)), func(n Note) bool { return n.Protected })
}

// Refused returns the rows of a synchronized container that err refuses.
func Refused(container connector.Container, rows []connector.Row, err error) (refused []connector.Row) {
	if list, ok := errors.AsType[*connector.RefusedError](err); ok && container.Mode == connector.Synchronized {
		for _, refusal := range list.Rows {
			refused = append(refused, rows[refusal.Index])
		}
	}
	return refused
}

// StandIns returns the rows with null in each mapped column that allows it. It leaves out a row whose very key does not fit.
func StandIns(container connector.Container, rows []connector.Row, notNull func(column string) bool, misfit func(*connector.Row) string) (standIns []connector.Row) {
	for _, row := range rows {
		standIn := blanked(container, row, notNull)
		if misfit(&standIn) != "" {
			standIn = blanked(container, connector.Row{Key: row.Key, Change: row.Change, Values: row.Values}, func(string) bool { return false })
		}
		if misfit(&standIn) == "" {
			standIns = append(standIns, standIn)
		}
	}
	return standIns
}

func blanked(container connector.Container, row connector.Row, keeps func(column string) bool) connector.Row {
	row.Values = slices.Clone(row.Values)
	for i, column := range container.Columns {
		if isPersistHash(column) { // It must not vouch for the row.
			row.Values[i] = value.Of(strings.Repeat("0", len(row.Values[i].Text)))
		} else if !column.Key && !column.Builtin && !keeps(column.Name) {
			row.Values[i] = value.Value{}
		}
	}
	return row
}

// CannotStandIn returns the fault for a stand-in that the table also refuses.
func CannotStandIn(container connector.Container, reason string) error {
	return fault.Conflict("table %q refuses a record, and deleting its row would lose what you have added to it: %s; "+
		"correct the record or the constraint, or delete the row, and then reprocess", container.Name,
		strings.ReplaceAll(reason, Records.Staging(container.Name), container.Name))
}

// Select returns the rows at the given indexes or, if among is false, all other rows.
func Select(rows []connector.Row, indexes []int, among bool) (selected []connector.Row) {
	listed := make([]bool, len(rows))
	for _, index := range indexes {
		listed[index] = true
	}
	for i, row := range rows {
		if listed[i] == among {
			selected = append(selected, row)
		}
	}
	return selected
}
