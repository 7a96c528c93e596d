package existing

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// commitClaims notes which keys the batch's refused records want. It leaves the token as it is, so the batch can come again.
//
// A record that the database has refused is recalled once. The cause may be a row that changes or goes later in the same batch or load.
// It may also be the row of a blocked record, so those are recalled with it.
func (b *batch) commitClaims(ctx context.Context, refusedByDatabase bool) error {
	var refused []*record
	var unblock []Statement
	exchangeable, _ := b.exchangeable()
	claims := List{Forms: append([]Form{b.UUID, b.Text, intForm}, formsOf(b.key)...)}
	for i := range b.records {
		r := &b.records[i]
		if r.refusal == "" {
			continue
		}
		due, mayBeBlocked := notRecalled, exchangeable != nil && r.wants != nil && r.wants.hasRow
		switch {
		case !refusedByDatabase:
		case !r.hasClaim && mayBeBlocked:
			due, unblock = recalled, []Statement{b.recallBlocked()}
		case !r.hasClaim:
			due = recalled
		case mayBeBlocked:
			due = blocked
		}
		claim := make([]value.Value, len(claims.Forms))
		claim[0], claim[1], claim[2] = value.Of(r.id), r.text, number(due)
		copy(claim[3:], r.key)
		refused, claims.Rows = append(refused, r), append(claims.Rows, claim)
	}
	into := fmt.Sprintf("%s (id, record, urgency, %s)", b.claimsName(), b.eachKey("k%d", ", "))
	statements := slices.Concat(b.changeClaims(refused), unblock, insert(into, claims, true))
	return b.session.Commit(ctx, Ending{Statements: statements, Token: b.at.Token})
}

// changeClaims deletes the claims of some records, and recalls the other records that they concern.
func (b *batch) changeClaims(records []*record) []Statement {
	recalls := b.recallsAfter(records)
	var claiming []string
	for _, r := range records {
		if r.hasClaim {
			claiming = append(claiming, r.id)
		}
	}
	holders := b.entryList()
	for _, e := range recalls.holders {
		holders.add(value.Of(e.id), value.Of(e.slot))
	}
	var index []Statement
	if len(holders.Rows) > 0 || slices.ContainsFunc(records, func(r *record) bool { return r.wants != nil && r.wants.entry != nil }) {
		index = b.indexIDs() // This also serves changeLedger, which follows.
	}
	return slices.Concat(index, b.recallRivals(b.idList(recalls.rivalsOf...)), b.deleteClaims(b.idList(claiming...)), b.recallHolders(holders))
}

func (s *site) idList(ids ...string) List {
	list := List{Forms: []Form{s.UUID}}
	for _, id := range ids {
		list.add(value.Of(id))
	}
	return list
}

// recallRivals recalls the records that claim the same keys as the listed ones.
func (s *site) recallRivals(ids List) []Statement {
	return over(ids, func(list string) string {
		keys := fmt.Sprintf("(select %s from %s b join %s c on c.id = b.c0) claimed", s.eachKey("c.k%d", ", "), list, s.claimsName())
		return s.Update(s.claimsName(), "o", fmt.Sprint("urgency = ", recalled), keys, s.eachKey("o.k%[1]d = claimed.k%[1]d", " and "))
	})
}

func (s *site) deleteClaims(ids List) []Statement {
	return over(ids, func(list string) string { return s.Delete(s.claimsName(), "c", list+" b", "c.id = b.c0") })
}

// recallHolders recalls the records of the listed entries. One that has no claim gets one on its entry's key.
func (s *site) recallHolders(entries List) []Statement {
	return slices.Concat(
		over(entries, func(list string) string {
			return s.Update(s.claimsName(), "c", fmt.Sprint("urgency = ", recalled), list+" b", fmt.Sprint("c.id = b.c0 and c.urgency <= ", notRecalled))
		}),
		over(entries, func(list string) string {
			return fmt.Sprintf("insert into %[1]s (id, record, urgency, %[2]s)\nselect l.id, l.record, %[3]d, %[4]s from %[5]s b join %[6]s l on %[7]s\n"+
				"where not exists (select 1 from %[1]s c where c.id = l.id)",
				s.claimsName(), s.eachKey("k%d", ", "), recalled, s.eachKey("l.k%d", ", "), list, s.ledgerName(), isListedEntry)
		}))
}

// Recalled implements connector.Recaller.
func (t *target) Recalled(ctx context.Context, container connector.Container, limit int) (keys []string, err error) {
	err = t.withLedger(ctx, container, Reading, func(s *site) error {
		keys = nil
		if !s.hasLedger() {
			return nil // The next write finds that out, and loads again.
		}
		query := plain("select %s, %s, record from %s where urgency > %d order by urgency desc offset 0 rows fetch first %d rows only",
			flag("record is not null"), idText("id"), s.claimsName(), notRecalled, limit)
		return s.session.Query(ctx, query, func(fields []string) {
			key := fields[1]
			if fields[0] == "1" {
				key = fields[2]
			}
			keys = append(keys, key)
		})
	})
	return keys, err
}

// Excuse implements connector.Recaller. The records keep their rows, and want no key.
func (t *target) Excuse(ctx context.Context, container connector.Container, keys []string) error {
	rows := make([]connector.Row, len(keys))
	for i, key := range keys {
		rows[i] = connector.Row{Key: key, Change: connector.Delete}
	}
	return t.withTable(ctx, container, Writing, func(s *site) error {
		if err := s.admit(ctx); err != nil {
			return err
		}
		b, err := s.lookUp(ctx, rows, liveMark)
		if err != nil {
			return err
		}
		for i := range b.records {
			b.records[i].refusal = "no row can be made of the record"
		}
		return b.commitClaims(ctx, false)
	})
}

// Recheck implements connector.Recaller.
func (t *target) Recheck(ctx context.Context, container connector.Container) (again bool, err error) {
	if container.Match.Insert {
		return false, nil
	}
	return true, t.withTable(ctx, container, Writing, func(s *site) error {
		if err := s.admit(ctx); err != nil {
			return err
		}
		return s.session.Commit(ctx, Ending{Statements: []Statement{s.recallFound()}})
	})
}
