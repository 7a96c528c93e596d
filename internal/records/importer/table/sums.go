package table

import "math"

// sumTolerance is the share by which a total may differ from the sum of its rows, as both may be rounded.
const sumTolerance = 1e-4

// columnSum adds up a column's numbers, to recognise a row of totals. It is approximate, and is never stored.
type columnSum struct {
	sum float64
	// terms counts the numbers that were not zero.
	terms int
}

func (s *columnSum) add(number float64) {
	if number != 0 {
		s.sum += number
		s.terms++
	}
}

// equals reports whether a number is the sum, and the sum has at least minTerms terms.
func (s columnSum) equals(number float64, minTerms int) bool {
	return s.terms >= minTerms && number != 0 && math.Abs(number-s.sum) <= sumTolerance*math.Abs(number)
}

// amountOf reads a number such as -1,234.50, 1.234,50 or $12, and returns 0 for any other text.
// A single separator before three digits groups them if it is the grouping character, and is decimal otherwise.
func amountOf(text string, grouping rune) float64 {
	number, sign, scale := 0.0, 1.0, 1.0
	var separator rune
	var isRepeated, isMixed bool
	for i, r := range text {
		switch r {
		case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
			number, scale = 10*number+float64(r-'0'), 10*scale
		case '.', ',':
			isRepeated, isMixed = r == separator, separator != 0 && r != separator
			separator, scale = r, 1
		case '-', '(':
			if number != 0 && i < len(text)-1 {
				return 0 // It is a date or a code.
			}
			sign = -1
		case ' ', '\u00a0', '\u202f', '\'', '+', ')', '$', '€', '£', '¥':
		default:
			return 0
		}
	}
	if separator == 0 || isRepeated || !isMixed && separator == grouping && scale == 1000 {
		scale = 1
	}
	return sign * number / scale
}
