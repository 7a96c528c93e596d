package plan

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

// lag holds each row until the watermark has reached it, and then gives it values of the rows before it in its partition.
type lag struct {
	*side
	clock     *Input
	eventTime *column
	looks     []look

	held *held
	// recent has as many of each partition's last rows as the farthest look needs.
	recent string
}

// look is an argument's value some rows back.
type look struct {
	argument, result *column
	back             int
}

// lag returns the rows of in with what the LAG calls among the items give, or in itself if there are none.
func (b *binder) lag(in *relation, items []*syntax.Item, isGrouped bool) *relation {
	var calls []*syntax.Call
	for _, item := range items {
		syntax.Walk(item.Expr, func(e syntax.Expr) bool {
			call, ok := e.(*syntax.Call)
			ok = ok && call.Over != nil
			if ok {
				calls = append(calls, call)
			}
			return !ok
		})
	}
	if calls == nil {
		return in
	}
	over := calls[0].Over
	switch {
	case isGrouped:
		refuse(calls[0], "LAG cannot be in a SELECT that groups; do one of the two in a subquery")
	case in.retracts:
		refuse(calls[0], "LAG needs rows that stay, and these are updated and deleted; read changes as rows with TABLE(to_append(…))")
	}
	l := &lag{side: &side{in: in}}
	l.keys = each(over.PartitionBy, func(e syntax.Expr) *column { return b.value(e, in, nil) })
	l.clock, l.eventTime = b.eventTime(over.OrderBy, in, "LAG")
	out := &relation{operator: l, fields: l.carry(b, "held", false), identity: in.identity, identified: in.identified, supplied: map[syntax.Expr]*column{}}
	for own, source := range l.sources {
		own.clock, own.literal = source.clock, source.literal
		b.equate(own, source)
	}
	for _, call := range calls {
		if !slices.Equal(each(call.Over.Parts(), in.shape), each(over.Parts(), in.shape)) {
			refuse(call, "every LAG of a SELECT must have the same OVER; put this one in another subquery")
		}
		l.bind(b, call, out)
	}
	return out
}

func (l *lag) bind(b *binder, call *syntax.Call, out *relation) {
	if len(call.Args) == 0 || len(call.Args) > 3 || call.Distinct || call.Filter != nil {
		refuse(call, "LAG takes a value, and perhaps how many rows to look back and a default")
	}
	back := 1
	if len(call.Args) > 1 {
		back = 0
		if literal, ok := call.Args[1].(*syntax.Literal); ok && literal.Kind == syntax.Number {
			back, _ = strconv.Atoi(literal.Text)
		}
		if back < 1 || back > MaxLag {
			refuse(call.Args[1], "LAG looks back by a number as written, from 1 to %d", MaxLag)
		}
	}
	earlier := func(value syntax.Expr) syntax.Expr {
		node := &syntax.Call{Pos: call.Pos, Name: call.Name, Args: append([]syntax.Expr{value}, call.Args[1:]...), Over: call.Over}
		argument, id := b.value(value, l.in, nil), b.newName("p")
		result := b.supply(flinksql.FromText(id, argument.Type.Nullable()), l.in.origin(node))
		result.id, out.supplied[node], l.looks = id, result, append(l.looks, look{argument, result, back})
		result.varies, result.readsTime = true, argument.readsTime
		b.determine(out.identity, result)
		return node
	}
	value := earlier(call.Args[0])
	if len(call.Args) == 3 {
		exists := earlier(&syntax.Literal{Pos: call.Pos, Kind: syntax.Boolean, Text: "TRUE"})
		value = &syntax.Call{Pos: call.Pos, Name: "CASE", Args: []syntax.Expr{exists, value, call.Args[2]}}
	}
	out.supplied[call] = b.value(value, out, nil)
}

func (l *lag) arguments() []*column { return each(l.looks, func(k look) *column { return k.argument }) }

func (l *lag) prepare(p *Plan) string {
	l.looks = slices.DeleteFunc(l.looks, func(k look) bool { return !k.result.used })
	purpose := fingerprint("lag", use(l.eventTime), use(l.arguments()...), each(l.looks, func(k look) int { return k.back }), l.side.prepare(p))
	l.held = p.hold(p.table(purpose, `closes timestamp, key bigint[], part text collate "C", keys text[], arguments text[]`), l.clock, l.release)
	l.recent = p.table("recent", `part text collate "C", place bigint, arguments text[]`)
	p.index(l.recent, "part")
	return purpose
}

func (l *lag) delta(s *statement) *rows {
	if l.held.gives(s) {
		return l.released(s)
	}
	r := l.in.delta(s)
	if r == nil {
		return nil
	}
	r.compute(slices.Concat(l.keys, l.stored(), l.arguments(), []*column{l.eventTime})...)
	all := s.with("select o, %s as closes, %s as key, %s as part, %s as keys, %s as arguments, w, %s from %s",
		l.eventTime.SQL, r.sequence, digestOf(l.keys), textsOf(l.stored()), textsOf(l.arguments()), r.lateness(l.eventTime.SQL+" < watermark"), r.from)
	if s.erasure != 0 {
		return l.erasing(s, all)
	}
	s.parkLate(all)
	s.late = append(s.late, "select o from "+all+" where is_late")
	s.store("insert into %s select closes, key, part, keys, arguments from %s where not is_late", l.held.table, all)
	return nil
}

// release gives the rows that are due what they look back at. Later rows look back at a row even if it is parked afterwards.
func (l *lag) release(s *statement, due string) string {
	farthest, looks := 0, make([]string, len(l.looks))
	for i, k := range l.looks {
		farthest, looks[i] = max(farthest, k.back), fmt.Sprintf("lag(arguments[%d], %d) over history", i+1, k.back)
	}
	all := s.with(`select *, %s as earlier, count(*) over (partition by part) - row_number() over history as age from (
			select null::tid as address, part, row_number() over (order by closes, key) as place, arguments, closes, key, keys from %s
			union all select r.*, null, null, null from (select distinct part from %[2]s) d, lateral (select ctid, * from %s where part = d.part offset 0) r
		) r window history as (partition by part order by place)`, textArray(looks), due, l.recent)
	s.remove(l.recent, "select address from %s where address is not null", all)
	s.store("insert into %s select part, -age, arguments from %s where age < %d", l.recent, all, farthest)
	return "(select closes, key, keys, earlier from " + all + " where address is null)"
}

func (l *lag) released(s *statement) *rows {
	return l.held.rows(s, func(stored string) string {
		return "jsonb_to_record(" + stored + ") as g (closes timestamp, key bigint[], keys text[], earlier text[])"
	}, l.carried()...)
}

// carried is a select list that gives a released row's values the names that expressions use.
func (l *lag) carried() (columns []string) {
	for i, c := range l.columns {
		columns = append(columns, fmt.Sprintf("keys[%d] as %s", i+1, c.id))
	}
	for i, k := range l.looks {
		columns = append(columns, fmt.Sprintf("earlier[%d] as %s", i+1, k.result.id))
	}
	return columns
}
