//go:build unix

package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUpdateBringsItsLargeValuesToAClearedStream(t *testing.T) {
	w := newWorld(t)
	w.exec(`create table notes (id int primary key, n int, body text); alter table notes alter body set storage external;
		insert into notes select i, 1, repeat('a', 9000) from generate_series(1, 3) i`)
	w.addCDC("notes", "notes")
	w.addTableSink("copy", "notes")
	w.caughtUp("notes", "copy")
	w.sluice("stream", "clear", "notes", "--yes")
	w.exec("insert into notes values (4, 1, 'b'); update notes set n = 2 where id = 1; update notes set id = 20 where id = 2")
	w.do(`awaitConnection(id: "notes", strict: true)`)
	w.caughtUp("copy")
	w.expect("select id, n, length(body) from copy order by 1", "1 2 9000", "3 1 9000", "4 1 1", "20 1 9000")
	w.dropCDC("notes")
}

func TestInfiniteTimesGoThroughPipelinesAndSinks(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("terms", "id=int primary key", "d=date", "t=timestamp(6)", "z=timestamp_ltz(6)", "days=array<date>")
	w.ingest("terms", `{"id": 1, "d": "infinity", "t": "infinity", "z": "infinity", "days": ["infinity"]}`,
		`{"id": 2, "d": "-infinity", "t": "-infinity", "z": "-infinity", "days": ["-infinity"]}`)
	w.addPipeline("later", "SELECT id, d, CAST(t AS TIMESTAMP(3)) AS t, z, days, CAST(d AS STRING) AS text, d > DATE '9999-12-31' AS unending FROM terms")
	w.addTableSink("later", "later")
	hook := w.addReceiver("hook")
	topic := w.addKafka("broker")
	w.do(`createConnection(input: {name: "posted", target: "hook", stream: "later"})`)
	w.do(`createConnection(input: {name: "produced", target: "broker", stream: "later"})`)
	w.do(`activateConnection(id: "posted")`)
	w.do(`activateConnection(id: "produced")`)
	w.processed("later")
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		w.addTargetOf(format, "file", "url: %s, format: %[1]s", format)
		w.do(`createConnection(input: {name: %q, target: %[1]q, stream: "later"})`, format)
		w.do("activateConnection(id: %q)", format)
		w.sluice("connection", "run-export", format)
		w.do("awaitConnection(id: %q, strict: true)", format)
	}
	w.caughtUp("later", "posted", "produced")

	w.expect("select d::text, t::text, z::text, days::text, text, unending from later order by id",
		`infinity infinity infinity ["infinity"] infinity t`, `-infinity -infinity -infinity ["-infinity"] -infinity f`)
	want := []string{"infinity infinity infinity", "-infinity -infinity -infinity"}
	require.ElementsMatch(t, want, members(hook.received(), "d", "t", "z"))
	require.ElementsMatch(t, want, members(w.files("csv")[0], "d", "t", "z"))
	require.ElementsMatch(t, want, members(w.files("jsonl")[0], "d", "t", "z"))
	require.ElementsMatch(t, want, members(topic("later"), "d", "t", "z"))

	w.addPipeline("years", "SELECT id, YEAR(d) AS y FROM terms")
	w.ingest("terms", `{"id": 3, "d": "2026-01-02"}`)
	require.Equal(t, []string{`{"id":3,"y":2026}`}, w.present("years"))

	// A golden record has no infinite date. As a key, the last finite one in its place would merge two rows.
	w.addRESTStream("ends", "d=date primary key")
	w.ingest("ends", `{"d": "9999-12-31"}`, `{"d": "infinity"}`)
	w.addRecordsSink("ends")
	require.Contains(t, w.refusal(`awaitConnection(id: "golden", strict: true)`), "1 parked")
}

func TestASourceDoesNotBringAnErasedRowBack(t *testing.T) {
	w := newWorld(t)
	w.exec(`create table people (id int primary key, mail text, score numeric(4, 1));
		insert into people values (1, 'zyx@example.org', 1), (2, 'b@example.org', 1)`)
	w.addCDC("people", "people")
	w.addPipeline("mails", "SELECT `after`.mail, `after`.score FROM TABLE(to_append(people)) WHERE op <> 'd'")
	w.addRecordsSink("mails", "key=mail")
	w.addTableSink("copy", "people")
	settle := func(sql string) {
		w.exec(sql)
		w.do(`awaitConnection(id: "people", strict: true)`)
		w.processed("mails")
		w.caughtUp("copy")
	}
	settle("select")
	w.caughtUp("golden")
	person := code("zyx@example.org")
	w.erase(person)
	w.expect("select id from copy", "2")
	w.do(`deactivateConnection(id: "golden")`) // It would have the row erased again.

	for _, sql := range []string{"vacuum full people", "update people set score = 2", "update people set score = 'NaN' where id = 1"} {
		settle(sql)
		w.expect("select id from copy", "2")
		w.requireNothingPersonal()
	}
	require.Regexp(t, "1 rows were left out", w.connectionOf("people", "log { nodes { message } }").At("log.nodes").Each("message"))

	w.sluice("records", "lift-erasure", person)
	settle("update people set score = 4")
	w.expect("select id from copy order by id", "1", "2")
	w.dropCDC("people")
}
