// Package spelling reads booleans, numbers and dates as people write them. It
// refuses a spelling with two meanings, unless the column's other values settle it.
package spelling

import (
	"errors"
	"strings"

	"golang.org/x/text/width"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/value"
)

// Options say what is known about a column's spellings.
type Options struct {
	// DecimalSeparator is '.', ',' or, if the values are to show it, 0.
	DecimalSeparator byte
	// DoubtPoint makes 1.234 as doubtful as 1,234, for a file from where decimal commas are usual.
	DoubtPoint bool
	// DatePatterns are tried in order. With any, the only other spelling is ISO 8601.
	DatePatterns []*datepattern.Pattern
}

// Column reads the values of one column, and notes which conventions they show.
type Column struct {
	opts               Options
	decimal, dateOrder convention
}

// NewColumn returns a column that has seen no value.
func NewColumn(opts Options) *Column { return &Column{opts: opts} }

// Parse returns the canonical text of a value of type t. Errors read as value.Parse's do.
func (c *Column) Parse(t value.Type, text string) (string, error) {
	switch t {
	case value.Boolean:
		return parseBoolean(normalize(text))
	case value.Integer, value.Number:
		return c.parseNumber(t, normalize(text))
	case value.Date, value.DateTime:
		return c.parseTime(t, text)
	}
	return value.Parse(t, text)
}

// Settle adopts what the values so far have shown, and reports whether some of
// them would now be read otherwise.
func (c *Column) Settle() (readAgain bool) {
	decimalChanged, orderChanged := c.decimal.settle(), c.dateOrder.settle()
	return decimalChanged || orderChanged
}

// Inferred says how Settle has decided doubtful values, or is "".
func (c *Column) Inferred() string {
	switch {
	case c.dateOrder.decided(dayFirst):
		return "dates are read with the day first"
	case c.dateOrder.decided(monthFirst):
		return "dates are read with the month first"
	case c.decimal.decided(decimalComma):
		return "numbers are read with a decimal comma"
	case c.decimal.decided(decimalPoint):
		return "numbers are read with a decimal point"
	}
	return ""
}

// reading is a set of the two ways to read a doubtful value.
type reading uint8

const (
	decimalPoint, dayFirst   reading = 1, 1
	decimalComma, monthFirst reading = 2, 2
	bothReadings             reading = 3
)

// convention is a column's choice between two readings.
type convention struct {
	// shown has the readings that values with one meaning have shown. settled is shown as of the last settle.
	shown, settled reading
	// refused and presumed say how doubtful values were treated while nothing was settled.
	refused, presumed bool
}

// choose returns the reading for a doubtful value, or 0. usual applies if the column shows none.
func (c *convention) choose(usual reading) reading {
	switch c.settled {
	case 0:
		c.refused, c.presumed = c.refused || usual == 0, c.presumed || usual != 0
		return usual
	case bothReadings:
		return 0
	}
	return c.settled
}

func (c *convention) settle() (changed bool) {
	c.settled = c.shown
	return c.refused && c.decided(c.shown) || c.presumed && c.shown&decimalComma != 0
}

func (c *convention) decided(r reading) bool {
	return c.settled == r && r != 0 && r != bothReadings && (c.refused || c.presumed && r == decimalComma)
}

var lookalikes = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")

// normalize trims text, and puts ASCII for typographic and full-width forms.
func normalize(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		text = lookalikes.Replace(width.Fold.String(text))
	}
	return strings.TrimSpace(text)
}

func parseBoolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1", "wahr", "ja", "vrai", "oui", "verdadero", "sí":
		return "true", nil
	case "false", "f", "no", "n", "off", "0", "falsch", "nein", "faux", "non", "falso":
		return "false", nil
	}
	return "", errors.New("is none of true, false, yes, no, 1 and 0")
}
