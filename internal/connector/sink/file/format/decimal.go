package format

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// maxPrecision is what 128 bits hold, and the most that the usual readers take.
const maxPrecision = 38

// decimal is a Parquet decimal type.
type decimal struct{ precision, scale int }

var defaultDecimal = decimal{precision: maxPrecision, scale: 10}

// parseDecimal reads decimal(p,s) or decimal(p). It runs for each value that Refuse checks, so it does not allocate.
func parseDecimal(text string) (d decimal, ok bool) {
	name, rest, _ := strings.Cut(text, "(")
	sizes, closed := strings.CutSuffix(rest, ")")
	name = strings.TrimSpace(name)
	if !closed || !strings.EqualFold(name, "decimal") && !strings.EqualFold(name, "numeric") {
		return d, false
	}
	precision, scale, hasScale := strings.Cut(sizes, ",")
	var err error
	d.precision, err = strconv.Atoi(strings.TrimSpace(precision))
	if err == nil && hasScale {
		d.scale, err = strconv.Atoi(strings.TrimSpace(scale))
	}
	return d, err == nil && 1 <= d.precision && d.precision <= maxPrecision && 0 <= d.scale && d.scale <= d.precision
}

// int128 is in two's complement.
type int128 struct{ high, low uint64 }

// unscaled returns a canonical number times ten to the scale, unless that would lose a digit.
func (d decimal) unscaled(text string) (n int128, fits bool) {
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(whole) > d.precision-d.scale || len(fraction) > d.scale {
		return n, false
	}
	for i := range len(whole) {
		n = n.appendDigit(whole[i])
	}
	for i := range len(fraction) {
		n = n.appendDigit(fraction[i])
	}
	for range d.scale - len(fraction) {
		n = n.appendDigit('0')
	}
	if negative {
		low, borrow := bits.Sub64(0, n.low, 0)
		n = int128{-n.high - borrow, low}
	}
	return n, true
}

func (n int128) appendDigit(digit byte) int128 {
	overflow, low := bits.Mul64(n.low, 10)
	low, carry := bits.Add64(low, uint64(digit-'0'), 0)
	return int128{n.high*10 + overflow + carry, low}
}

func (d decimal) misfit(column string) error {
	return fmt.Errorf("the value of column %q does not fit decimal(%d,%d), which has %d digits before the point and %d after; "+
		"give its mapping another decimal(p,s), or string", column, d.precision, d.scale, d.precision-d.scale, d.scale)
}
