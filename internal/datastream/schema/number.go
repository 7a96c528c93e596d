package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

func (t Type) parseInteger(text string) (string, error) {
	number, err := value.Parse(value.Number, text)
	if err != nil {
		return "", err
	}
	whole, fraction := splitNumber(number)
	if fraction != "" {
		return "", errors.New("is not a whole number")
	}
	bits, _ := t.Kind.integerSize()
	if _, err := strconv.ParseInt(whole, 10, bits); err != nil {
		return "", t.outOfRange()
	}
	return whole, nil
}

func (t Type) parseDecimal(text string) (string, error) {
	number, err := value.Parse(value.Number, text)
	if err != nil {
		return "", err
	}
	whole, fraction := splitNumber(number)
	switch {
	case len(strings.TrimLeft(whole, "-0")) > t.Precision-t.Scale:
		return "", t.outOfRange()
	case len(fraction) > t.Scale:
		return "", fmt.Errorf("has more digits after the point than %s holds", t.Nullable())
	case t.Scale == 0:
		return whole, nil
	case len(number) == len(whole)+1+t.Scale:
		return number, nil
	}
	return whole + "." + fraction + strings.Repeat("0", t.Scale-len(fraction)), nil
}

// splitNumber cuts a number at its point, and drops trailing zeros from the fraction.
func splitNumber(number string) (whole, fraction string) {
	whole, fraction, _ = strings.Cut(number, ".")
	return whole, strings.TrimRight(fraction, "0")
}

func (t Type) parseFloat(text string) (string, error) {
	bits, sureDigits := 64, 15
	if t.Kind == Float {
		bits, sureDigits = 32, 6
	}
	if len(text) <= sureDigits && isPlainFloat(text) {
		return text, nil
	}
	f, err := strconv.ParseFloat(text, bits)
	// ParseFloat also reads NaN, Inf and hexadecimal.
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(text, "nNxX_") {
		return "", errors.New("is not a finite number")
	}
	if err != nil || f == 0 && !isZero(text) {
		return "", t.outOfRange()
	}
	var buffer [32]byte
	if canonical := appendFloat(buffer[:0], f, bits); string(canonical) != text {
		return string(canonical), nil
	}
	return text, nil
}

// isPlainFloat reports whether a number of few digits is written as PostgreSQL would write it.
// It spares most values the trip through a float.
func isPlainFloat(text string) bool {
	unsigned := strings.TrimPrefix(text, "-")
	whole, fraction, hasPoint := strings.Cut(unsigned, ".")
	isDigits := func(digits string) bool {
		return digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' })
	}
	return isDigits(whole) && (whole[0] != '0' || whole == "0") && !strings.HasPrefix(unsigned, "0.0000") &&
		(!hasPoint || isDigits(fraction) && !strings.HasSuffix(fraction, "0"))
}

// isZero tells a zero from a number too small for a float.
func isZero(number string) bool {
	rest := strings.TrimLeft(number, "+-0.")
	return rest == "" || rest[0] == 'e' || rest[0] == 'E'
}

// appendFloat writes f as PostgreSQL does.
func appendFloat(dst []byte, f float64, bits int) []byte {
	least, plainBelow, exactBelow := 1e-4, 1e15, float64(1<<53)
	if bits == 32 {
		least, plainBelow, exactBelow = float64(float32(1e-4)), 1e6, 1<<24
	}
	switch size := math.Abs(f); {
	case bits == 32 && size == 0x1p-12: // Its two shortest texts are equally near, and Go takes the odd one.
		return strconv.AppendFloat(dst, f, 'f', 11, bits)
	case size == 0 || size >= least && size < plainBelow:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	case size < exactBelow:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return append(dst, formatLarge(f, bits)...)
}

// formatLarge writes a float so large that its shortest text may lie exactly halfway to the
// next one. Go takes such a text, as 1e+23; PostgreSQL adds digits: 9.999999999999999e+22.
func formatLarge(f float64, bits int) string {
	text := strconv.FormatFloat(f, 'e', -1, bits)
	mantissa, _, _ := strings.Cut(strings.TrimPrefix(text, "-"), "e")
	for decimals := max(len(mantissa)-2, 0); !isNearest(text, f, bits); decimals++ {
		text = strconv.FormatFloat(f, 'e', decimals, bits)
	}
	return text
}

// isNearest reports whether the number is nearer to f, which is large, than to any other float.
func isNearest(number string, f float64, bits int) bool {
	exact, _ := new(big.Rat).SetString(number)
	// At this size the number and the halfway points are multiples of a half, so a quarter crosses none.
	for _, nudge := range []*big.Rat{big.NewRat(-1, 4), big.NewRat(1, 4)} {
		rounded, _ := nudge.Add(nudge, exact).Float64()
		if bits == 32 {
			single, _ := nudge.Float32()
			rounded = float64(single)
		}
		if rounded != f {
			return false
		}
	}
	return true
}
