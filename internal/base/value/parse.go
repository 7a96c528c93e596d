package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"github.com/google/uuid"
)

// MaxDigits bounds the digits of a Number, so that 1e999999 cannot fill memory.
const MaxDigits = 500

// Parse returns the canonical text of a value of type t. It takes the
// unambiguous spellings only: plain and exponent numbers, and ISO 8601 times,
// which are UTC when they name no zone.
//
// The error completes a sentence that starts with the value ("is not a
// number") and never repeats it, as the value may be one that a stream masks.
func Parse(t Type, text string) (string, error) {
	switch t {
	case Text:
		return text, CheckText(text)
	case Integer:
		return parseInteger(strings.TrimSpace(text))
	case Number:
		return parseNumber(strings.TrimSpace(text))
	case Boolean:
		if lower := strings.ToLower(strings.TrimSpace(text)); lower == "true" || lower == "false" {
			return lower, nil
		}
		return "", errors.New("is neither true nor false")
	case Date:
		return parseDate(strings.TrimSpace(text))
	case DateTime:
		instant, err := ParseTime(strings.TrimSpace(text))
		return OfTime(instant).Text, err
	case JSON:
		return parseJSON(text)
	case UUID:
		id, err := uuid.Parse(text)
		if err != nil {
			return "", errors.New("is not a UUID")
		}
		return id.String(), nil
	case List:
		var items []string
		if json.Unmarshal([]byte(text), &items) != nil {
			return "", errors.New("is not a JSON array of strings")
		}
		return OfList(items).Text, nil
	}
	return "", fmt.Errorf("has the unknown type %q", t)
}

// IsCanonical reports whether text is the canonical text of a value of type t. It
// is asked of every stored value that is read, so the usual cases do not allocate.
func IsCanonical(t Type, text string) bool {
	switch {
	case t == Text:
		return true
	case t == JSON:
		return json.Valid([]byte(text))
	case t == Integer && len(text) <= 18 && isCanonicalNumber(text):
		return !strings.Contains(text, ".")
	case t == DateTime && len(text) == len("2006-01-02T15:04:05Z") && text[len(text)-1] == 'Z':
		instant, err := time.Parse(time.RFC3339, text)
		return err == nil && instant.Year() > 0
	}
	canonical, err := Parse(t, text)
	return err == nil && canonical == text
}

// CheckText refuses what PostgreSQL cannot hold as text.
func CheckText(text string) error {
	if strings.IndexByte(text, 0) >= 0 {
		return errors.New("holds a NUL character, which cannot be stored")
	}
	if !utf8.ValidString(text) {
		return errors.New("is not valid UTF-8")
	}
	return nil
}

// Storable replaces what CheckText refuses, for a message that must be kept whatever it quotes.
func Storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

func parseInteger(text string) (string, error) {
	number, err := parseNumber(text)
	number = TrimScale(number)
	if err != nil || strings.Contains(number, ".") {
		return "", errors.New("is not a whole number")
	}
	if _, err := strconv.ParseInt(number, 10, 64); err != nil {
		return "", errors.New("does not fit in a 64-bit integer")
	}
	return number, nil
}

func parseNumber(text string) (string, error) {
	if len(text) > MaxDigits && (len(text) > MaxDigits+len("-0.") || len(strings.TrimLeft(text, "+-0"))-strings.Count(text, ".") > MaxDigits) {
		return "", fmt.Errorf("is not a number of at most %d digits", MaxDigits)
	}
	if isCanonicalNumber(text) {
		return text, nil
	}
	number, _, err := apd.NewFromString(text)
	if err != nil || number.Form != apd.Finite {
		return "", errors.New("is not a number")
	}
	if exponent := int64(number.Exponent); number.NumDigits()+exponent > MaxDigits || -exponent > MaxDigits {
		return "", fmt.Errorf("is not a number of at most %d digits", MaxDigits)
	}
	if number.IsZero() {
		number.Negative, number.Exponent = false, min(number.Exponent, 0)
	}
	return number.Text('f'), nil
}

// isCanonicalNumber spares stored numbers, which are read far more often than
// written, the allocations of a full parse.
func isCanonicalNumber(text string) bool {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, hasPoint := strings.Cut(unsigned, ".")
	return isDigits(whole) && (!hasPoint || isDigits(fraction)) && (whole[0] != '0' || whole == "0" && !negative)
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// Go reads a fraction after the seconds whether or not the layout has one.
var timeLayouts = []string{
	time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04", "2006-01-02T15:04Z07:00",
}

// ParseTime reads an ISO 8601 date or time, with a T or a space between the two.
func ParseTime(text string) (time.Time, error) {
	if day := len(time.DateOnly); len(text) > day && text[day] == ' ' {
		text = text[:day] + "T" + text[day+1:]
	}
	for _, layout := range timeLayouts {
		instant, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if year := instant.UTC().Year(); year < 1 || year > 9999 {
			return time.Time{}, errors.New("lies outside the years 1 to 9999")
		}
		return instant, nil
	}
	return time.Time{}, errors.New("is not a date or time such as 2026-12-31 or 2026-12-31T23:59:59Z")
}

func parseDate(text string) (string, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil && day.Year() > 0 {
		return text, nil
	}
	instant, err := ParseTime(text)
	if err != nil {
		return "", errors.New("is not a date such as 2026-12-31")
	}
	if hour, minute, second := instant.Clock(); hour+minute+second+instant.Nanosecond() != 0 {
		return "", errors.New("has a time of day, which a date cannot hold")
	}
	return instant.Format(time.DateOnly), nil
}
