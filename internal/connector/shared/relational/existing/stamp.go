package existing

import (
	"fmt"
	"slices"
)

// The owner may delete a row that Sluice inserted, and make a new one with the same key. Sluice must not delete that one.
// So the ledger keeps a stamp of each inserted row in inserted_as, and a row is Sluice's only while it has that stamp.
//
// The best stamp is a primary key that the database generates. Without one it is a fingerprint of the mapped values.
// Then a row whose mapped values someone else has changed counts as theirs, and Sluice renews the stamp after its own changes.

// noStamp is the stamp of every row if nothing tells rows apart.
const noStamp = "''"

// serialColumns returns the columns of the primary key that the database fills in, apart from those that rows are matched on.
func (s *site) serialColumns(key []*Column) (serial []*Column) {
	if len(s.table.Uniques) == 0 || !s.table.Uniques[0].Primary {
		return nil
	}
	for _, name := range s.table.Uniques[0].Columns {
		column := s.table.column(name, s.Rules.Fold)
		if (column.Filled || column.Generated) && !slices.Contains(key, column) && !slices.Contains(column.Denied, "select") {
			serial = append(serial, column)
		}
	}
	return serial
}

// columnsNamed leaves out the names that the table no longer has.
func (s *site) columnsNamed(names []string) (columns []*Column) {
	for _, name := range names {
		if column := s.table.column(name, s.Rules.Fold); column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}

// stampFor gives the stamp of the row e for a stream with that key and those other columns.
func (s *site) stampFor(key []*Column, mapped []string) string {
	if serial := s.serialColumns(key); serial != nil {
		return "concat(" + join(serial, ", ", func(_ int, column *Column) string { return s.AsText(s.held(column)) + ", ' '" }) + ")"
	}
	if columns := s.columnsNamed(mapped); columns != nil {
		return s.Fingerprint(columns)
	}
	return noStamp
}

// stamp gives the stamp of the row e as the ledger has it. A column that the stream has gained counts from its next load on.
func (s *site) stamp() string {
	if s.note == nil {
		return noStamp
	}
	return s.stampFor(s.key, s.note.Columns)
}

// isOwn is the condition that Sluice inserted the row e, which has the entry l.
func (s *site) isOwn() string { return "l.inserted_as = " + s.stamp() }

// stampsValues reports whether a row's stamp changes with its mapped values.
func (s *site) stampsValues() bool { return s.serialColumns(s.key) == nil && s.stamp() != noStamp }

// nextStamp gives what inserted_as becomes in the entry l of the row e when a load begins. former is the ledger's key until then.
func (s *site) nextStamp(former []*Column) string {
	wasOwn := "l.inserted_as = " + s.stampFor(former, s.note.Columns)
	if s.serialColumns(former) == nil && len(s.columnsNamed(s.note.Columns)) < len(s.note.Columns) {
		wasOwn = "l.inserted_as is not null" // The owner has renamed or dropped a column, so no fingerprint can be checked.
	}
	return fmt.Sprintf("case when %s then %s end", wasOwn, s.stampFor(s.key, s.container.MatchedColumns()))
}

// disown notes which of the chosen rows are no longer Sluice's. Otherwise writing the same values again would make them so.
func (s *site) disown(chosen entries) []Statement { return s.replaceStamps(chosen, "null") }

// renewStamps follows a change to the rows of entries that disown has let pass.
func (s *site) renewStamps(chosen entries) []Statement { return s.replaceStamps(chosen, s.stamp()) }

func (s *site) replaceStamps(chosen entries, stamp string) []Statement {
	if !s.stampsValues() {
		return nil
	}
	return over(chosen.list, func(list string) string {
		where := "o.id = l.id and o.slot = l.slot and l.inserted_as is not null and l.inserted_as <> " + s.stamp()
		return s.Update(s.ledgerName(), "o", "inserted_as = "+stamp, s.withRows(chosen, list), where)
	})
}

// keepingStamps surrounds statements that change mapped values in the chosen rows.
func (s *site) keepingStamps(chosen entries, statements []Statement) []Statement {
	return slices.Concat(s.disown(chosen), statements, s.renewStamps(chosen))
}
