package filter

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// The limits of one filter.
const (
	MaxDepth    = 32     // Groups within groups.
	MaxRules    = 1000   // Rules in all groups together.
	MaxOperands = 10_000 // Operands of one rule.
)

// Filter is a compiled filter. It is immutable and safe for concurrent use.
type Filter struct {
	root   condition // Nil matches everything.
	fields []field.Field
}

// condition is a *group or a *rule.
type condition interface {
	match(get getter) bool
	sql(w sqlWriter) string
	// cost is about how many plain rules take as long.
	cost() int
}

type group struct {
	any     bool
	members []condition
}

// Compile checks n against the fields that lookup knows, and returns every
// fault with its path. Nil, or a root without rules, matches everything.
func Compile(n *Node, lookup func(name string) (field.Field, error)) (*Filter, error) {
	return CompileWithin(&PatternBudget{}, n, lookup)
}

// CompileWithin is Compile for a filter that shares its budget with other patterns.
func CompileWithin(budget *PatternBudget, n *Node, lookup func(name string) (field.Field, error)) (*Filter, error) {
	if n.IsEmpty() {
		return &Filter{}, nil
	}
	if countLeaves(n, 0) > MaxRules {
		return nil, fault.Limit("a filter has at most %d rules; the operator in takes many values in one", MaxRules)
	}
	c := compiler{lookup: lookup, budget: budget}
	root, err := c.node(n, 0)
	if err != nil {
		return nil, err
	}
	return &Filter{root: root, fields: c.fields}, nil
}

// Fields returns the fields that the filter reads, each once, and field.Now if it has Windows. The caller must not change them.
func (f *Filter) Fields() []field.Field { return f.fields }

// IsEmpty reports whether the filter has no rules, and so matches everything.
func (f *Filter) IsEmpty() bool { return f.root == nil }

func countLeaves(n *Node, depth int) int {
	if !n.isGroup() || depth == MaxDepth {
		return 1
	}
	count := 0
	for _, members := range [][]Node{n.All, n.Any} {
		for i := range members {
			count += countLeaves(&members[i], depth+1)
		}
	}
	return count
}

type compiler struct {
	lookup func(name string) (field.Field, error)
	budget *PatternBudget
	fields []field.Field
}

func (c *compiler) node(n *Node, depth int) (condition, error) {
	switch {
	case n.Term != nil:
		return c.term(n, depth)
	case n.isRule() && n.isGroup():
		return nil, fault.Invalid("this is both a group and a rule; move the rule into the group's list")
	case n.isRule():
		return c.rule(n)
	case !n.isGroup():
		return nil, fault.Invalid("this group is empty; give it a rule or remove it")
	case len(n.All) > 0 && len(n.Any) > 0:
		return nil, fault.Invalid("a group has either all or any; nest one in the other")
	case depth == MaxDepth:
		return nil, fault.Limit("groups nest at most %d deep", MaxDepth)
	}
	key, members := "all", n.All
	if len(n.Any) > 0 {
		key, members = "any", n.Any
	}
	g := &group{any: len(n.Any) > 0}
	var faults []error
	for i := range members {
		member, err := c.node(&members[i], depth+1)
		g.members, faults = append(g.members, member), append(faults, fault.At(err, key, i))
	}
	return g, errors.Join(faults...)
}

func (c *compiler) rule(n *Node) (condition, error) {
	f, fieldErr := c.field(n.Field)
	opErr := n.Op.checkKnown()
	var valueErr error
	if opErr == nil {
		valueErr = n.Op.checkCount(len(n.Value))
	}
	if opErr == nil && fieldErr == nil {
		opErr = n.Op.checkSuits(f)
	}
	if err := errors.Join(fault.At(fieldErr, "field"), fault.At(opErr, "op"), fault.At(valueErr, "value")); err != nil {
		return nil, err
	}
	r, err := newRule(f, n, c.budget)
	if err == nil && r.op.family == timing && !slices.Contains(c.fields, field.Now) {
		c.fields = append(c.fields, field.Now)
	}
	return r, fault.At(err, "value")
}

func (c *compiler) field(name string) (field.Field, error) {
	if name == "" {
		return field.Field{}, fault.Invalid("a rule needs a field, such as EntityType")
	}
	f, err := c.lookup(name)
	if err == nil && !slices.Contains(c.fields, f) {
		c.fields = append(c.fields, f)
	}
	return f, err
}

// Either returns the filter that passes what a or b does.
func Either(a, b *Filter) *Filter {
	if a.IsEmpty() || b.IsEmpty() {
		return &Filter{}
	}
	return join(true, a, b)
}

// Both returns the filter that passes what a and b do.
func Both(a, b *Filter) *Filter {
	switch {
	case a.IsEmpty():
		return b
	case b.IsEmpty():
		return a
	}
	return join(false, a, b)
}

func join(either bool, a, b *Filter) *Filter {
	return &Filter{root: &group{any: either, members: []condition{a.root, b.root}}, fields: fieldsOfBoth(a, b)}
}

// fieldsOfBoth returns the fields that either filter reads, each once.
func fieldsOfBoth(a, b *Filter) []field.Field {
	others := slices.DeleteFunc(slices.Clone(b.fields), func(f field.Field) bool { return slices.Contains(a.fields, f) })
	return slices.Concat(a.fields, others)
}
