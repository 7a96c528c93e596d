// Package value defines the types that a field can have and the one canonical
// text of each value. Values travel as that text from the store to the target,
// so none passes through a float.
package value

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

// Type says how a value's text is read and compared.
type Type string

// The types, with their canonical texts.
const (
	Text     Type = "text"     // Valid UTF-8 without NUL.
	Integer  Type = "integer"  // 64 bits: -42.
	Number   Type = "number"   // An exact decimal without exponent, its scale as written: -19.90.
	Boolean  Type = "boolean"  // true or false.
	Date     Type = "date"     // 2026-12-31, in the years 1 to 9999.
	DateTime Type = "datetime" // RFC 3339 in UTC, to the nanosecond, without trailing zeros: 2026-12-31T23:59:59.5Z.
	JSON     Type = "json"     // Compact JSON with sorted keys.

	// UUID and List are types of built-in fields only.
	UUID Type = "uuid" // Lower case, with hyphens.
	List Type = "list" // A JSON array of strings.
)

// KeyTypes are the types that a vocabulary key can have.
var KeyTypes = []Type{Text, Integer, Number, Boolean, Date, DateTime, JSON}

// ParseType reads the name of one of KeyTypes, in any letter case.
func ParseType(name string) (Type, error) {
	t := Type(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(KeyTypes, t) {
		return "", fault.Invalid("unknown type %s; use text, integer, number, boolean, date, datetime or json", fault.Quote(name))
	}
	return t, nil
}

// Value is a canonical text or, as the zero Value, null. Its type is its field's.
type Value struct {
	Text    string
	Present bool
}

// Of returns the value with the given canonical text.
func Of(text string) Value { return Value{Text: text, Present: true} }

// OfTime returns t as a DateTime.
func OfTime(t time.Time) Value { return Of(t.UTC().Format(time.RFC3339Nano)) }

// OfList returns items as a List.
func OfList(items []string) Value {
	if len(items) == 0 {
		return Of("[]")
	}
	return Of(encodeJSON(items))
}

// Items returns the elements of a List. Null has none.
func (v Value) Items() []string {
	if !v.Present {
		return nil
	}
	var items []string
	_ = json.Unmarshal([]byte(v.Text), &items) // A canonical List always decodes.
	return items
}

// MarshalJSON writes the text as a JSON string, or null.
func (v Value) MarshalJSON() ([]byte, error) {
	if !v.Present {
		return []byte("null"), nil
	}
	return json.Marshal(v.Text)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value{Present: string(data) != "null"}
	return json.Unmarshal(data, &v.Text)
}

// Equal reports whether two canonical texts of type t mean the same: 1.5 and 1.50 do.
func Equal(t Type, a, b string) bool {
	return a == b || t == Number && TrimScale(a) == TrimScale(b)
}

// TrimScale returns the form in which canonical numbers that differ only in scale are equal.
func TrimScale(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}
