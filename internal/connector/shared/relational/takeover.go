package relational

import (
	"context"
	"fmt"
	"unicode/utf8"
)

// keptSuffix ends the name under which a take-over keeps a table or a column.
const keptSuffix = "_before_sluice"

// keptName returns the nth name to try for what is kept, cut to the length that the database allows.
func (s Site) keptName(name string, n int) string {
	suffix := keptSuffix
	if n > 1 {
		suffix = fmt.Sprint(keptSuffix, "_", n)
	}
	for name != "" && s.Rules.CheckName("column", name+suffix) != nil {
		_, size := utf8.DecodeLastRuneInString(name)
		name = name[:len(name)-size]
	}
	return name + suffix
}

func (s Site) freeColumnName(e Edit, name string) string {
	taken := append([]string(nil), e.wanted...)
	for _, column := range e.Found.Columns {
		taken = append(taken, column.Name)
	}
	for _, rename := range e.Renames {
		taken = append(taken, rename.To)
	}
	for n := 1; ; n++ {
		if candidate := s.keptName(name, n); !s.has(taken, candidate) {
			return candidate
		}
	}
}

// nameCopies finds a free name for the copy of each foreign table.
func (s Site) nameCopies(ctx context.Context, edits []Edit) error {
	var taken []string
	for _, e := range edits {
		taken = append(taken, e.Name)
	}
	for i := range edits {
		for n := 1; edits[i].Foreign && edits[i].Copy == ""; n++ {
			candidate := s.keptName(edits[i].Name, n)
			exists, err := s.Editor.NameIsTaken(ctx, candidate)
			if err != nil {
				return err
			}
			if !exists && !s.has(taken, candidate) {
				edits[i].Copy, taken = candidate, append(taken, candidate)
			}
		}
	}
	return nil
}

// setAside copies a table that is being taken over, and renames a user's columns whose names are now needed. The edit must have
// passed check.
func (s Site) setAside(ctx context.Context, e Edit) error {
	if e.Foreign {
		if err := s.Editor.KeepCopy(ctx, e); err != nil {
			return fmt.Errorf("keep a copy of table %q: %w", e.Name, err)
		}
	}
	for _, rename := range e.Renames {
		s.Editor.RenameColumn(e.Name, rename)
	}
	return nil
}
