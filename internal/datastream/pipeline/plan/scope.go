package plan

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

// scope gives one expression the fields of a relation, and notes which it takes.
type scope struct {
	in *relation
	// groups is set for an expression over the groups of in.
	groups *aggregate
	needs  []*column
	// readsClock is set once the expression has asked for the time of a row that has none of its own.
	readsClock bool
	// readsTime is set once it has asked for any current time.
	readsTime bool
}

// find returns the field that name starts with, and how many of its parts that took.
func (r *relation) find(name *syntax.Name) (found field, parts int, err error) {
	first := name.Parts[0]
	isTable := len(name.Parts) > 1 && len(r.table(first.Name)) > 0
	var matches []field
	parts = 2
	if isTable {
		matches = named(r.table(first.Name), name.Parts[1].Name)
	}
	if matches == nil {
		matches, parts = named(r.fields, first.Name), 1
	}
	switch {
	case len(matches) > 1 && matches[0].table != matches[1].table:
		return found, 0, syntax.Errorf(name, "the column %s is ambiguous; put its table's name or alias before it", fault.Quote(first.Name))
	case len(matches) > 1:
		return found, 0, syntax.Errorf(name, "two columns are named %s; give them different names with AS", fault.Quote(matches[0].name))
	case matches != nil:
		return matches[0], parts, nil
	case isTable:
		return found, 0, flinksql.UnknownColumn(name.Parts[1], names(r.table(first.Name)))
	}
	return found, 0, flinksql.UnknownColumn(first, names(r.fields))
}

func (r *relation) table(name string) []field {
	return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.table != name })
}

func named(fields []field, name string) (matches []field) {
	for _, f := range fields {
		if f.name == name {
			matches = append(matches, f)
		}
	}
	return matches
}

func names(fields []field) []string { return each(fields, func(f field) string { return f.name }) }

// spell returns a fingerprint of e in which each column is named by spelling.
func (r *relation) spell(e syntax.Expr, spelling func(*column) string) string {
	return syntax.Fingerprint(e, func(name *syntax.Name) string {
		f, parts, err := r.find(name)
		if err != nil {
			return name.String()
		}
		return fmt.Sprintf("%s%q", spelling(f.column), each(name.Parts[parts:], func(part syntax.Ident) string { return part.Name }))
	})
}

// shape is the same for two expressions of one SELECT that must be equal.
func (r *relation) shape(e syntax.Expr) string {
	return r.spell(e, func(c *column) string { return c.id })
}

func (r *relation) origin(e syntax.Expr) string {
	return r.spell(e, func(c *column) string { return c.origin })
}

func (s *scope) take(c *column) flinksql.Expr {
	if !slices.Contains(s.needs, c) {
		s.needs = append(s.needs, c)
	}
	return c.Expr
}

// Resolve is part of flinksql.Scope.
func (s *scope) Resolve(name *syntax.Name) (flinksql.Expr, int, error) {
	f, parts, err := s.in.find(name)
	if err != nil {
		return flinksql.Expr{}, 0, err
	}
	if s.groups == nil {
		return s.take(f.column), parts, nil
	}
	// A ROW within the column may be a grouping key.
	for n := len(name.Parts) - 1; n > parts; n-- {
		if key := s.groups.byShape[s.in.shape(&syntax.Name{Parts: name.Parts[:n]})]; key != nil {
			return s.take(key), n, nil
		}
	}
	return s.take(s.groups.keyOf(name, f)), parts, nil
}

// Intercept is part of flinksql.Scope.
func (s *scope) Intercept(e syntax.Expr) (flinksql.Expr, bool) {
	if c := s.in.supplied[e]; c != nil {
		return s.take(c), true
	}
	if s.groups != nil {
		if c := s.groups.supplies(e); c != nil {
			return s.take(c), true
		}
	}
	return flinksql.Expr{}, false
}

// ProcessingTime is part of flinksql.Scope.
func (s *scope) ProcessingTime() string {
	s.readsTime = true
	if s.groups == nil && s.in.storedAt != nil {
		return s.take(s.in.storedAt).SQL
	}
	s.readsClock = true
	return "now()"
}

// column returns what the scope's expression, which has compiled to e, computes.
func (s *scope) column(b *binder, at syntax.Node, e flinksql.Expr, origin string) *column {
	if len(s.needs) == 1 && e.SQL == s.needs[0].SQL && e.Type.Equal(s.needs[0].Type) {
		return s.needs[0]
	}
	if s.readsClock {
		e.Unrepeatable = "the current time"
	}
	c := b.derive(at, e, s.needs, origin)
	c.readsTime = c.readsTime || s.readsTime
	return c
}

// value compiles an expression over in or, unless that is nil, over its groups.
func (b *binder) value(e syntax.Expr, in *relation, groups *aggregate) *column {
	s := &scope{in: in, groups: groups}
	c := s.column(b, e, must(flinksql.Compile(e, s)), in.origin(e))
	if literal, ok := e.(*syntax.Literal); ok && literal.Kind != syntax.Null {
		c.literal = &literal.Text
	}
	b.noteComparisons(e, in)
	if encodes(e) {
		b.dependencies = append(b.dependencies, dependency{from: []*column{c}, to: s.needs, likely: true})
	}
	return c
}

// condition is value for a part of a WHERE, ON or HAVING.
func (b *binder) condition(e syntax.Expr, in *relation, groups *aggregate) *column {
	s := &scope{in: in, groups: groups}
	c := s.column(b, e, must(flinksql.Condition(e, s)), in.origin(e))
	b.noteCondition(e, c.readsTime)
	return c
}

// conjuncts returns the conditions that AND joins in e, which may be nil.
func conjuncts(e syntax.Expr) (all []syntax.Expr) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		and, ok := e.(*syntax.Binary)
		ok = ok && and.Op == "AND"
		if !ok {
			all = append(all, e)
		}
		return ok
	})
	return all
}
