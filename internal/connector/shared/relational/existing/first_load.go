package existing

import (
	"context"
	"fmt"
	"slices"
)

// A first load begins with an empty ledger, and sends each record once. So a batch needs to know only which of its keys have rows.
// If a key has been sent before after all, the ledger's unique key refuses its second entry, and the batch is tried carefully.
//
// Nor does such a load look for entries by id. Ids are random, which makes their index slow to fill and quick to build at the end.

func (s *site) isFirstLoad() bool { return s.note != nil && s.note.FirstLoad }

// indexIDs returns what must run before the ledger is searched by id.
func (s *site) indexIDs() []Statement {
	if !s.isFirstLoad() || s.IndexLater == nil {
		return nil
	}
	return []Statement{plain("%s", s.IndexLater(s.Quote(s.ledger.Name+"_id"), s.ledgerName()))}
}

// requireIndexedIDs runs indexIDs for work that comes between the batches of a first load.
func (s *site) requireIndexedIDs(ctx context.Context) error {
	statements := s.indexIDs()
	if statements == nil || !s.hasLedger() {
		return nil
	}
	if err := s.session.Try(ctx, statements); err != nil {
		return fmt.Errorf("index the ledger: %w", err)
	}
	return nil
}

// lookUpRows is lookUp for a first load. It declines a batch that has a refused record, or a key that a parked record claims.
func (b *batch) lookUpRows(ctx context.Context) (done bool, err error) {
	if slices.ContainsFunc(b.records, func(r record) bool { return r.key == nil || r.refusal != "" }) {
		return false, nil
	}
	const claimed = -1
	list := b.keyList()
	sameKey := func(column func(i int) string) string {
		return join(b.key, " and ", func(i int, _ *Column) string { return fmt.Sprintf("%s = b.c%d", column(i), i+1) })
	}
	query := func(list string) string {
		return fmt.Sprintf(`select b.c0 from %[1]s b join %[2]s e on %[3]s
union all select %[4]d from %[1]s b join %[5]s c on %[6]s where exists (select 1 from %[5]s o)`,
			list, b.tableName(), sameKey(func(i int) string { return b.held(b.key[i]) }),
			claimed, b.claimsName(), sameKey(func(i int) string { return fmt.Sprint("c.k", i) }))
	}
	spots, isClaimed := make([]spot, len(b.records)), false
	err = b.session.Query(ctx, Statement{List: list, SQL: query}, func(fields []string) {
		if i := parseNumber(fields[0]); i == claimed {
			isClaimed = true
		} else {
			spots[i].hasRow = true
		}
	})
	if err != nil {
		return false, fmt.Errorf("look for the records' rows: %w", err)
	}
	if isClaimed {
		return false, nil
	}
	for i := range spots {
		spots[i].wanted, b.records[i].wants = 1, &spots[i]
	}
	return true, nil
}
