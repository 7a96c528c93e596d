package pattern

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
)

// The fields of a timestamp, in the order that sql_parse_timestamp takes them.
const (
	year = iota
	month
	day
	hour
	minute
	second
	fraction
	meridiem
	offset
	fieldCount
	unread = -1
)

// dateLetters is what a run of one letter means in a pattern of Java's DateTimeFormatter.
type dateLetters struct {
	field int
	// read is a regular expression, or "" for what can only be written. write is in the language of to_char.
	read, write string
}

const (
	oneOrTwo    = `[0-9]{1,2}`
	two         = `[0-9]{2}`
	fourDigits  = `[0-9]{4}`
	shortMonths = `jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`
	longMonths  = `january|february|march|april|may|june|july|august|september|october|november|december`
	shortDays   = `mon|tue|wed|thu|fri|sat|sun`
	longDays    = `(?:mon|tues|wednes|thurs|fri|satur|sun)day`
	offsetHours = `[-+](?:0[0-9]|1[0-8])`
	offsetBare  = offsetHours + `[0-5][0-9]`
	offsetColon = offsetHours + `:[0-5][0-9]`
)

var letters = map[string]dateLetters{
	"y": {year, fourDigits, "FMYYYY"}, "yy": {year, two, "YY"}, "yyyy": {year, fourDigits, "YYYY"},
	"uu": {year, two, "YY"}, "uuuu": {year, fourDigits, "YYYY"}, "Q": {unread, "", "Q"},
	"M": {month, oneOrTwo, "FMMM"}, "MM": {month, two, "MM"}, "MMM": {month, shortMonths, "Mon"}, "MMMM": {month, longMonths, "FMMonth"},
	"d": {day, oneOrTwo, "FMDD"}, "dd": {day, two, "DD"}, "D": {unread, "", "FMDDD"}, "DDD": {unread, "", "DDD"},
	"E": {unread, shortDays, "Dy"}, "EE": {unread, shortDays, "Dy"}, "EEE": {unread, shortDays, "Dy"}, "EEEE": {unread, longDays, "FMDay"},
	"H": {hour, oneOrTwo, "FMHH24"}, "HH": {hour, two, "HH24"}, "h": {hour, oneOrTwo, "FMHH12"}, "hh": {hour, two, "HH12"},
	"m": {minute, oneOrTwo, "FMMI"}, "mm": {minute, two, "MI"}, "s": {second, oneOrTwo, "FMSS"}, "ss": {second, two, "SS"},
	"a": {meridiem, "am|pm", "AM"},
	"X": {offset, "Z|" + offsetHours + "|" + offsetBare, `"Z"`}, "XX": {offset, "Z|" + offsetBare, `"Z"`}, "XXX": {offset, "Z|" + offsetColon, `"Z"`},
	"x": {offset, offsetHours + "|" + offsetBare, `"+00"`}, "xx": {offset, offsetBare, `"+0000"`}, "xxx": {offset, offsetColon, `"+00:00"`},
	"Z": {offset, offsetBare, `"+0000"`}, "ZZ": {offset, offsetBare, `"+0000"`}, "ZZZ": {offset, offsetBare, `"+0000"`},
	"ZZZZZ": {offset, "Z|" + offsetColon, `"Z"`},
	"z":     {unread, "UTC|GMT|Z", `"UTC"`}, "zzz": {unread, "UTC|GMT|Z", `"UTC"`},
}

// datePart is a run of one letter, a bracket around an optional section, or else literal text.
type datePart struct {
	dateLetters
	run, bracket, text string
}

var dateToken = regexp.MustCompile(`(?s)^(?:'(?:[^']|'')+'|''|.)`)

func splitDate(source string) ([]datePart, error) {
	if source == "" || len(source) > datepattern.MaxLength {
		return nil, fault.Invalid("a date pattern has 1 to %d bytes", datepattern.MaxLength)
	}
	var parts []datePart
	open := 0
	for source != "" {
		token := dateToken.FindString(source)
		var part datePart
		switch c := token[0]; {
		case token == "'":
			return nil, fault.Invalid("a quote in the date pattern is not closed")
		case token == "''":
			part.text = "'"
		case c == '\'':
			part.text = strings.ReplaceAll(token[1:len(token)-1], "''", "'")
		case c == '[':
			part.bracket, open = "(?:", open+1
		case c == ']' && open > 0:
			part.bracket, open = ")?", open-1
		case 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			token = source[:len(source)-len(strings.TrimLeft(source, token))]
			var err error
			part, err = letterRun(token)
			if err != nil {
				return nil, err
			}
		default:
			part.text = token
		}
		parts, source = append(parts, part), source[len(token):]
	}
	return append(parts, datePart{bracket: strings.Repeat(")?", open)}), nil
}

func letterRun(run string) (datePart, error) {
	meaning, known := letters[run]
	switch n := len(run); {
	case known:
	case run[0] == 'S' && n <= 9:
		meaning = dateLetters{fraction, fmt.Sprintf("[0-9]{%d}", n), fmt.Sprintf(`FF%d"%s"`, min(n, 6), strings.Repeat("0", max(n-6, 0)))}
	case run[0] == 'Y':
		return datePart{}, fault.Invalid("%s, the year of the week, is not supported in a date pattern; the calendar's year is yyyy", run)
	default:
		return datePart{}, fault.Invalid("%s is not supported in a date pattern; use yyyy, MM, dd, HH, mm, ss, SSS or XXX, and put other letters in ''quotes''", run)
	}
	return datePart{dateLetters: meaning, run: run}, nil
}

// DateWriter returns the format of to_char that writes a timestamp in UTC as a Java pattern does.
func DateWriter(source string) (string, error) {
	parts, err := splitDate(source)
	var format strings.Builder
	for _, part := range parts {
		// Even empty quotes are needed, to keep two fields from being read as a third.
		format.WriteString(part.write + `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(part.text) + `"`)
	}
	return format.String(), err
}

// Reading is how text is read by a date pattern.
type Reading struct {
	// Lenient is Java's older SimpleDateFormat, which takes one digit for two and ignores what follows the pattern.
	Lenient bool
	// Offset is whether an offset in the text is applied, or only skipped.
	Offset bool
}

// DateReader returns a regular expression for a Java pattern, and the number of the group (or 0) for the year,
// month, day, hour, minute, second, fraction, AM or PM, and offset.
func DateReader(source string, reading Reading) (pattern string, groups [fieldCount]int, err error) {
	parts, err := splitDate(source)
	if err != nil {
		return "", groups, err
	}
	pattern, count := "(?i)^", 0
	for i, part := range parts {
		switch {
		case part.run == "":
			pattern += part.bracket
			for _, r := range part.text {
				pattern += escape(r)
			}
		case part.read == "":
			return "", groups, fault.Invalid("reading %s is not supported in a date pattern", part.run)
		case part.field == unread || part.field == offset && !reading.Offset:
			pattern += "(?:" + part.read + ")"
		case groups[part.field] != 0:
			return "", groups, fault.Invalid("the date pattern reads the field of %s twice; MM is the month, and mm the minute", part.run)
		default:
			if reading.Lenient && part.read == two && part.field != year && parts[i+1].run == "" {
				part.read = oneOrTwo
			}
			count++
			pattern, groups[part.field] = pattern+"("+part.read+")", count
		}
	}
	if count == 0 {
		return "", groups, fault.Invalid("the date pattern reads no part of a date; write one such as yyyy-MM-dd")
	}
	if !reading.Lenient {
		pattern += "$"
	}
	return pattern, groups, nil
}
