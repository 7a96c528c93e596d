package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/floatsafe"
)

// The most digits that Parquet keeps in an integer of each size.
const (
	int32Digits = 9
	int64Digits = 18
)

// parquetType is how a column is stored.
type parquetType struct {
	base value.Type
	// If base is Number, one of these is set.
	decimal  decimal
	isDouble bool
}

func parquetTypeOf(column connector.Column) (parquetType, error) {
	native := strings.TrimSpace(column.Native)
	switch {
	case native == "" && column.Precision > 0:
		return parquetType{base: column.Type, decimal: decimal{column.Precision, column.Scale}}, nil
	case native == "" && column.Float:
		return parquetType{base: value.Number, isDouble: true}, nil
	case native == "":
		return parquetType{base: column.Type, decimal: defaultDecimal}, nil
	case strings.EqualFold(native, "string") || strings.EqualFold(native, "text"):
		return parquetType{base: value.Text}, nil
	case column.Type != value.Number && column.Type != value.Integer:
		return parquetType{}, fault.Invalid("column %q holds %s values and cannot have the type %s; use string, or no type",
			column.Name, column.Type, fault.Quote(native))
	}
	d, ok := parseDecimal(native)
	if !ok {
		return parquetType{}, fault.Invalid("column %q cannot have the type %s; use string, or decimal(p,s) with p from 1 to %d and s at most p",
			column.Name, fault.Quote(native), maxPrecision)
	}
	return parquetType{base: value.Number, decimal: d}, nil
}

// refuse returns why a Number column cannot hold a number, or "".
func (t parquetType) refuse(column, text string) string {
	if t.isDouble {
		if _, fits := floatsafe.Parse(text); !fits {
			return fmt.Sprintf("the value of column %q has more digits than a double keeps", column)
		}
	} else if _, fits := t.decimal.unscaled(text); !fits {
		return t.decimal.misfit(column).Error()
	}
	return ""
}

func (t parquetType) node() parquet.Node {
	switch t.base {
	case value.Integer:
		return parquet.Int(64)
	case value.Number:
		if t.isDouble {
			return parquet.Leaf(parquet.DoubleType)
		}
		stored := parquet.FixedLenByteArrayType(16)
		if t.decimal.precision <= int32Digits {
			stored = parquet.Int32Type
		} else if t.decimal.precision <= int64Digits {
			stored = parquet.Int64Type
		}
		return parquet.Decimal(t.decimal.scale, t.decimal.precision, stored)
	case value.Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case value.Date:
		return parquet.Date()
	case value.DateTime:
		return parquet.Timestamp(parquet.Microsecond)
	case value.JSON:
		return parquet.JSON()
	case value.List:
		return parquet.List(parquet.String())
	default: // Ids too: not every reader knows Parquet's UUID.
		return parquet.String()
	}
}

// arena holds the bytes that values point to, until the writer has copied them.
type arena []byte

func (a *arena) text(text string) parquet.Value {
	*a = append(*a, text...)
	return parquet.ByteArrayValue((*a)[len(*a)-len(text):])
}

// infinities has the signs of the infinite dates and timestamps. Parquet has no such values, so they are stored as DuckDB does: as the largest integer.
var infinities = map[string]int64{"infinity": 1, "-infinity": -1}

// scalar converts a canonical text, of any type but List. It reports whether the text is of that type and fits it.
func (t parquetType) scalar(text string, bytes *arena) (parquet.Value, bool) {
	switch t.base {
	case value.Integer:
		n, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(n), err == nil
	case value.Number:
		if t.isDouble {
			f, fits := floatsafe.Parse(text)
			return parquet.DoubleValue(f), fits
		}
		n, fits := t.decimal.unscaled(text)
		if t.decimal.precision <= int32Digits {
			return parquet.Int32Value(int32(n.low)), fits
		} else if t.decimal.precision <= int64Digits {
			return parquet.Int64Value(int64(n.low)), fits
		}
		*bytes = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(*bytes, n.high), n.low)
		return parquet.FixedLenByteArrayValue((*bytes)[len(*bytes)-16:]), fits
	case value.Boolean:
		return parquet.BooleanValue(text == "true"), true
	case value.Date:
		if sign := infinities[text]; sign != 0 {
			return parquet.Int32Value(int32(sign) * math.MaxInt32), true
		}
		day, err := time.Parse(time.DateOnly, text)
		return parquet.Int32Value(int32(day.Unix() / (24 * 60 * 60))), err == nil
	case value.DateTime:
		if sign := infinities[text]; sign != 0 {
			return parquet.Int64Value(sign * math.MaxInt64), true
		}
		instant, err := time.Parse(time.RFC3339, text)
		return parquet.Int64Value(instant.UnixMicro()), err == nil
	default:
		return bytes.text(text), true
	}
}
