package expression

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/internal/base/value"
)

// quotientDigits is the least precision of a quotient that does not end, as in IEEE decimal128.
const quotientDigits = 34

var (
	// exact has room for the product of any two numbers, so it never rounds.
	exact = apd.BaseContext.WithPrecision(4*value.MaxDigits + 8)

	errTooManyDigits = fmt.Errorf("would have more than %d digits", value.MaxDigits)
)

type operator func(result, x, y *apd.Decimal) (apd.Condition, error)

var arithmetic = map[string]operator{"+": exact.Add, "-": exact.Sub, "*": exact.Mul, "/": divide, "%": exact.Rem}

func divide(result, x, y *apd.Decimal) (apd.Condition, error) {
	// A divisor of n digits adds fewer than 4n to a quotient that ends.
	condition, err := exact.WithPrecision(uint32(x.NumDigits()+4*y.NumDigits())).Quo(result, x, y) //nolint:gosec // Digits are bounded.
	if err == nil && condition.Inexact() {
		digits := max(quotientDigits, result.NumDigits()+int64(result.Exponent))
		condition, err = exact.WithPrecision(uint32(digits)).Quo(result, x, y) //nolint:gosec // As above.
	}
	result.Reduce(result)
	return condition, err
}

func calculate(op operator, x, y number) (any, error) {
	result := new(apd.Decimal)
	_, err := op(result, x.d, y.d)
	if err != nil && y.d.IsZero() {
		return nil, errors.New("needs a division by zero")
	}
	if exponent := int64(result.Exponent); err != nil || result.NumDigits()+max(exponent, 0) > value.MaxDigits || -exponent >= value.MaxDigits {
		return nil, errTooManyDigits
	}
	if result.IsZero() {
		result.Negative, result.Exponent = false, min(result.Exponent, 0)
	}
	return number{result}, nil
}

// rounder returns the function that rounds its first argument to the places in its second, or to none.
func rounder(mode apd.Rounder) func([]any) (any, error) {
	context := *exact
	context.Rounding = mode
	return func(args []any) (any, error) {
		places := 0
		if len(args) > 1 {
			var err error
			places, err = whole(args[1])
			if err != nil {
				return nil, err
			}
		}
		if max(places, -places) > value.MaxDigits {
			return nil, errTooManyDigits
		}
		return calculate(func(result, x, _ *apd.Decimal) (apd.Condition, error) {
			// Quantize takes a number far below its last place for zero, whatever the mode.
			if tiny := apd.New(1, int32(-places-1)); !x.IsZero() && new(apd.Decimal).Abs(x).Cmp(tiny) < 0 { //nolint:gosec // Bounded above.
				tiny.Negative, x = x.Negative, tiny
			}
			return context.Quantize(result, x, int32(-places)) //nolint:gosec // Bounded above.
		}, args[0].(number), count(1))
	}
}

func parseNumber(text string) (any, error) {
	text, err := value.Parse(value.Number, text)
	if err != nil {
		return nil, err
	}
	d, _, _ := apd.NewFromString(text) // Canonical numbers always parse.
	return number{d}, nil
}

func count(n int) number { return number{apd.New(int64(n), 0)} }

func whole(v any) (int, error) {
	n, err := v.(number).d.Int64()
	if err != nil || n > 1<<30 || n < -1<<30 {
		return 0, errors.New("needs a small whole number as a position or count") // The original quotes the number.
	}
	return int(n), nil
}
