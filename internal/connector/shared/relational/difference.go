package relational

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// A difference load of a synchronized container uses the method Patching. The rows that enter or change go to the staging copies,
// and the Ids of those that leave go to one more table. Publish applies both, with the change of columns, in one transaction.
// A staged row outranks a listed Id. That is how the stand-in of a refused record keeps its row.

// leaving is the part that lists the Ids of the rows that leave. It exists only as a staging copy.
const leaving Part = "Leaving"

// LeavingTable names the table in which a Patching load lists the rows that leave. Its one column is Id.
func LeavingTable(container string) string { return leaving.Staging(container) }

// StagingTables names every table that a load can build beside a container.
func StagingTables(container string) (names []string) {
	for _, part := range Parts {
		names = append(names, part.Staging(container))
	}
	return append(names, LeavingTable(container))
}

// SplitIDs returns the Ids of the rows that a batch writes, and of those that it deletes, each as a row of one value.
func SplitIDs(rows []connector.Row) (written, deleted [][]value.Value) {
	for i := range rows {
		id := []value.Value{value.Of(rows[i].Key)}
		if rows[i].Change == connector.Delete {
			deleted = append(deleted, id)
		} else {
			written = append(written, id)
		}
	}
	return written, deleted
}

// NewName returns the name that the edit gives one of Sluice's columns, or "" if it does not rename it.
func (e Edit) NewName(column string) string {
	if i := slices.IndexFunc(e.Renamed, func(r Rename) bool { return r.From == column }); i >= 0 {
		return e.Renamed[i].To
	}
	return ""
}

// possibleRenames returns the renames of Sluice's own columns whose new names are free.
func (s Site) possibleRenames(e Edit, renames []Rename) []Rename {
	if !e.owned() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(renames), func(r Rename) bool {
		takesName := func(c FoundColumn) bool { return c.Name != r.From && s.has([]string{r.To}, c.Name) }
		return !e.Owns(r.From) || slices.ContainsFunc(e.Found.Columns, takesName)
	})
}

// takesDifference reports whether the rows that a difference load leaves alone would be right afterwards.
func (s Site) takesDifference(p plan) bool {
	records := p.edits[0]
	if s.Container.Mode == connector.EventLog {
		return records.Appends && s.hasColumns(records, p.load.Difference) && (len(records.Renamed) == 0 || !s.Editor.Retypes(records))
	}
	return p.method == Patching && !slices.ContainsFunc(p.edits, func(e Edit) bool {
		return e.Index < 0 || !e.matchable || !e.KeepsKey || !s.hasColumns(e, p.load.Difference) || s.Editor.Retypes(e)
	})
}

// hasColumns reports whether a table has each column that the load does not add, under its old or its new name.
func (s Site) hasColumns(e Edit, changes *connector.ColumnChanges) bool {
	present := slices.Concat(e.Own, changes.Added)
	for _, rename := range changes.Renamed {
		if e.NewName(rename.From) != "" {
			present = append(present, rename.To)
		} else if e.Part == Records && e.Owns(rename.From) { // Another column has the new name.
			return false
		}
	}
	return s.hasAll(present, e.wanted)
}
