// Package floatsafe is for targets that keep a number in a 64-bit float.
package floatsafe

import (
	"strconv"
	"strings"
)

// Parse converts a canonical number to a float, and reports whether the float keeps all of its digits.
func Parse(number string) (f float64, fits bool) {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || f == 0 {
		return f, err == nil && digitsOf(number) == ""
	}
	digits := digitsOf(number)
	// Accept both the shortest text of f and f rounded to the same number of digits. PostgreSQL may print either.
	return f, digits == digitsOf(strconv.FormatFloat(f, 'e', -1, 64)) || digits == digitsOf(strconv.FormatFloat(f, 'e', len(digits)-1, 64))
}

// digitsOf returns a number's significant digits.
func digitsOf(number string) string {
	mantissa, _, _ := strings.Cut(number, "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
