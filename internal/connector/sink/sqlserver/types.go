package sqlserver

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/floatsafe"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

const (
	typeNVarchar       = "nvarchar"
	typeVarchar        = "varchar"
	typeChar           = "char"
	typeDecimal        = "decimal"
	typeFloat          = "float"
	typeBigint         = "bigint"
	typeInt            = "int"
	typeSmallint       = "smallint"
	typeTinyint        = "tinyint"
	typeBit            = "bit"
	typeDate           = "date"
	typeDateTimeOffset = "datetimeoffset"
	typeDateTime2      = "datetime2"
	typeGUID           = "uniqueidentifier"

	// unlimited is the size "max", as sys.columns has it.
	unlimited    = -1
	maxPrecision = 38
	maxTimeScale = 7
	// leastFloat is the float nearest to zero. SQL Server has no subnormal ones.
	leastFloat = 2.23e-308
)

// columnType is a type that a column may have.
type columnType struct {
	base string
	// size is a text's length or a decimal's precision. scale counts the decimals of a number or a time.
	size, scale int
}

// suitableTypes lists what holds each type of value, the default first. So do nvarchar and varchar.
var suitableTypes = map[value.Type][]columnType{
	value.Text:     {{base: typeNVarchar, size: unlimited}},
	value.JSON:     {{base: typeNVarchar, size: unlimited}},
	value.List:     {{base: typeNVarchar, size: unlimited}},
	value.Integer:  {{base: typeBigint}, {base: typeInt}, {base: typeSmallint}, {base: typeTinyint}, {base: typeDecimal}},
	value.Number:   {{base: typeDecimal, size: maxPrecision, scale: 10}},
	value.Boolean:  {{base: typeBit}},
	value.Date:     {{base: typeDate}},
	value.DateTime: {{base: typeDateTimeOffset, scale: maxTimeScale}, {base: typeDateTime2}},
	value.UUID:     {{base: typeGUID}},
}

var shortText = columnType{base: typeNVarchar, size: 1024}

var builtinTypes = map[string]columnType{
	connector.ColumnPersistVersion:   {base: typeInt},
	connector.ColumnPersistHash:      {base: typeChar, size: 24},
	connector.ColumnOriginEntityCode: shortText,
	connector.ColumnEntityType:       shortText,
	connector.ColumnChangeType:       {base: typeNVarchar, size: 16},
	relational.ColumnCode:            shortText,
	relational.ColumnEdgeType:        shortText,
	relational.ColumnToCode:          shortText,
	relational.ColumnFromCode:        shortText,
	relational.ColumnKeyName:         shortText,
	columnOrdinal:                    {base: typeInt},
}

var typeAliases = map[string]string{"numeric": typeDecimal, "integer": typeInt}

var integerTypes = map[string]struct{ bits, digits int }{
	typeBigint: {64, 19}, typeInt: {32, 10}, typeSmallint: {16, 5}, typeTinyint: {8, 3},
}

// storedType is typeOf with what only a data stream's columns have: floats, and keys of any type.
func storedType(column connector.Column) (columnType, error) {
	if column.Float {
		return columnType{base: typeFloat}, nil
	}
	t, err := typeOf(column)
	if err != nil || !column.Key || t.size != unlimited {
		return t, err
	}
	if column.Native != "" {
		return t, fault.Invalid("the key column %q cannot have the type %s; give it a length", column.Name, fault.Quote(column.Native))
	}
	t.size = maxKeyBytes / 2
	return t, nil
}

func typeOf(column connector.Column) (columnType, error) {
	suitable := suitableTypes[column.Type]
	builtin, special := builtinTypes[column.Name]
	switch {
	case suitable == nil:
		return columnType{}, fault.Invalid("column %q has the unknown type %q", column.Name, column.Type)
	case column.Native == "" && column.Builtin && special:
		return builtin, nil
	case column.Native == "" && column.Precision > 0:
		return columnType{base: typeDecimal, size: column.Precision, scale: column.Scale}, nil
	case column.Native == "":
		return suitable[0], nil
	}
	var bases []string
	for _, t := range suitable {
		bases = append(bases, t.base)
	}
	bases = slices.Compact(append(bases, typeNVarchar, typeVarchar))
	base, size, scale := relational.SplitNative(column.Native)
	base = cmp.Or(typeAliases[base], base)
	if !slices.Contains(bases, base) {
		return columnType{}, relational.Unsuitable(column, bases)
	}
	t, form := sized(base, size, scale)
	if form != "" {
		return columnType{}, fault.Invalid("column %q cannot have the type %s; write %s", column.Name, fault.Quote(column.Native), form)
	}
	return t, nil
}

