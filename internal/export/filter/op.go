package filter

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// Op is a rule's operator.
type Op string

// The operators. A missing value passes those that start with not_ and fails the others.
const (
	Equals         Op = "equals"
	NotEquals      Op = "not_equals"
	Contains       Op = "contains"
	NotContains    Op = "not_contains"
	BeginsWith     Op = "begins_with"
	NotBeginsWith  Op = "not_begins_with"
	EndsWith       Op = "ends_with"
	NotEndsWith    Op = "not_ends_with"
	In             Op = "in"
	NotIn          Op = "not_in"
	Between        Op = "between"
	NotBetween     Op = "not_between"
	Matches        Op = "matches"
	NotMatches     Op = "not_matches"
	Exists         Op = "exists"
	NotExists      Op = "not_exists"
	Greater        Op = "greater"
	GreaterOrEqual Op = "greater_or_equal"
	Less           Op = "less"
	LessOrEqual    Op = "less_or_equal"
)

// Ops lists every operator.
var Ops = []Op{
	Equals, NotEquals, Contains, NotContains, BeginsWith, NotBeginsWith, EndsWith, NotEndsWith, In, NotIn,
	Between, NotBetween, Matches, NotMatches, Exists, NotExists, Greater, GreaterOrEqual, Less, LessOrEqual,
}

// OpsFor returns the operators that suit a type, in the order of Ops.
func OpsFor(t value.Type) []Op {
	return slices.DeleteFunc(slices.Clone(Ops), func(op Op) bool { return !op.suits(t) })
}

// Arity returns the fewest and the most operands that op takes.
func (op Op) Arity() (fewest, most int) {
	switch positive, _ := op.split(); positive {
	case Exists:
		return 0, 0
	case Between:
		return 2, 2
	case In:
		return 1, MaxOperands
	default:
		return 1, 1
	}
}

func (op Op) split() (positive Op, negated bool) {
	name, negated := strings.CutPrefix(string(op), "not_")
	return Op(name), negated
}

func (op Op) suits(t value.Type) bool {
	switch positive, _ := op.split(); positive {
	case Exists:
		return true
	case Equals, In:
		return t != value.JSON
	case Contains, BeginsWith, EndsWith:
		return isText(t) || isNumeric(t)
	case Matches:
		return isText(t)
	default:
		return t == value.Text || isNumeric(t) || t == value.Date || t == value.DateTime
	}
}

func isText(t value.Type) bool { return t == value.Text || t == value.List }
func isNumeric(t value.Type) bool {
	return t == value.Integer || t == value.Number || t == numberInText
}

func (op Op) checkKnown() error {
	switch {
	case slices.Contains(Ops, op):
		return nil
	case op == "":
		return fault.Invalid("a rule needs an operator, such as equals")
	}
	hint := fault.Suggest(string(op), opNames(Ops))
	if hint == "" {
		hint = "; use one of " + strings.Join(opNames(Ops), ", ")
	}
	return fault.Invalid("unknown operator %s%s", fault.Quote(string(op)), hint)
}

func (op Op) checkSuits(f field.Field) error {
	if op.suits(f.Type) {
		return nil
	}
	return fault.Invalid("%s does not suit %s, whose type is %s; use one of %s",
		op, f.Name, f.Type, strings.Join(opNames(OpsFor(f.Type)), ", "))
}

func (op Op) checkCount(count int) error {
	switch fewest, most := op.Arity(); {
	case fewest <= count && count <= most:
		return nil
	case most == 0:
		return fault.Invalid("%s takes no value", op)
	case most == 2:
		return fault.Invalid("%s takes two values, the lowest and the highest, not %d", op, count)
	case count == 0:
		return fault.Invalid("%s needs a value; to find missing values, use not_exists", op)
	case most == 1:
		return fault.Invalid("%s takes one value, not %d; use in, or a group of rules", op, count)
	default:
		return fault.Limit("a rule takes at most %d values, not %d", MaxOperands, count)
	}
}

func opNames(ops []Op) []string {
	names := make([]string, len(ops))
	for i, op := range ops {
		names[i] = string(op)
	}
	return names
}
