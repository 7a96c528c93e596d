package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPipelineStartsWhereItIsToldAndGoesOnWhereItWas(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("old", "n=int")
	w.addRESTStream("new", "n=int")
	w.ingest("old", `{"n": 1}`)
	w.ingest("new", `{"n": 2}`)
	w.do("%s", creating("both", "SELECT * FROM `old` UNION ALL SELECT * FROM `new`"))
	require.JSONEq(t, `{"state": "STOPPED", "inputs": [{"name": "new"}, {"name": "old"}], "output": {"name": "both", "type": "APPEND"}}`,
		w.pipelineOf("both", "state inputs { name } output { name type }").String())
	require.Contains(t, w.refusal(`activatePipeline(id: "both", startPositions: {stream: "both", position: LATEST})`), `does not read the stream "both"`)
	w.do(`activatePipeline(id: "both", startPositions: {stream: "new", position: LATEST})`)
	require.Equal(t, []string{`{"n":1}`}, w.result("both"))

	w.do(`deactivatePipeline(id: "both")`)
	w.ingest("new", `{"n": 3}`)
	require.JSONEq(t, `{"state": "STOPPED", "monitoring": {"backlog": 1}}`, w.pipelineOf("both", "state monitoring { backlog }").String())
	require.Contains(t, w.notices(`activatePipeline(id: "both", startPositions: {stream: "new", position: EARLIEST})`), "goes on from where it was")
	require.Equal(t, []string{`{"n":1}`, `{"n":3}`}, w.result("both"))

	w.do(`activatePipeline(id: "both", force: true, startPositions: {stream: "old", position: LATEST})`)
	require.Equal(t, []string{`{"n":1}`, `{"n":3}`, `{"n":2}`, `{"n":3}`}, w.result("both"))
}

func TestRowThatLeavesTheWhereIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key", "n=int", "note=string")
	w.addPipeline("low", "SELECT id, n FROM stock WHERE n < 5")
	w.ingest("stock", `{"id": 1, "n": 9}`, `{"id": 1, "n": 2}`, `{"id": 1, "n": 2, "note": "unseen"}`, `{"id": 1, "n": 3}`, `{"id": 1, "n": 7}`, deleting(1))
	require.Equal(t, []string{
		`{"op":"c","before":null,"after":{"id":1,"n":2}}`,
		`{"op":"u","before":{"id":1,"n":2},"after":{"id":1,"n":3}}`,
		`{"op":"d","before":{"id":1,"n":3},"after":null}`,
	}, w.result("low"))
}

func TestPipelineFromLatestTakesBackOnlyWhatItApplied(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key", "n=int")
	w.ingest("stock", `{"id": 1, "n": 100}`, `{"id": 2, "n": 200}`)
	w.do("%s", creating("total", "SELECT 'all' AS id, COUNT(*) AS items, SUM(n) AS n FROM stock"))
	w.do(`activatePipeline(id: "total", startPositions: {stream: "stock", position: LATEST})`)
	require.Equal(t, []string{`{"id":"all","items":0,"n":null}`}, w.present("total"))
	w.ingest("stock", `{"id": 1, "n": 1}`, deleting(2), `{"id": 3, "n": 3}`)
	require.Equal(t, []string{`{"id":"all","items":2,"n":4}`}, w.present("total"))
}

