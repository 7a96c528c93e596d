package flinksql

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

var operators = map[string]function{
	"AND":      logical("$1 and $2"),
	"OR":       logical("$1 or $2"),
	"NOT":      total(booleanType, "not $1", truth),
	"IS NULL":  test("$1 is null", anything),
	"IS TRUE":  test("$1 is true", truth),
	"IS FALSE": test("$1 is false", truth),

	"=":                 equality("$1 = $2"),
	"<>":                equality("$1 <> $2"),
	"IS DISTINCT FROM":  func(c *call) Expr { return equality("$1 is distinct from $2")(c).notNullIf(true) },
	"<":                 ordering("$1 < $2", 2),
	"<=":                ordering("$1 <= $2", 2),
	">":                 ordering("$1 > $2", 2),
	">=":                ordering("$1 >= $2", 2),
	"BETWEEN":           ordering("sql_between($1, $2, $3)", 3),
	"BETWEEN SYMMETRIC": ordering("sql_between_symmetric($1, $2, $3)", 3),
	"IN":                in,
	"LIKE":              like,
}

func logical(template string) function {
	return func(c *call) Expr {
		e := total(booleanType, template, truth, truth)(c)
		e.foldable = c.args[0].foldable || c.args[1].foldable // Either can decide the result.
		return e
	}
}

func test(template string, p param) function {
	return func(c *call) Expr { return total(booleanType, template, p)(c).notNullIf(true) }
}

// compared returns the arguments at some indexes, or all, in the type in which they are compared.
func (c *call) compared(indexes ...int) []Expr {
	if indexes == nil {
		for i := range c.args {
			indexes = append(indexes, i)
		}
	}
	operands := each(indexes, func(i int) Expr { return c.args[i] })
	// A literal that stands for a time is read now, so that a mistake in it is found on saving.
	if at := slices.IndexFunc(operands, func(e Expr) bool { return isTemporal(e.Type) }); at >= 0 {
		for n, i := range indexes {
			if l, ok := c.Args[i].(*syntax.Literal); ok && l.Kind == syntax.String {
				operands[n] = temporal(l, operands[at].Type.Kind)
			}
		}
	}
	operands, err := unify(operands...)
	must(c, err)
	return operands
}

func equality(template string) function {
	return func(c *call) Expr {
		c.count(2, 2)
		return derive(booleanType, template, c.compared()...)
	}
}

// sortable returns values of one type ready to be put in order.
func (c *call) sortable(values []Expr) []Expr {
	if t := values[0].Type; t.IsNested() || t.Kind == months {
		fail(c, "%s needs values that have an order, and %s has none", c.Name, t.Kind)
	}
	return each(values, Expr.ordered)
}

func ordering(template string, operands int) function {
	return func(c *call) Expr {
		c.count(operands, operands)
		return derive(booleanType, template, c.sortable(c.compared())...)
	}
}

func in(c *call) Expr {
	c.count(2, many)
	operands := c.compared()
	return derive(booleanType, "$1 = any (array[$2])", operands[0], join(", ", operands[1:]))
}

func like(c *call) Expr {
	c.count(2, 3)
	subject, pattern := c.arg(0, text), c.arg(1, text)
	if len(c.args) == 2 {
		return derive(booleanType, "$1 like sql_like_pattern($2)", subject, pattern)
	}
	escape := c.literal(2, "")
	if utf8.RuneCountInString(escape) != 1 {
		fail(c.Args[2], "ESCAPE needs one character")
	}
	// Refuse a bad constant pattern now. The planner would raise its error, with no row to blame.
	unescaped := strings.NewReplacer(escape+escape, "", escape+"%", "", escape+"_", "").Replace(c.literal(1, ""))
	if strings.Contains(unescaped, escape) {
		fail(c.Args[1], "in this pattern %s must come before %%, _ or itself", escape)
	}
	return derive(booleanType, "$1 like $2 escape $3", subject, pattern, c.args[2])
}
