package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestNullIsAGroupKeyThroughChainsAndSinks(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int primary key", "country=string", "total=int")
	// The output and its table are there first, with a key that takes no null.
	w.do(`createStream(input: {name: "totals", %s})`, schemaOf("country=string primary key", "total=int"))
	w.addTableSink("totals", "totals")
	w.addPipeline("doubled", "SELECT country, total * 2 AS total FROM totals")
	w.addTableSink("doubled", "doubled")
	w.caughtUp("totals", "doubled")
	w.addPipeline("totals", "SELECT country, SUM(total) AS total FROM orders GROUP BY country")
	expect := func(rows ...string) {
		t.Helper()
		w.do(`awaitPipeline(id: "totals", strict: true)`)
		w.do(`awaitPipeline(id: "doubled", strict: true)`)
		w.caughtUp("totals", "doubled")
		w.expect("select country, t.total from totals t order by 1", rows...)
		w.expect("select country, total / 2 from doubled order by 1", rows...)
	}
	w.ingest("orders", `{"id": 1, "country": "DE", "total": 1}`, `{"id": 2, "total": 5}`, `{"id": 3, "total": 7}`)
	expect("DE 1", "null 12")

	t.Log("an edit of the stream keeps the null, and so does a new load into a table that someone has added to")
	w.do(`updateStream(id: "totals", input: {%s})`, schemaOf("country=string primary key", "total=int", "note=string"))
	w.exec("alter table doubled add remark text; update doubled set remark = 'mine'")
	w.do(`activateConnection(id: "doubled", force: true)`)
	w.ingest("orders", deleting(2))
	expect("DE 1", "null 7")
	w.expect("select count(remark) from doubled", "2")

	w.ingest("orders", `{"id": 3, "country": "DE", "total": 7}`)
	expect("DE 8")
}

func TestOnlyTheFailingRowIsParked(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("sales", "id=int primary key", "shop=int", "total=int", "quantity=int")
	w.addRESTStream("shops", "id=int primary key", "name=string")
	w.addPipeline("prices", "SELECT s.id, p.name, total / quantity AS price FROM sales s JOIN shops p ON s.shop = p.id")
	w.addPipeline("cheap", "SELECT s.id, p.name FROM sales s LEFT JOIN shops p ON s.shop = p.id AND total / quantity < 9")
	w.ingest("sales", `{"id": 1, "shop": 1, "total": 10, "quantity": 2}`, `{"id": 2, "shop": 1, "total": 9, "quantity": 0}`)
	w.processed("prices", "cheap")
	w.ingest("shops", `{"id": 1, "name": "a"}`)
	require.Equal(t, []string{`{"id":1,"name":"a","price":5}`}, w.present("prices"))
	require.Equal(t, []string{`{"id":1,"name":"a"}`}, w.present("cheap"))
	require.JSONEq(t, `{"s.id": 2, "s.total": 9, "s.quantity": 0, "p.name": "a"}`, w.parkedBy("prices").At("0.payload").String())
	w.do(`dismissFlowRecords(kind: PIPELINE, id: "prices")`)
	indicators := func() string { return w.pipelineOf("prices", "monitoring { indicators }").String() }
	require.Contains(t, indicators(), "INCOMPLETE")
	w.ingest("sales", `{"id": 2, "shop": 1, "total": 9, "quantity": 3}`)
	require.Equal(t, []string{`{"id":1,"name":"a","price":5}`, `{"id":2,"name":"a","price":3}`}, w.present("prices"))
	require.Len(t, w.present("cheap"), 2)
	require.NotContains(t, indicators(), "INCOMPLETE")
	w.do(`awaitPipeline(id: "cheap", strict: true)`)

	t.Log("where rows stay, a retry gives the parked row and none of its neighbours")
	w.addRESTStream("lists", "k=int", "l=array<string>")
	w.ingest("lists", `{"k": 1, "l": ["1", "?"]}`)
	for name, query := range map[string]string{
		"elements": "SELECT %s(e AS INT) AS n FROM lists, UNNEST(l) AS u (e)",
		"parts":    "SELECT CAST(l[1] AS INT) AS n FROM lists UNION ALL SELECT %s(l[2] AS INT) FROM lists",
		"pairs":    "SELECT %s(e AS INT) AS n FROM lists a JOIN (SELECT k, e FROM lists, UNNEST(l) AS u (e)) b ON a.k = b.k",
	} {
		w.addPipeline(name, fmt.Sprintf(query, "CAST"))
		require.Equal(t, []string{`{"n":1}`}, w.result(name), name)
		w.do("%s", editing(name, fmt.Sprintf(query, "TRY_CAST")))
		w.do("retryFlowRecords(kind: PIPELINE, id: %q)", name)
		require.Equal(t, []string{`{"n":1}`, `{"n":null}`}, w.result(name), name)
		require.Empty(t, w.parkedBy(name).Items(), name)
	}

	t.Log("an update that fails leaves no stale row, and neither does an upsert")
	w.addRESTStream("stock", "id=int primary key", "n=string")
	w.addRESTStream("counts", "id=int", "n=string")
	for name, input := range map[string]string{"updated": "stock", "upserted": "counts"} {
		w.do("createStream(input: {name: %q, %s})", name, schemaOf("id=int primary key", "n=int"))
		w.addPipeline(name, "SELECT id, CAST(n AS INT) FROM "+input)
		w.ingest(input, `{"id": 1, "n": "10"}`)
		require.Equal(t, []string{`{"id":1,"n":10}`}, w.present(name))
		w.ingest(input, `{"id": 1, "n": "sold out"}`)
		require.Empty(t, w.present(name))
		w.do("dismissFlowRecords(kind: PIPELINE, id: %q)", name)
		require.Empty(t, w.present(name))
		w.ingest(input, `{"id": 1, "n": "3"}`)
		require.Equal(t, []string{`{"id":1,"n":3}`}, w.present(name))
	}
}

