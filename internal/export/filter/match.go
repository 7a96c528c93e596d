package filter

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

type getter = func(field.Field) value.Value

// Match reports whether the record whose values get returns passes the filter.
func (f *Filter) Match(get func(field.Field) value.Value) bool {
	return f.root == nil || f.root.match(get)
}

func (g *group) match(get getter) bool {
	for _, member := range g.members {
		if member.match(get) == g.any {
			return g.any
		}
	}
	return !g.any
}

func (r *rule) match(get getter) bool {
	v := get(r.source)
	if r.op.family == timing {
		r = r.at(get(field.Now))
	}
	switch {
	case r.source.Via.Incoming && v.Text == field.TooLong:
		return true // The rule cannot be decided. The record is parked, unless other rules leave it out.
	case r.source.Type == value.List:
		return slices.ContainsFunc(v.Items(), r.test) != r.negated
	}
	return (v.Present && r.test(v.Text)) != r.negated
}

func (r *rule) test(text string) bool {
	return isCanonical(r.readAs, text) && r.op.test(r, r.form(text))
}

// form is the Go counterpart of formSQL. Ordering is left to rule.compare.
func (r *rule) form(text string) string {
	switch {
	case r.op.family == presence:
		return text
	case r.folds:
		return Fold(text)
	case r.op.family == equality && r.field.Type == value.Number:
		return value.TrimScale(text)
	}
	return text
}
