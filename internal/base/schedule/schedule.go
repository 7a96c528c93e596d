// Package schedule reads hourly, daily, weekly and cron schedules, and finds their next time.
package schedule

import (
	"cmp"
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // A server may have no zone database.

	"github.com/robfig/cron/v3"

	"github.com/sluice/sluice/internal/base/fault"
)

var namedSchedules = map[string]string{"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * MON"}

// everyHour has the bit of each hour in cron.SpecSchedule.Hour.
const everyHour = 1<<24 - 1

// Schedule is a set of times on the clocks of a zone.
type Schedule struct {
	// times reads a time in the zone that the time itself carries.
	times *cron.SpecSchedule
	zone  *time.Location
}

// Parse reads a schedule and its zone. A fault's path is "schedule" or "time_zone".
func Parse(text, zoneName string) (Schedule, error) {
	times, scheduleErr := parseCron(text)
	zone, zoneErr := parseZone(zoneName)
	return Schedule{times, zone}, errors.Join(fault.At(scheduleErr, "schedule"), fault.At(zoneErr, "time_zone"))
}

func parseCron(text string) (*cron.SpecSchedule, error) {
	const fix = "write hourly, daily, weekly, or cron's minute, hour, day, month and weekday, such as 30 2 * * MON-FRI"
	expression := cmp.Or(namedSchedules[strings.ToLower(strings.TrimSpace(text))], text)
	if strings.Contains(expression, "TZ=") {
		return nil, fault.Invalid("a schedule cannot name a zone; put that in time_zone")
	}
	parsed, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(expression)
	if err != nil {
		return nil, fault.Invalid("%s is not a schedule (%.100v); %s", fault.Quote(text), err, fix)
	}
	times := parsed.(*cron.SpecSchedule) // Only descriptors, which this parser refuses, give another type.
	if times.Next(time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fault.Invalid("the schedule %s never fires; name a day that its months have", fault.Quote(text))
	}
	return times, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Local may differ between the servers of one installation.
	if err != nil || zone == time.Local {
		return nil, fault.Invalid("%s is not a time zone; write an IANA name such as Europe/Berlin, or UTC", fault.Quote(name))
	}
	return zone, nil
}

// Next returns the first run after the given time. A schedule that names its hours runs when the
// clock first reaches each of its times: once in an hour that repeats, and at the end of one that
// is skipped. Left to itself, cron would run twice or not at all.
func (s Schedule) Next(after time.Time) time.Time {
	t := after.In(s.zone)
	if s.times.Hour&everyHour == everyHour {
		return s.times.Next(t).UTC()
	}
	reached := clock(t)
	if change, _ := t.ZoneBounds(); !change.IsZero() {
		if before := clock(change.Add(-time.Second)); before.After(reached) {
			reached = before
		}
	}
	due := s.times.Next(reached)
	for {
		run := t.Add(max(due.Sub(clock(t)), 0))
		_, change := t.ZoneBounds()
		switch {
		case change.IsZero() || run.Before(change) || run.Equal(t):
			return run.UTC()
		case change.After(t):
			t = change
		default: // On the last day of a leap year, ZoneBounds can give an end that has passed.
			t = t.Add(min(run.Sub(t), time.Hour))
		}
	}
}

// clock returns what the clocks of t's zone show, as a time in UTC.
func clock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
