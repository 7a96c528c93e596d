package schema

import (
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// ValueType returns the type under which sinks get the type's values.
func (t Type) ValueType() value.Type {
	switch t.Kind {
	case Boolean:
		return value.Boolean
	case TinyInt, SmallInt, Int, BigInt:
		return value.Integer
	case Decimal, Float, Double, Interval:
		return value.Number
	case Date:
		return value.Date
	case Timestamp, TimestampLTZ:
		return value.DateTime
	case Array, Map, Multiset, Struct:
		return value.JSON
	}
	return value.Text
}

// Export returns a stored value as one of ValueType. A TIMESTAMP is taken to be in UTC,
// and an infinite date or timestamp becomes the last or first finite one. Errors read as Parse's do.
func (t Type) Export(v value.Value) (value.Value, error) {
	if !v.Present {
		return v, nil
	}
	var err error
	switch t.Kind {
	case Float, Double:
		v.Text, err = value.Parse(value.Number, v.Text)
	case Date, Timestamp, TimestampLTZ:
		v.Text = t.finite(v.Text)
		if strings.HasPrefix(v.Text, "0000") {
			err = errors.New("lies in the year 0, which cannot be exported")
		} else if day, clock, hasClock := strings.Cut(v.Text, " "); hasClock {
			v.Text = day + "T" + strings.TrimSuffix(clock, "Z") + "Z"
		}
	case Array, Map, Multiset, Struct:
		v.Text, err = t.exportNested(v.Text)
	}
	if err != nil {
		return value.Value{}, err
	}
	return v, nil
}

// asValueEscapes respells the characters that package value's canonical JSON escapes in another way.
var asValueEscapes = strings.NewReplacer(`\\`, `\\`, `\u0008`, `\b`, `\u0009`, `\t`, `\u000a`, `\n`, `\u000c`, `\f`, `\u000d`, `\r`,
	"\u2028", `\u2028`, "\u2029", `\u2029`)

// exportNested makes canonical JSON without value.Parse, whose tree takes 50 times the memory of the text.
func (t Type) exportNested(text string) (string, error) {
	json, err := t.rewrite(make([]byte, 0, len(text)), text, exported)
	switch {
	case errors.Is(err, errOverfilled):
		return "", err
	case err != nil:
		return value.Parse(value.JSON, text) // It is JSON, though not of this type.
	}
	text = string(json)
	if strings.ContainsAny(text, "\\\u2028\u2029") {
		text = asValueEscapes.Replace(text)
	}
	return text, nil
}

// TypeOf returns the type for a golden record's values of type t. Its Parse takes their
// texts, apart from a Number with more than 28 digits before the point or 10 after it.
func TypeOf(t value.Type) Type {
	text := Type{Kind: Varchar, Precision: MaxLength}
	switch t {
	case value.Integer:
		return Type{Kind: BigInt}
	case value.Number:
		return Type{Kind: Decimal, Precision: MaxDecimalDigits, Scale: 10}
	case value.Boolean:
		return Type{Kind: Boolean}
	case value.Date:
		return Type{Kind: Date}
	case value.DateTime:
		return Type{Kind: TimestampLTZ, Precision: MaxFractionDigits}
	case value.List:
		return Type{Kind: Array, Element: &text}
	}
	return text
}
