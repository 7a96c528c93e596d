package schema

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

// maxIntervalDigits bounds whole seconds. It leaves room for the time between any two dates.
const maxIntervalDigits = 12

var (
	// Both have groups for a sign of the whole, the days, a sign of the time, and hours, minutes and seconds.
	postgresInterval = regexp.MustCompile(`^()(?:([+-]?\d{1,12}) days? ?)?(?:([+-]?)(\d{1,12}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,30})?))?)?$`)
	isoInterval      = regexp.MustCompile(`^(-?)P(?:(-?\d{1,12})D)?()(?:T(?:(-?\d{1,12})H)?(?:(-?\d{1,12})M)?(?:(-?\d{1,12}(?:\.\d{1,30})?)S)?)?$`)
)

func parseInterval(text string) (string, error) {
	seconds, err := value.Parse(value.Number, text)
	if err != nil {
		seconds, err = spelledSeconds(text)
		if err != nil {
			return "", err
		}
	}
	whole, fraction := splitNumber(seconds)
	switch {
	case len(strings.TrimPrefix(whole, "-")) > maxIntervalDigits:
		return "", Type{Kind: Interval}.outOfRange()
	case len(fraction) > MaxFractionDigits:
		return "", fmt.Errorf("has more than %d digits in its fraction of a second", MaxFractionDigits)
	case fraction == "":
		return whole, nil
	}
	return seconds[:len(whole)+1+len(fraction)], nil
}

// spelledSeconds reads an interval such as "1 day 02:03:04.5" or "P1DT2H3M4.5S".
func spelledSeconds(text string) (string, error) {
	parts := postgresInterval.FindStringSubmatch(text)
	if parts == nil {
		parts = isoInterval.FindStringSubmatch(text)
	}
	if parts == nil || !strings.ContainsAny(text, "0123456789") {
		return "", errors.New("is not a number of seconds, or days to seconds such as 1 day 02:03:04 or P1DT2H3M4S")
	}
	total := new(big.Rat)
	add := func(count string, unit int64) {
		if n, ok := new(big.Rat).SetString(count); ok {
			total.Add(total, n.Mul(n, big.NewRat(unit, 1)))
		}
	}
	add(parts[3]+parts[4], 60*60)
	add(parts[3]+parts[5], 60)
	add(parts[3]+parts[6], 1)
	add(parts[2], 24*60*60)
	if parts[1] == "-" {
		total.Neg(total)
	}
	return total.FloatString(30), nil
}
