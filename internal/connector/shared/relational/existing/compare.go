package existing

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// changedColumn is a mapped column in which a row differs from its record.
type changedColumn struct {
	name string
	// hasValue says that the row has a value there, which a write would replace.
	hasValue bool
}

// changedColumns compares the records that have rows. It returns the columns that differ, by the index of the record.
// A record with a value that the database cannot read gets a refusal.
func (b *batch) changedColumns(ctx context.Context) (map[int][]changedColumn, error) {
	var rows [][]value.Value
	var indexes []int
	for i := range b.records {
		if r := &b.records[i]; r.refusal == "" && r.wants != nil && r.wants.hasRow {
			rows, indexes = append(rows, append(slices.Clip(r.values), number(i))), append(indexes, i)
		}
	}
	changed := map[int][]changedColumn{}
	if len(rows) == 0 || len(b.valueAt) == 0 {
		return changed, nil
	}
	see := func(fields []string) {
		var columns []changedColumn
		for i, at := range b.valueAt {
			if result := parseNumber(fields[i+1]); result != sameValue {
				columns = append(columns, changedColumn{name: b.container.Columns[at].Name, hasValue: result == replacesValue})
			}
		}
		changed[parseNumber(fields[0])] = columns
	}
	unreadable, err := connector.Bisect(len(rows), func(from, to int) (string, error) {
		list := b.numberedList()
		list.Rows = rows[from:to]
		err := b.session.Query(ctx, Statement{List: list, SQL: b.compareSQL}, see)
		if reason := b.Refusal(err); reason != "" {
			return reason, nil
		}
		return "", err
	})
	if err != nil {
		return nil, fmt.Errorf("compare the rows: %w", err)
	}
	for _, refusal := range unreadable {
		b.records[indexes[refusal.Index]].refusal = refusal.Reason
	}
	return changed, nil
}

// compareSQL takes a numberedList. It selects the number and the comparisons of each row that differs.
func (s *site) compareSQL(list string) string {
	return fmt.Sprintf("select b.c%d, %s\nfrom %s b join %s e on %s\nwhere %s", len(s.columns),
		join(s.valueAt, ",\n  ", func(_, at int) string { return s.comparison(at) }), list, s.tableName(), s.matchesValues(), s.differs())
}

// Compare implements connector.Comparer. It looks only at the mapped columns of the rows that records have, or had until now.
func (t *target) Compare(ctx context.Context, container connector.Container, rows []connector.Row) (differences []connector.Difference, err error) {
	err = t.withTable(ctx, container, Reading, func(s *site) error {
		if err := s.admit(ctx); err != nil {
			return err
		}
		b, err := s.lookUp(ctx, rows, liveMark)
		if err != nil {
			return err
		}
		changed, err := b.changedColumns(ctx)
		differences = nil
		for i := range b.records {
			if kind, fields := b.judge(&b.records[i], changed[i]); kind != "" {
				differences = append(differences, connector.Difference{Index: i, Kind: kind, Fields: fields})
			}
		}
		return err
	})
	return differences, err
}

// judge returns "" for a record that is right in the table.
func (b *batch) judge(r *record, changed []changedColumn) (kind connector.DifferenceKind, fields []string) {
	holdsOther := slices.ContainsFunc(r.holds, func(at *spot) bool { return at != r.wants && at.entry.state == active })
	switch {
	case r.values == nil && holdsOther:
		return connector.Extra, nil
	case r.values == nil:
		return "", nil
	case r.wants == nil || b.inserts(r):
		return connector.Missing, nil
	case r.refusal != "":
		return connector.Different, nil
	}
	for _, column := range changed {
		fields = append(fields, column.name)
	}
	if e := r.wants.entry; holdsOther || r.wants.hasRow && (e == nil || e.id != r.id) {
		fields = append(fields, b.container.Match.On...)
	}
	if fields == nil {
		return "", nil
	}
	return connector.Different, fields
}

// Keys implements connector.Comparer. It lists the records in the ledger, as the table's other rows are not the stream's concern.
func (t *target) Keys(ctx context.Context, container connector.Container, after string, limit int) (keys []string, next string, err error) {
	where := ""
	if after != "" {
		id, _ := idOf(after)
		where = fmt.Sprintf(" where l.id > cast('%s' as %s)", id, t.Dialect().UUID)
	}
	err = t.withLedger(ctx, container, Reading, func(s *site) error {
		if !s.hasLedger() {
			return connector.ErrLost
		}
		if err := s.requireIndexedIDs(ctx); err != nil {
			return err
		}
		keys, next = nil, ""
		read := 0
		// A condition on the state could keep the planner from using the index.
		// The last record of a full page is always listed, as the next page skips its further entries.
		query := plain("select %s, l.state from %s l%s order by l.id offset 0 rows fetch first %d rows only", idText("l.id"), s.ledgerName(), where, limit)
		err := s.session.Query(ctx, query, func(fields []string) {
			read++
			if state(parseNumber(fields[1])) != gone || read == limit {
				keys = append(keys, fields[0])
			}
		})
		if read == limit {
			next = keys[len(keys)-1]
		}
		return err
	})
	return slices.Compact(keys), next, err
}
