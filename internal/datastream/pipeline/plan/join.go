package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// join keeps the rows of both sides by their keys.
type join struct {
	left, right *side
	outer       bool
	// conditions are what a pair must meet beside equal keys.
	conditions []*column
	out        *relation
	root       root
}

// side is a relation whose rows are stored under keys.
type side struct {
	in   *relation
	keys []*column
	// columns are the join's own, and sources has the column of in that each carries.
	columns []*column
	sources map[*column]*column
	bag     *bag
}

func (b *binder) join(clause *syntax.Join, view *withs, where syntax.Expr) *relation {
	left := b.from(clause.Left, view, where)
	if call, ok := clause.Right.(*syntax.Unnest); ok {
		return b.unnest(clause, call, left)
	}
	right := b.from(clause.Right, view, nil)
	for _, f := range right.fields {
		if f.table != "" && slices.ContainsFunc(left.fields, func(other field) bool { return other.table == f.table }) {
			refuse(clause.Right, "%s is on both sides of the join; give one of them an alias", fault.Quote(f.table))
		}
	}
	j := &join{left: &side{in: left}, right: &side{in: right}, outer: clause.Kind == syntax.LeftJoin}
	j.out = &relation{
		operator: j, retracts: j.outer || left.retracts || right.retracts,
		identity: slices.Concat(left.identity, right.identity), identified: left.identified && right.identified,
		fields: slices.Concat(j.left.carry(b, "left", false), j.right.carry(b, "right", j.outer)),
	}
	if left.storedAt != nil && right.storedAt != nil {
		times := []*column{j.left.carryStoredAt(b, clause, "left"), j.right.carryStoredAt(b, clause, "right")}
		newest := flinksql.Expr{SQL: fmt.Sprintf("(greatest(%s, %s) at time zone 'UTC')", times[0].SQL, times[1].SQL)}
		j.out.storedAt = b.derive(clause, newest, times, times[0].origin, times[1].origin)
	}
	for own, source := range j.left.sources {
		b.equate(own, source)
	}
	for own, source := range j.right.sources {
		if !j.outer {
			b.equate(own, source)
		} else if left.identified {
			b.equate(own, source, left.identity...) // A left row has either partners or nulls.
		}
	}
	on := conjuncts(clause.On)
	for i, e := range on {
		if condition := b.condition(e, j.out, nil); !j.takeKey(b, e, on[:i]) {
			j.conditions = append(j.conditions, condition)
		}
	}
	if clause.Kind == syntax.CrossJoin {
		conditions := conjuncts(where)
		for i, e := range conditions {
			j.takeKey(b, e, conditions[:i])
		}
	}
	if j.left.keys == nil {
		refuse(clause, "a join needs an equality between its two sides, as in ON a.id = b.id; cross joins are not supported")
	}
	return j.out
}

// carry returns the side's fields as the join has them.
func (s *side) carry(b *binder, name string, padded bool) []field {
	s.sources = map[*column]*column{}
	carriers := map[*column]*column{}
	return each(s.in.fields, func(f field) field {
		if carriers[f.column] == nil {
			carriers[f.column] = s.carrier(b, f.column, name, padded)
		}
		f.column = carriers[f.column]
		return f
	})
}

func (s *side) carrier(b *binder, source *column, name string, padded bool) *column {
	t, id := source.Type, b.newName("j")
	t.NotNull = t.NotNull && !padded
	c := b.supply(flinksql.FromText(id, t), name, source.origin)
	c.id, c.padded, c.varies = id, padded || source.padded, source.varies
	c.readsTime = source.readsTime
	s.sources[c], s.columns = source, append(s.columns, c)
	return c
}

func (s *side) carryStoredAt(b *binder, at syntax.Node, name string) *column {
	storedAt := s.in.storedAt
	inUTC := flinksql.Expr{SQL: "(" + storedAt.SQL + " at time zone 'UTC')", Type: schema.Type{Kind: schema.Timestamp, Precision: 6}}
	return s.carrier(b, b.derive(at, inUTC, []*column{storedAt}, storedAt.origin), name, false)
}

// has reports whether e names columns, and only this side's.
func (s *side) has(e syntax.Expr, joined *relation) bool {
	own, foreign := false, false
	syntax.Walk(e, func(e syntax.Expr) bool {
		if name, ok := e.(*syntax.Name); ok {
			f, _, _ := joined.find(name) // A name that is unknown here is foreign.
			own, foreign = own || s.sources[f.column] != nil, foreign || s.sources[f.column] == nil
		}
		return true
	})
	return own && !foreign
}