// sized returns the type with its size. If the size is invalid, it returns the correct form as a hint. A size is required where
// SQL Server's default is one character or no decimals, which users seldom intend.
func sized(base, size, scale string) (t columnType, form string) {
	t = columnType{base: base}
	n, _ := strconv.Atoi(size)
	valid := size == ""
	form = base
	switch base {
	case typeNVarchar, typeVarchar:
		limit := map[string]int{typeNVarchar: 4000, typeVarchar: 8000}[base]
		t.size = cmp.Or(n, unlimited)
		valid, form = scale == "" && (size == "max" || 1 <= n && n <= limit), fmt.Sprintf("%[1]s(max), or %[1]s(n) with n from 1 to %d", base, limit)
	case typeDecimal:
		t.size = n
		t.scale, _ = strconv.Atoi(scale)
		valid, form = 1 <= n && n <= maxPrecision && t.scale <= n, "decimal(p,s) with p from 1 to 38 and s at most p"
	case typeDateTimeOffset, typeDateTime2:
		t.scale = n
		if size == "" {
			t.scale = maxTimeScale
		}
		valid, form = size != "max" && scale == "" && n <= maxTimeScale, base+"(n) with n from 0 to 7"
	}
	if valid {
		form = ""
	}
	return t, form
}

func (t columnType) isText() bool { return t.base == typeNVarchar || t.base == typeVarchar }

func (t columnType) isTime() bool { return t.base == typeDateTimeOffset || t.base == typeDateTime2 }

func (t columnType) String() string {
	switch {
	case t.isTime():
		return fmt.Sprintf("%s(%d)", t.base, t.scale)
	case t.base == typeDecimal:
		return fmt.Sprintf("%s(%d,%d)", t.base, t.size, t.scale)
	case t.size == unlimited:
		return t.base + "(max)"
	case t.size > 0:
		return fmt.Sprintf("%s(%d)", t.base, t.size)
	}
	return t.base
}

// fits reports whether the type holds text unchanged. SQL Server would round
// decimals, cut a text in OPENJSON and put "?" for what a code page lacks, all without an error.
func (t columnType) fits(text string) bool {
	var err error
	switch t.base {
	case typeNVarchar:
		return t.size == unlimited || len(text) <= t.size || utf16Length(text) <= t.size
	case typeVarchar:
		return isASCII(text) && (t.size == unlimited || len(text) <= t.size)
	case typeChar:
		return isASCII(text) && len(text) == t.size
	case typeDecimal:
		return relational.FitsDecimal(text, t.size, t.scale)
	case typeFloat:
		f, fits := floatsafe.Parse(text)
		return fits && (f == 0 || math.Abs(f) >= leastFloat)
	case typeTinyint:
		_, err = strconv.ParseUint(text, 10, 8)
	case typeInt, typeSmallint:
		_, err = strconv.ParseInt(text, 10, integerTypes[t.base].bits)
	}
	return err == nil
}

// input returns a canonical text that fits as SQL Server is to read it.
func (t columnType) input(text string) string {
	switch {
	case t.isTime(): // It would round, which can change the day.
		seconds, fraction, _ := strings.Cut(strings.TrimSuffix(text, "Z"), ".")
		text = strings.TrimSuffix(seconds+"."+fraction[:min(len(fraction), t.scale)], ".")
		if t.base == typeDateTimeOffset {
			return text + "Z"
		}
	case t.base == typeFloat: // Hundreds of zeros become an exponent.
		f, _ := floatsafe.Parse(text)
		return strconv.FormatFloat(f, 'g', -1, 64)
	case t.base == typeDecimal && strings.Contains(text, "."): // Zeros could take it past 38 digits.
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func utf16Length(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }
