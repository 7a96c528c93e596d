package existing

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// A new mask reaches the rows that the next load writes. The rows of records that are parked or have left would keep their clear
// values, so they are blanked when that load is published.

// blankText replaces a hidden value in a column that takes no null.
const blankText = "********"

// exposedColumns names the columns that the stream has written, and that the container now hides in another way.
func (s *site) exposedColumns() (names []string) {
	if s.note == nil {
		return nil
	}
	for _, name := range s.container.MatchedColumns() {
		way := s.container.Match.Hidden[name]
		if way != "" && slices.Contains(s.note.Columns, name) && (way != s.note.Hidden[name] || slices.Contains(s.note.Exposed, name)) {
			names = append(names, name)
		}
	}
	return names
}

func (c *Column) canBeBlanked() bool {
	_, fits := c.Input("*")
	return !c.NotNull || c.Holds == value.Text && fits
}

// blank gives the value that replaces a hidden one in the row e, which has the entry l. The casts cut a text to the column's length.
func (s *site) blank(column *Column) string {
	isUnique := slices.ContainsFunc(s.table.Uniques, func(u Unique) bool { return slices.Contains(u.Columns, column.Name) })
	switch {
	case !column.NotNull:
		return "null"
	case isUnique:
		return fmt.Sprintf("cast(concat('*', l.slot) as %s)", column.Form.Type)
	}
	return fmt.Sprintf("cast('%s' as %s)", blankText, column.Form.Type)
}

// showsAny is the condition that the row e has a value in one of the columns.
func (s *site) showsAny(columns []*Column) string {
	return "(" + join(columns, " or ", func(_ int, column *Column) string {
		if column.NotNull {
			return fmt.Sprintf("%s <> %s", s.AsText(s.held(column)), s.AsText(s.blank(column)))
		}
		return s.held(column) + " is not null"
	}) + ")"
}

// blankUnsent blanks the exposed columns in the rows that the stream has written before a load, and not in it.
func (s *site) blankUnsent(load connector.Load) []Statement {
	columns := s.columnsNamed(s.note.Exposed)
	if columns == nil {
		return nil
	}
	unsent := entries{from: func(string) string {
		return fmt.Sprintf("(select * from %s l where l.load_mark <> %s) l", s.ledgerName(), markOf(load))
	}}
	assignments := join(columns, ", ", func(_ int, column *Column) string { return s.Quote(column.Name) + " = " + s.blank(column) })
	condition := s.isWritten() + " and " + s.showsAny(columns)
	blank := plain("%s", s.Update(s.tableName(), "e", assignments, unsent.from(""), condition))
	return append([]Statement{blank}, s.confirmNone(unsent, condition, "update")...)
}

// PreviewHiding implements connector.ExistingTarget.
func (t *target) PreviewHiding(ctx context.Context, container connector.Container, effect *connector.Effect) error {
	return t.withTable(ctx, container, Reading, func(s *site) error {
		s.key = s.ledgerKey()
		if s.key == nil {
			return nil
		}
		effect.NewlyHidden = s.exposedColumns()
		columns := s.columnsNamed(effect.NewlyHidden)
		if columns == nil {
			return nil
		}
		rows, err := s.count(ctx, fmt.Sprintf("%s l join %s e on %s where %s and (l.state <> %d or exists (select 1 from %s c where c.id = l.id))",
			s.ledgerName(), s.tableName(), s.isWritten(), s.showsAny(columns), active, s.claimsName()))
		effect.Blanked = int64(rows)
		return fault.Wrap(err, "count the rows of parked and former records")
	})
}
