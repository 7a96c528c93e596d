package filter

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/records/field"
)

// Differing returns the filter that passes what exactly one of a and b does. It returns nil if they have the same rules.
// An edit seldom touches every rule, so those that both filters require are tested only once.
func Differing(a, b *Filter) *Filter {
	ofA, ofB := required(a.root), required(b.root)
	shared, onlyA := partition(ofA, ofB)
	_, onlyB := partition(ofB, ofA)
	if len(onlyA)+len(onlyB) == 0 {
		return nil
	}
	members := append([]condition{&disagreement{onlyA, onlyB}}, shared...)
	return &Filter{root: &group{members: members}, fields: fieldsOfBoth(a, b)}
}

// required splits a condition, which may be nil, into those that must all hold.
func required(c condition) (all []condition) {
	g, isGroup := c.(*group)
	switch {
	case c == nil:
		return nil
	case !isGroup || g.any:
		return []condition{c}
	}
	for _, member := range g.members {
		all = append(all, required(member)...)
	}
	return all
}

// partition divides conditions into those that are among others, and the rest.
func partition(conditions, others []condition) (among, rest []condition) {
	known := map[string]bool{}
	for _, c := range others {
		known[spelling(c)] = true
	}
	for _, c := range conditions {
		if known[spelling(c)] {
			among = append(among, c)
		} else {
			rest = append(rest, c)
		}
	}
	return among, rest
}

// spelling is equal for conditions that make the same test.
func spelling(c condition) string {
	literal := func(v any) string { return fmt.Sprintf("%#v", v) }
	return c.sql(sqlWriter{column: func(f field.Field) string { return literal(f) }, bind: literal})
}

// disagreement holds if all conditions of one list do, and not all of the other. Either list may be empty.
type disagreement [2][]condition

func (d *disagreement) match(get getter) bool {
	return (&group{members: d[0]}).match(get) != (&group{members: d[1]}).match(get)
}

func (d *disagreement) sql(w sqlWriter) string {
	all := func(members []condition) string {
		if len(members) == 0 {
			return "true"
		}
		return (&group{members: members}).sql(w)
	}
	return "(" + all(d[0]) + " <> " + all(d[1]) + ")"
}

func (d *disagreement) cost() int { return (&group{members: slices.Concat(d[0], d[1])}).cost() }
