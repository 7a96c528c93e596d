package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/datastream/flinksql"
)

// accumulator is a column of a group's row.
type accumulator struct {
	*call
	// role is count, sum or best.
	role, column, kind string
}

func (a *aggregate) accumulators() (all []accumulator) {
	for i, c := range a.calls {
		add := func(role, kind string) { all = append(all, accumulator{c, role, fmt.Sprint(role, i), kind}) }
		switch {
		case c.isExtreme():
			add("best", "text")
		case c.Func == flinksql.Count:
			add("count", "bigint")
		default:
			add("count", "bigint")
			add("sum", "numeric") // Exact for floats too, so that what is taken back leaves no trace.
		}
	}
	return all
}

// supplied is a select list that gives a group's keys and accumulators, the latter with a prefix, the names that expressions use.
func (a *aggregate) supplied(prefix string) string {
	return list(append(each(a.accumulators(), func(part accumulator) string {
		return prefix + part.column + " as " + part.name + "_" + part.role
	}), "keys as "+a.name)...)
}

func (a *aggregate) delta(s *statement) *rows {
	parked := func(stored string) string {
		return fmt.Sprintf("jsonb_populate_record(null::%s, %s) g", a.table, stored)
	}
	if a.held != nil && a.held.gives(s) {
		return a.held.rows(s, parked, a.supplied(""))
	}
	again := func(weight, from string) *rows {
		return a.describe(s, newRows(ownSequence, "select %s as w, %s as o, %s from %s", weight, orderAtEnd, a.supplied(""), from))
	}
	if a.root.retries(s) {
		return again(parkedCopies, parked(parkedRow))
	}
	if page := a.root.refreshed(s); page != "" {
		return again("1::bigint", page+" g")
	}
	r := a.in.delta(s)
	if r == nil {
		return nil
	}
	groups := a.apply(s, a.contributions(s, r))
	if erased := a.erasing(s, groups); erased != nil || a.window != nil {
		return erased
	}
	before := append(each(a.accumulators(), func(part accumulator) string { return "old_" + part.column }), "address is not null")
	after := append(each(a.accumulators(), func(part accumulator) string { return part.column }), "is_kept")
	changed := fmt.Sprintf("row(%s) is distinct from row(%s)", list(before...), list(after...))
	return a.describe(s, newRows("sequence", `select -1::bigint as w, %[1]s as o, sequence, %[2]s from %[4]s where address is not null and %[5]s
		union all select 1, %[1]s, sequence, %[3]s from %[4]s where is_kept and %[5]s`, orderAtEnd, a.supplied("old_"), a.supplied(""), groups, changed))
}

// describe makes r the rows of the groups.
func (a *aggregate) describe(s *statement, r *rows) *rows {
	stored := []string{"'keys'", a.name}
	for _, part := range a.accumulators() {
		stored = append(stored, "'"+part.column+"'", part.name+"_"+part.role)
	}
	at := a.root
	if a.held != nil {
		at = a.held.root
	}
	return at.describe(s, r, jsonObject(stored...), jsonObject("'values'", a.name))
}

// contributions returns what each row adds to its group, without those that are late.
func (a *aggregate) contributions(s *statement, r *rows) string {
	r.compute(slices.Concat(a.keys, a.arguments())...)
	columns := []string{"w", "o", digestOf(a.keys) + " as key", textsOf(a.keys) + " as keys"}
	for _, part := range a.accumulators() {
		switch {
		case part.values != nil:
		case part.role == "best":
			columns = append(columns, part.argument.Text()+" as "+part.column)
		case part.role == "sum":
			columns = append(columns, "w * "+flinksql.Summand(part.argument.Expr)+" as "+part.column)
		default:
			columns = append(columns, "case when "+part.argument.SQL+" is not null then w end as "+part.column)
		}
	}
	for i, v := range a.values {
		columns = append(columns, fmt.Sprintf("%s as value%d, %s as id%[2]d", v.argument.Text(), i, digestOf([]*column{v.argument})))
	}
	if a.window == nil {
		query := fmt.Sprintf("select %s, null::timestamp as closes from %s", list(columns...), r.from)
		if a.values == nil {
			return "(" + query + " offset 0)"
		}
		return s.with("%s", query)
	}
	all := s.with("select %s, %s as closes, %s, %s_back = 0 as is_last from %s",
		list(columns...), a.window.end.SQL, r.lateness(a.window.end.SQL+" <= watermark"), a.window.name, r.from)
	s.parkLate(all)
	s.late = append(s.late, "select o from "+all+" where is_late and is_last")
	if s.erasure == Probe {
		return all
	}
	return "(select * from " + all + " where not is_late)"
}

