package flinksql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

var timeFunctions = map[string]function{
	"NOW":                   now(instantType),
	"PROCTIME":              now(instantType),
	"CURRENT_TIMESTAMP":     now(instantType),
	"CURRENT_ROW_TIMESTAMP": now(instantType),
	"LOCALTIMESTAMP":        now(timestampType),
	"CURRENT_DATE":          now(dateType),
	"CURRENT_TIME":          now(timeType),
	"LOCALTIME":             now(timeType),

	"EXTRACT":    byCount(2, func(c *call) Expr { return c.extract(c.word(0), 1) }),
	"YEAR":       part("YEAR"),
	"QUARTER":    part("QUARTER"),
	"MONTH":      part("MONTH"),
	"WEEK":       part("WEEK"),
	"DAYOFYEAR":  part("DOY"),
	"DAYOFMONTH": part("DAY"),
	"DAYOFWEEK":  part("DOW"),
	"HOUR":       part("HOUR"),
	"MINUTE":     part("MINUTE"),
	"SECOND":     part("SECOND"),

	"TIMESTAMPADD":  byCount(3, timestampAdd),
	"TIMESTAMPDIFF": byCount(3, timestampDiff),
}

func now(t schema.Type) function {
	return byCount(0, func(c *call) Expr {
		sql := c.scope.ProcessingTime()
		if sql == "" {
			fail(c, "%s is the time at which a record was stored, and here a row has no one record; select it in a subquery", c.Name)
		}
		return storedAt(sql).offCalendar(t)
	})
}

// extracts has a template for each field of EXTRACT.
var extracts = map[string]string{
	"MILLENNIUM": "extract(millennium from $1)", "CENTURY": "extract(century from $1)", "DECADE": "extract(decade from $1)",
	"YEAR": "extract(year from $1)", "ISOYEAR": "extract(isoyear from $1)", "QUARTER": "extract(quarter from $1)",
	"MONTH": "extract(month from $1)", "WEEK": "extract(week from $1)", "DAY": "extract(day from $1)",
	"DOY": "extract(doy from $1)", "DOW": "extract(dow from $1) + 1", "ISODOW": "extract(isodow from $1)",
	"HOUR": "extract(hour from $1)", "MINUTE": "extract(minute from $1)", "SECOND": "extract(second from $1)",
	"MILLISECOND": "extract(milliseconds from $1) % 1000", "MICROSECOND": "extract(microseconds from $1) % 1000000",
	"EPOCH": "extract(epoch from $1)",
}

func part(field string) function {
	return byCount(1, func(c *call) Expr { return c.extract(field, 0) })
}

func (c *call) extract(field string, at int) Expr {
	template, ok := extracts[field]
	if !ok {
		fail(c.Args[0], "EXTRACT of %s is not supported; use one of %s", field, strings.Join(slices.Sorted(maps.Keys(extracts)), ", "))
	}
	return derive(bigintType, "floor("+template+")::bigint", c.timeWith(at, units[field]).onCalendar())
}

// timeWith returns an argument that is temporal and, if it is a TIME, has the unit.
func (c *call) timeWith(i int, u unit) Expr {
	e := c.arg(i, moment)
	if e.Type.Kind == schema.Time && (u.length == 0 || u.length >= day) {
		fail(c.Args[i], "a TIME has no date; use a unit of an hour or less")
	}
	return e
}

func (c *call) unit(i int) unit {
	u, ok := units[c.word(i)]
	if !ok {
		fail(c.Args[i], "%s needs a unit here, such as YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND", c.Name)
	}
	return u
}

// floorTo returns a template for the start of the unit that holds a timestamp. Flink's weeks start on Sunday.
func floorTo(name, timestamp string) string {
	if name == "WEEK" {
		return "date_trunc('week', " + timestamp + " + interval '1 day') - interval '1 day'"
	}
	return "date_trunc('" + name + "', " + timestamp + ")"
}

func floorTime(c *call) Expr {
	u := c.unit(1)
	e := c.timeWith(0, u)
	floor := derive(e.onCalendar().Type, floorTo(c.word(1), "$1"), e.onCalendar())
	if name := c.word(1); name == "WEEK" || name == "DECADE" { // Only these can start before the year 1.
		floor = attempt(floor.Type, "sql_fit_timestamp($1)", floor)
	}
	return floor.offCalendar(e.Type)
}

func ceilTime(c *call) Expr {
	u := c.unit(1)
	e := c.timeWith(0, u)
	template := "sql_fit_timestamp(" + floorTo(c.word(1), "$1 - interval '1 microsecond'") + " + $2)"
	return attempt(e.onCalendar().Type, template, e.onCalendar(), u.constant()).offCalendar(e.Type)
}

// shift adds or subtracts the interval at one index and the time or interval at another.
func (c *call) shift(from, by int, template string) Expr {
	span := c.args[by]
	if c.args[from].Type.Kind == span.Type.Kind {
		if span.Type.Kind == schema.Interval {
			template = "sql_fit_interval(" + template + ")"
		}
		return attempt(span.Type, template, c.args[from], span)
	}
	grain := unit{length: time.Millisecond}
	if i, ok := c.Args[by].(*syntax.Interval); ok && span.Type.Kind != months {
		for grain = units[i.To]; measure(i)%grain.length.Microseconds() != 0; {
			grain.length /= 1000
		}
	} else if span.Type.Kind == months {
		grain = units["MONTH"]
	} else {
		span = derive(span.Type, "date_trunc('milliseconds', $1)", span)
	}
	return shifted(c.timeWith(from, grain), span, grain, template)
}

// shifted applies an interval that is a whole number of grains. The result's type has room for one.
func shifted(e, span Expr, grain unit, template string) Expr {
	t := e.Type
	if t.Kind == schema.Date && grain.length%day != 0 {
		t.Kind = schema.Timestamp
	}
	if grain.length%time.Millisecond != 0 {
		t.Precision = max(t.Precision, microseconds)
	} else if grain.length%time.Second != 0 {
		t.Precision = max(t.Precision, 3)
	}
	return attempt(t, "sql_fit_timestamp("+template+")::"+PostgresType(t), e.onCalendar(), span)
}

func timestampAdd(c *call) Expr {
	u := c.unit(0)
	span := attempt(intervalType, "$1 * $2", c.arg(1, long), u.constant())
	return shifted(c.timeWith(2, u), span, u, "$1 + $2")
}

func timestampDiff(c *call) Expr {
	u := c.unit(0)
	start, stop := c.timeWith(1, u).onCalendar(), c.timeWith(2, u).onCalendar()
	if u.months != 0 {
		return derive(intType, fmt.Sprintf("sql_months_between($1, $2) / %d", u.months), start, stop)
	}
	return attempt(intType, fmt.Sprintf("div(extract(epoch from $2 - $1) * 1000000, %d)::integer", u.length.Microseconds()), start, stop)
}

// ReadsTime reports whether an expression calls NOW() or its like.
func ReadsTime(e syntax.Expr) bool {
	return syntax.Contains(e, func(e syntax.Expr) bool {
		c, ok := e.(*syntax.Call)
		return ok && len(c.Args) == 0 && (timeFunctions[c.Name] != nil || c.Name == "UNIX_TIMESTAMP")
	})
}
