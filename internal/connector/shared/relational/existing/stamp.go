package existing

import (
	"fmt"
	"slices"
)

// The owner may delete a row that Sluice inserted, and make a new one with the same key. Sluice must not delete that one.
// So the ledger keeps a stamp of each inserted row in inserted_as, and a row is Sluice's only while it has that stamp.
// The stamp is a primary key that the database generates. Without one, a row that was made again cannot be told from one that was edited.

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

// stampFor gives the stamp of the row e for a stream with that key.
func (s *site) stampFor(key []*Column) string {
	serial := s.serialColumns(key)
	if serial == nil {
		return noStamp
	}
	return "concat(" + join(serial, ", ", func(_ int, column *Column) string { return s.AsText(s.held(column)) + ", ' '" }) + ")"
}

// isOwn is the condition that Sluice inserted the row e, which has the entry l.
func (s *site) isOwn() string { return "l.inserted_as = " + s.stampFor(s.key) }

// nextStamp gives what inserted_as becomes in the entry l of the row e when the ledger gets a new key. former is its key until then.
func (s *site) nextStamp(former []*Column) string {
	return fmt.Sprintf("case when l.inserted_as = %s then %s end", s.stampFor(former), s.stampFor(s.key))
}
