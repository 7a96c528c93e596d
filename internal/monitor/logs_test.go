package monitor_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// readLines reads a log subscription until it has accounted for count lines.
func readLines(t *testing.T, events *servertest.Subscription, count int) (lines servertest.JSON, missed int) {
	t.Helper()
	var all []any
	for len(all)+missed < count {
		update := events.Next(t)
		all, missed = append(all, update.At("lines").Value.([]any)...), missed+update.At("missed").Int()
	}
	require.Equal(t, count, len(all)+missed)
	return servertest.JSON{Value: all}, missed
}

func TestALogGoesOnFromItsLastLinesWithoutGapOrRepeat(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	s.deliver("good", 5)
	events := servertest.Start(t, servertest.Beside(s.Server)).Subscribe(t, watchLog, "last", 3)
	first := events.Next(t).At("lines")
	for range 4 {
		s.deliver("good", 10)
	}
	later, missed := readLines(t, events, 40)
	require.Zero(t, missed)

	stored := s.Query(t, `{ stream(id: "items") { log(first: 43) { nodes { recordId } } } }`).At("log.nodes").Each("recordId")
	slices.Reverse(stored)
	require.Equal(t, stored, append(first.Each("recordId"), later.Each("recordId")...))

	s.do("deleteStream", "items")
	code, _ := events.End(t)
	require.Equal(t, "NOT_FOUND", code)
}

func TestAParkedReasonIsWithheldFromThoseWhoCannotReadRecords(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	errorsOnly := map[string]any{"severities": []string{"ERROR"}}
	operator := s.userWith("operator", "streams: INFORMED")
	withheld, shown := operator.Subscribe(t, watchLog, "where", errorsOnly), s.Subscribe(t, watchLog, "where", errorsOnly)
	withheld.Next(t)
	shown.Next(t)
	s.deliver("good", 3)
	s.deliver("bad", 1)

	want := []string{"Records were parked. The reason is withheld, as you cannot read records."}
	require.Equal(t, want, withheld.Next(t).At("lines").Each("message"))
	require.Contains(t, shown.Next(t).At("lines.0.message").String(), "no_bad_name")
	require.Equal(t, want, operator.Subscribe(t, watchLog, "where", errorsOnly, "last", 5).Next(t).At("lines").Each("message"))
	require.Equal(t, want, operator.Query(t, `{ stream(id: "items") { log(first: 1) { nodes { message } } } }`).At("log.nodes").Each("message"))
}

func TestABurstIsCountedAndKeepsItsErrors(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	events := s.Subscribe(t, watchLog)
	events.Next(t)
	s.deliver("bad", 1)
	s.deliver("good", 10_000)
	lines, missed := readLines(t, events, 10_001)
	require.Equal(t, "ERROR", lines.At("0.severity").String())
	require.Positive(t, missed)
}
