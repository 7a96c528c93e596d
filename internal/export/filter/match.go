package filter

import (
	"slices"
	"strings"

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
	v := get(r.field)
	if r.field.Type == value.List {
		return slices.ContainsFunc(v.Items(), r.test) != r.negated
	}
	return (v.Present && isCanonical(r.readAs, v.Text) && r.test(v.Text)) != r.negated
}

func (r *rule) test(text string) bool {
	if r.op == Exists {
		return true
	}
	if r.folds {
		text = Fold(text)
	}
	switch operand := r.operands[0]; r.op {
	case In:
		if r.field.Type == value.Number {
			text = value.TrimScale(text)
		}
		return r.set[text]
	case Contains:
		return strings.Contains(text, operand)
	case BeginsWith:
		return strings.HasPrefix(text, operand)
	case EndsWith:
		return strings.HasSuffix(text, operand)
	case Matches:
		return r.pattern.MatchString(text)
	case Between:
		return r.compare(text, operand) >= 0 && r.compare(text, r.operands[1]) <= 0
	case Greater:
		return r.compare(text, operand) > 0
	case GreaterOrEqual:
		return r.compare(text, operand) >= 0
	case Less:
		return r.compare(text, operand) < 0
	default:
		return r.compare(text, operand) <= 0
	}
}