// guarded returns the key that e, whose column is value, gives a row. A key is computed before any condition is, so one
// that can fail is null, which equals nothing, unless the row meets those of the earlier conditions that concern it alone.
func (s *side) guarded(b *binder, e syntax.Expr, value *column, earlier []syntax.Expr, joined *relation) *column {
	if value.definition == nil || !value.definition.Fallible {
		return value
	}
	var guard syntax.Expr
	for _, condition := range earlier {
		if !s.has(condition, joined) {
			continue
		}
		// The time of a pair is not that of its sides.
		switch test := b.condition(condition, s.in, nil); {
		case test.Unrepeatable != "" || slices.Contains(test.needs, s.in.storedAt):
		case guard == nil:
			guard = condition
		default:
			guard = &syntax.Binary{Pos: condition.Position(), Op: "AND", Left: guard, Right: condition}
		}
	}
	if guard == nil {
		return value
	}
	null := &syntax.Literal{Pos: e.Position(), Kind: syntax.Null}
	return b.value(&syntax.Call{Pos: e.Position(), Name: "IF", Args: []syntax.Expr{guard, e, null}}, s.in, nil)
}

// takeKey makes e a part of the join's key, if it equates the two sides. earlier are the conditions before it.
func (j *join) takeKey(b *binder, e syntax.Expr, earlier []syntax.Expr) bool {
	equal, ok := e.(*syntax.Binary)
	if !ok || equal.Op != "=" {
		return false
	}
	l, r := equal.Left, equal.Right
	if j.right.has(l, j.out) {
		l, r = r, l
	}
	if !j.left.has(l, j.out) || !j.right.has(r, j.out) {
		return false
	}
	x, y := b.value(l, j.left.in, nil), b.value(r, j.right.in, nil)
	left, right := j.left.guarded(b, l, x, earlier, j.out), j.right.guarded(b, r, y, earlier, j.out)
	leftKey, rightKey, err := flinksql.Comparable(left.Expr, right.Expr)
	leftKey = must(leftKey, syntax.Locate(e, err))
	j.left.keys = append(j.left.keys, b.derive(l, leftKey, []*column{left}, left.origin, meaning(leftKey.Type)))
	j.right.keys = append(j.right.keys, b.derive(r, rightKey, []*column{right}, right.origin, meaning(rightKey.Type)))
	switch {
	case !comparesExactly(x.Type, y.Type):
	case !j.outer:
		b.equate(x, y)
	case j.left.in.identified:
		b.determine(j.left.in.identity, y)
	}
	return true
}

func (j *join) prepare(p *Plan) string {
	p.repeats = true
	conditions := j.out.rely(j.conditions...)
	// The right side comes first, and so do its inputs: a backlog then finds its partners there.
	right, left := j.right.prepare(p), j.left.prepare(p)
	purpose := fingerprint("join", j.outer, conditions, left, right)
	j.left.bag, j.right.bag = newBag(p, purpose), newBag(p, purpose)
	j.left.bag.visited, j.right.bag.visited = true, true
	j.root = p.newRoot(j.left.bag.table, nil)
	return purpose
}

// prepare drops the columns that nothing reads, so that they are not stored.
func (s *side) prepare(p *Plan) string {
	s.columns = usedOf(s.columns)
	slices.SortStableFunc(s.columns, func(x, y *column) int { return cmp.Compare(x.origin, y.origin) })
	return fingerprint(s.in.rely(s.keys...), s.in.rely(s.stored()...), s.in.prepare(p))
}

func (s *side) stored() []*column {
	return each(s.columns, func(c *column) *column { return s.sources[c] })
}

// changes returns the side's changed rows, or "". A null key equals nothing, so
// such a row is dropped or, with keepsAll, kept under a key that no partner has.
func (s *side) changes(st *statement, keepsAll bool) string {
	r := s.in.delta(st)
	if r == nil {
		return ""
	}
	r.compute(slices.Concat(s.keys, s.stored())...)
	hasKey := "num_nulls(" + list(each(s.keys, func(c *column) string { return c.SQL })...) + ") = 0"
	return s.bag.rowChanges(st, r, digestOf(s.keys), textsOf(s.stored()), fmt.Sprintf("%s or %t", hasKey, keepsAll))
}

// spread returns the rows of a query of left_fields and right_fields with the join's columns.
func (j *join) spread(s *statement, query string) *rows {
	columns := []string{"*", orderAtEnd + " as o"}
	for i, c := range j.left.columns {
		columns = append(columns, fmt.Sprintf("left_fields[%d] as %s", i+1, c.id))
	}
	for i, c := range j.right.columns {
		columns = append(columns, fmt.Sprintf("right_fields[%d] as %s", i+1, c.id))
	}
	r := newRows("sequence", "select %s from (%s) pairs", list(columns...), query)
	return j.root.describe(s, r, jsonObject("'left_fields'", "left_fields", "'right_fields'", "right_fields"), j.record())
}

// record is the SQL for a pair as users see it when it is parked: the columns that the query reads of it.
func (j *join) record() string {
	var names []string
	var values []flinksql.Expr
	for _, f := range j.out.fields {
		if f.used {
			names, values = append(names, strings.TrimPrefix(f.table+"."+f.name, ".")), append(values, f.Expr)
		}
	}
	return flinksql.Row(names, values).SQL
}

// again returns rows that the join has given before: those of a query of pairs that meet the conditions, and those of a query of padded rows.
func (j *join) again(s *statement, pairs, padded string) *rows {
	matched := j.spread(s, pairs)
	matched.filter(j.conditions)
	if !j.outer {
		return matched
	}
	return j.spread(s, "select w, sequence, left_fields, right_fields from "+matched.from+" union all "+padded)
}

// delta rests on this: if a left row's count goes from l0 to l1 and a right row's from r0 to r1,
// their pair's changes by (l1 - l0) r0 + l1 (r1 - r0). gained is the change in the left row's partners.
func (j *join) delta(s *statement) *rows {
	if j.root.retries(s) {
		parked := fmt.Sprintf("select %s as w, array[%s] as sequence, * from jsonb_to_record(%s) as p (left_fields text[], right_fields text[]) where right_fields",
			parkedCopies, orderAtEnd, parkedRow)
		return j.again(s, parked+" is not null", parked+" is null")
	}
	if page := j.root.refreshed(s); page != "" {
		return j.again(s, fmt.Sprintf(`select l.n * r.n as w, l.sequence || r.sequence as sequence, l.fields as left_fields, r.fields as right_fields
			from %s l, lateral (select * from %s where key = l.key offset 0) r`, page, j.right.bag.table),
			"select n, sequence, fields, null from "+page+" l where coalesce(matches, 0) = 0")
	}
	left, right := j.left.changes(s, j.outer), j.right.changes(s, false)
	if left == "" && right == "" {
		return nil
	}
	const pair = "select l.key, l.id, r.id as right_id, l.fields as left_fields, r.fields as right_fields, l.sequence || r.sequence as sequence"
	var products []string
	touched := left
	if left != "" {
		products = append(products, fmt.Sprintf(`%s, (l.n1 - l.n0) * r.n as w, case when l.n0 = 0 then r.n else 0 end as gained
			from %s l, lateral (select * from %s where key = l.key offset 0) r`, pair, left, j.right.bag.table))
	}
	if right != "" {
		touched = j.touched(s, left, right)
		products = append(products, fmt.Sprintf(`%s, l.n1 * (r.n1 - r.n0) as w, r.n1 - r.n0 as gained
			from %s l join %s r on r.key = l.key where l.n1 > 0`, pair, touched, right))
		j.right.bag.save(s, right)
	}
	pairs := products[0]
	if len(products) == 2 {
		// A new left row and an old right one cancel out here, before anything is computed from them.
		pairs = fmt.Sprintf(`select key, id, min(left_fields) as left_fields, min(right_fields) as right_fields, max(sequence) as sequence,
			sum(w)::bigint as w, sum(gained) as gained from (%s) p group by key, id, right_id having sum(w) <> 0 or %t and sum(gained) <> 0 or %t`,
			unionAll(products), j.outer, s.erasure.onlyVisits())
	}
	matched := j.spread(s, pairs)
	matched.filter(j.conditions)
	if j.outer {
		return j.pad(s, touched, matched)
	}
	if left != "" {
		j.left.bag.save(s, left)
	}
	return matched
}

// touched returns the left rows that change, and those that have the key of a right row that does.
func (j *join) touched(s *statement, left, right string) string {
	stored := fmt.Sprintf(`select l.key, l.id, l.fields, l.ctid as address, l.n as n0, l.n as n1, l.matches, l.sequence
		from (select distinct key from %s) k, lateral (select ctid, * from %s where key = k.key offset 0) l`, right, j.left.bag.table)
	if left == "" {
		return s.with("%s", stored)
	}
	return s.with("%s where not exists (select from %s c where c.key = l.key and c.id = l.id) union all select * from %[2]s", stored, left)
}

// pad adds the left rows that lose their last partner or never had one, and takes back those that get their first.
func (j *join) pad(s *statement, touched string, matched *rows) *rows {
	queries := []string{"select key, id, gained, w, sequence, left_fields, right_fields from " + matched.from}
	for _, failed := range matched.failed {
		// A pair whose condition fails is parked. Nulls in its place would claim that the left row has no partner.
		queries = append(queries, "select key, id, gained, 0, sequence, left_fields, right_fields from "+failed)
	}
	pairs := s.with("%s", unionAll(queries))
	counted := s.with(`select l.*, coalesce(l.matches, 0) as m0, coalesce(l.matches, 0) + coalesce(p.gained, 0) as m1
		from %s l left join (select key, id, sum(gained)::bigint as gained from %s group by key, id) p on p.key = l.key and p.id = l.id`, touched, pairs)
	j.left.bag.save(s, "(select key, id, fields, address, n1, m1 as matches, sequence from "+counted+" where n0 <> n1 or m0 <> m1)")
	return j.spread(s, fmt.Sprintf(`select * from (select w, sequence, left_fields, right_fields from %s
		union all select n1 * (m1 = 0)::integer - n0 * (m0 = 0)::integer, sequence, fields, null from %s) p where w <> 0`, pairs, counted))
}
