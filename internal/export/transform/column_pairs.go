package transform

import (
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// columnPair is a column's index in two containers, or -1 in one that lacks it.
type columnPair struct {
	name          string
	before, after int
	builtin       bool
	// retyped says that both have it, in different types.
	retyped bool
}

func (p columnPair) isBuiltin(name string) bool { return p.builtin && p.name == name }

// differs reports whether two rows have different values in the column. One that a row lacks counts as null there.
func (p columnPair) differs(was, is *connector.Row) bool {
	before, after := valueAt(was, p.before), valueAt(is, p.after)
	return before != after || p.retyped && after.Present
}

// pairColumns matches the columns of two containers by name, following the renames. Those that go come last.
func pairColumns(before, after []connector.Column, renames []connector.Rename) (pairs []columnPair) {
	stays := make([]bool, len(before))
	for i, column := range after {
		former := column.Name
		if j := slices.IndexFunc(renames, func(r connector.Rename) bool { return r.To == column.Name }); j >= 0 {
			former = renames[j].From
		}
		pair := columnPair{name: column.Name, before: columnIndex(before, former), after: i, builtin: column.Builtin}
		if pair.before >= 0 {
			stays[pair.before], pair.retyped = true, !sameType(before[pair.before], column)
		}
		pairs = append(pairs, pair)
	}
	for i, column := range before {
		if !stays[i] {
			pairs = append(pairs, columnPair{name: column.Name, before: i, after: -1, builtin: column.Builtin})
		}
	}
	return pairs
}

func columnIndex(columns []connector.Column, name string) int {
	return slices.IndexFunc(columns, func(c connector.Column) bool { return c.Name == name })
}

func sameType(a, b connector.Column) bool { return a.Type == b.Type && a.Native == b.Native }
