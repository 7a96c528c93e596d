package filter

// A new operator is an entry in operators. The API lists it in the enum Operator of schema.graphql,
// and the console has its wording in web/src/streams/definition/filter.ts.

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/value"
)

// The positive operators. A missing value fails them, and passes their negations.
const (
	Equals         Op = "equals"
	Contains       Op = "contains"
	BeginsWith     Op = "begins_with"
	EndsWith       Op = "ends_with"
	In             Op = "in"
	Between        Op = "between"
	Matches        Op = "matches"
	Exists         Op = "exists"
	Greater        Op = "greater"
	GreaterOrEqual Op = "greater_or_equal"
	Less           Op = "less"
	LessOrEqual    Op = "less_or_equal"
	WithinLast     Op = "within_last"
	WithinNext     Op = "within_next"
)

// family says which types an operator suits, and how its operands and a record's value are prepared.
type family int

const (
	presence family = iota // It asks only whether there is a value.
	equality               // It compares whole values.
	search                 // It looks for a piece of the value's text.
	regex                  // Its operand is a regular expression.
	ordering               // It asks where the value lies beside its operands.
	timing                 // It asks how far the value lies from the present time.
)

// operator is all that is particular to a positive operator.
type operator struct {
	name   Op
	family family
	// fewest and most bound the number of its operands.
	fewest, most int
	// negatable gives it a twin whose name starts with not_.
	negatable bool
	// anchored says that its operands match from the start of a value. They may then leave out an entity type's slash.
	anchored bool
	// direction is set in the family timing. See within.
	direction time.Duration
	// test and sql must agree. Each is given a value that is present, in the form that the rule compares.
	// sql uses no LIKE, so that no operand can act as a wildcard.
	test func(r *rule, text string) bool
	sql  func(r *rule, w sqlWriter, text string) string
}

var operators = []operator{
	oneOf(Equals, 1),
	{
		name: Contains, family: search, fewest: 1, most: 1, negatable: true,
		test: func(r *rule, text string) bool { return strings.Contains(text, r.operands[0]) },
		sql: func(r *rule, w sqlWriter, text string) string {
			return "strpos(" + text + ", " + w.text(r.operands[0]) + ") > 0"
		},
	},
	{
		name: BeginsWith, family: search, fewest: 1, most: 1, negatable: true, anchored: true,
		test: func(r *rule, text string) bool { return strings.HasPrefix(text, r.operands[0]) },
		sql: func(r *rule, w sqlWriter, text string) string {
			return "starts_with(" + text + ", " + w.text(r.operands[0]) + ")"
		},
	},
	{
		name: EndsWith, family: search, fewest: 1, most: 1, negatable: true,
		test: func(r *rule, text string) bool { return strings.HasSuffix(text, r.operands[0]) },
		sql: func(r *rule, w sqlWriter, text string) string {
			return fmt.Sprintf("right(%s, char_length(%[2]s)) = %[2]s", text, w.text(r.operands[0]))
		},
	},
	oneOf(In, MaxOperands),
	{
		name: Between, family: ordering, fewest: 2, most: 2, negatable: true,
		test: isBetween,
		sql: func(r *rule, w sqlWriter, text string) string {
			return text + " between " + r.orderedSQL(w.text(r.operands[0])) + " and " + r.orderedSQL(w.text(r.operands[1]))
		},
	},
	{
		name: Matches, family: regex, fewest: 1, most: 1, negatable: true,
		test: func(r *rule, text string) bool { return r.pattern.MatchString(text) },
		sql:  func(r *rule, w sqlWriter, text string) string { return text + " ~ " + w.text(r.operands[0]) },
	},
	{
		name: Exists, family: presence, negatable: true,
		test: func(*rule, string) bool { return true },
		sql:  func(_ *rule, _ sqlWriter, text string) string { return text + " is not null" },
	},
	comparison(Greater, ">", func(order int) bool { return order > 0 }),
	comparison(GreaterOrEqual, ">=", func(order int) bool { return order >= 0 }),
	comparison(Less, "<", func(order int) bool { return order < 0 }),
	comparison(LessOrEqual, "<=", func(order int) bool { return order <= 0 }),
	within(WithinLast, -1),
	within(WithinNext, 1),
}

func isBetween(r *rule, text string) bool {
	return r.compare(text, r.operands[0]) >= 0 && r.compare(text, r.operands[1]) <= 0
}

// oneOf returns an operator that passes a value which equals one of its operands.
func oneOf(name Op, most int) operator {
	return operator{
		name: name, family: equality, fewest: 1, most: most, negatable: true, anchored: true,
		test: func(r *rule, text string) bool { return r.set[text] },
		sql: func(r *rule, w sqlWriter, text string) string {
			if len(r.operands) == 1 {
				return text + " = " + w.text(r.operands[0])
			}
			return text + " = any(" + w.bind(slices.Clone(r.operands)) + "::text[])"
		},
	}
}

// comparison returns an operator with a sign in SQL. passes is given the result of rule.compare.
func comparison(name Op, sign string, passes func(order int) bool) operator {
	return operator{
		name: name, family: ordering, fewest: 1, most: 1,
		test: func(r *rule, text string) bool { return passes(r.compare(text, r.operands[0])) },
		sql: func(r *rule, w sqlWriter, text string) string {
			return text + " " + sign + " " + r.orderedSQL(w.text(r.operands[0]))
		},
	}
}

func (f family) suits(t value.Type) bool {
	switch f {
	case presence:
		return true
	case equality:
		return t != value.JSON
	case search:
		return isText(t) || isNumeric(t)
	case regex:
		return isText(t)
	case timing:
		return t == value.Date || t == value.DateTime
	default:
		return t == value.Text || isNumeric(t) || t == value.Date || t == value.DateTime
	}
}
