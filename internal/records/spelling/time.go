package spelling

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/value"
)

var (
	// dateSeparators become one space before the patterns below are tried.
	dateSeparators = regexp.MustCompile(`(?:(\d)(?:st|nd|rd|th)\b)?[-/., ]+`)
	clockStart     = regexp.MustCompile(`(?:[ ,]+|T)(\d{1,2}:\d\d.*)$`)
	serialNumber   = regexp.MustCompile(`^\d+(\.\d+)?$`)
	basicDate      = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)$`)

	plainDates      = compile("yyyy M d", "d MMM yyyy", "MMM d yyyy", "yyyy MMM d", "ddd d MMM yyyy", "ddd MMM d yyyy", "yyyy年M月d日")
	dayFirstDates   = compile("d M yyyy")
	monthFirstDates = compile("M d yyyy")
	// clocks follow an ISO date, and have their spaces removed.
	clocks = compile(clockPatterns()...)

	errNoDate = errors.New("is not a date that Sluice knows, such as 2026-12-31; give its pattern with --date-format COLUMN=PATTERN")
)

func clockPatterns() (patterns []string) {
	for _, zone := range []string{"", "XXX"} {
		for _, seconds := range []string{":ss", "", ":ss.fff", ":ss,fff"} {
			patterns = append(patterns, "yyyy-MM-dd H:mm"+seconds+zone, "yyyy-MM-dd h:mm"+seconds+"tt"+zone)
		}
	}
	return patterns
}

func compile(sources ...string) []*datepattern.Pattern {
	patterns := make([]*datepattern.Pattern, len(sources))
	for i, source := range sources {
		var err error
		patterns[i], err = datepattern.Compile(source)
		if err != nil {
			panic(err)
		}
	}
	return patterns
}

func firstMatch(patterns []*datepattern.Pattern, text string) (time.Time, bool) {
	for _, pattern := range patterns {
		if instant, err := pattern.Parse(text); err == nil {
			return instant, true
		}
	}
	return time.Time{}, false
}

func (c *Column) parseTime(t value.Type, text string) (string, error) {
	instant, err := c.readTime(text)
	if err != nil {
		return "", err
	}
	return value.Parse(t, instant.Format(time.RFC3339Nano))
}

func (c *Column) readTime(text string) (time.Time, error) {
	if instant, ok := firstMatch(c.opts.DatePatterns, text); ok {
		return instant, nil
	}
	date := normalize(text)
	if instant, err := value.ParseTime(date); err == nil {
		return instant, nil
	}
	if len(c.opts.DatePatterns) > 0 {
		_, err := c.opts.DatePatterns[0].Parse(text)
		return time.Time{}, fmt.Errorf("%w; another --date-format adds a pattern", err)
	}
	if len(date) > datepattern.MaxLength {
		return time.Time{}, errNoDate
	}
	var clock string
	if match := clockStart.FindStringSubmatchIndex(date); match != nil {
		date, clock = date[:match[0]], date[match[2]:]
	}
	day, err := c.readDay(date)
	if err != nil || clock == "" {
		return day, err
	}
	instant, ok := firstMatch(clocks, day.Format(time.DateOnly)+" "+strings.ReplaceAll(clock, " ", ""))
	if !ok {
		return instant, errors.New("has a time or zone that Sluice does not know; write it like 23:59:59+01:00, or give its pattern with --date-format COLUMN=PATTERN")
	}
	return instant, nil
}

func (c *Column) readDay(text string) (time.Time, error) {
	spaced := basicDate.ReplaceAllString(dateSeparators.ReplaceAllString(text, "$1 "), "$1 $2 $3")
	if day, ok := firstMatch(plainDates, spaced); ok {
		return day, nil
	}
	byDay, dayFits := firstMatch(dayFirstDates, spaced)
	byMonth, monthFits := firstMatch(monthFirstDates, spaced)
	chosen := dayFirst
	switch {
	case !dayFits && !monthFits && serialNumber.MatchString(text):
		return time.Time{}, errors.New("is a number, which could count days or seconds; format the column as dates before saving the file or, for digits such as 31122026, pass --date-format COLUMN=ddMMyyyy")
	case !dayFits && !monthFits:
		return time.Time{}, errNoDate
	case !monthFits:
		c.dateOrder.shown |= dayFirst
	case !dayFits:
		chosen = monthFirst
		c.dateOrder.shown |= monthFirst
	case !byDay.Equal(byMonth):
		chosen = c.dateOrder.choose(0)
	}
	switch chosen {
	case dayFirst:
		return byDay, nil
	case monthFirst:
		return byMonth, nil
	}
	separator := dateSeparators.FindString(text)
	return time.Time{}, fmt.Errorf("may be %s or %s; say which with --date-format, as in COLUMN=dd%[3]sMM%[3]syyyy or COLUMN=MM%[3]sdd%[3]syyyy",
		byDay.Format("2 January"), byMonth.Format("2 January"), separator)
}
