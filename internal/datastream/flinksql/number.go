package flinksql

import "github.com/sluice/sluice/internal/datastream/schema"

var numberFunctions = map[string]function{
	"ABS":      byCount(1, func(c *call) Expr { return keepingType(c.arg(0, number), "abs($1)") }),
	"SIGN":     byCount(1, sign),
	"FLOOR":    byCount(1, whole("floor($1)"), floorTime),
	"CEIL":     byCount(1, whole("ceil($1)"), ceilTime),
	"CEILING":  byCount(1, whole("ceil($1)"), ceilTime),
	"ROUND":    rounding("round($1, $2)"),
	"TRUNCATE": rounding("trunc($1, $2)"),

	"POWER": risky(doubleType, "power($1, $2)", double, double),
	"SQRT":  risky(doubleType, "sqrt($1)", double),
	"EXP":   risky(doubleType, "exp($1)", double),
	"LN":    logarithm,
	"LOG10": risky(doubleType, "log($1)", double),
	"LOG2":  risky(doubleType, "ln($1) / ln(2::double precision)", double),
	"LOG":   byCount(1, logarithm, logarithmToBase),

	"SIN":     total(doubleType, "sin($1)", double),
	"COS":     total(doubleType, "cos($1)", double),
	"TAN":     total(doubleType, "tan($1)", double),
	"COT":     risky(doubleType, "sql_finite(cot($1))", double),
	"ASIN":    risky(doubleType, "asin($1)", double),
	"ACOS":    risky(doubleType, "acos($1)", double),
	"ATAN":    total(doubleType, "atan($1)", double),
	"ATAN2":   total(doubleType, "atan2($1, $2)", double, double),
	"SINH":    risky(doubleType, "sql_finite(sinh($1))", double),
	"COSH":    risky(doubleType, "sql_finite(cosh($1))", double),
	"TANH":    total(doubleType, "tanh($1)", double),
	"DEGREES": risky(doubleType, "degrees($1)", double),
	"RADIANS": risky(doubleType, "radians($1)", double),
	"PI":      total(doubleType, "pi()"),
	"E":       total(doubleType, "exp(1::double precision)"),

	"RAND":         unrepeatable(total(doubleType, "random()")),
	"RAND_INTEGER": unrepeatable(total(intType, "floor(random() * $1)::integer", integer)),
}

var logarithm = risky(doubleType, "ln($1)", double)

func logarithmToBase(c *call) Expr {
	return attempt(doubleType, "$2 / $1", attempt(doubleType, "ln($1)", c.arg(0, double)), attempt(doubleType, "ln($1)", c.arg(1, double)))
}

func sign(c *call) Expr {
	e := c.arg(0, number)
	t := e.Type
	if t.Kind == schema.Decimal {
		t = fitDecimal(max(wholeDigits(t), 1), t.Scale)
	}
	return derive(t, "sign($1)::"+PostgresType(t), e)
}

// whole rounds a number up or down.
func whole(template string) function {
	return func(c *call) Expr {
		switch e := c.arg(0, number); {
		case isInteger(e.Type):
			return e
		case isFloat(e.Type):
			return derive(e.Type, template+"::"+PostgresType(e.Type), e)
		default:
			return derive(decimal(e.Type.Precision, 0), template, e)
		}
	}
}

func rounding(template string) function {
	return func(c *call) Expr {
		c.count(1, 2)
		e, places, digits, known := c.arg(0, number), intConstant(0), 0, true
		if len(c.args) == 2 {
			places = c.arg(1, integer)
			digits, known = c.smallLiteral(1)
		}
		t := e.Type
		if known && t.Kind == schema.Decimal && digits < t.Scale {
			t = fitDecimal(wholeDigits(t)+1, max(digits, 0))
		}
		rounded := derive(t, template, e.exact(), places)
		if known && digits >= 0 && t.Kind == schema.Decimal {
			return rounded
		}
		return conversion{}.fit(rounded, t)
	}
}
