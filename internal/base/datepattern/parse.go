package datepattern

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Parse reads text, which is in UTC unless the pattern has a zone. A missing
// month or day is the first, and a two-digit year lies in 1969 to 2068.
//
// Like value.Parse's, the error completes a sentence that starts with the value
// and never repeats it.
func (p *Pattern) Parse(text string) (time.Time, error) {
	if !p.HasYear() {
		return time.Time{}, fmt.Errorf("cannot be read by the pattern %q, which has no year", p.source)
	}
	r := reader{rest: strings.TrimSpace(text), month: 1, day: 1, half: -1}
	for i, part := range p.parts {
		r.read(part, i+1 < len(p.parts) && p.parts[i+1].startsWithDigit())
	}
	if r.failed || r.rest != "" {
		return time.Time{}, fmt.Errorf("does not fit the pattern %q", p.source)
	}
	if r.half >= 0 && r.hour <= 12 {
		r.hour = r.hour%12 + 12*r.half
	}
	location := time.UTC
	if r.offset != 0 {
		location = time.FixedZone("", r.offset)
	}
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nanosecond, location)
	if t.Day() != r.day {
		return time.Time{}, errors.New("names a day that its month does not have")
	}
	if year := t.UTC().Year(); year < 1 || year > 9999 {
		return time.Time{}, errors.New("lies outside the years 1 to 9999")
	}
	return t, nil
}

func (p part) startsWithDigit() bool {
	if p.unit == literal {
		return isDigit(p.text[0])
	}
	return !p.isName() && p.unit != meridiem && p.unit != zone
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// reader consumes a text part by part. Once failed, its numbers mean nothing.
type reader struct {
	rest   string
	failed bool

	year, month, day, hour, minute, second, nanosecond int

	half   int // 0 for AM, 1 for PM, -1 for neither.
	offset int // Seconds east of UTC.
}

// read consumes one part. When digits follow at once, only the width tells where it ends.
func (r *reader) read(p part, digitsFollow bool) {
	width, fewest := len(p.text), 1
	if digitsFollow {
		fewest = width
	}
	switch p.unit {
	case year:
		r.year = r.number(width, width, 0, 9999)
		if width == 2 {
			r.year = 1969 + (r.year+31)%100
		}
	case month:
		if p.isName() {
			r.month = 1 + r.name(12, func(i int) string { return time.Month(i + 1).String() })
		} else {
			r.month = r.number(fewest, 2, 1, 12)
		}
	case day:
		r.day = r.number(fewest, 2, 1, 31)
	case weekday:
		r.name(7, func(i int) string { return time.Weekday(i).String() })
	case hour:
		r.hour = r.number(fewest, 2, 0, 23)
	case hour12:
		r.hour = r.number(fewest, 2, 1, 12)
	case minute:
		r.minute = r.number(width, 2, 0, 59)
	case second:
		r.second = r.number(width, 2, 0, 59)
	case fraction:
		before := len(r.rest)
		r.nanosecond = r.number(1, 9, 0, 999_999_999)
		for range 9 - (before - len(r.rest)) {
			r.nanosecond *= 10
		}
	case meridiem:
		r.half = r.name(2, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case zone:
		r.zone()
	default:
		r.failed = r.failed || !r.skip(p.text)
	}
}

func (r *reader) number(fewestDigits, mostDigits, lowest, highest int) int {
	end := 0
	for end < min(mostDigits, len(r.rest)) && isDigit(r.rest[end]) {
		end++
	}
	n, err := strconv.Atoi(r.rest[:end])
	r.failed = r.failed || err != nil || end < fewestDigits || n < lowest || n > highest
	r.rest = r.rest[end:]
	return n
}

// name consumes one of count names, whole or as its first three letters.
func (r *reader) name(count int, nameOf func(int) string) int {
	for i := range count {
		if name := nameOf(i); r.skip(name) || len(name) > 3 && r.skip(name[:3]) {
			return i
		}
	}
	r.failed = true
	return 0
}

func (r *reader) zone() {
	sign := 1
	switch {
	case r.skip("Z") || r.skip("UTC") || r.skip("GMT"):
		return
	case r.skip("-"):
		sign = -1
	case !r.skip("+"):
		r.failed = true
	}
	minutes := 60 * r.number(2, 2, 0, 23)
	if r.skip(":") || r.rest != "" && isDigit(r.rest[0]) {
		minutes += r.number(2, 2, 0, 59)
	}
	r.offset = sign * minutes * 60
}

// skip consumes text, in any letter case, if it comes next.
func (r *reader) skip(text string) bool {
	if len(r.rest) < len(text) {
		return false
	}
	// A literal may be one byte of a character, which EqualFold takes for any other such byte.
	next := r.rest[:len(text)]
	if next != text && (text[0] >= 0x80 || !strings.EqualFold(next, text)) {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}
