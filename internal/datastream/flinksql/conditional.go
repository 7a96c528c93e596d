package flinksql

import "slices"

var conditionalFunctions = map[string]function{
	"CASE":     searchedCase,
	"IF":       byCount(3, searchedCase),
	"CASE OF":  simpleCase,
	"COALESCE": coalesce,
	"IFNULL":   byCount(2, coalesce),
	"NVL":      byCount(2, coalesce),
	"NULLIF":   nullIf,
	"GREATEST": extreme("sql_greatest(variadic array[$1])"),
	"LEAST":    extreme("sql_least(variadic array[$1])"),
}

// branches returns the indexes of a CASE's tests, which start at first and alternate with results.
func (c *call) branches(first int) []int {
	c.count(first+3, many)
	if (len(c.args)-first)%2 == 0 {
		fail(c, "%s is not a function", c.Name)
	}
	var tests []int
	for i := first; i < len(c.args)-1; i += 2 {
		tests = append(tests, i)
	}
	return tests
}

func searchedCase(c *call) Expr {
	at := c.branches(0)
	tests := each(at, func(i int) Expr { return c.arg(i, truth) })
	e := c.choose(join("", nil), tests, at)
	e.foldable = slices.ContainsFunc(tests, func(e Expr) bool { return e.foldable })
	return e
}

func simpleCase(c *call) Expr {
	at := c.branches(1)
	operands := c.compared(append([]int{0}, at...)...)
	e := c.choose(operands[0], operands[1:], at)
	e.foldable = join("", operands).foldable || operands[0].foldable
	return e
}

// choose builds a CASE whose tests are the arguments at some indexes.
func (c *call) choose(operand Expr, tests []Expr, at []int) Expr {
	results := each(at, func(i int) Expr { return c.args[i+1] })
	results, t := c.common(append(results, c.args[len(c.args)-1]))
	var parts []Expr
	for i, test := range tests {
		parts = append(parts, join(" then ", []Expr{test, results[i]}))
	}
	return derive(t, "case $1 when $2 else $3 end", operand, join(" when ", parts), results[len(tests)]).notNullIf(t.NotNull)
}

func coalesce(c *call) Expr {
	c.count(1, many)
	values, t := c.common(c.args)
	e := derive(t, "coalesce($1)", join(", ", values))
	e.foldable = values[0].foldable
	return e.notNullIf(slices.ContainsFunc(values, func(e Expr) bool { return e.Type.NotNull }))
}

func nullIf(c *call) Expr {
	c.count(2, 2)
	operands := c.compared()
	e := derive(operands[0].Type, "nullif($1, $2)", operands...).nullable()
	if c.args[0].Type.Kind == Null {
		return e
	}
	return widen(e, c.args[0].Type)
}

// extreme is null if any argument is, where PostgreSQL's own GREATEST and LEAST skip nulls.
func extreme(template string) function {
	return func(c *call) Expr {
		c.count(1, many)
		values, t := c.common(c.args)
		return derive(t, template, join(", ", c.sortable(values)))
	}
}
