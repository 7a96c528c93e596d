package flinksql

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

func (c conversion) scalar(e Expr, to schema.Type) Expr {
	switch {
	case isText(to):
		return c.toText(e, to)
	case isBytes(to):
		return c.toBytes(e, to)
	case isNumber(to):
		return c.toNumber(e, to)
	case isTemporal(to):
		return c.toTemporal(e, to)
	case isBoolean(to) && isText(e.Type):
		return c.check(to, to, "sql_read_boolean($1, $2)", e)
	case isBoolean(to) && isNumber(e.Type):
		return derive(to, "$1 <> 0", e)
	}
	return e.as(to)
}

func (c conversion) toText(e Expr, to schema.Type) Expr {
	switch from := e.Type; {
	case isBytes(from):
		e = c.check(stringType, to, "sql_read_utf8($1, $2)", e)
	case isBoolean(from):
		e = derive(stringType, "case $1 when true then 'TRUE' when false then 'FALSE' end", e)
	case isFloat(from):
		e = derive(stringType, "sql_java_float($1)", e.exact())
	case isTimestamp(from):
		e = derive(stringType, "coalesce(to_char($1, 'YYYY-MM-DD HH24:MI:SS"+fractionFormat(from.Precision)+"'), $1::text)", e) // It has no format for infinity.
	case !isText(from):
		e = e.key()
	}
	switch {
	case c.explicit && to.Kind == schema.Char:
		return attempt(to, "sql_pad($1, $2, ' ', false)", e, intConstant(to.Precision))
	case e.Type.Precision <= to.Precision:
		return e.as(to)
	case c.explicit:
		return derive(to, "left($1, $2)", e, intConstant(to.Precision))
	}
	return c.check(to, to, fmt.Sprintf("sql_fit_text($1, %d, $2)", to.Precision), e)
}

func fractionFormat(digits int) string {
	if digits == 0 {
		return ""
	}
	return fmt.Sprintf(`.FF%d"%s"`, min(digits, microseconds), strings.Repeat("0", max(0, digits-microseconds)))
}

func (c conversion) toBytes(e Expr, to schema.Type) Expr {
	if isText(e.Type) {
		e = derive(bytesType, "convert_to($1, 'UTF8')", e)
	}
	switch {
	case c.explicit && to.Kind == schema.Binary:
		return attempt(to, "sql_pad_bytes($1, $2)", e, intConstant(to.Precision))
	case e.Type.Precision <= to.Precision:
		return e.as(to)
	case c.explicit:
		return derive(to, "substr($1, 1, $2)", e, intConstant(to.Precision))
	}
	return c.check(to, to, fmt.Sprintf("sql_fit_bytes($1, %d, $2)", to.Precision), e)
}

// exact returns a number as a numeric. A float goes by way of its text, as a cast would keep only 15 digits.
func (e Expr) exact() Expr {
	if isFloat(e.Type) {
		return derive(exactType, "$1::text::numeric", e)
	}
	return derive(exactType, "$1::numeric", e)
}

func (c conversion) toNumber(e Expr, to schema.Type) Expr {
	switch from := e.Type; {
	case isBoolean(from):
		return c.toNumber(derive(schema.Type{Kind: schema.TinyInt}, "$1::integer::smallint", e), to)
	case isText(from):
		return c.fit(c.check(exactType, to, fmt.Sprintf("sql_read_number($1, %t, $2)", !isInteger(to)), e), to)
	case to.Kind == schema.Double, isExact(from) && (to.Kind == schema.Float || to.Nullable().Holds(from)):
		return derive(to, "$1::"+PostgresType(to), e)
	}
	return c.fit(e.exact(), to)
}

// fit rounds a numeric as a CAST to a number does, and checks its range.
func (c conversion) fit(e Expr, to schema.Type) Expr {
	var template string
	switch limits := integers[to.Kind]; to.Kind {
	case schema.Float:
		template = "sql_fit_float($1, 1e-45, 3.4028235e38, $2)::real"
	case schema.Double:
		template = "sql_fit_float($1, 4.9e-324, 1.7976931348623157e308, $2)::double precision"
	case schema.Decimal:
		high := "0" + strings.Repeat("9", wholeDigits(to)) + "." + strings.Repeat("9", to.Scale)
		template = fmt.Sprintf("sql_fit(round($1, %d), -%s, %[2]s, $2)", to.Scale, high)
	default:
		template = fmt.Sprintf("sql_fit(trunc($1), %s, %s, $2)::%s", limits.low, limits.high, PostgresType(to))
	}
	return c.check(to, to, template, e)
}

func (c conversion) toTemporal(e Expr, to schema.Type) Expr {
	fine := schema.Type{Kind: schema.Timestamp, Precision: microseconds}
	switch from := e.Type; {
	case isText(from) && to.Kind == schema.Time:
		e = c.check(finest(timeType), to, "sql_read_time($1, $2)", e)
	case isText(from):
		e = c.check(fine, to, "sql_read_timestamp($1, $2)", e)
	case isTimestamp(from) && isTimestamp(to) && from.Precision <= to.Precision:
		if e.Stored != "" && to.Kind == schema.TimestampLTZ {
			e.Stored = "(" + e.Stored + " || 'Z')"
		} else if e.Stored != "" {
			e.Stored = "rtrim(" + e.Stored + ", 'Z')"
		}
		return e.as(to)
	}
	return e.onCalendar().offCalendar(to)
}

// onCalendar returns a date or a time as a timestamp.
func (e Expr) onCalendar() Expr {
	t := schema.Type{Kind: schema.Timestamp, Precision: e.Type.Precision}
	switch e.Type.Kind {
	case schema.Date:
		return derive(t, "$1::timestamp", e)
	case schema.Time:
		return derive(t, "date '1970-01-01' + $1", e)
	}
	return e
}

// offCalendar returns the part of a timestamp that a temporal type holds, dropping digits that it has no room for.
func (e Expr) offCalendar(to schema.Type) Expr {
	if to.Kind != schema.Date && to.Precision < min(e.Type.Precision, microseconds) {
		step := "1"
		if to.Precision > 0 {
			step = "0." + strings.Repeat("0", to.Precision-1) + "1"
		}
		e = derive(e.Type, "date_bin('"+step+" seconds', $1, timestamp '0001-01-01')", e)
	}
	return derive(to, "$1::"+PostgresType(to), e)
}
