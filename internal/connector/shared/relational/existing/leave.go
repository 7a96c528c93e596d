package existing

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector"
)

// leaver makes the statements for rows that their records leave.
type leaver struct {
	*site
	policy     connector.OnLeave
	neighbours []neighbour
	// clearable has the mapped columns that can be set to null.
	clearable []*Column
}

// entries is a choice of the ledger's entries.
type entries struct {
	list List
	// from is a table expression in which they are l.
	from func(list string) string
}

func (s *site) listedEntries(list List) entries {
	return entries{list, func(list string) string {
		return fmt.Sprintf("%s b join %s l on %s", list, s.ledgerName(), isListedEntry)
	}}
}

func (s *site) allEntries() entries {
	return entries{from: func(string) string { return s.ledgerName() + " l" }}
}

// newLeaver looks for neighbours only if a record of the batch leaves a row.
func (b *batch) newLeaver(ctx context.Context) (*leaver, error) {
	leaves := slices.ContainsFunc(b.records, func(r record) bool {
		left, _ := b.departures(&r)
		return left != nil
	})
	if !leaves {
		return &leaver{site: b.site}, nil
	}
	return b.leaverFor(ctx, b.container.Match.OnLeave)
}

// leaverFor needs no bound container, only the site's key.
func (s *site) leaverFor(ctx context.Context, policy connector.OnLeave) (_ *leaver, err error) {
	l := &leaver{site: s, policy: policy}
	for _, name := range slices.Concat(s.note.Columns, s.container.MatchedColumns()) {
		column := s.table.column(name, s.Rules.Fold)
		if column != nil && !column.NotNull && !column.Generated && !slices.Contains(s.key, column) && !slices.Contains(l.clearable, column) {
			l.clearable = append(l.clearable, column)
		}
	}
	l.neighbours, err = s.neighbours(ctx)
	return l, err
}

// leaveRows applies the policy to the rows of some entries.
func (l *leaver) leaveRows(chosen entries) []Statement {
	switch {
	case l.policy == connector.LeaveClear:
		return l.clearRows(chosen, l.isWritten())
	case l.policy == connector.LeaveKeep || !l.table.MayDelete && !l.container.Match.Insert:
		return nil
	case l.policy == connector.LeaveDelete:
		return l.deleteRows(chosen, l.isWritten())
	case l.policy == connector.LeaveDeleteOwn:
		return l.deleteRows(chosen, l.isWritten()+" and "+l.isOwn())
	}
	return nil
}

// isWritten is the condition that the row e is one to which the record of the entry l has been written.
func (s *site) isWritten() string {
	return fmt.Sprintf("%s and l.state <> %d", s.matches("l", s.key), waiting)
}

// withRows is a table expression for the chosen entries and their rows.
func (s *site) withRows(chosen entries, list string) string {
	return fmt.Sprintf("%s join %s e on %s", chosen.from(list), s.tableName(), s.matches("l", s.key))
}

// clearRows sets the mapped columns to null in the rows that meet a condition.
func (l *leaver) clearRows(chosen entries, condition string) []Statement {
	if len(l.clearable) == 0 {
		return nil
	}
	condition += " and (" + join(l.clearable, " or ", func(_ int, column *Column) string { return l.held(column) + " is not null" }) + ")"
	statements := over(chosen.list, func(list string) string {
		assignments := join(l.clearable, ", ", func(_ int, column *Column) string { return l.Quote(column.Name) + " = null" })
		return l.Update(l.tableName(), "e", assignments, chosen.from(list), condition)
	})
	return append(statements, l.confirmNone(chosen, fmt.Sprintf("%s and not (%s)", condition, l.justWritten()), "update")...)
}

// confirmNone refuses the change if something has intercepted it, so that a row still meets a condition.
func (s *site) confirmNone(chosen entries, condition, verb string) []Statement {
	if !s.table.Intercepts {
		return nil
	}
	return refusing(s.withoutEffect(verb), chosen.list, func(list string) string {
		return fmt.Sprintf("select 1 from %s where %s", s.withRows(chosen, list), condition)
	})
}

// deleteRows deletes the rows that meet a condition. A row that another stream would insert again is only cleared.
// That stream then counts as having inserted it, so the row goes with the last stream that needs it.
func (l *leaver) deleteRows(chosen entries, condition string) (statements []Statement) {
	unneeded := condition
	for _, n := range l.neighbours {
		if n.inserts {
			unneeded += fmt.Sprintf(" and not exists (select 1 from %s o where %s and o.state <> %d)", n.ledger, l.matches("o", n.key), gone)
		}
	}
	for _, n := range l.neighbours {
		statements = append(statements, over(chosen.list, func(list string) string {
			if n.inserts {
				where := fmt.Sprintf("%s and %s and %s", condition, l.isOwn(), l.matches("o", n.key))
				return l.Update(n.ledger, "o", "inserted_as = "+l.stampFor(n.key), l.withRows(chosen, list), where)
			}
			where := fmt.Sprintf("%s and %s and o.state = %d", unneeded, l.matches("o", n.key), active)
			return l.Update(n.ledger, "o", fmt.Sprint("state = ", waiting), l.withRows(chosen, list), where)
		})...)
	}
	statements = slices.Concat(statements, l.guardCascades(chosen, unneeded),
		over(chosen.list, func(list string) string { return l.Delete(l.tableName(), "e", chosen.from(list), unneeded) }),
		l.confirmNone(chosen, unneeded, "deletion"))
	if unneeded != condition {
		statements = append(statements, l.clearRows(chosen, condition)...)
	}
	return statements
}

// guardCascades refuses a deletion that would delete or change the owner's rows in another table, unless the policy is to delete.
func (l *leaver) guardCascades(chosen entries, condition string) (statements []Statement) {
	if l.policy == connector.LeaveDelete {
		return nil
	}
	for _, cascade := range l.table.Cascades {
		reason := fmt.Sprintf("deleting the row would also delete or change the rows of %s that refer to it; "+
			"remove those and retry, or set on_leave to keep or delete", cascade.Table)
		refers := join(cascade.Columns, " and ", func(i int, name string) string {
			return fmt.Sprintf("child.%s = e.%s", l.Quote(name), l.Quote(cascade.Referenced[i]))
		})
		statements = append(statements, refusing(reason, chosen.list, func(list string) string {
			return fmt.Sprintf("select 1 from %s where %s and exists (select 1 from %s child where %s)", l.withRows(chosen, list), condition, cascade.Table, refers)
		})...)
	}
	return statements
}

// closeEntries deletes the listed entries whose rows have gone or were never written, and marks the others as gone.
func (l *leaver) closeEntries(list List) []Statement {
	return slices.Concat(
		over(list, func(list string) string {
			where := fmt.Sprintf("%s and not exists (select 1 from %s e where %s)", isListedEntry, l.tableName(), l.isWritten())
			return l.Delete(l.ledgerName(), "l", list+" b", where)
		}),
		over(list, func(list string) string {
			return l.Update(l.ledgerName(), "l", fmt.Sprint("state = ", gone), list+" b", isListedEntry)
		}))
}
