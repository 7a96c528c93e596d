package schema

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const timeLayout = "15:04:05.999999999"

var (
	errNotTimestamp = errors.New("is not a timestamp such as 2026-12-31 23:59:59 or 2026-12-31T23:59:59.5Z")
	errYear         = errors.New("lies outside the years 0 to 9999")
)

// The canonical texts of the dates and timestamps that come after and before all others, as PostgreSQL writes them.
const (
	infinity         = "infinity"
	negativeInfinity = "-infinity"
)

// IsInfinite reports whether a text is an infinite value of the type.
func (t Type) IsInfinite(text string) bool {
	return (t.Kind == Date || t.Kind == Timestamp || t.Kind == TimestampLTZ) && (text == infinity || text == negativeInfinity)
}

// finite returns the last or first value that every sink holds in place of an infinite one, and any other as it is.
func (t Type) finite(text string) string {
	day, clock := "9999-12-31", " 23:59:59.999999"
	switch text {
	case infinity:
	case negativeInfinity:
		day, clock = "0001-01-01", " 00:00:00"
	default:
		return text
	}
	if t.Kind == Date {
		return day
	}
	return day + clock
}

func parseDate(text string) (string, error) {
	if _, err := time.Parse(time.DateOnly, text); err == nil {
		return text, nil
	}
	instant, err := readInstant(text)
	if err != nil {
		return "", errors.New("is not a date such as 2026-12-31")
	}
	if hour, minute, second := instant.Clock(); hour+minute+second+fractionDigits(text) != 0 {
		return "", errors.New("has a time of day, which DATE does not hold")
	}
	return instant.Format(time.DateOnly), nil
}

func (t Type) parseTime(text string) (string, error) {
	layout := time.TimeOnly
	if strings.Count(text, ":") == 1 {
		layout = "15:04"
	}
	clock, err := time.Parse(layout, text)
	if err != nil {
		return "", errors.New("is not a time of day such as 23:59:59")
	}
	var buffer [len(timeLayout)]byte
	return t.finishClock(clock.AppendFormat(buffer[:0], timeLayout), text)
}

// parseTimestamp takes a time without a zone to be in UTC, and moves one with a zone there.
func (t Type) parseTimestamp(text string) (string, error) {
	instant, err := readInstant(text)
	if err != nil {
		return "", err
	}
	instant = instant.UTC()
	if instant.Year() < 0 || instant.Year() > 9999 {
		return "", errYear
	}
	// Go writes this layout several times faster than any other.
	var buffer [len(time.RFC3339Nano)]byte
	canonical := instant.AppendFormat(buffer[:0], time.RFC3339Nano)
	canonical[len(time.DateOnly)] = ' '
	if t.Kind == Timestamp {
		canonical = canonical[:len(canonical)-1]
	}
	return t.finishClock(canonical, text)
}

// finishClock returns canonical unless text, which it was read from, is too precise for the type.
func (t Type) finishClock(canonical []byte, text string) (string, error) {
	switch {
	case fractionDigits(text) > t.Precision:
		return "", fmt.Errorf("has more digits in its fraction of a second than %s holds", t.Nullable())
	case string(canonical) == text:
		return text, nil
	}
	return string(canonical), nil
}

// fractionDigits counts in the text, without trailing zeros, because time.Parse drops digits past the ninth.
func fractionDigits(text string) int {
	point := strings.IndexByte(text, '.')
	if point < 0 {
		point = strings.IndexByte(text, ',')
	}
	digits := 0
	for i := point + 1; point >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9'; i++ {
		if text[i] != '0' {
			digits = i - point
		}
	}
	return digits
}

// readInstant reads an ISO 8601 date or time, with a T or a space between the two.
func readInstant(text string) (time.Time, error) {
	if rest, isBC := strings.CutSuffix(text, " BC"); isBC {
		// The year 0 is 1 BC to PostgreSQL.
		if !strings.HasPrefix(rest, "0001") {
			return time.Time{}, errYear
		}
		text = "0000" + rest[len("0001"):]
	}
	instant, err := time.Parse(layoutOf(text), text)
	if err != nil {
		return time.Time{}, errNotTimestamp
	}
	return instant, nil
}

// instantLayouts is indexed by the separator, by whether there are seconds, and by the length of the zone.
var instantLayouts = func() (layouts [2][2][len("+07:00:00") + 1]string) {
	for i, separator := range []string{" ", "T"} {
		for j, clock := range []string{"15:04", time.TimeOnly} {
			for _, zone := range []string{"", "Z07", "Z0700", "Z07:00", "Z07:00:00"} {
				layouts[i][j][len(zone)] = time.DateOnly + separator + clock + zone
			}
			layouts[i][j][len("Z")] = layouts[i][j][len("Z07:00")]
		}
	}
	return layouts
}()

// layoutOf picks the one layout that text can have, as trying each in turn is slow.
func layoutOf(text string) string {
	const day, minutes = len(time.DateOnly), len(time.DateOnly + " 15:04")
	if len(text) < minutes {
		return time.DateOnly
	}
	separator, seconds, zone := 0, 0, 0
	if text[day] == 'T' {
		separator = 1
	}
	if len(text) > minutes && text[minutes] == ':' {
		seconds = 1
	}
	if start := strings.IndexAny(text[minutes:], "Z+-"); start >= 0 {
		zone = min(len(text)-minutes-start, len("+07:00:00"))
	}
	return instantLayouts[separator][seconds][zone]
}