func TestEditsAndClearsReachTheRowsAlreadyWritten(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("people", "id=int primary key", "email=string")
	w.addRESTStream("logins", "id=int", "email=string")
	w.addPipeline("contacts", "SELECT id, email FROM people")
	for name, query := range map[string]string{"last_login": "SELECT id, email FROM logins", "known": "SELECT l.id, l.email FROM logins l JOIN people p ON l.id = p.id"} {
		w.do("createStream(input: {name: %q, %s})", name, schemaOf("id=int primary key", "email=string"))
		w.addPipeline(name, query)
	}
	for _, input := range []string{"people", "logins"} {
		w.ingest(input, `{"id": 1, "email": "a@example.org"}`, `{"id": 2, "email": "b@example.org"}`)
	}
	for _, name := range []string{"contacts", "last_login", "known"} {
		w.processed(name)
		w.do("clearStream(id: %q)", name)
		require.Equal(t, []string{`{"id":1,"email":"a@example.org"}`, `{"id":2,"email":"b@example.org"}`}, w.present(name), name)
	}
	masked := []string{`{"id":1,"email":"***"}`, `{"id":2,"email":"***"}`}
	for name, input := range map[string]string{"contacts": "people", "last_login": "logins"} {
		w.do("%s", editing(name, "SELECT id, '***' FROM "+input))
		require.Equal(t, masked, w.present(name), name)
	}

	t.Log("an output that is left and taken up again loses the rows that were deleted meanwhile")
	w.do(`updatePipeline(id: "contacts", input: {sql: "INSERT INTO other SELECT id, '***' AS email FROM people", createOutput: true})`)
	w.ingest("people", deleting(1))
	w.processed("contacts")
	w.do("%s", editing("contacts", "SELECT id, '***' FROM people"))
	require.Equal(t, masked[1:], w.present("contacts"))

	t.Log("a forced start also removes the rows that a deleted pipeline has left")
	w.do(`deletePipeline(id: "contacts", force: true)`)
	w.ingest("people", deleting(2), `{"id": 3}`)
	w.do("%s", creating("contacts", "SELECT id, email FROM people WHERE id > 2"))
	w.do(`activatePipeline(id: "contacts", force: true)`)
	require.Equal(t, []string{`{"id":3,"email":null}`}, w.present("contacts"))

	t.Log("a cleared input leaves the result, but for the rows whose changes were cleared unread")
	w.ingest("people", `{"id": 4}`, `{"id": 5}`, `{"id": 6}`)
	w.processed("contacts")
	w.do(`deactivatePipeline(id: "contacts")`)
	w.ingest("people", deleting(3), `{"id": 4, "email": "new"}`)
	w.do(`clearStream(id: "people")`)
	w.do(`activatePipeline(id: "contacts")`)
	require.Equal(t, []string{`{"id":5,"email":null}`, `{"id":6,"email":null}`}, w.present("contacts"))
	w.ingest("people", deleting(5))
	w.do("%s", editing("contacts", "SELECT id, '***' FROM people WHERE id > 2"))
	require.Equal(t, []string{`{"id":6,"email":"***"}`}, w.present("contacts"))
}