func TestEditKeepsStateRebuildsItOrNeedsForce(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("sales", "shop=string", "n=int")
	w.addPipeline("totals", "SELECT shop, SUM(n) AS n FROM sales GROUP BY shop")
	w.ingest("sales", `{"shop": "a", "n": 1}`, `{"shop": "a", "n": 5}`, `{"shop": "b", "n": 2}`)
	require.Equal(t, []string{`{"shop":"a","n":6}`, `{"shop":"b","n":2}`}, w.present("totals"))

	require.Contains(t, w.notices(editing("totals", "SELECT s.shop, SUM(s.n) * 10 FROM sales s GROUP BY s.shop")), "computes the rows of its output again")
	w.ingest("sales", `{"shop": "a", "n": 1}`)
	require.Equal(t, []string{`{"shop":"a","n":70}`, `{"shop":"b","n":20}`}, w.present("totals"))

	require.Contains(t, w.notices(editing("totals", "SELECT shop, MAX(n) FROM sales WHERE n <> 2 GROUP BY shop")), "builds its result anew")
	require.Equal(t, []string{`{"shop":"a","n":5}`}, w.present("totals"))
	require.Contains(t, w.refusal(`updatePipeline(id: "totals", input: {expectedVersion: 1, description: "x"})`), "version")

	w.do(`clearStream(id: "sales")`)
	w.ingest("sales", `{"shop": "c", "n": 3}`)
	counts := editing("totals", "SELECT shop, CAST(COUNT(*) AS INT) FROM sales GROUP BY shop")
	require.Contains(t, w.refusal("%s", counts), "cannot be built anew without losing or repeating records")
	w.do(`deactivatePipeline(id: "totals")`)
	require.Contains(t, w.notices(counts), "needs force")
	require.Contains(t, w.refusal(`activatePipeline(id: "totals")`), "activate it with force")
	w.do(`activatePipeline(id: "totals", force: true)`)
	require.Equal(t, []string{`{"shop":"c","n":1}`}, w.present("totals"))

	require.Contains(t, w.refusal(`deletePipeline(id: "totals")`), "is active")
	require.Contains(t, w.refusal(`deleteStream(id: "sales")`), `pipeline "totals"`)
	w.do(`deletePipeline(id: "totals", force: true)`)
	newOwnDatabase(w).expect(`select tablename from pg_tables where tablename ~ '^pipeline_[0-9a-f]{8}_'`)
	require.NotEmpty(t, w.retained("totals"))
	w.do(`deleteStream(id: "totals")`)
}

func TestStreamsGrowUnderAPipelineButCannotBreakIt(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key", "n=int")
	w.addPipeline("copy", "SELECT * FROM stock")
	w.addPipeline("most", "SELECT 1 AS id, CAST(MAX(n) AS BIGINT) AS n FROM stock")
	w.ingest("stock", `{"id": 1, "n": 1}`)
	w.processed("copy", "most")
	reshape := func(stream string, fields ...string) string {
		return fmt.Sprintf("updateStream(id: %q, input: {%s})", stream, schemaOf(fields...))
	}
	w.do("%s", reshape("stock", "id=int primary key", "n=int", "note=string"))
	w.ingest("stock", `{"id": 2, "n": 2, "note": "passed over"}`)
	require.Equal(t, []string{`{"id":1,"n":1}`, `{"id":2,"n":2}`}, w.present("copy"))

	w.do("%s", reshape("copy", "id=int primary key", "n=bigint", "note=string"))
	w.do("%s", reshape("stock", "id=int primary key", "n=bigint", "note=string"))
	w.ingest("stock", `{"id": 3, "n": 3000000000, "note": "flows"}`)
	require.Contains(t, w.present("copy"), `{"id":3,"n":3000000000,"note":"flows"}`)
	require.Equal(t, []string{`{"id":1,"n":3000000000}`}, w.present("most"))

	w.do(`deactivateConnection(id: "stock")`)
	require.Contains(t, w.refusal("%s", reshape("stock", "id=int primary key", "note=string")), `pipeline "most"`)
	require.Contains(t, w.refusal(`updateStream(id: "stock", input: {name: "other"})`), `pipeline "copy"`)
}

func TestPipelinesChainAndShowInMonitoringAndLineage(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("numbers", "n=int", "twice AS n * 2")
	w.addPipeline("large", "SELECT twice FROM numbers WHERE 10 / n < 10")
	w.addPipeline("total", "SELECT 1 AS id, SUM(twice) AS twice FROM `large`")
	w.ingest("numbers", `{"n": 0}`, `{"n": 1}`, `{"n": 2}`, `{"n": 3}`)
	w.processed("large")
	require.Equal(t, []string{`{"id":1,"twice":10}`}, w.present("total"))
	require.JSONEq(t, `{"state": "RUNNING", "lastError": null,
		"monitoring": {"status": "STREAMING", "ingestion": {"count": 4}, "processing": {"count": 3}, "publishing": {"count": 2}, "exceptions": {"count": 1}, "backlog": 0, "parked": 1},
		"inbound": [{"kind": "STREAM", "name": "numbers"}], "outbound": [{"kind": "STREAM", "name": "large"}]}`,
		w.pipelineOf("large", `state lastError { message } inbound { kind name } outbound { kind name }
			monitoring { status ingestion { count } processing { count } publishing { count } exceptions { count } backlog parked }`).String())
	require.JSONEq(t, `{"inbound": [{"kind": "PIPELINE", "name": "large", "state": "INCOMPLETE"}], "outbound": [{"kind": "PIPELINE", "name": "total"}]}`,
		w.stream("large", "inbound { kind name state } outbound { kind name }").String())
	require.Contains(t, w.pipelineOf("large", "log { nodes { message } }").String(), "division by zero")
	require.Equal(t, []string{"large", "total"}, w.Query(t, "{ pipelines { nodes { name } } }").At("nodes").Each("name"))
}

