package plan

import "fmt"

// bag is a table of rows under keys, each with the number of times that it is there.
type bag struct {
	table string
	// rank, for a bag whose first row is wanted, is an indexed column that sorts rows roughly, and order sorts them exactly.
	rank, order string
	// rankOf computes rank, unless that is the sequence.
	rankOf string
	// visited is set if rows that weigh nothing must get through, for an erasure to find the groups behind it.
	visited bool
}

func newBag(p *Plan, purpose string) *bag {
	return &bag{table: p.table(purpose, bagColumns+", primary key (key, id)")}
}

// matches is a left join's count of a row's partners.
const bagColumns = `key text collate "C", id text collate "C", n bigint not null, matches bigint, sequence bigint[], fields text[]`

// changes takes a query of key, id, fields, w and sequence, and returns each row whose count that changes: from n0 to n1.
func (b *bag) changes(s *statement, format string, args ...any) string {
	counts, isHeld := "sum(w) <> 0", "true"
	if b.visited && s.erasure.onlyVisits() {
		counts = "true"
	}
	if s.erasure == TakeBack {
		isHeld = "coalesce(b.n, 0) + d.w >= 0" // A record that was dismissed never got here.
	}
	return s.with(`select d.key, d.id, coalesce(b.fields, d.fields) as fields, b.ctid as address, coalesce(b.n, 0) as n0, coalesce(b.n, 0) + d.w as n1,
			b.matches, case when d.w > 0 then d.sequence else b.sequence end as sequence
		from (select key, id, min(fields) as fields, sum(w)::bigint as w, max(sequence) filter (where w > 0) as sequence
			from (%s) d group by key, id having %s) d
		left join lateral (select ctid, * from %s where key = d.key and id = d.id offset 0) b on true where %s`,
		fmt.Sprintf(format, args...), counts, b.table, isHeld)
}

// rowChanges is changes for whole rows, which the SQL key and fields give.
func (b *bag) rowChanges(s *statement, r *rows, key, fields, condition string) string {
	return b.changes(s, "select *, %s as id from (select %s as key, %s as fields, w, %s as sequence from %s where %s offset 0) d",
		digest("fields"), key, fields, r.sequence, r.from, condition)
}

func (b *bag) save(s *statement, changes string) {
	columns := "key, id, n1, matches, sequence, fields"
	if b.rankOf != "" {
		columns += ", " + b.rankOf
	}
	s.remove(b.table, "select address from %s c where n1 = 0", changes)
	s.store(`insert into %s select %s from %s c where n1 <> 0
		on conflict (key, id) do update set (n, matches, sequence) = (excluded.n, excluded.matches, excluded.sequence)`, b.table, columns, changes)
}

// first returns each changed key with the fields of its first row after the changes, or null. direction is asc or desc.
// The index gives one row more than the batch changes, so the cost does not follow the bag's size.
func (b *bag) first(changes, direction string) string {
	return fmt.Sprintf(`(select distinct on (key) key, case when n1 > 0 then fields end as fields, fields as any_fields from (
			select key, fields, sequence, n1 from %[1]s
			union all select b.key, b.fields, b.sequence, b.n
			from (select key, count(address) as changed from %[1]s group by key) k,
				lateral (select * from %[2]s where key = k.key order by %[3]s %[5]s fetch first (k.changed + 1) rows with ties) b
			where not exists (select from %[1]s c where c.key = b.key and c.id = b.id)
		) candidates order by key, n1 > 0 desc, %[4]s %[5]s, fields %[5]s)`, changes, b.table, b.rank, b.order, direction)
}
