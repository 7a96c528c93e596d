package filter

// Each form in this file is defined twice: for Go and for PostgreSQL.

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/sluice/sluice/internal/base/value"
)

// Fold returns the form in which texts that differ only in letter case are
// equal. Lowering first takes ẞ by way of ß to SS; İ would lower to two characters.
func Fold(text string) string {
	if utf8.RuneCountInString(text) == len(text) {
		return strings.ToUpper(text)
	}
	lower := cases.Lower(language.Und).String(strings.ReplaceAll(text, "İ", "I"))
	return cases.Upper(language.Und).String(lower)
}

func foldSQL(text string) string {
	return fmt.Sprintf(`(case when octet_length(%[1]s) = char_length(%[1]s) then upper(%[1]s)`+
		` else upper(lower(replace(%[1]s, 'İ', 'I') collate "und-x-icu")) collate "C" end)`, text)
}

// trimScaleSQL is value.TrimScale.
func trimScaleSQL(number string) string {
	return fmt.Sprintf(`(case when strpos(%[1]s, '.') = 0 then %[1]s else rtrim(rtrim(%[1]s, '0'), '.') end)`, number)
}

const (
	leapYear  = `(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)`
	anyYear   = `(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])`
	monthDay  = `(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`
	dateShape = `(?:` + anyYear + `-` + monthDay + `|` + leapYear + `-02-29)`

	// maxNumberLength allows for a sign, a zero and a point. It is far below what overflows a numeric.
	maxNumberLength = value.MaxDigits + 3
)

// numberInText is how a text field is read by an ordering rule whose operands are all numbers.
// It accepts the usual spellings of a number, except for exponents so long that they would overflow a numeric.
const numberInText value.Type = "number in text"

// shapes are the canonical texts of the types, in the syntax that both engines
// share. A version from before a key's type changed can hold any other text.
var shapes = map[value.Type]*regexp.Regexp{
	value.Integer:  regexp.MustCompile(`^(?:0|-?[1-9][0-9]{0,18})$`),
	value.Number:   regexp.MustCompile(`^(?:(?:0|-?[1-9][0-9]*)(?:[.][0-9]+)?|-0[.]0*[1-9][0-9]*)$`),
	numberInText:   regexp.MustCompile(`^ *[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]{1,4})? *$`),
	value.Boolean:  regexp.MustCompile(`^(?:true|false)$`),
	value.Date:     regexp.MustCompile(`^` + dateShape + `$`),
	value.DateTime: regexp.MustCompile(`^` + dateShape + `T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:[.][0-9]{0,8}[1-9])?Z$`),
}

func isCanonical(t value.Type, text string) bool {
	shape, hasShape := shapes[t]
	if !hasShape {
		return true
	}
	if len(text) > maxNumberLength || !shape.MatchString(text) {
		return false
	}
	if t == value.Integer {
		_, err := strconv.ParseInt(text, 10, 64)
		return err == nil
	}
	return true
}

// ifCanonicalSQL evaluates an expression only for canonical text, and is null otherwise.
// Only CASE fixes the order of evaluation, and so keeps other text from a cast.
func ifCanonicalSQL(t value.Type, text, expression string) string {
	shape, hasShape := shapes[t]
	if !hasShape {
		return expression
	}
	if t == value.Integer {
		expression = fmt.Sprintf("case when octet_length(%[1]s) < 19 or %[1]s::numeric between -9223372036854775808 and 9223372036854775807 then %[2]s end", text, expression)
	}
	return fmt.Sprintf("case when octet_length(%[1]s) <= %[2]d and %[1]s ~ '%[3]s' then %[4]s end", text, maxNumberLength, shape, expression)
}
