package file_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
)

func TestNextRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		schedule, zone string
		// Each time is the next run after the one before.
		times []string
	}{
		"daily by default":       {"", "", []string{"2026-03-01T12:00:00Z", "2026-03-02T00:00:00Z", "2026-03-03T00:00:00Z"}},
		"weekly on Monday":       {"Weekly", "Asia/Tokyo", []string{"2026-03-03T00:00:00Z", "2026-03-09T00:00:00+09:00"}},
		"hourly by the zone":     {"hourly", "Asia/Kolkata", []string{"2026-03-01T12:00:00Z", "2026-03-01T18:00:00+05:30"}},
		"leap day":               {"0 0 29 2 *", "Europe/Berlin", []string{"2026-03-01T12:00:00Z", "2028-02-29T00:00:00+01:00"}},
		"end of a leap year":     {"daily", "Europe/Berlin", []string{"2040-12-30T12:00:00Z", "2040-12-31T00:00:00+01:00", "2041-01-01T00:00:00+01:00"}},
		"skipped hour":           {"30 2 * * *", "Europe/Berlin", []string{"2026-03-28T02:30:00+01:00", "2026-03-29T03:00:00+02:00", "2026-03-30T02:30:00+02:00"}},
		"repeated hour":          {"30 2 * * *", "Europe/Berlin", []string{"2026-10-24T02:30:00+02:00", "2026-10-25T02:30:00+02:00", "2026-10-26T02:30:00+01:00"}},
		"from the repeated hour": {"30 2 * * *", "Europe/Berlin", []string{"2026-10-25T02:10:00+01:00", "2026-10-26T02:30:00+01:00"}},
		"hourly through both":    {"hourly", "Europe/Berlin", []string{"2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00", "2026-10-25T03:00:00+01:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target := newFolder(t).connect(t, connector.Settings{"schedule": c.schedule, "time_zone": c.zone})
			var previous time.Time
			for i, text := range c.times {
				want, err := time.Parse(time.RFC3339, text)
				require.NoError(t, err)
				if i > 0 {
					require.Equal(t, want.UTC(), target.NextRun(previous))
				}
				previous = want
			}
		})
	}
}

// Santiago and Havana change their clocks at midnight, and Lord Howe by half an hour.
func TestADailyScheduleRunsOnceOnEveryDay(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for _, schedule := range []string{"daily", "30 0 * * *", "45 1 * * *", "15 2 * * *", "30 23 * * *"} {
			target := newFolder(t).connect(t, connector.Settings{"schedule": schedule, "time_zone": name})
			run := time.Date(2024, 1, 1, 0, 0, -1, 0, zone)
			for day := range 3 * 366 {
				run = target.NextRun(run)
				require.Equal(t, time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), run.In(zone).Format(time.DateOnly), "%s in %s", schedule, name)
			}
		}
	}
}
