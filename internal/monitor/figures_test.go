package monitor_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func positive(t *testing.T, number servertest.JSON) bool {
	t.Helper()
	x, err := strconv.ParseFloat(number.String(), 64)
	require.NoError(t, err)
	return x > 0
}

func TestFiguresFollowAStreamFromAnotherServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("/Item", "good", 30)
	s.write("/Other", "good", 12)
	events := servertest.Start(t, servertest.Beside(s.Server)).Subscribe(t, watchFigures)
	require.JSONEq(t, `{"status": "NEW", "backlog": 0, "lagSeconds": 0, "parked": 0, "load": null, "ingestion": {"count": 0},
		"processing": {"count": 0}, "publishing": {"count": 0, "perSecond": 0}, "exceptions": {"count": 0}}`, events.Next(t).String())

	statuses := s.Subscribe(t, `subscription { streamMonitoring(id: "items") { status } }`)
	statuses.Next(t)

	s.start()
	loaded := events.Until(t, "publishing.count", "30")
	require.True(t, positive(t, loaded.At("publishing.perSecond")))
	statuses.Until(t, "status", "STREAMING")

	s.deliver("bad", 2)
	parked := events.Until(t, "processing.count", "32")
	require.Equal(t, []int{44, 30, 2, 2}, []int{
		parked.At("ingestion.count").Int(), parked.At("publishing.count").Int(), parked.At("exceptions.count").Int(), parked.At("parked").Int(),
	})

	s.do("pauseStream", "items")
	s.write("/Item", "good", 5)
	paused := events.Until(t, "backlog", "5")
	require.Equal(t, "PAUSED", paused.At("status").String())
	require.True(t, positive(t, paused.At("lagSeconds")))
	require.Equal(t, "PAUSED", statuses.Next(t).At("status").String(), "changes to other figures make no event")
	events.Until(t, "publishing.perSecond", "0")

	asked := s.Query(t, `{ stream(id: "items") { monitoring { backlog parked publishing { count } } } }`)
	require.JSONEq(t, `{"backlog": 5, "parked": 2, "publishing": {"count": 30}}`, asked.At("monitoring").String())

	s.do("deleteStream", "items")
	code, message := events.End(t)
	require.Equal(t, "NOT_FOUND", code)
	require.Equal(t, `stream "items" has been deleted`, message)
}

func TestALoadHasTimeLeftOnlyWhileItMoves(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("kind: stream\nmetadata: {name: items}\nspec: {filter: {field: EntityType, op: equals, value: /Item}}") // It only queues.
	s.write("/Item", "good", 1000)
	s.do("startStream", "items")
	events := s.Subscribe(t, watchFigures)
	require.JSONEq(t, `{"done": 0, "total": 1000, "secondsLeft": null}`, events.Next(t).At("load").String())

	// A real load of this size is over between two readings.
	pgtest.Exec(t, s.Config.DatabaseURL, "update sluice.reader set seen = 200, processed = 200, ingested = 200")
	event := events.Until(t, "load.done", "200")
	require.True(t, positive(t, event.At("load.secondsLeft")))
	require.Equal(t, 800, event.At("backlog").Int())
	require.Equal(t, 200, s.Query(t, `{ stream(id: "items") { load { done } } }`).At("load.done").Int())
	events.Until(t, "load.secondsLeft", "null")
}

func TestActivityAddsUpToTheCountsInEveryStep(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	s.deliver("good", 7)
	pgtest.Exec(t, s.Config.DatabaseURL, `insert into sluice.reader_activity (reader_id, minute, published)
		select id, date_trunc('minute', now()) - interval '3 hours', 3600 from sluice.reader`)
	const activity = `query($minutes: Int!, $step: Int!) { stream(id: "items") {
		activity(minutes: $minutes, stepMinutes: $step) { start publishing { count perSecond } } } }`
	for step, rate := range map[int]string{1: "60", 15: "4", 60: "1"} {
		spans := s.Query(t, activity, "minutes", 1440, "step", step).At("activity")
		require.InDelta(t, 1440/step, len(spans.Items()), 1, "a step may begin during the request")
		require.Contains(t, spans.Each("publishing.perSecond"), rate)
		total := 0
		for _, span := range spans.Items() {
			total += span.At("publishing.count").Int()
		}
		require.Equal(t, 3607, total)
	}
	for _, bad := range [][2]int{{60, 0}, {60, -5}, {60, 7}, {60, 120}, {0, 1}, {1441, 1}} {
		refused := s.Post(t, activity, "minutes", bad[0], "step", bad[1])
		require.Len(t, refused.Errors, 1, bad)
		require.Contains(t, []any{"INVALID", "LIMIT"}, refused.Errors[0].Extensions["code"], bad)
	}
}
