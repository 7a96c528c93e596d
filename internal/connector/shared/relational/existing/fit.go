package existing

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// These are parts of a Column that suit both databases.

// Unchanged is the Column.Input of a type that holds every value as it is spelled.
func Unchanged(text string) (string, bool) { return text, true }

// Unequal is the Column.Differs of a type that has no collation.
func Unequal(held, given string) string { return held + " <> " + given }

// Float is the Column.Input of a floating-point type with that many bits. A number fits if it reads back the same.
func Float(bits int) func(string) (string, bool) {
	return func(text string) (string, bool) {
		number, err := strconv.ParseFloat(text, bits)
		shortest := strconv.FormatFloat(number, 'g', -1, bits)
		return shortest, err == nil && connector.SameValue(value.Number, text, shortest)
	}
}

// FitsTime reports whether a type with that many decimals holds a canonical time.
// Digits beyond the microsecond do not count, as they are cut in every table.
func FitsTime(text string, decimals int) bool {
	const microseconds = 6
	_, fraction, _ := strings.Cut(strings.TrimSuffix(text, "Z"), ".")
	return decimals >= microseconds || len(fraction) <= decimals
}
