package flinksql

import (
	"slices"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// months is the kind of an interval of years and months. It exists only within an expression.
const months schema.Kind = "INTERVAL YEAR TO MONTH"

// microseconds is the precision of PostgreSQL's times.
const microseconds = 6

var (
	nullType      = schema.Type{Kind: Null}
	stringType    = schema.Type{Kind: schema.Varchar, Precision: schema.MaxLength}
	bytesType     = schema.Type{Kind: schema.Varbinary, Precision: schema.MaxLength}
	booleanType   = schema.Type{Kind: schema.Boolean}
	intType       = schema.Type{Kind: schema.Int}
	bigintType    = schema.Type{Kind: schema.BigInt}
	doubleType    = schema.Type{Kind: schema.Double}
	dateType      = schema.Type{Kind: schema.Date}
	timeType      = schema.Type{Kind: schema.Time}
	timestampType = schema.Type{Kind: schema.Timestamp, Precision: 3}
	instantType   = schema.Type{Kind: schema.TimestampLTZ, Precision: 3}
	intervalType  = schema.Type{Kind: schema.Interval}
	monthsType    = schema.Type{Kind: months}
	// exactType is PostgreSQL's numeric, of any size, on the way from one type to another.
	exactType = schema.Type{Kind: schema.Decimal}
)

func decimal(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func arrayOf(element schema.Type) schema.Type {
	return schema.Type{Kind: schema.Array, Element: &element}
}

func mapOf(key, element schema.Type) schema.Type {
	return schema.Type{Kind: schema.Map, Key: &key, Element: &element}
}

// entryTypes returns those of the members of the JSON object that holds a MAP or a MULTISET.
func entryTypes(t schema.Type) (key, element schema.Type) {
	if t.Kind == schema.Multiset {
		return *t.Element, schema.Type{Kind: schema.Int, NotNull: true}
	}
	return *t.Key, *t.Element
}

// integers describes each kind of integer.
var integers = map[schema.Kind]struct {
	digits    int
	low, high string
}{
	schema.TinyInt:  {3, "-128", "127"},
	schema.SmallInt: {5, "-32768", "32767"},
	schema.Int:      {10, "-2147483648", "2147483647"},
	schema.BigInt:   {19, "-9223372036854775808", "9223372036854775807"},
}

func isText(t schema.Type) bool    { return t.Kind == schema.Char || t.Kind == schema.Varchar }
func isBytes(t schema.Type) bool   { return t.Kind == schema.Binary || t.Kind == schema.Varbinary }
func isBoolean(t schema.Type) bool { return t.Kind == schema.Boolean }
func isInteger(t schema.Type) bool { return integers[t.Kind].digits > 0 }
func isExact(t schema.Type) bool   { return isInteger(t) || t.Kind == schema.Decimal }
func isFloat(t schema.Type) bool   { return t.Kind == schema.Float || t.Kind == schema.Double }
func isNumber(t schema.Type) bool  { return isExact(t) || isFloat(t) }
func isSpan(t schema.Type) bool    { return t.Kind == schema.Interval || t.Kind == months }

func isTimestamp(t schema.Type) bool {
	return t.Kind == schema.Timestamp || t.Kind == schema.TimestampLTZ
}

func hasDate(t schema.Type) bool    { return t.Kind == schema.Date || isTimestamp(t) }
func isTemporal(t schema.Type) bool { return t.Kind == schema.Time || hasDate(t) }

// isQuoted reports whether a value is a string in JSON.
func isQuoted(t schema.Type) bool { return isText(t) || isBytes(t) || isTemporal(t) }

// asDecimal returns the DECIMAL that holds an exact number.
func asDecimal(t schema.Type) schema.Type {
	if isInteger(t) {
		return decimal(integers[t.Kind].digits, 0)
	}
	return t
}

// fitDecimal gives up fractional digits, down to six, for whole ones when there would be more than 38 in all.
func fitDecimal(whole, scale int) schema.Type {
	if whole+scale <= schema.MaxDecimalDigits {
		return decimal(max(whole+scale, 1), scale)
	}
	return decimal(schema.MaxDecimalDigits, max(schema.MaxDecimalDigits-whole, min(scale, 6)))
}

func wholeDigits(t schema.Type) int { return asDecimal(t).Precision - t.Scale }

var postgresTypes = map[schema.Kind]string{
	Null: "text", schema.Char: "text", schema.Varchar: "text", schema.Binary: "bytea", schema.Varbinary: "bytea",
	schema.Boolean: "boolean", schema.TinyInt: "smallint", schema.SmallInt: "smallint", schema.Int: "integer", schema.BigInt: "bigint",
	schema.Decimal: "numeric", schema.Float: "real", schema.Double: "double precision",
	schema.Date: "date", schema.Time: "time", schema.Timestamp: "timestamp", schema.TimestampLTZ: "timestamp",
	schema.Interval: "interval", months: "interval",
	schema.Array: "jsonb", schema.Map: "jsonb", schema.Multiset: "jsonb", schema.Struct: "jsonb",
}

// PostgresType returns the type that holds t: text, bytea, boolean, smallint (TINYINT too), integer, bigint,
// numeric, real, double precision, date, time, timestamp (TIMESTAMP_LTZ too, in UTC), interval or jsonb.
func PostgresType(t schema.Type) string { return postgresTypes[t.Kind] }

// Common returns the narrowest type that holds both a and b, as for UNION ALL or CASE.
func Common(a, b schema.Type) (schema.Type, bool) {
	t, ok := a, true
	switch {
	case a.Kind == Null:
		t = b
	case b.Kind == Null:
	case isNumber(a) && isNumber(b):
		t = commonNumber(a, b)
	case isText(a) && isText(b) && !a.Nullable().Equal(b.Nullable()):
		t = schema.Type{Kind: schema.Varchar, Precision: max(a.Precision, b.Precision)}
	case isBytes(a) && isBytes(b) && !a.Nullable().Equal(b.Nullable()):
		t = schema.Type{Kind: schema.Varbinary, Precision: max(a.Precision, b.Precision)}
	case hasDate(a) && hasDate(b):
		if a.Kind == schema.Date || b.Kind == schema.TimestampLTZ {
			t.Kind = b.Kind
		}
		t.Precision = max(a.Precision, b.Precision)
	case a.Kind != b.Kind:
		ok = false
	case a.IsNested():
		parts, others := a.Parts(), b.Parts()
		ok = len(parts) == len(others)
		for i := 0; ok && i < len(parts); i++ {
			parts[i], ok = Common(parts[i], others[i])
		}
		t = withParts(a, parts)
	default:
		t.Precision = max(a.Precision, b.Precision)
	}
	t.NotNull = a.NotNull && b.NotNull
	return t, ok
}

func commonNumber(a, b schema.Type) schema.Type {
	either := func(kind schema.Kind) bool { return a.Kind == kind || b.Kind == kind }
	switch {
	case either(schema.Double), either(schema.Float) && either(schema.Decimal):
		return doubleType
	case either(schema.Float):
		return schema.Type{Kind: schema.Float}
	case either(schema.Decimal):
		return fitDecimal(max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale))
	case wholeDigits(a) < wholeDigits(b):
		return b
	}
	return a
}

// withParts is the inverse of Type.Parts.
func withParts(t schema.Type, parts []schema.Type) schema.Type {
	t.Members = slices.Clone(t.Members)
	for i := range t.Members {
		t.Members[i].Type = parts[i]
	}
	if t.Key != nil {
		t.Key = &parts[0]
	}
	if t.Element != nil {
		t.Element = &parts[len(parts)-1]
	}
	return t
}
