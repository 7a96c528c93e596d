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
	w.caughtUp("later", "posted", "produced")

	w.expect("select d::text, t::text, z::text, days::text, text, unending from later order by id",
		`infinity infinity infinity ["infinity"] infinity t`, `-infinity -infinity -infinity ["-infinity"] -infinity f`)
	want := []string{"infinity infinity infinity", "-infinity -infinity -infinity"}
	require.ElementsMatch(t, want, members(hook.received(), "d", "t", "z"))
	require.ElementsMatch(t, want, members(topic("later"), "d", "t", "z"))

	// A golden record has no infinite date. As a key, the last finite one in its place would merge two rows.
	w.addRESTStream("ends", "d=date primary key")
	w.ingest("ends", `{"d": "9999-12-31"}`, `{"d": "infinity"}`)
	w.addRecordsSink("ends")
	require.Contains(t, w.refusal(`awaitConnection(id: "golden", strict: true)`), "1 parked")
}
