package flinksql

import (
	"fmt"

	"github.com/sluice/sluice/internal/datastream/schema"
)

var arithmeticOperators = map[string]function{
	"+":        byCount(2, add),
	"-":        byCount(2, subtract),
	"*":        byCount(2, multiply),
	"/":        byCount(2, divide),
	"%":        byCount(2, remainder),
	"MOD":      byCount(2, remainder),
	"NEGATE":   byCount(1, negate),
	"POSITIVE": byCount(1, func(c *call) Expr { return c.arg(0, signed) }),
}

var signed = param{name: "a number or an interval", accepts: func(t schema.Type) bool { return isNumber(t) || isSpan(t) }, as: intType}

func add(c *call) Expr {
	switch a, b := c.args[0], c.args[1]; {
	case isSpan(b.Type):
		return c.shift(0, 1, "$1 + $2")
	case isSpan(a.Type):
		return c.shift(1, 0, "$1 + $2")
	case isText(a.Type) && isText(b.Type):
		fail(c, "+ adds numbers; join text with ||")
	}
	return c.calculate("$1 + $2", sumDigits)
}

func subtract(c *call) Expr {
	switch a, b := c.args[0], c.args[1]; {
	case isSpan(b.Type):
		return c.shift(0, 1, "$1 - $2")
	case isTemporal(a.Type) && isTemporal(b.Type):
		fail(c, "subtracting times is not supported; use TIMESTAMPDIFF(SECOND, earlier, later)")
	}
	return c.calculate("$1 - $2", sumDigits)
}

func sumDigits(a, b schema.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

func multiply(c *call) Expr {
	for i, e := range c.args {
		if e.Type.Kind == months {
			return attempt(monthsType, "$1 * $2", e, c.arg(1-i, integer))
		} else if isSpan(e.Type) {
			return attempt(intervalType, "sql_fit_interval($1 * $2)", e, c.arg(1-i, double))
		}
	}
	return c.calculate("$1 * $2", func(a, b schema.Type) (int, int) { return wholeDigits(a) + wholeDigits(b) + 1, a.Scale + b.Scale })
}

// decimalQuotient gives the dividend more digits than any result keeps, as PostgreSQL takes the quotient's from it.
const decimalQuotient = "($1 + 0e-60) / $2"

func divide(c *call) Expr {
	template := "$1 / $2"
	switch t, _ := Common(c.args[0].Type, c.args[1].Type); {
	case c.args[0].Type.Kind == schema.Interval:
		return attempt(intervalType, "sql_fit_interval($1 / $2)", c.args[0], c.arg(1, double))
	case t.Kind == schema.Decimal:
		template = decimalQuotient
	}
	return c.calculate(template, func(a, b schema.Type) (int, int) { return wholeDigits(a) + b.Scale, max(6, a.Scale+b.Precision+1) })
}

func remainder(c *call) Expr {
	a, b := c.arg(0, number), c.arg(1, number)
	if t := commonNumber(a.Type, b.Type); isFloat(t) {
		return conversion{}.fit(attempt(exactType, "$1 % $2", a.exact(), b.exact()), t)
	}
	return c.calculate("$1 % $2", func(a, b schema.Type) (int, int) { return min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale) })
}

// calculate applies an operator to two numbers. digits gives those of the result where it is a DECIMAL.
func (c *call) calculate(template string, digits func(a, b schema.Type) (whole, scale int)) Expr {
	a, b := c.arg(0, number), c.arg(1, number)
	t := commonNumber(a.Type, b.Type)
	if t.Kind != schema.Decimal {
		return within(attempt(t, template, widen(a, t), widen(b, t)))
	}
	whole, scale := digits(asDecimal(a.Type), asDecimal(b.Type))
	t = fitDecimal(whole, scale)
	build := builder(derive)
	if c.Name != "+" && c.Name != "-" && c.Name != "*" {
		build = attempt
	}
	switch e := build(t, template, a.exact(), b.exact()); {
	case wholeDigits(t) < whole || t.Scale < scale:
		return conversion{}.fit(e, t)
	case template == decimalQuotient:
		return derive(t, fmt.Sprintf("round($1, %d)", t.Scale), e)
	default:
		return e
	}
}

// within checks the range of a TINYINT. PostgreSQL checks those of the other integers, which are its own.
func within(e Expr) Expr {
	if e.Type.Kind == schema.TinyInt {
		return conversion{}.fit(e.exact(), e.Type)
	}
	return e
}

func negate(c *call) Expr { return keepingType(c.arg(0, signed), "- $1") }

// keepingType changes a number's sign, which fails for the least integer.
func keepingType(e Expr, template string) Expr {
	if isInteger(e.Type) {
		return within(attempt(e.Type, template, e))
	}
	return derive(e.Type, template, e)
}
