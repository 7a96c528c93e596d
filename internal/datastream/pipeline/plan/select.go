package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// withs is the WITH queries in view, innermost first.
type withs struct {
	*syntax.With
	outer *withs
	used  bool
}

func (b *binder) query(q *syntax.Query, view *withs) *relation {
	outer := view
	for i, with := range q.With {
		if slices.ContainsFunc(q.With[:i], func(w *syntax.With) bool { return w.Name.Name == with.Name.Name }) {
			refuse(with.Name, "two WITH queries are named %s", fault.Quote(with.Name.Name))
		}
		view = &withs{With: with, outer: view}
	}
	terms := each(q.Terms, func(term syntax.Term) *relation {
		if nested, ok := term.(*syntax.Query); ok {
			return b.query(nested, view)
		}
		return b.selection(term.(*syntax.Select), view)
	})
	// Check the unused WITH queries too.
	for with := view; with != outer; with = with.outer {
		if !with.used {
			b.with(with)
		}
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return b.union(q, terms)
}

// with binds a WITH query anew for each use.
func (b *binder) with(w *withs) *relation {
	w.used = true
	return alias(b.query(w.Query, w.outer), syntax.Alias{Ident: w.Name, Columns: w.Columns})
}

func (b *binder) selection(s *syntax.Select, view *withs) *relation {
	in := b.from(s.From, view, s.Where)
	in = b.lag(b.where(in, s.Where, in, nil), s.Items, isGrouped(s))
	var groups *aggregate
	if isGrouped(s) {
		groups = b.groupBy(in, s.GroupBy)
	}
	var fields []field
	for _, item := range s.Items {
		if item.Star {
			fields = append(fields, b.star(item, in, groups)...)
		} else {
			fields = append(fields, field{Pos: item.Pos, name: itemName(item, len(fields)), aliased: item.Alias.Name != "", column: b.value(item.Expr, in, groups)})
		}
		if len(fields) > schema.MaxFields {
			refuse(item, "a SELECT can have at most %d columns", schema.MaxFields)
		}
	}
	out := in
	if groups != nil {
		out = b.where(groups.out, s.Having, in, groups)
	}
	out = out.with(fields)
	if !s.Distinct {
		return out
	}
	groups = b.group(out, out.columns())
	return groups.out.with(each(fields, func(f field) field {
		f.column = groups.keyOf(f, f)
		return f
	}))
}

func isGrouped(s *syntax.Select) bool {
	return s.GroupBy != nil || s.Having != nil || slices.ContainsFunc(s.Items, func(item *syntax.Item) bool {
		return syntax.Contains(item.Expr, func(e syntax.Expr) bool { return flinksql.AsAggregate(e) != nil })
	})
}

func itemName(item *syntax.Item, index int) string {
	if item.Alias.Name != "" {
		return item.Alias.Name
	}
	switch e := item.Expr.(type) {
	case *syntax.Name:
		return e.Parts[len(e.Parts)-1].Name
	case *syntax.Field:
		return e.Name
	}
	return fmt.Sprint("EXPR$", index)
}

// star returns the fields of all tables, of one table, or of a ROW.
func (b *binder) star(item *syntax.Item, in *relation, groups *aggregate) []field {
	fields := in.fields
	if len(item.Qualifier) > 0 {
		fields = in.table(item.Qualifier[0].Name)
	}
	if len(item.Qualifier) > 1 || len(fields) == 0 {
		name := &syntax.Name{Pos: item.Pos, Parts: item.Qualifier}
		row := b.value(name, in, groups)
		if row.Type.Kind != schema.Struct {
			refuse(item, "%s is %s, and only a table or a ROW can come before .*", fault.Quote(name.String()), row.Type)
		}
		return b.members(item, row)
	}
	return each(fields, func(f field) field {
		if groups != nil {
			f.column = groups.keyOf(item, f)
		}
		return field{Pos: item.Pos, name: f.name, column: f.column}
	})
}

func (b *binder) members(at syntax.Node, row *column) []field {
	fields := make([]field, len(row.Type.Members))
	for i, member := range row.Type.Members {
		fields[i] = field{Pos: at.Position(), name: member.Name, column: b.derive(at, row.Member(i), []*column{row}, row.origin, member.Name)}
	}
	return fields
}

// where keeps the rows of r that meet a condition, whose names are those of in or its groups.
func (b *binder) where(r *relation, condition syntax.Expr, in *relation, groups *aggregate) *relation {
	if condition == nil {
		return r
	}
	f := &filter{in: r}
	for _, e := range conjuncts(condition) {
		f.conditions = append(f.conditions, b.condition(e, in, groups))
		if equal, ok := e.(*syntax.Binary); ok && equal.Op == "=" {
			if x, y := b.value(equal.Left, in, groups), b.value(equal.Right, in, groups); comparesExactly(x.Type, y.Type) {
				b.equate(x, y)
			}
		}
		if test, ok := e.(*syntax.Call); ok && test.Name == "IS NULL" {
			b.determine(nil, b.value(test.Args[0], in, groups))
		}
	}
	out := *r
	out.operator = f
	return &out
}

type filter struct {
	in         *relation
	conditions []*column
}

func (f *filter) prepare(p *Plan) string {
	return fingerprint("filter", f.in.rely(f.conditions...), f.in.prepare(p))
}

func (f *filter) delta(s *statement) *rows {
	r := f.in.delta(s)
	if r != nil {
		r.filter(f.conditions)
	}
	return r
}

// from binds a FROM clause. where may hold the conditions of its cross joins.
func (b *binder) from(from syntax.From, view *withs, where syntax.Expr) *relation {
	if join, ok := from.(*syntax.Join); ok {
		return b.join(join, view, where)
	}
	b.countSource(from)
	switch from := from.(type) {
	case *syntax.Table:
		for with := view; with != nil; with = with.outer {
			if with.Name.Name == from.Name {
				return alias(b.with(with), from.Alias)
			}
		}
		return alias(b.stream(syntax.Ident{Pos: from.Pos, Name: from.Name}), from.Alias)
	case *syntax.Subquery:
		return alias(b.query(from.Query, view), from.Alias)
	case *syntax.Conversion:
		return alias(b.conversion(from), from.Alias)
	case *syntax.Window:
		return alias(b.window(from, b.from(from.Input, view, nil)), from.Alias)
	}
	refuse(from, "UNNEST needs a stream before it: FROM s CROSS JOIN UNNEST(…)")
	return nil
}

func (b *binder) countSource(at syntax.Node) {
	b.sources++
	if b.sources > MaxSources {
		syntax.Abort(&syntax.Error{Pos: at.Position(), Code: fault.CodeLimit, Cause: fmt.Sprintf(
			"a query can read from at most %d streams and subqueries, where a WITH query counts each time it is used", MaxSources)})
	}
}

// alias renames r, unless a is absent.
func alias(r *relation, a syntax.Alias) *relation {
	if a.Name == "" {
		return r
	}
	if a.Columns != nil && len(a.Columns) != len(r.fields) {
		refuse(a, "%s names %d columns, but has %d: %q", fault.Quote(a.Name), len(a.Columns), len(r.fields), names(r.fields))
	}
	fields := slices.Clone(r.fields)
	for i := range fields {
		fields[i].table = a.Name
		if a.Columns != nil {
			fields[i].name = a.Columns[i].Name
		}
	}
	return r.with(fields)
}
