package flinksql

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
	"github.com/sluice/sluice/internal/datastream/schema"
)

var timeTextFunctions = map[string]function{
	"TO_TIMESTAMP": func(c *call) Expr { return c.readTime(2, pattern.Reading{}).offCalendar(timestampType) },
	"TO_DATE": func(c *call) Expr {
		return c.readTime(2, pattern.Reading{Lenient: true, Offset: true}).offCalendar(dateType)
	},
	"TO_TIMESTAMP_LTZ": toInstant,
	"UNIX_TIMESTAMP":   unixTimestamp,
	"FROM_UNIXTIME":    fromUnixTime,
	"DATE_FORMAT":      byCount(2, dateFormat),
	"CONVERT_TZ":       byCount(3, convertZone),
}

const defaultPattern = "yyyy-MM-dd HH:mm:ss"

func readDefault(e Expr) Expr {
	return derive(finest(timestampType), "sql_read_timestamp($1, null)", e).nullable()
}

// readTime reads the first argument by the pattern in the second, if there is one. What does not fit is null.
func (c *call) readTime(most int, reading pattern.Reading) Expr {
	c.count(1, most)
	if len(c.args) == 1 {
		return readDefault(c.arg(0, text))
	}
	regexp, groups, err := pattern.DateReader(c.literal(1, ""), reading)
	must(c.Args[1], err)
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(groups), "[]"), " ", ",")
	return derive(finest(timestampType), "sql_parse_timestamp($1, $2, '{"+numbers+"}')", c.arg(0, text), textConstant(regexp)).nullable()
}

// writeTime writes a timestamp by the pattern in the second argument, if there is one.
func (c *call) writeTime(e Expr) Expr {
	format, err := pattern.DateWriter(c.literal(1, defaultPattern))
	must(c.Args[len(c.Args)-1], err)
	return derive(stringType, "to_char($1, $2)", e, textConstant(format))
}

func fromEpoch(e Expr, millisecondsEach int) Expr {
	return derive(instantType, "sql_from_epoch($1 * $2)", e.exact(), intConstant(millisecondsEach)).nullable()
}

func toInstant(c *call) Expr {
	c.count(1, 3)
	if isText(c.args[0].Type) {
		e := c.readTime(3, pattern.Reading{Offset: true})
		if len(c.args) == 3 {
			e = inUTC(e, c.arg(2, text))
		}
		return e.offCalendar(instantType)
	}
	c.count(1, 2)
	if len(c.args) == 1 {
		return fromEpoch(c.arg(0, number), 1)
	}
	precision, known := c.smallLiteral(1)
	if !known || precision != 0 && precision != 3 {
		fail(c.Args[1], "TO_TIMESTAMP_LTZ needs the number 0 here for seconds, or 3 for milliseconds")
	}
	return fromEpoch(c.arg(0, number), map[int]int{0: 1000, 3: 1}[precision])
}

func zone(name Expr) Expr { return attempt(stringType, "sql_zone($1)", name) }

func inUTC(local, zoneName Expr) Expr {
	return attempt(local.Type, "sql_fit_timestamp($1 at time zone $2 at time zone 'UTC')", local, zone(zoneName))
}

func unixTimestamp(c *call) Expr {
	c.count(0, 2)
	const seconds = "floor(extract(epoch from $1))::bigint"
	if len(c.args) == 0 {
		return derive(bigintType, seconds, now(instantType)(c))
	}
	return derive(bigintType, seconds, c.readTime(2, pattern.Reading{Lenient: true, Offset: true}))
}

func fromUnixTime(c *call) Expr {
	c.count(1, 2)
	return c.writeTime(fromEpoch(c.arg(0, number), 1000))
}

func dateFormat(c *call) Expr {
	if isText(c.args[0].Type) {
		return c.writeTime(readDefault(c.args[0]))
	}
	return c.writeTime(c.arg(0, param{name: "a timestamp, a date or text", accepts: hasDate, as: schema.Type{Kind: schema.Timestamp}}).onCalendar())
}

func convertZone(c *call) Expr {
	instant := inUTC(readDefault(c.arg(0, text)), c.arg(1, text))
	return attempt(stringType, "to_char($1 at time zone 'UTC' at time zone $2, 'YYYY-MM-DD HH24:MI:SS')", instant, zone(c.arg(2, text)))
}
