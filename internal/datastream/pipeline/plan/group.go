package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// aggregate keeps one row for each group, with what its aggregate functions have gathered.
type aggregate struct {
	binder  *binder
	in, out *relation
	// keys are columns of in, and groupKeys the same of out.
	keys, groupKeys []*column
	calls           []*call
	// byShape has the keys and calls by the expressions that stand for them.
	byShape map[string]*column
	// window is set if each group is one window's, and comes out when that closes.
	window *window
	name   string

	table  string
	root   root
	held   *held
	values []*values
}

// call is one aggregate function. It supplies name_count with name_sum, or name_best.
type call struct {
	flinksql.Aggregate
	argument, result *column
	name             string
	// values is set if it must know each value that a group has.
	values *values
}

// values holds the different values that an argument has in each group.
type values struct {
	*bag
	argument *column
}

func (c *call) isExtreme() bool { return c.Func == flinksql.Min || c.Func == flinksql.Max }

// flatten reads GROUP BY (a, b) as GROUP BY a, b.
func flatten(by []syntax.Expr) (keys []syntax.Expr) {
	for _, e := range by {
		if row, ok := e.(*syntax.Call); ok && row.Name == "ROW" {
			keys = append(keys, flatten(row.Args)...)
		} else {
			keys = append(keys, e)
		}
	}
	return keys
}

func (b *binder) groupBy(in *relation, by []syntax.Expr) *aggregate {
	by = flatten(by)
	keys := each(by, func(e syntax.Expr) *column {
		if literal, ok := e.(*syntax.Literal); ok && literal.Kind == syntax.Number {
			refuse(e, "GROUP BY a column's number is not supported; repeat the expression")
		}
		key := b.value(e, in, nil)
		// Grouped by its age, a row would stay in its first group for good. Grouping by the time of arrival alone is sound.
		readsRow := in.namesField(e, func(f field) bool { return !f.readsTime })
		b.noteCondition(e, key.readsTime && (readsRow || key.Type.Kind == schema.Boolean))
		return key
	})
	a := b.group(in, keys)
	for i, e := range by {
		if _, isLiteral := e.(*syntax.Literal); !isLiteral {
			a.byShape[in.shape(e)] = a.groupKeys[i]
		}
	}
	return a
}

func (b *binder) group(in *relation, keys []*column) *aggregate {
	a := &aggregate{binder: b, in: in, keys: keys, byShape: map[string]*column{}, name: b.newName("g")}
	for _, key := range keys {
		if w := key.window; w != nil && key == w.start && slices.Contains(keys, w.end) {
			a.window = w
		}
	}
	for i, key := range keys {
		c := b.supply(flinksql.FromText(fmt.Sprintf("%s[%d]", a.name, i+1), key.Type), "group", key.origin)
		c.literal = key.literal
		if a.window != nil && key == a.window.time {
			c.clock = a.window.clock
		}
		c.readsTime = key.readsTime
		b.equate(c, key)
		a.groupKeys = append(a.groupKeys, c)
	}
	// Without a function, a group of rows that stay never changes.
	a.out = &relation{operator: a, retracts: a.window == nil && in.retracts, identity: a.groupKeys, identified: true}
	return a
}

// keyOf returns the grouping key that a field of the input is.
func (a *aggregate) keyOf(at syntax.Node, f field) *column {
	i := slices.Index(a.keys, f.column)
	if i < 0 {
		refuse(at, "the column %s must be in GROUP BY, or within an aggregate function", fault.Quote(f.name))
	}
	return a.groupKeys[i]
}

// supplies returns the key or the aggregate function that e is, or nil.
func (a *aggregate) supplies(e syntax.Expr) *column {
	shape, function := a.in.shape(e), flinksql.AsAggregate(e)
	if known := a.byShape[shape]; known != nil || function == nil {
		return known
	}
	b, s := a.binder, &scope{in: a.in}
	c := &call{Aggregate: must(flinksql.CompileAggregate(function, s)), name: b.newName("a")}
	c.argument = s.column(b, e, c.Arg, fingerprint(function.Filter != nil, each(syntax.Children(function), a.in.origin)))
	if origin := a.in.origin(e); c.isExtreme() {
		c.result = b.supply(flinksql.FromText(c.name+"_best", c.Type), origin)
	} else {
		c.result = b.define(e, c.Total(c.name+"_sum", c.name+"_count"), nil, origin)
		c.result.Unrepeatable = "" // The total is stored.
	}
	c.result.readsTime = c.argument.readsTime
	b.noteCondition(e, c.argument.readsTime && isConditional(function))
	b.determine(a.groupKeys, c.result)
	a.calls, a.byShape[shape], a.out.retracts = append(a.calls, c), c.result, a.window == nil
	return c.result
}

func (a *aggregate) prepare(p *Plan) string {
	a.calls = slices.DeleteFunc(a.calls, func(c *call) bool { return !c.result.used })
	slices.SortStableFunc(a.calls, func(x, y *call) int { return cmp.Compare(x.result.origin, y.result.origin) })
	a.in.rely(a.arguments()...)
	purpose := fingerprint("groups", a.in.rely(a.keys...), each(a.calls, func(c *call) string { return c.result.origin }), a.in.prepare(p))

	columns := []string{`key text collate "C" primary key`, "keys text[]", "closes timestamp", "n bigint not null"}
	for _, part := range a.accumulators() {
		columns = append(columns, part.column+" "+part.kind)
	}
	a.table = p.table(purpose, list(columns...))
	for _, c := range a.calls {
		if c.isExtreme() && a.in.retracts || !c.isExtreme() && c.Distinct {
			c.values = a.valuesOf(p, c.argument)
		}
	}
	for _, part := range a.accumulators() {
		if part.role == "best" {
			t := p.declared(a.table)
			t.Extremes = append(t.Extremes, part.column)
		}
	}
	p.Seeds = p.Seeds || len(a.keys) == 0
	if a.window != nil {
		a.held = p.hold(a.table, a.window.clock, a.release)
	} else {
		a.root = p.newRoot(a.table, nil)
	}
	return purpose
}

func (a *aggregate) arguments() []*column {
	return each(a.calls, func(c *call) *column { return c.argument })
}

// valuesOf returns the one bag that all functions of an argument share.
func (a *aggregate) valuesOf(p *Plan, argument *column) *values {
	if i := slices.IndexFunc(a.values, func(v *values) bool { return v.argument.origin == argument.origin }); i >= 0 {
		return a.values[i]
	}
	v := &values{argument: argument}
	a.values = append(a.values, v)
	if !slices.ContainsFunc(a.calls, func(c *call) bool { return c.isExtreme() && a.in.retracts && c.argument.origin == argument.origin }) {
		v.bag = newBag(p, "values")
		return v
	}
	order, kind := flinksql.FromText("fields[1]", argument.Type).Ordered(), flinksql.PostgresType(argument.Type)
	v.bag = &bag{rank: "rank", order: order, rankOf: order}
	// An index entry has limited room, and the table outlasts the widening of a field.
	switch family(argument.Type) {
	case schema.Varchar:
		v.rankOf, kind = "left("+order+", 500)", `text collate "C"`
	case schema.Varbinary:
		v.rankOf = "substr(" + order + ", 1, 2000)"
	case schema.BigInt:
		kind = "bigint"
	}
	v.table = p.table("ranked values", bagColumns+", rank "+kind+", primary key (key, id)")
	p.index(v.table, "key, rank")
	return v
}