// apply stores the contributions, and returns each group that they touch with its old and new accumulators.
func (a *aggregate) apply(s *statement, contributions string) string {
	changes := map[*values]string{}
	for i, v := range a.values {
		changes[v] = v.changes(s, "select key, id%[1]d as id, array[value%[1]d] as fields, w, null::bigint[] as sequence from %[2]s c where value%[1]d is not null", i, contributions)
		v.save(s, changes[v])
	}
	gathered := []string{"min(keys) as keys", "min(closes) as closes", "coalesce(sum(w), 0)::bigint as n", "array[min(o)] as sequence"}
	columns := []string{"d.key", "coalesce(g.keys, d.keys) as keys", "d.closes", "d.sequence", "g.ctid as address", "coalesce(g.n, 0) + d.n as n"}
	stored := []string{"n"}
	var joins []string
	for _, part := range a.accumulators() {
		gather, join, next := part.update(changes[part.values])
		if s.erasure != 0 && part.forgetsOthers() {
			var isLost string
			next, isLost = a.erasedExtreme(s, part, next)
			columns = append(columns, isLost+" as lost_"+part.column)
		}
		if gather != "" {
			gathered = append(gathered, gather+" as "+part.column)
		}
		if join != "" {
			joins = append(joins, fmt.Sprintf("left join %s as from_%s on from_%[2]s.key = d.key", join, part.column))
		}
		columns = append(columns, "g."+part.column+" as old_"+part.column, "("+next+")::"+part.kind+" as "+part.column)
		stored = append(stored, part.column)
	}
	batch, isKept := "select key, "+list(gathered...)+" from "+contributions+" c group by key", "coalesce(g.n, 0) + d.n > 0"
	if len(a.keys) == 0 {
		// There is one row, with or without input.
		batch, isKept = "select "+digestOf(nil)+" as key, "+list(gathered...)+" from "+contributions+" c", "true"
	}
	groups := s.with("select %s, %s as is_kept from (%s) d left join lateral (select ctid, * from %s where key = d.key offset 0) g on true %s",
		list(columns...), isKept, batch, a.table, strings.Join(joins, " "))
	s.remove(a.table, "select address from %s where not is_kept and address is not null", groups)
	a.noteLost(s, groups)
	s.store("insert into %s (key, keys, closes, %s) select key, keys, closes, %[2]s from %s where is_kept on conflict (key) do update set (%[2]s) = row(%[4]s)",
		a.table, list(stored...), groups, list(each(stored, func(column string) string { return "excluded." + column })...))
	return groups
}

// update returns how the batch's share of the accumulator is found: by an aggregate over the
// contributions, or in a relation by key. next is its new value, from the batch d and the stored group g.
func (part accumulator) update(changes string) (gather, join, next string) {
	stored, added, joined := "g."+part.column, "d."+part.column, "from_"+part.column
	value := func(text string) flinksql.Expr { return flinksql.FromText(text, part.argument.Type) }
	direction, beats := "asc", "<"
	if part.Func == flinksql.Max {
		direction, beats = "desc", ">"
	}
	switch {
	case part.role == "best" && part.values != nil:
		return "", part.values.first(changes, direction), fmt.Sprintf("case when %s.key is null then %s else %[1]s.fields[1] end", joined, stored)
	case part.role == "best":
		gather = fmt.Sprintf("(array_agg(%s order by %s %s) filter (where %[1]s is not null))[1]", part.column, value(part.column).Ordered(), direction)
		return gather, "", fmt.Sprintf("case when %s is null or %s %s %s then %s else %[1]s end", stored, value(added).Ordered(), beats, value(stored).Ordered(), added)
	case part.values != nil:
		amount := "1"
		if part.role == "sum" {
			amount = flinksql.Summand(value("fields[1]"))
		}
		join = fmt.Sprintf("(select key, sum(case when n0 = 0 then 1 else -1 end * %s) as amount from %s where n0 = 0 or n1 = 0 group by key)", amount, changes)
		return "", join, fmt.Sprintf("coalesce(%s, 0) + coalesce(%s.amount, 0)", stored, joined)
	}
	return "sum(" + part.column + ")", "", fmt.Sprintf("coalesce(%s, 0) + coalesce(%s, 0)", stored, added)
}