func TestAStreamsEditLeavesNoRowWithAnOldFormula(t *testing.T) {
	w := newWorld(t)
	reshape := func(fields ...string) string {
		return fmt.Sprintf(`updateStream(id: "logins", input: {%s})`, schemaOf(append([]string{"id=int", "email=string"}, fields...)...))
	}
	w.addRESTStream("logins", "id=int", "email=string", "shown AS LOWER(email)")
	w.do(`createStream(input: {name: "last_login", %s})`, schemaOf("id=int primary key", "shown=string"))
	w.addPipeline("last_login", "SELECT id, shown FROM logins")
	w.ingest("logins", `{"id": 1, "email": "a@example.org"}`)
	w.processed("last_login")
	w.do(`clearStream(id: "logins")`)

	t.Log("the input no longer has the record, so its row cannot be computed again")
	require.Contains(t, w.refusal("%s", reshape("shown AS '***'")), "activate it with force")
	w.do("%s", reshape("shown AS LOWER(email)", "a=int"))

	t.Log("a new field does not lift the need for force that an edit has left")
	w.do(`deactivatePipeline(id: "last_login")`)
	w.do("%s", editing("last_login", "SELECT id, '***' FROM logins"))
	w.do("%s", reshape("shown AS LOWER(email)", "a=int", "b=int"))
	require.Contains(t, w.refusal(`activatePipeline(id: "last_login")`), "with force")
}

func TestStatementsThatWouldMisleadAreRefused(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("events", "k=int", "a=int", "t=timestamp_ltz(3)", "fresh AS t > NOW() - INTERVAL '1' HOUR")
	w.addRESTStream("rows", "id=int primary key", "t=timestamp_ltz(3)", "fresh AS t > NOW() - INTERVAL '1' HOUR")
	w.addPipeline("stats", "SELECT k, SUM(a) AS s, MAX(a) AS mx FROM events GROUP BY k")
	const swapped, recent = `would fill the field "s"`, "depends on the current time"
	require.Contains(t, w.refusal("%s", editing("stats", "SELECT k, MAX(a) AS mx, SUM(a) AS s FROM events GROUP BY k")), swapped)
	require.Contains(t, w.refusal("%s", editing("stats", "SELECT k, mx, s FROM (SELECT k, MAX(a) AS mx, SUM(a) AS s FROM events GROUP BY k)")), swapped)
	require.Contains(t, w.refusal("%s", editing("stats", "SELECT k, MAX(a) AS MX, SUM(a) AS S FROM events GROUP BY k")), swapped)
	w.do(`updatePipeline(id: "stats", input: {sql: "INSERT INTO stats (k, mx, s) SELECT k, MAX(a) AS mx, SUM(a) AS other FROM events GROUP BY k"})`)
	for _, query := range []string{
		"SELECT id FROM `rows` WHERE t > NOW() - INTERVAL '1' HOUR",
		"SELECT id FROM (SELECT id, t, CURRENT_DATE AS today FROM `rows`) WHERE CAST(t AS DATE) = today",
		"SELECT a.id FROM `rows` a JOIN `rows` b ON a.id = b.id AND b.t < CURRENT_TIMESTAMP",
		"SELECT k, COUNT(*) AS n FROM events WHERE fresh GROUP BY k",
		"SELECT k, COUNT(*) FILTER (WHERE t > NOW() - INTERVAL '1' DAY) AS n FROM events GROUP BY k",
		"SELECT k, SUM(CASE WHEN t > NOW() - INTERVAL '1' DAY THEN a END) AS n FROM events GROUP BY k",
		"SELECT k, SUM(a) AS n FROM (SELECT k, IF(t > NOW(), a, 0) AS a FROM events) GROUP BY k",
		"SELECT k, MAX(t) > NOW() - INTERVAL '1' DAY AS is_live FROM events GROUP BY k",
		"SELECT id, t < seen AS overdue FROM (SELECT id, t, NOW() AS seen FROM `rows`)",
		"SELECT id FROM (SELECT id, t, PROCTIME() AS seen FROM `rows`) WHERE t < seen",
		"SELECT * FROM `rows`",
		"SELECT id, TIMESTAMPDIFF(DAY, t, NOW()) AS age FROM `rows`",
		"SELECT id, YEAR(today) - YEAR(t) AS age FROM (SELECT id, t, CURRENT_DATE AS today FROM `rows`)",
		"SELECT k, TIMESTAMPDIFF(DAY, MAX(t), NOW()) AS idle_days FROM events GROUP BY k",
		"SELECT id, IF(fresh, 'new', 'old') AS label FROM `rows`",
		"SELECT fresh, COUNT(*) AS n FROM events GROUP BY fresh",
		"SELECT TIMESTAMPDIFF(DAY, t, NOW()) AS age, COUNT(*) AS n FROM events GROUP BY TIMESTAMPDIFF(DAY, t, NOW())",
	} {
		require.Contains(t, w.refusal("%s", creating("recent", query)), recent, query)
	}
	w.do("%s", creating("arrivals", "SELECT k FROM events WHERE t > NOW() - INTERVAL '1' HOUR"))
	w.do("%s", creating("daily", "SELECT arrived, COUNT(*) AS n FROM (SELECT CURRENT_DATE AS arrived FROM events) GROUP BY arrived"))
	w.do("%s", creating("stamped", "SELECT id, NOW() AS seen, NOW() - INTERVAL '1' DAY AS day_before FROM `rows`"))
}

