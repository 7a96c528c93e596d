package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestFailingRowsAreParkedAndTheRestFlowInOrder(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("texts", "n=string")
	var events, flowing []string
	for n := range 300 {
		switch {
		case n%100 == 0:
			events = append(events, `{"n": "0"}`)
		case n >= 150 && n < 210:
			events = append(events, `{"n": "many"}`)
		default:
			events, flowing = append(events, fmt.Sprintf(`{"n": "%d"}`, n)), append(flowing, fmt.Sprintf(`{"n":%d}`, 1000/n))
		}
	}
	w.ingest("texts", events...)
	w.addPipeline("shares", "SELECT 1000 / CAST(n AS INT) AS n FROM texts")
	require.Equal(t, flowing, w.result("shares"))
	parked := w.parkedBy("shares")
	require.Len(t, parked.Items(), 62)
	require.Equal(t, []string{"texts@1", "division by zero"}, []string{parked.At("0.recordId").String(), parked.At("0.reason").String()})
	require.Equal(t, `"many" cannot be read as INT`, parked.At("2.reason").String())
	require.JSONEq(t, `{"n": "many"}`, parked.At("2.payload").String())
	require.Contains(t, w.refusal(`awaitPipeline(id: "shares", strict: true)`), "62 parked records")

	w.do(`clearStream(id: "texts")`)
	w.do("%s", editing("shares", "SELECT 1000 / TRY_CAST(n AS INT) FROM texts"))
	w.do(`retryFlowRecords(kind: PIPELINE, id: "shares")`)
	require.Equal(t, []string{"texts@1", "texts@101", "texts@201"}, w.parkedBy("shares").Each("recordId"))
	require.Len(t, w.result("shares"), 297)
	w.do(`dismissFlowRecords(kind: PIPELINE, id: "shares")`)
	w.do(`awaitPipeline(id: "shares", strict: true)`)
}

func TestParkedChangeLeavesTheTotalsRightAndYieldsToALaterOne(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key", "shop=string", "n=int")
	w.addPipeline("totals", "SELECT shop, SUM(12 / n) AS n FROM stock GROUP BY shop")
	row := func(id, n int) string { return fmt.Sprintf(`{"id": %d, "shop": "a", "n": %d}`, id, n) }
	w.ingest("stock", row(1, 1), row(2, 0), row(3, 3), row(3, 0))
	require.Equal(t, []string{`{"shop":"a","n":12}`}, w.present("totals"))
	require.Equal(t, []string{"stock:2", "stock:3"}, w.parkedBy("totals").Each("recordId"))

	w.ingest("stock", deleting(2), row(3, 6))
	require.Equal(t, []string{`{"shop":"a","n":14}`}, w.present("totals"))
	require.Empty(t, w.parkedBy("totals").Items())
}

func TestGroupThatOverflowsIsParkedUntilItFitsAgain(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("deposits", "n=int")
	w.addPipeline("balance", "SELECT 1 AS id, SUM(n) AS n FROM deposits")
	w.ingest("deposits", `{"n": 2000000000}`)
	w.processed("balance")
	w.ingest("deposits", `{"n": 2000000001}`)
	require.Contains(t, w.parkedBy("balance").At("0.reason").String(), "out of range for INT")
	require.Empty(t, w.present("balance"))
	w.ingest("deposits", `{"n": -2000000000}`)
	require.Equal(t, []string{`{"id":1,"n":2000000001}`}, w.present("balance"))
	require.Empty(t, w.parkedBy("balance").Items())
}

func TestRetriedUpsertDoesNotReplaceANewerRow(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("readings", "id=int", "n=string")
	w.do(`createStream(input: {name: "newest", %s})`, schemaOf("id=int primary key", "n=int"))
	w.addPipeline("newest", "SELECT id, CAST(n AS INT) FROM readings")
	w.ingest("readings", `{"id": 1, "n": "?"}`, `{"id": 1, "n": "1"}`, `{"id": 2, "n": "?"}`)
	require.Len(t, w.parkedBy("newest").Items(), 2)
	w.do("%s", editing("newest", "SELECT id, TRY_CAST(n AS INT) FROM readings"))
	w.do(`retryFlowRecords(kind: PIPELINE, id: "newest")`)
	require.Equal(t, []string{`{"id":1,"n":1}`, `{"id":2,"n":null}`}, w.present("newest"))
}

func TestWindowThatCannotBeComputedIsParkedWhole(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("ticks", watermarkOn("t", 0), "n=int", "t=timestamp(3)")
	const windows = " AS n FROM TABLE(TUMBLE(TABLE ticks, DESCRIPTOR(t), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end"
	w.addPipeline("shares", "SELECT 12 / SUM(n)"+windows)
	for minute, n := range []int{2, 0, 3, 1} {
		w.ingest("ticks", fmt.Sprintf(`{"n": %d, "t": "2026-03-01 08:0%d:00"}`, n, minute))
	}
	require.Equal(t, []string{`{"n":6}`, `{"n":4}`}, w.result("shares"))
	require.Contains(t, w.parkedBy("shares").At("0.payload").String(), "08:01:00")
	w.do("%s", editing("shares", "SELECT 12 / NULLIF(SUM(n), 0)"+windows))
	w.do(`retryFlowRecords(kind: PIPELINE, id: "shares")`)
	require.Equal(t, []string{`{"n":6}`, `{"n":4}`, `{"n":null}`}, w.result("shares"))
}

func TestRowPastTheTimeLimitIsParked(t *testing.T) {
	w := newWorld(t, func(c *server.Config) {
		c.DatabaseURL = pgtest.NewDatabase(t)
		address, err := url.Parse(c.DatabaseURL)
		require.NoError(t, err)
		// The database's own limit holds where it is the shorter.
		pgtest.Exec(t, c.DatabaseURL, "alter database "+address.Path[1:]+" set statement_timeout = '3s'")
	})
	w.addRESTStream("lists", "l=array<int>")
	w.addPipeline("triples", "SELECT a FROM lists, UNNEST(l) AS x (a), UNNEST(l) AS y (b), UNNEST(l) AS z (c) WHERE a + b + c > 0")
	w.ingest("lists", `{"l": [0`+strings.Repeat(",0", 5000)+`]}`)
	require.Equal(t, []string{"it takes longer than the time limit of a statement"}, w.parkedBy("triples").Each("reason"))
	w.ingest("lists", `{"l": [1]}`)
	require.Equal(t, []string{`{"a":1}`}, w.result("triples"))
}

func TestParkedRowKeepsItsPlaceForLag(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("ticks", watermarkOn("t", 0), "n=int", "t=timestamp(3)")
	const query = "SELECT 12 / %s AS n FROM (SELECT n - LAG(n, 1, 0) OVER (ORDER BY t) AS gain FROM ticks)"
	w.addPipeline("rates", fmt.Sprintf(query, "gain"))
	tick := func(n, minute int) string { return fmt.Sprintf(`{"n": %d, "t": "2026-03-01 08:0%d:00"}`, n, minute) }
	w.ingest("ticks", tick(1, 1), tick(1, 2), tick(3, 2), tick(100, 0), tick(6, 3))
	require.Equal(t, []string{`{"n":12}`, `{"n":6}`, `{"n":4}`}, w.result("rates"))
	require.Equal(t, 1, w.pipelineOf("rates", "lateRows").At("lateRows").Int())
	w.do("%s", editing("rates", fmt.Sprintf(query, "IF(gain = 0, -1, gain)")))
	w.do(`retryFlowRecords(kind: PIPELINE, id: "rates")`)
	require.Equal(t, `{"n":-12}`, w.result("rates")[3])
}
