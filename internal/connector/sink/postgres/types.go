package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Types are spelled as format_type spells them, to be compared with a table's.
const (
	typeText        = "text"
	typeVarchar     = "character varying"
	typeNumeric     = "numeric"
	typeTimestampTZ = "timestamp with time zone"
	typeTimestamp   = "timestamp without time zone"

	maxVarcharLength    = 10 << 20
	maxNumericPrecision = 1000
)

// suitableTypes lists the column types that hold each type of value, the default first.
var suitableTypes = map[value.Type][]string{
	value.Text:     {typeText, typeVarchar},
	value.Integer:  {"bigint", "integer", "smallint", typeNumeric, typeText, typeVarchar},
	value.Number:   {typeNumeric, typeText, typeVarchar},
	value.Boolean:  {"boolean", typeText, typeVarchar},
	value.Date:     {"date", typeText, typeVarchar},
	value.DateTime: {typeTimestampTZ, typeTimestamp, typeText, typeVarchar},
	value.JSON:     {"jsonb", "json", typeText, typeVarchar},
	value.List:     {"jsonb", "json", typeText, typeVarchar},
	value.UUID:     {"uuid", typeText, typeVarchar},
}

var typeAliases = map[string]string{
	"varchar": typeVarchar, "decimal": typeNumeric, "timestamptz": typeTimestampTZ, "timestamp": typeTimestamp,
	"int": "integer", "int2": "smallint", "int4": "integer", "int8": "bigint", "bool": "boolean",
}

// columnType is a type that a column may have.
type columnType struct {
	base string
	// size is a varchar's length or a numeric's precision, and 0 for no limit.
	size, scale int
}

func typeOf(column connector.Column) (columnType, error) {
	suitable := suitableTypes[column.Type]
	if suitable == nil {
		return columnType{}, fault.Invalid("column %q has the unknown type %q", column.Name, column.Type)
	}
	if column.Native == "" {
		return columnType{base: suitable[0], size: column.Precision, scale: column.Scale}, nil
	}
	base, size, scale := relational.SplitNative(column.Native)
	t := columnType{base: cmp.Or(typeAliases[base], base)}
	t.size, _ = strconv.Atoi(size)
	t.scale, _ = strconv.Atoi(scale)
	if !slices.Contains(suitable, t.base) {
		return t, relational.Unsuitable(column, suitable)
	}
	validVarchar := t.base == typeVarchar && t.size <= maxVarcharLength && scale == ""
	validNumeric := t.base == typeNumeric && t.size <= maxNumericPrecision && t.scale <= t.size
	if size != "" && (t.size == 0 || !validVarchar && !validNumeric) {
		return t, fault.Invalid("column %q cannot have the type %s; sizes go with varchar(n), n from 1 to %d, and numeric(p,s), p from 1 to %d and s at most p",
			column.Name, fault.Quote(column.Native), maxVarcharLength, maxNumericPrecision)
	}
	return t, nil
}

func (t columnType) String() string {
	switch {
	case t.size == 0:
		return t.base
	case t.base == typeNumeric:
		return fmt.Sprintf("%s(%d,%d)", t.base, t.size, t.scale)
	}
	return fmt.Sprintf("%s(%d)", t.base, t.size)
}

// fits reports whether the type holds text unchanged. PostgreSQL would round
// excess decimals, and drop excess trailing spaces, without an error.
func (t columnType) fits(text string) bool {
	switch {
	case t.base == "smallint":
		return fitsInteger(text, 16)
	case t.base == "integer":
		return fitsInteger(text, 32)
	case t.base == "jsonb": // It has no way to store the character zero.
		return !strings.Contains(text, `\u0000`) || !strings.Contains(strings.ReplaceAll(text, `\\`, ""), `\u0000`)
	case t.size == 0:
		return true
	case t.base == typeNumeric:
		return relational.FitsDecimal(text, t.size, t.scale)
	}
	return utf8.RuneCountInString(text) <= t.size
}

func fitsInteger(text string, bits int) bool {
	_, err := strconv.ParseInt(text, 10, bits)
	return err == nil
}

// family names the types whose values can be compared with each other. name is spelled as by format_type.
func family(name string) string {
	switch base, _, _ := strings.Cut(name, "("); base {
	case "smallint", "integer", "bigint":
		return typeNumeric
	case typeVarchar:
		return typeText
	case typeTimestamp:
		return typeTimestampTZ
	default:
		return base
	}
}

// holdsKey is like fits, but also refuses a time that would be truncated. Two such keys could become one row.
func (t columnType) holdsKey(text string) bool { return t.fits(text) && t.input(text) == text }

// input returns a canonical text as PostgreSQL is to read it. It would round
// nanoseconds, which can change the day, so they are cut.
func (t columnType) input(text string) string {
	const microseconds = len("2006-01-02T15:04:05.000000")
	if len(text) > microseconds+len("Z") && (t.base == typeTimestampTZ || t.base == typeTimestamp) {
		return text[:microseconds] + "Z"
	}
	return text
}