func TestFarFutureAndLateRecordsAreParked(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("bids", watermarkOn("t", 0), "id=int primary key", "t=timestamp(3)")
	w.addPipeline("counts", "SELECT COUNT(*) AS n FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(t), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end")
	bid := func(id, year int, at string) string {
		return fmt.Sprintf(`{"id": %d, "t": "%d-03-01 08:%s"}`, id, year, at)
	}
	w.ingest("bids", bid(1, 2020, "00:01"), bid(2, 2020, "00:02"), bid(2, 2206, "00:02"), bid(3, 2020, "00:03"), bid(4, 2020, "01:00"))
	require.Equal(t, []string{`{"n":2}`}, w.result("counts"))
	require.Equal(t, []string{"bids:2"}, w.parkedBy("counts").Each("recordId"))
	require.Contains(t, w.parkedBy("counts").At("0.reason").String(), "more than a day in the future")

	w.ingest("bids", bid(2, 2020, "01:02"), bid(5, 2020, "00:30"), bid(6, 2020, "02:00"))
	require.Equal(t, []string{`{"n":2}`, `{"n":2}`}, w.result("counts"))
	w.do(`retryFlowRecords(kind: PIPELINE, id: "counts")`)
	late := w.parkedBy("counts")
	require.Equal(t, []string{"bids@7"}, late.Each("recordId"))
	require.Contains(t, late.At("0.reason").String(), "it is late")
	require.Contains(t, late.At("0.payload").String(), "2020-03-01 08:00:30")
	require.Contains(t, w.refusal(`awaitPipeline(id: "counts", strict: true)`), "1 parked records")
	w.do(`dismissFlowRecords(kind: PIPELINE, id: "counts")`)
	w.do(`awaitPipeline(id: "counts", strict: true)`)
}

func TestNoRecordIsLateForAnOrderThatSluiceChose(t *testing.T) {
	w := newWorld(t)
	const minutes = 25
	// Each input takes the union several batches, and it reads one input's batch before the other's.
	for name, perMinute := range map[string]int{"east": 60, "west": 2} {
		w.addRESTStream(name, "t=timestamp(3)")
		var events []string
		for i := range minutes * perMinute {
			events = append(events, fmt.Sprintf(`{"t": "2020-03-01 08:%02d:%02d"}`, i/perMinute, i%perMinute))
		}
		w.ingest(name, events...)
	}
	// The union's last batch writes nothing, so only its catching up can close the windows.
	w.ingest("east", slices.Repeat([]string{"{}"}, 4000)...)
	schema := schemaOf("t=timestamp(3)")
	w.do(`createStream(input: {name: "both", %s, %s}})`, schema[:len(schema)-1], watermarkOn("t", 0))
	w.addPipeline("counts", "SELECT COUNT(*) AS n FROM TABLE(TUMBLE(TABLE `both`, DESCRIPTOR(t), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end")
	w.addPipeline("both", "SELECT t FROM east WHERE t IS NOT NULL UNION ALL SELECT t FROM west")
	w.processed("both")
	require.Equal(t, slices.Repeat([]string{`{"n":62}`}, minutes-1), w.result("counts"))
	w.do(`awaitPipeline(id: "counts", strict: true)`)
}

func TestPipelineOfTheFirstReleaseIsSetRightFromItsState(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	readDump(t, storedDatabases+"/00010.sql.gz", database)
	// This is what 0.1.0 stored for an edit of the formula, for a nullable field, and once retention had dropped the input.
	pgtest.Exec(t, database, `update sluice.target set checked_at = now() + interval '1 day';
		update sluice.pipeline set sql = replace(sql, ' as total', ' * 100 as total'), version = 2;
		update sluice.reader set definition = replace(definition::text, ' as total', ' * 100 as total')::jsonb where role = 'pipeline';
		update sluice.data_log set floor = head, horizon = head, schema = replace(schema::text, ' NOT NULL', '')::jsonb where not schema ? 'primary_key'`)
	w.moveTo(database)
	w.addTarget(w.warehouseURL)
	w.addTableSink("out", "sums")
	w.ingest("events", `{"n": 2}`)
	require.Equal(t, []string{"division by zero"}, w.parkedBy("sum").Each("reason"))
	w.caughtUp("out")
	w.expect("select kind, total from out order by 1", "a 1000", "null 500")
}