func TestWindowOverAChangeStreamFollowsItsRowsUntilItCloses(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("bids", watermarkOn("placed", 0), "id=int primary key", "n=int", "placed=timestamp(3)")
	w.addPipeline("best", "SELECT window_start, MAX(n) AS n, COUNT(*) AS bids FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(placed), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end")
	bid := func(id, n int, at string) string {
		return fmt.Sprintf(`{"id": %d, "n": %d, "placed": "2026-03-01 08:%s"}`, id, n, at)
	}
	w.ingest("bids", bid(1, 5, "00:01"), bid(2, 9, "00:02"), bid(3, 8, "00:03"), bid(4, 7, "00:04"))
	require.Empty(t, w.result("best"))
	w.ingest("bids", deleting(2), bid(3, 1, "00:03"), bid(4, 7, "01:00"), bid(1, 99, "00:01"), bid(5, 1, "02:00"), `{"id": 6}`)
	require.Equal(t, []string{`{"window_start":"2026-03-01 08:00:00","n":5,"bids":2}`, `{"window_start":"2026-03-01 08:01:00","n":7,"bids":1}`}, w.result("best"))
	require.Equal(t, 1, w.pipelineOf("best", "lateRows").At("lateRows").Int())
	require.Contains(t, w.parkedBy("best").At("0.reason").String(), "it is late")
	require.Contains(t, w.parkedBy("best").At("1.reason").String(), `"placed"`)
}

func TestNestedValuesAndOddNamesPassThrough(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("http-events", "Id=bigint", "id=string", "it's; $1=string", "buyer=row<name string, address row<city string>>",
		"headers=map<string, string>", "items=array<row<sku string, n int>>", "line=string")
	w.addPipeline("flat-events", "-- One row for each item.\nSELECT Id, id, `it's; $1`, buyer.address.city, e.buyer.address, headers['x-$1'] AS header, items[1].sku AS `first`, sku, n,\n"+
		"TO_TIMESTAMP(grok(line, '\\[%{TIMESTAMP_ISO8601:at}\\]')['at'], 'yyyy-MM-dd''T''HH:mm:ss') + INTERVAL '1' HOUR AS later, '%s $2 \\' AS plain /* as it is */\n"+
		"FROM (SELECT * FROM `http-events`) e CROSS JOIN UNNEST(items) AS i (sku, n);")
	w.ingest("http-events", `{"Id": 9007199254740993, "id": "'); --", "it's; $1": "{\"a\",NULL}", "buyer": {"address": {"city": "Łódź"}}, "headers": {"x-$1": "h"},
		"items": [{"sku": "a", "n": 1}, {"sku": "b"}], "line": "[2026-03-01T08:30:00] GET"}`)
	const row = `{"Id":9007199254740993,"id":"'); --","it's; $1":"{\"a\",NULL}","city":"Łódź","address":{"city":"Łódź"},"header":"h","first":"a",%s,"later":"2026-03-01 09:30:00","plain":"%%s $2 \\"}`
	require.Equal(t, []string{fmt.Sprintf(row, `"sku":"a","n":1`), fmt.Sprintf(row, `"sku":"b","n":null`)}, w.result("flat-events"))
}

func TestPreviewSamplesAQueryAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("sales", "shop=string", "n=int")
	w.ingest("sales", `{"shop": "a", "n": 1}`, `{"shop": "a", "n": 0}`)
	const preview = `subscription ($sql: String!, $start: StartPosition!) { pipelinePreview(sql: $sql, startPosition: $start, count: 2) { records { json } end } }`

	fresh := w.Subscribe(t, preview, "sql", "SELECT n + 1 FROM sales", "start", "LATEST")
	require.Empty(t, fresh.Next(t).At("records").Items())
	totals := w.Subscribe(t, preview, "sql", "INSERT INTO nowhere SELECT shop, SUM(n) AS n FROM sales GROUP BY shop", "start", "EARLIEST")
	require.Contains(t, totals.Next(t).At("records.0.json").String(), `{"op":"c","before":null,"after":{"shop":"a","n":1}`)
	w.ingest("sales", `{"shop": "a", "n": 2}`, `{"shop": "a", "n": 3}`, `{"shop": "a", "n": 4}`)
	require.JSONEq(t, `{"records": [{"json": "{\"EXPR$0\":3}"}, {"json": "{\"EXPR$0\":4}"}], "end": "COUNT"}`, fresh.Next(t).String())
	require.Contains(t, totals.Next(t).At("records.0.json").String(), `{"op":"u","before":{"shop":"a","n":1},"after":{"shop":"a","n":10}`)
	newOwnDatabase(w).eventually(`select tablename from pg_tables where tablename like 'preview%'`)

	failing := w.Subscribe(t, preview, "sql", "SELECT 6 / n AS n FROM sales", "start", "EARLIEST")
	require.Equal(t, []string{`{"n":6}`}, failing.Next(t).At("records").Each("json"))
	_, message := failing.End(t)
	require.Equal(t, "a pipeline would park the record sales@2: division by zero", message)
	_, message = w.Subscribe(t, preview, "sql", "SELECT m FROM sales", "start", "LATEST").End(t)
	require.Contains(t, message, `line 1, column 8: unknown column "m"`)
	w.Subscribe(t, `subscription { pipelinePreview(sql: "SELECT * FROM sales", timeoutSeconds: 0.1) { end } }`).Until(t, "end", "TIMEOUT")
}

func TestNewestOfRivalRowsHoldsAKeyUntilItIsTakenBack(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("users", "id=int primary key", "name=string")
	w.addRESTStream("visits", "visitor=int", "page=string")
	w.do(`createStream(input: {name: "last_page", %s})`, schemaOf("name=string primary key", "page=string", "timed=bigint"))
	w.addPipeline("last_page", "SELECT name, page, LEAST(YEAR(NOW()), 1) FROM visits JOIN users ON visitor = id")
	w.ingest("users", `{"id": 1, "name": "a"}`, `{"id": 2, "name": "a"}`)
	w.ingest("visits", `{"visitor": 1, "page": "first"}`, `{"visitor": 1, "page": "second"}`, `{"visitor": 2, "page": "third"}`)
	require.Equal(t, []string{`{"name":"a","page":"third","timed":1}`}, w.present("last_page"))
	w.ingest("users", deleting(2))
	require.Equal(t, []string{`{"name":"a","page":"second","timed":1}`}, w.present("last_page"))
	w.ingest("users", deleting(1))
	require.Empty(t, w.present("last_page"))
}

func TestBacklogOfManyBatchesFlowsOnceAndInOrder(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("ticks", watermarkOn("t", 0), "n=int", "t AS TO_TIMESTAMP_LTZ(n, 0)")
	const count = 3000
	events := make([]string, count)
	for n := range events {
		events[n] = fmt.Sprintf(`{"n": %d}`, n)
	}
	w.ingest("ticks", events...)
	// Each record closes five groups, so those of one batch take several.
	w.addPipeline("spread", "SELECT MAX(n) AS n FROM TABLE(TUMBLE(TABLE ticks, DESCRIPTOR(t), INTERVAL '1' SECOND)), UNNEST(ARRAY[1, 2, 3, 4, 5]) AS u (k) GROUP BY window_start, window_end, k")
	w.addPipeline("steps", "SELECT n - LAG(n, 1, -1) OVER (ORDER BY t) AS step FROM ticks")
	w.addPipeline("copy", "SELECT n FROM ticks")
	w.processed("spread", "steps", "copy")
	for _, name := range []string{"spread", "steps", "copy"} {
		w.addTableSink(name, name, "mode=event_log")
		w.caughtUp(name)
	}
	w.expect(`select count(*), count(*) filter (where n = ("Sequence" - 1) / 5) from spread`, "14995 14995")
	w.expect(`select count(*), min(step), max(step) from steps`, "3000 1 1")
	w.expect(`select count(*), count(*) filter (where n = "Sequence" - 1) from copy`, "3000 3000")
}
