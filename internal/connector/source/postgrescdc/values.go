package postgrescdc

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// arrayStart tells an array from a json column's list. One whose indexes do not start at 1 has its bounds in front.
var arrayStart = regexp.MustCompile(`^(\{|\[-?\d+:)`)

// typeMaps holds what reads arrays, which is for one goroutine at a time.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// canonical reads a value as PostgreSQL writes it. The column's type is not needed,
// so a parked row can be read again without the server. Errors read as Type.Parse's do.
func canonical(t schema.Type, text string) (string, error) {
	if t.Kind != schema.Array || !arrayStart.MatchString(text) {
		return t.Parse(text)
	}
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	var array pgtype.Array[pgtype.Text]
	if types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(text), &array) != nil {
		return "", errors.New("is not an array")
	}
	if len(array.Elements) == 0 {
		return "[]", nil
	}
	list, err := appendList(nil, t, array.Dims, array.Elements)
	if err != nil {
		return "", err
	}
	return t.Parse(string(list))
}

// appendList writes an array as JSON, with scalars as strings, which every type reads.
func appendList(dst []byte, t schema.Type, dimensions []pgtype.ArrayDimension, elements []pgtype.Text) (_ []byte, err error) {
	if t.Kind != schema.Array {
		return nil, errors.New("has more dimensions than its type; nest another ARRAY in it")
	}
	dst = append(dst, '[')
	size := len(elements) / int(dimensions[0].Length)
	for start := 0; start < len(elements); start += size {
		if start > 0 {
			dst = append(dst, ',')
		}
		switch element := elements[start]; {
		case len(dimensions) > 1:
			dst, err = appendList(dst, *t.Element, dimensions[1:], elements[start:start+size])
			if err != nil {
				return nil, err
			}
		case !element.Valid:
			dst = append(dst, "null"...)
		case t.Element.IsNested():
			nested, err := canonical(*t.Element, element.String)
			if err != nil {
				return nil, fmt.Errorf("has an element that %w", err)
			}
			dst = append(dst, nested...)
		default:
			dst = value.AppendJSONString(dst, element.String)
		}
	}
	return append(dst, ']'), nil
}

// columnType is a column's, with domains resolved.
type columnType struct {
	// OID and Modifier are an array's element's.
	OID      uint32
	Modifier int
	// Dimensions is 0 unless it is an array.
	Dimensions int
}

var plainTypes = map[uint32]string{
	pgtype.BoolOID: "BOOLEAN", pgtype.Int2OID: "SMALLINT", pgtype.Int4OID: "INT", pgtype.Int8OID: "BIGINT", pgtype.OIDOID: "BIGINT",
	pgtype.Float4OID: "FLOAT", pgtype.Float8OID: "DOUBLE", pgtype.ByteaOID: "BYTES", pgtype.DateOID: "DATE",
}

var clockTypes = map[uint32]string{pgtype.TimeOID: "TIME", pgtype.TimestampOID: "TIMESTAMP", pgtype.TimestamptzOID: "TIMESTAMP_LTZ"}

// String is the stream's type for the column. It is STRING where no other holds the usual values exactly.
func (c columnType) String() string {
	return strings.Repeat("ARRAY<", c.Dimensions) + c.scalar() + strings.Repeat(">", c.Dimensions)
}

func (c columnType) scalar() string {
	const header, microseconds = 4, 6 // A length or a precision is stored with a header's size added.
	size := c.Modifier - header
	precision, scale := size>>16, size&0xffff
	switch {
	case plainTypes[c.OID] != "":
		return plainTypes[c.OID]
	case clockTypes[c.OID] != "" && c.Modifier < 0:
		return fmt.Sprintf("%s(%d)", clockTypes[c.OID], microseconds)
	case clockTypes[c.OID] != "":
		return fmt.Sprintf("%s(%d)", clockTypes[c.OID], c.Modifier)
	case (c.OID == pgtype.VarcharOID || c.OID == pgtype.BPCharOID) && size > 0:
		return fmt.Sprintf("VARCHAR(%d)", size)
	case c.OID == pgtype.NumericOID && size > 0 && precision <= schema.MaxDecimalDigits && scale <= precision:
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	}
	return "STRING"
}
