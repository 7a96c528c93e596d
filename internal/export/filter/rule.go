package filter

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// maxOperandFaults keeps the answer to a long list of the wrong type readable.
const maxOperandFaults = 10

// rule is a positive operator with its operands in the form that both engines compare.
type rule struct {
	// source is the field that is read, and field what its value, or each value of its list, is compared as.
	source, field field.Field
	// readAs is the field's type, or numberInText. A value that does not have its shape counts as missing.
	readAs   value.Type
	op       *operator
	negated  bool
	folds    bool
	operands []string

	set      map[string]bool // For equality: the operands.
	pattern  *regexp.Regexp  // For regex: its one operand is the same pattern for PostgreSQL.
	from, to time.Duration   // For timing: see Window.
}

// compared returns the field whose name and type decide how a rule on f compares. For a related field that is the far one.
func compared(f field.Field) field.Field {
	far := f.Far()
	if !f.Via.Incoming {
		far.Type = f.Type // An action may have changed it.
	}
	return far
}

func newRule(source field.Field, n *Node, budget *PatternBudget) (*rule, error) {
	f := compared(source)
	r := &rule{source: source, field: f, readAs: f.Type}
	r.op, r.negated = n.Op.resolve()
	if r.op.family == timing {
		return r, r.readWindow(n.Value[0])
	}
	if r.op.family == regex {
		pattern, translated, err := compilePattern(n.Value[0], n.CaseSensitive, budget)
		r.pattern, r.operands = pattern, []string{translated}
		return r, err
	}
	if f.Type == value.Text && r.op.family == ordering && allNumbers(n.Value) {
		// Bounds may come in either order. A stream may have been saved when they were compared as texts, where 10 comes before 9.
		r.readAs = numberInText
		r.operands = slices.SortedFunc(slices.Values(n.Value), r.compare)
		return r, nil
	}
	r.folds = isText(f.Type) && !n.CaseSensitive
	if err := r.readOperands(n.Value); err != nil {
		return nil, err
	}
	if r.op.family == ordering && !slices.IsSortedFunc(r.operands, r.compare) {
		return nil, fault.Invalid("%s comes after %s; put the lowest value first", fault.Quote(n.Value[0]), fault.Quote(n.Value[1]))
	}
	if r.op.family == equality {
		r.set = make(map[string]bool, len(r.operands))
		for _, operand := range r.operands {
			r.set[operand] = true
		}
	}
	return r, nil
}

func allNumbers(operands Operands) bool {
	return !slices.ContainsFunc(operands, func(operand string) bool { return !isCanonical(numberInText, operand) })
}

func (r *rule) readOperands(typed Operands) error {
	var faults []error
	for i, text := range typed {
		operand, err := value.Parse(r.operandType(), text)
		if err == nil {
			r.operands = append(r.operands, r.normalize(operand))
			continue
		}
		err = fault.Invalid("%s %v; the type of %s is %s", fault.Quote(text), err, r.field.Name, r.field.Type)
		if len(typed) > 1 {
			err = fault.At(err, i)
		}
		faults = append(faults, err)
		if len(faults) == maxOperandFaults {
			break
		}
	}
	return errors.Join(faults...)
}

func (r *rule) operandType() value.Type {
	switch {
	case isText(r.field.Type) || r.op.family == search:
		return value.Text
	case isNumeric(r.field.Type):
		return value.Number
	}
	return r.field.Type
}

// normalize gives an operand the form that the rule compares.
func (r *rule) normalize(operand string) string {
	if r.operandType() == value.Number {
		return value.TrimScale(operand)
	}
	startsWithType := r.field.Name == field.EntityType || r.field.Name == field.OriginEntityCode || r.field.Name == field.Codes
	if startsWithType && isText(r.field.Type) && r.op.anchored && !strings.HasPrefix(operand, "/") {
		operand = "/" + operand
	}
	if r.folds {
		return Fold(operand)
	}
	return operand
}

// compare orders two canonical texts, which are folded already if the rule folds.
func (r *rule) compare(a, b string) int {
	switch {
	case isNumeric(r.readAs):
		var x, y apd.Decimal
		_, _, _ = x.SetString(strings.TrimSpace(a)) // A text with the shape of a number always parses.
		_, _, _ = y.SetString(strings.TrimSpace(b))
		return x.Cmp(&y)
	case r.field.Type == value.DateTime:
		// The Z would sort 00:00:00Z after 00:00:00.5Z.
		return strings.Compare(strings.TrimSuffix(a, "Z"), strings.TrimSuffix(b, "Z"))
	}
	return strings.Compare(a, b)
}
