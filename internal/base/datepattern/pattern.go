// Package datepattern reads and writes times by patterns such as
// dd/MM/yyyy HH:mm or %d/%m/%Y. Go's own layouts cannot quote a literal, so a
// pattern is not translated into one.
package datepattern

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// MaxLength is the longest pattern, in bytes.
const MaxLength = 100

// unit is what a part of a pattern stands for. Its text appears in messages.
type unit string

const (
	literal  unit = "literal"
	year     unit = "year"
	month    unit = "month"
	day      unit = "day"
	weekday  unit = "weekday"
	hour     unit = "hour"
	hour12   unit = "12-hour hour"
	minute   unit = "minute"
	second   unit = "second"
	fraction unit = "fraction of a second"
	meridiem unit = "AM/PM marker"
	zone     unit = "zone"
)

// part is a run of one letter, or a literal.
type part struct {
	unit unit
	text string
}

func (p part) isName() bool { return p.unit == weekday || p.unit == month && len(p.text) > 2 }

// Pattern is a compiled pattern, safe for concurrent use.
type Pattern struct {
	source string
	parts  []part
}

var units = map[string]unit{
	"yyyy": year, "YYYY": year, "yy": year, "YY": year,
	"M": month, "MM": month, "MMM": month, "MMMM": month,
	"d": day, "dd": day, "D": day, "DD": day,
	"ddd": weekday, "dddd": weekday, "EEE": weekday, "EEEE": weekday,
	"H": hour, "HH": hour, "h": hour12, "hh": hour12,
	"m": minute, "mm": minute, "s": second, "ss": second,
	"tt": meridiem, "a": meridiem, "A": meridiem,
	"zzz": zone, "XXX": zone, "XX": zone, "X": zone, "K": zone, "Z": zone,
	"T": literal,
}

var directives = map[string]string{
	"Y": "yyyy", "y": "yy", "m": "MM", "-m": "M", "b": "MMM", "B": "MMMM", "d": "dd", "-d": "d", "e": "d",
	"a": "ddd", "A": "dddd", "H": "HH", "-H": "H", "I": "hh", "-I": "h", "M": "mm", "S": "ss", "f": "ffffff",
	"p": "tt", "z": "XX", "F": "yyyy-MM-dd", "T": "HH:mm:ss", "%": "'%'",
}

// Compile checks a pattern. One with a % in it is read as strftime's.
func Compile(pattern string) (*Pattern, error) {
	if len(pattern) > MaxLength {
		return nil, fault.Limit("date pattern %s is longer than %d bytes", fault.Quote(pattern), MaxLength)
	}
	if err := value.CheckText(pattern); err != nil {
		return nil, fault.Invalid("date pattern %s %v", fault.Quote(pattern), err)
	}
	split := splitLetters
	if strings.Contains(pattern, "%") {
		split = splitDirectives
	}
	parts, err := split(pattern)
	p := &Pattern{source: pattern, parts: parts}
	if err == nil {
		p.forgive()
		err = p.check()
	}
	if err != nil {
		return nil, fault.About(err, "date pattern %s", fault.Quote(pattern))
	}
	return p, nil
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }

// HasTime reports whether the pattern holds a time of day.
func (p *Pattern) HasTime() bool { return p.has(hour, hour12, minute, second, fraction) }

// HasYear reports whether the pattern holds a year, without which Parse always fails.
func (p *Pattern) HasYear() bool { return p.has(year) }

func (p *Pattern) has(wanted ...unit) bool {
	return slices.ContainsFunc(p.parts, func(p part) bool { return slices.Contains(wanted, p.unit) })
}

func splitLetters(pattern string) ([]part, error) {
	var parts []part
	for pattern != "" {
		switch c := pattern[0]; {
		case c == '\'' || c == '"':
			text, rest, closed := strings.Cut(pattern[1:], pattern[:1])
			if !closed {
				return nil, fault.Invalid("a quote is not closed")
			}
			parts, pattern = append(parts, part{literal, cmp.Or(text, pattern[:1])}), rest
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			rest := strings.TrimLeft(pattern, pattern[:1])
			run := pattern[:len(pattern)-len(rest)]
			u, known := units[run]
			if (c == 'f' || c == 'S') && len(run) <= 9 {
				u, known = fraction, true
			}
			if !known {
				return nil, fault.Invalid("%q means nothing; use yyyy, MM, dd, HH, mm, ss, fff, tt or zzz, and put other letters in 'quotes'", run)
			}
			parts, pattern = append(parts, part{u, run}), rest
		default:
			parts, pattern = append(parts, part{literal, pattern[:1]}), pattern[1:]
		}
	}
	return parts, nil
}

func splitDirectives(pattern string) ([]part, error) {
	var parts []part
	for {
		text, rest, found := strings.Cut(pattern, "%")
		if text != "" {
			parts = append(parts, part{literal, text})
		}
		if !found {
			return parts, nil
		}
		name := rest[:min(len(rest), 1)]
		if name == "-" {
			name = rest[:min(len(rest), 2)]
		}
		letters, known := directives[name]
		if !known {
			return nil, fault.Invalid("%q means nothing; use %%Y, %%m, %%d, %%H, %%M, %%S, %%f, %%p or %%z", "%"+name)
		}
		more, _ := splitLetters(letters) // The table holds valid patterns.
		parts, pattern = append(parts, more...), rest[len(name):]
	}
}

// forgive reads dd/mm/yyyy and HH:MM:SS as they are meant. The neighbouring letters tell months from minutes.
func (p *Pattern) forgive() {
	previous := literal
	for i, part := range p.parts {
		afterHour := previous == hour || previous == hour12
		switch {
		case part.unit == literal:
			continue
		case part.text == "MM" && afterHour && !p.has(minute) && p.parts[i-1].text != " ":
			p.parts[i].unit = minute
		case part.unit == minute && !afterHour && !p.has(month) && p.has(year, day):
			p.parts[i].unit = month
		case part.text == "SS" && previous == minute:
			p.parts[i].unit = second
		}
		previous = p.parts[i].unit
	}
}

func (p *Pattern) check() error {
	if !p.has(year, month, day) && !p.HasTime() {
		return fault.Invalid("it has no part of a date; write one such as dd/MM/yyyy")
	}
	return nil
}
