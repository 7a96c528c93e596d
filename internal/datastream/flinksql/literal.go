package flinksql

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

func literal(l *syntax.Literal) Expr {
	switch l.Kind {
	case syntax.Null:
		return null(nullType)
	case syntax.Boolean:
		return boolConstant(l.Text == "TRUE")
	case syntax.String:
		return textConstant(l.Text)
	case syntax.Bytes:
		bytes, _ := hex.DecodeString(l.Text) // The lexer has checked it.
		return textConstant(base64.StdEncoding.EncodeToString(bytes)).read(bytesType)
	case syntax.Number:
		return parsed(l, numberType(l))
	}
	return temporal(l, schema.Kind(l.Kind))
}

func numberType(l *syntax.Literal) schema.Type {
	if strings.ContainsAny(l.Text, "eE") {
		return doubleType
	}
	if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil {
		if n == int64(int32(n)) {
			return intType
		}
		return bigintType
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(l.Text, "-0"), ".")
	digits := len(whole) + len(fraction)
	if digits > schema.MaxDecimalDigits {
		fail(l, "a number has at most %d digits; add E0 to make it a DOUBLE", schema.MaxDecimalDigits)
	}
	return decimal(min(max(digits, len(fraction)+1), schema.MaxDecimalDigits), len(fraction))
}

var fractionOfSecond = regexp.MustCompile(`\.(\d{1,9})`)

// temporal reads a literal as a date, a time or a timestamp, whose precision is that of its text.
func temporal(l *syntax.Literal, kind schema.Kind) Expr {
	t := schema.Type{Kind: kind}
	if fraction := fractionOfSecond.FindStringSubmatch(l.Text); fraction != nil && kind != schema.Date {
		t.Precision = len(fraction[1])
	}
	return parsed(l, t)
}

func parsed(l *syntax.Literal, t schema.Type) Expr {
	text, err := t.Parse(l.Text)
	switch {
	case err != nil:
		fail(l, "%s %v", fault.Quote(l.Text), err)
	case hasDate(t) && strings.HasPrefix(text, "0000"):
		fail(l, "%s lies before the year 1", fault.Quote(l.Text))
	case isTemporal(t) && t.Precision > microseconds:
		return textConstant(text).read(t)
	}
	return constant(text, t)
}

// unit is a length of time: a number of months or a fixed duration.
type unit struct {
	months int64
	length time.Duration
}

const day = 24 * time.Hour

var units = map[string]unit{
	"MILLENNIUM": {months: 12000}, "CENTURY": {months: 1200}, "DECADE": {months: 120},
	"YEAR": {months: 12}, "QUARTER": {months: 3}, "MONTH": {months: 1},
	"WEEK": {length: 7 * day}, "DAY": {length: day}, "HOUR": {length: time.Hour}, "MINUTE": {length: time.Minute},
	"SECOND": {length: time.Second}, "MILLISECOND": {length: time.Millisecond}, "MICROSECOND": {length: time.Microsecond},
}

func (u unit) constant() Expr {
	if u.months != 0 {
		return constant(fmt.Sprint(u.months, " months"), monthsType)
	}
	return constant(fmt.Sprint(u.length.Microseconds(), " microseconds"), intervalType)
}

// intervalField is a unit of an interval's text, with what comes before it when another does.
type intervalField struct{ name, later string }

var intervalRanges = [][]intervalField{
	{{"YEAR", ""}, {"MONTH", `-(0?\d|1[01])`}},
	{{"DAY", ""}, {"HOUR", ` ([01]?\d|2[0-3])`}, {"MINUTE", `:([0-5]?\d)`}, {"SECOND", `:([0-5]?\d)`}},
	{{"QUARTER", ""}},
	{{"WEEK", ""}},
}

// fieldsOf returns the fields of an interval's text, from the first to the last.
func fieldsOf(i *syntax.Interval) []intervalField {
	for _, fields := range intervalRanges {
		from := slices.IndexFunc(fields, func(f intervalField) bool { return f.name == i.From })
		to := slices.IndexFunc(fields, func(f intervalField) bool { return f.name == i.To })
		if 0 <= from && from <= to {
			return fields[from : to+1]
		}
	}
	fail(i, "there is no interval %s TO %s", i.From, i.To)
	return nil
}

// measure returns an interval's months or microseconds, whichever it has.
func measure(i *syntax.Interval) int64 {
	fields := fieldsOf(i)
	pattern := `^\s*([-+]?)(\d{1,12})`
	for _, f := range fields[1:] {
		pattern += f.later
	}
	parts := regexp.MustCompile(pattern + `(?:\.(\d{1,6}))?\s*$`).FindStringSubmatch(i.Text)
	if parts == nil || parts[len(parts)-1] != "" && i.To != "SECOND" {
		fail(i, "%s does not fit this interval's unit; write one such as INTERVAL '1.5' SECOND or INTERVAL '2 03:30' DAY TO MINUTE", fault.Quote(i.Text))
	}
	total, _ := strconv.ParseInt((parts[len(parts)-1] + "000000")[:6], 10, 64)
	for n, f := range fields {
		count, _ := strconv.ParseInt(parts[2+n], 10, 64)
		u := units[f.name]
		if float64(count)*(float64(u.months)/12+u.length.Hours()/24/365) > 10_000 {
			fail(i, "an interval is at most 10000 years")
		}
		total += count * (u.months + u.length.Microseconds())
	}
	if i.Negative != (parts[1] == "-") {
		return -total
	}
	return total
}

func interval(i *syntax.Interval) Expr {
	if units[i.From].months != 0 {
		return constant(fmt.Sprint(measure(i), " months"), monthsType)
	}
	return constant(fmt.Sprint(measure(i), " microseconds"), intervalType)
}

// Duration returns the length of an interval literal of days to seconds, which may be zero or negative.
func Duration(e syntax.Expr) (_ time.Duration, err error) {
	defer syntax.Recover(&err)
	i, ok := e.(*syntax.Interval)
	if !ok || units[i.From].months != 0 {
		fail(e, "expected an interval of days, hours, minutes or seconds, such as INTERVAL '5' MINUTE")
	}
	length := measure(i)
	if max(length, -length) > (36500 * day).Microseconds() {
		fail(e, "this interval can be at most 36500 days")
	}
	return time.Duration(length) * time.Microsecond, nil
}
