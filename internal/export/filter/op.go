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

const negation = "not_"

// Ops lists every operator, each followed by its negation if it has one.
var Ops = listOps()

func listOps() (ops []Op) {
	for _, o := range operators {
		ops = append(ops, o.name)
		if o.negatable {
			ops = append(ops, o.name.Negated())
		}
	}
	return ops
}

// Negated returns the negation of a positive operator.
func (op Op) Negated() Op { return negation + op }

// OpsFor returns the operators that suit a field, in the order of Ops.
func OpsFor(f field.Field) []Op {
	return slices.DeleteFunc(slices.Clone(Ops), func(op Op) bool { return !op.suits(compared(f).Type) })
}

// Arity returns the fewest and the most operands that one of Ops takes.
func (op Op) Arity() (fewest, most int) {
	o, _ := op.resolve()
	return o.fewest, o.most
}

// resolve returns the positive operator of one of Ops, and whether op is its negation.
func (op Op) resolve() (_ *operator, negated bool) {
	name, negated := strings.CutPrefix(string(op), negation)
	return &operators[slices.IndexFunc(operators, func(o operator) bool { return o.name == Op(name) })], negated
}

func (op Op) suits(t value.Type) bool {
	o, _ := op.resolve()
	return o.family.suits(t)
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
	f = compared(f)
	if op.suits(f.Type) {
		return nil
	}
	if o, _ := op.resolve(); o.family == timing && f.IsKey() && f.Type == value.Text {
		return fault.Invalid("%s does not suit %s, whose type is text; declare that key as a date or a datetime", op, f.Name)
	}
	return fault.Invalid("%s does not suit %s, whose type is %s; use one of %s",
		op, f.Name, f.Type, strings.Join(opNames(OpsFor(f)), ", "))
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
