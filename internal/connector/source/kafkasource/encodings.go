package kafkasource

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

const (
	connectTypes  = "org.apache.kafka.connect.data."
	debeziumTimes = "io.debezium.time."

	daySeconds = 24 * 60 * 60
	year2100   = 4_102_444_800 // In seconds since 1970.
)

// clock is a time that is sent as a count of units since 1970 or since midnight.
type clock struct {
	kind schema.Kind
	// perSecond is not used for a date, whose unit is a day.
	perSecond int64
}

var clocks = map[string]clock{
	connectTypes + "Date": {kind: schema.Date}, debeziumTimes + "Date": {kind: schema.Date},
	connectTypes + "Time": {schema.Time, 1e3}, debeziumTimes + "Time": {schema.Time, 1e3},
	debeziumTimes + "MicroTime": {schema.Time, 1e6}, debeziumTimes + "NanoTime": {schema.Time, 1e9},
	connectTypes + "Timestamp": {schema.Timestamp, 1e3}, debeziumTimes + "Timestamp": {schema.Timestamp, 1e3},
	debeziumTimes + "MicroTimestamp": {schema.Timestamp, 1e6}, debeziumTimes + "NanoTimestamp": {schema.Timestamp, 1e9},
	debeziumTimes + "MicroDuration": {schema.Interval, 1e6}, debeziumTimes + "NanoDuration": {schema.Interval, 1e9},
}

var errUnit = errors.New("is a number whose unit the field's type does not settle; send messages with their schemas, or give the field the column's precision")

// translate rewrites a row's values from Debezium's encodings to plain JSON.
func (d *decoder) translate(row object, s *shape) error {
	for _, field := range d.schema.Fields {
		if raw, has := row[field.Name]; has {
			plain, err := plainValue(raw, field.Type, s.member(field.Name))
			if err != nil {
				return fault.Invalid("field %q %v", field.Name, err)
			}
			row[field.Name] = plain
		}
	}
	return nil
}

// plainValue leaves what it does not know to the stream's decoder. Errors read as Type.Parse's do.
func plainValue(raw json.RawMessage, t schema.Type, s *shape) (json.RawMessage, error) {
	count, countErr := strconv.ParseInt(string(raw), 10, 64)
	var text string
	var err error
	switch named, isClock := clocks[s.Name]; {
	case raw[0] == 'n':
		return raw, nil
	case t.IsNested():
		return plainNested(raw, t, s)
	case countErr == nil && t.Kind == schema.BigInt:
		return raw, nil // The field asks for the count itself.
	case countErr == nil && isClock:
		text, err = named.format(count)
	case countErr == nil && s.Name == "" && isTime(t.Kind):
		text, err = guessTime(count, t)
	case raw[0] == '"' && s.Name == connectTypes+"Decimal":
		text, err = unscale(raw, s.Parameters.Scale)
	case raw[0] == '{' && (t.Kind == schema.Decimal || s.Name == "io.debezium.data.VariableScaleDecimal"):
		var parts object
		_ = json.Unmarshal(raw, &parts) // It is an object.
		text, err = unscale(parts["value"], string(parts["scale"]))
	case raw[0] == '"' && t.Kind == schema.Decimal && !isNumber(raw):
		err = errors.New("is not a number, and bytes cannot be read without their scale; send messages with their schemas, or set Debezium's decimal.handling.mode to string")
	default:
		return raw, nil
	}
	return value.AppendJSONString(nil, text), err
}

func plainNested(raw json.RawMessage, t schema.Type, s *shape) (_ json.RawMessage, err error) {
	var text string
	var elements []json.RawMessage
	var members object
	switch {
	case json.Unmarshal(raw, &text) == nil && json.Valid([]byte(text)):
		return json.RawMessage(text), nil // A json column is sent as a string.
	case t.Kind == schema.Array && json.Unmarshal(raw, &elements) == nil:
		for i := range elements {
			elements[i], err = plainValue(elements[i], *t.Element, cmp.Or(s.Items, &shape{}))
			if err != nil {
				return nil, fmt.Errorf("has an element that %w", err)
			}
		}
		return json.Marshal(elements)
	case t.Kind == schema.Struct && json.Unmarshal(raw, &members) == nil:
		for _, m := range t.Members {
			if members[m.Name] == nil {
				continue
			}
			members[m.Name], err = plainValue(members[m.Name], m.Type, s.member(m.Name))
			if err != nil {
				return nil, fmt.Errorf("has a part %q that %w", m.Name, err)
			}
		}
		return members.encode(), nil
	}
	return raw, nil
}

func isTime(kind schema.Kind) bool {
	return kind == schema.Date || kind == schema.Time || kind == schema.Timestamp || kind == schema.TimestampLTZ || kind == schema.Interval
}

func isNumber(quoted json.RawMessage) bool {
	_, err := value.Parse(value.Number, strings.Trim(string(quoted), `"`))
	return err == nil
}

// guessTime chooses a unit by the field's precision, as Debezium does by the column's. It
// refuses a count that a coarser unit explains as well: that would else land early in 1970.
func guessTime(count int64, t schema.Type) (string, error) {
	c, span := clock{schema.Timestamp, 1e3}, int64(year2100)
	for digits := 3; digits < t.Precision; digits += 3 {
		c.perSecond *= 1e3
	}
	if t.Kind == schema.Date {
		return clock{kind: schema.Date}.format(count)
	}
	if t.Kind == schema.Time {
		c.kind, span = schema.Time, daySeconds
	}
	coarse := span * (c.perSecond / 1e3)
	if t.Kind == schema.Interval || c.perSecond > 1e3 && count != 0 && count > -coarse && count < coarse {
		return "", errUnit
	}
	if text, err := c.format(count); err == nil {
		return text, nil
	}
	return "", errUnit
}

func (c clock) format(count int64) (string, error) {
	const first, last = -62_167_219_200, 253_402_300_799 // The years 0 to 9999, in seconds since 1970.
	errRange := errors.New("lies outside the years 0 to 9999")
	if c.kind == schema.Date {
		if count < first/daySeconds || count > last/daySeconds {
			return "", errRange
		}
		return time.Unix(count*daySeconds, 0).UTC().Format(time.DateOnly), nil
	}
	seconds := count / c.perSecond
	instant := time.Unix(seconds, count%c.perSecond*(1e9/c.perSecond)).UTC()
	switch {
	case c.kind == schema.Interval:
		return big.NewRat(count, c.perSecond).FloatString(9), nil
	case c.kind == schema.Time && (count < 0 || seconds >= daySeconds):
		return "", errors.New("is not a time of day")
	case c.kind == schema.Time:
		return instant.Format(time.TimeOnly + ".999999999"), nil
	case seconds < first || seconds > last:
		return "", errRange
	}
	return instant.Format(time.DateTime + ".999999999"), nil
}

// unscale reads a decimal that is sent as the bytes of a two's complement integer, with its scale apart.
func unscale(encoded json.RawMessage, scale string) (string, error) {
	var digits []byte
	places, err := strconv.Atoi(scale)
	if err != nil || max(places, -places) > value.MaxDigits || json.Unmarshal(encoded, &digits) != nil || len(digits) == 0 || len(digits) > value.MaxDigits {
		return "", errors.New("is not a decimal's bytes in base64 with a scale")
	}
	number := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(number), int32(-places)).Text('f'), nil
}
