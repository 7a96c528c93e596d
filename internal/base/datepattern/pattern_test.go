package datepattern_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/fault"
)

func compile(t *testing.T, pattern string) *datepattern.Pattern {
	t.Helper()
	p, err := datepattern.Compile(pattern)
	require.NoError(t, err)
	return p
}

func TestParseReadsCommonSpellings(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"dd/MM/yyyy", "5/1/2026", "2026-01-05T00:00:00Z"},
		{"DD/MM/YYYY", " 05/01/2026 ", "2026-01-05T00:00:00Z"},
		{"dd/mm/yyyy hh:mm", "05/01/2026 07:08", "2026-01-05T07:08:00Z"},
		{"YYYY-MM-DD HH:MM:SS", "2026-01-05 17:08:09", "2026-01-05T17:08:09Z"},
		{"%d/%m/%Y %H:%M", "05/01/2026 17:08", "2026-01-05T17:08:00Z"},
		{"yyyyMMddHHmmss", "20261231235959", "2026-12-31T23:59:59Z"},
		{"M/d/yy h:mm tt", "1/5/69 12:30 am", "1969-01-05T00:30:00Z"},
		{"M/d/yy h:mm a", "1/5/68 12:30 PM", "2068-01-05T12:30:00Z"},
		{"EEE, d MMM yyyy", "Mon, 5 JANUARY 2026", "2026-01-05T00:00:00Z"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2026-01-05T01:00:00.25+05:30", "2026-01-04T19:30:00.25Z"},
		{"yyyy年M月d日", "2026年1月5日", "2026-01-05T00:00:00Z"},
		{"MMMM yyyy", "March 2026", "2026-03-01T00:00:00Z"},
	} {
		got, err := compile(t, c[0]).Parse(c[1])
		require.NoError(t, err, c)
		require.Equal(t, c[2], got.UTC().Format(time.RFC3339Nano), c)
	}
}

func TestParseRefusesWithoutRepeatingTheValue(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"dd/MM/yyyy", "31/02/2026"}, {"dd/MM/yyyy", "01/13/2026"}, {"dd/MM/yyyy", "01/01/26"},
		{"dd/MM/yyyy", "01/01/2026 x"}, {"dd/MM/yyyy", "01/01/0000"}, {"ddMMyyyy", "1012026"},
		{"HH:mm", "10:30"}, {"yyyy年", "2026月"}, {"yyyy HH:mm", "2026 24:00"},
	} {
		_, err := compile(t, c[0]).Parse(c[1])
		require.Error(t, err, c)
		require.NotContains(t, err.Error(), c[1])
	}
}

func TestFormatKeepsLiteralsApartFromParts(t *testing.T) {
	t.Parallel()
	instant := time.Date(2026, 3, 5, 17, 8, 9, 120_000_000, time.UTC)
	for pattern, want := range map[string]string{
		"yyyyMMddHHmmssfff":         "20260305170809120",
		"'Jan 2006' d MMM yy":       "Jan 2006 5 Mar 26",
		"dddd h:mm tt zzz":          "Thursday 5:08 PM +00:00",
		"yyyy-MM-ddTHH:mm:ssXXX":    "2026-03-05T17:08:09Z",
		"day %-d of %B, 100%% at%T": "day 5 of March, 100% at17:08:09",
	} {
		require.Equal(t, want, compile(t, pattern).Format(instant))
	}
}

func TestHasTimeTellsDatesFromTimes(t *testing.T) {
	t.Parallel()
	require.False(t, compile(t, "dd/mm/yyyy").HasTime())
	require.True(t, compile(t, "dd/MM/yyyy HH").HasTime())
}

func TestCompileNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for pattern, want := range map[string]string{
		"": "no part of a date", "dd/MM/yyy": `"yyy" means nothing`, "yyyy 'at": "not closed",
		"%Y%": `"%" means nothing`, "%Q": `"%Q" means nothing`, strings.Repeat("-", 101): "longer than 100",
	} {
		_, err := datepattern.Compile(pattern)
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.List(err))
	}
}
