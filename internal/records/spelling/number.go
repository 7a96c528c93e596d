package spelling

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
)

func (c *Column) parseNumber(t value.Type, text string) (string, error) {
	sign, digits := cutSign(text)
	if !strings.ContainsAny(digits, ".,' ") {
		return value.Parse(t, sign+digits)
	}
	withPoint, pointFits := ungroup(digits, '.', ',')
	withComma, commaFits := ungroup(digits, ',', '.')
	var chosen reading
	switch given := c.opts.DecimalSeparator; {
	case !pointFits && !commaFits:
		return "", errors.New("is not a number")
	case given == '.' && pointFits:
		chosen = decimalPoint
	case given == ',' && commaFits:
		chosen = decimalComma
	case given != 0:
		return "", fmt.Errorf("is not a number with --decimal-separator %q", given)
	case !commaFits:
		chosen = decimalPoint
		c.decimal.shown |= chosen
	case !pointFits:
		chosen = decimalComma
		c.decimal.shown |= chosen
	case withPoint == withComma:
		chosen = decimalPoint
	case t == value.Number && !c.opts.DoubtPoint && !strings.Contains(digits, ","):
		chosen = c.decimal.choose(decimalPoint)
	default:
		chosen = c.decimal.choose(0)
	}
	switch chosen {
	case decimalPoint:
		return value.Parse(t, sign+withPoint)
	case decimalComma:
		return value.Parse(t, sign+withComma)
	}
	return "", fmt.Errorf("is %s with --decimal-separator '.' and %s with --decimal-separator ','; pass one of them", sign+withPoint, sign+withComma)
}

// cutSign knows the negatives of accounting too: (12.50) and 12.50-.
func cutSign(text string) (sign, digits string) {
	switch last := len(text) - 1; {
	case last < 1:
		return "", text
	case text[0] == '(' && text[last] == ')':
		return "-", text[1:last]
	case text[0] == '-' || text[0] == '+':
		return text[:1], text[1:]
	case text[last] == '-':
		return "-", text[:last]
	}
	return "", text
}

// ungroup rewrites an unsigned number with a decimal point and no grouping, if it fits the given separators.
func ungroup(text string, decimal, grouping byte) (string, bool) {
	whole, fraction, hasFraction := strings.Cut(text, string(decimal))
	if i := strings.IndexAny(whole, string([]byte{grouping, ' ', '\''})); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		if !areGroups(groups) {
			return "", false
		}
		whole = strings.Join(groups, "")
	}
	if strings.Trim(whole, "0123456789") != "" || strings.Trim(fraction, "0123456789eE+-") != "" || whole+fraction == "" {
		return "", false
	}
	if hasFraction {
		return whole + "." + fraction, true
	}
	return whole, true
}

// areGroups accepts 1 234 567 and India's 12 34 567.
func areGroups(groups []string) bool {
	first, middle, last := groups[0], groups[1:len(groups)-1], groups[len(groups)-1]
	size := 3
	if len(middle) > 0 && len(middle[0]) == 2 {
		size = 2
	}
	for _, group := range middle {
		if len(group) != size {
			return false
		}
	}
	return first != "" && first[0] != '0' && len(first) <= size && len(last) == 3
}

// LosesZeros reports whether a text has leading zeros that a value of type t drops, as 0171 does.
func LosesZeros(t value.Type, text string) bool {
	_, digits := cutSign(normalize(text))
	return (t == value.Integer || t == value.Number) && len(digits) > 1 && digits[0] == '0' && '0' <= digits[1] && digits[1] <= '9'
}
