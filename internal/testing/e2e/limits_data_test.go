//go:build linux

package e2e_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
)

// eventsInto prepares the rest source and stream events, with a sink into the warehouse.
func eventsInto(fields ...string) func(*world) {
	return func(w *world) {
		w.addRESTStream("events", fields...)
		w.addTableSink("copy", "events")
	}
}

// postEvents posts a body of at least a size, and waits for the sink.
func (w *world) postEvents(events string, size int) string {
	body := `{"events":[` + events + "]}"
	if status, answer := w.postBody("events", padded(body, max(size, len(body))), "Expect", "100-continue"); status != http.StatusOK {
		return answer
	}
	return w.command("", "connection", "wait", "copy", "--strict")
}

func postFilling(event string) func(*world, int) string {
	return func(w *world, size int) string {
		return w.postEvents(numbered(min(100_000, (size-20)/(len(event)+5)), event), size)
	}
}

func (w *world) createDataStream(fields []string) string {
	var flags []string
	for _, field := range fields {
		flags = append(flags, "--field", field)
	}
	return w.command("", append([]string{"stream", "create", "--name", "typed"}, flags...)...)
}

func fieldsOf(count int, field string) []string {
	return strings.Split(series(count, field, "\n"), "\n")
}

func addReadings(w *world) {
	w.apply(`{kind: stream, metadata: {name: readings}, spec: {schema_v2: {
		fields: [{name: n, type: INT}, {name: t, type: TIMESTAMP(3)}], watermarks: [{name: t, expression: t}]}}}`)
	w.sluice("connection", "create", "--name", "readings", "--connector", "rest", "--stream-id", "readings")
	w.sluice("connection", "activate", "readings")
	w.ingest("readings", fieldsOf(100, `{"n":@,"t":"2026-01-01"}`)...)
}

// compute runs a query over the readings as a pipeline.
func (w *world) compute(query string) string {
	if refusal := w.command("insert into result "+query, "pipeline", "create", "--name", "p", "--create-output", "-"); refusal != "" {
		return refusal
	}
	w.sluice("pipeline", "activate", "p")
	return w.command("", "pipeline", "wait", "p", "--strict")
}

func eventsOfWideRows(w *world) { eventsInto("a=array<row<" + numbered(1000, "f@ int") + ">>")(w) }

func postEmptyRows(w *world, count int) string {
	return w.postEvents(`{"a":[`+numbered(count, "{}")+`]}`, 0)
}

func dataTrials() []trial {
	return []trial{
		{name: "posted batch of usual events", limit: 16 * mebibyte, refusal: "16 MiB", prepare: eventsInto("id=int primary key", "s=string"), try: postFilling(`{"id":@,"s":"` + letters(150) + `"}`)},
		{name: "posted batch of one text", limit: 16 * mebibyte, prepare: eventsInto("s=string"), try: postFilling(`{"s":"` + letters(16*mebibyte-40) + `"}`)},
		{name: "posted batch of one array", limit: 16 * mebibyte, prepare: eventsInto("a=array<int>"), try: postFilling(`{"a":[` + numbered(8*mebibyte-30, "1") + `]}`)},
		{name: "posted batch of one map", limit: 16 * mebibyte, prepare: eventsInto("m=map<int,int>"), try: postFilling(`{"m":{` + numbered(1_400_000, `"@":1`) + `}}`)},
		{name: "posted batches at once", limit: 16 * mebibyte, prepare: eventsInto("id=int primary key", "s=string"), try: atOnce(6, postFilling(`{"id":@,"s":"`+letters(150)+`"}`))},
		{name: "posted events", limit: 100_000, refusal: "100000", prepare: eventsInto("id=int primary key"), try: func(w *world, size int) string {
			return w.postEvents(numbered(size, `{"op":"c","after":{"id":@}}`), 0)
		}},
		{name: "key bytes", limit: 2000, refusal: "2000", prepare: eventsInto("id=string primary key"), try: func(w *world, size int) string {
			return w.postEvents(`{"id":"`+letters(size-len(`""`))+`"}`, 0)
		}},
		{name: "schema fields", limit: 1000, refusal: "1000", try: func(w *world, size int) string {
			return w.createDataStream(fieldsOf(size, "f@=row<"+numbered(100, "g@ int")+">"))
		}},
		{name: "row fields", limit: 1000, refusal: "1000", try: func(w *world, size int) string {
			return w.createDataStream([]string{"r=row<" + numbered(size, "f@ int") + ">"})
		}},
		{name: "key fields", limit: 32, refusal: "32", try: func(w *world, size int) string { return w.createDataStream(fieldsOf(size, "f@=int primary key")) }},
		{name: "field name", limit: 255, refusal: "255", try: func(w *world, size int) string { return w.createDataStream([]string{letters(size) + "=int"}) }},
		{name: "type depth", limit: 16, refusal: "16", try: func(w *world, size int) string {
			return w.createDataStream([]string{"a=" + nested(size, "array<", "int", ">")})
		}},
		{name: "type text", limit: 64 << 10, refusal: "65536", try: func(w *world, size int) string {
			return w.createDataStream([]string{"r=row<n int '" + letters(size-len("row<n int ''>")) + "'>"})
		}},
		{name: "statement bytes", limit: 100_000, refusal: "100000", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute(padded("select n from readings where n in ("+numbered(49_000, "1")+")", size-len("insert into result ")))
		}},
		{name: "statement depth", limit: 398, refusal: "400", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute("select " + nested(size, "abs(", "n", ")") + " as n from readings")
		}},
		{name: "statement sources", limit: 200, refusal: "200", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute(series(size, "select n from readings", " union all "))
		}},
		{name: "statement joins", limit: 199, prepare: addReadings, try: func(w *world, size int) string {
			return w.compute("select r.n from readings r " + series(size, "join readings r@ on r@.n = r.n", " "))
		}},
		{name: "statement columns", limit: 1000, refusal: "1000", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute("select " + numbered(size, "n + @ as c@") + " from readings")
		}},
		{name: "windows of a row", limit: 1000, refusal: "1000", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute(fmt.Sprintf("select n, window_start from table(hop(table readings, descriptor(t), interval '1' second, interval '%d' second(4)))", size))
		}},
		{name: "lag", limit: 1000, refusal: "1000", prepare: addReadings, try: func(w *world, size int) string {
			return w.compute(fmt.Sprintf("select lag(n, %d) over (order by t) as n from readings", size))
		}},
		{name: "repeat", limit: 16 * mebibyte, refusal: "parked", prepare: addReadings, try: func(w *world, size int) string {
			w.command("", "pipeline", "delete", "p", "--force")
			return w.compute(fmt.Sprintf("select repeat('x', %d + n - n) as s from readings where n < 30", size))
		}},
		{name: "posted empty rows", limit: 2500, prepare: eventsOfWideRows, try: postEmptyRows},
		{name: "most posted empty rows", limit: 100_000, quick: true, answer: "parked", prepare: eventsOfWideRows, try: postEmptyRows},
		{name: "posted sparse events", limit: 100_000, prepare: func(w *world) { w.addRESTStream("events", fieldsOf(1000, "f@=int")...) }, try: func(w *world, size int) string {
			w.ingest("events", fieldsOf(size, `{"f999":@}`)...)
			require.Equal(w, size, w.connectionOf("events", "monitoring { publishing { count } }").At("monitoring.publishing.count").Int())
			return ""
		}},
		{name: "posted sparse changes", limit: 2500, quick: true, prepare: eventsInto(append(fieldsOf(999, "f@=int"), "id=int primary key")...), try: func(w *world, size int) string {
			refusal := w.postEvents(numbered(size, `{"id":@}`), 0)
			w.expect("select count(*), max(id) + 1 from copy", fmt.Sprint(size, size))
			return refusal
		}},
		{name: "schema of largest types", limit: 39, refusal: "2 MiB", try: func(w *world, size int) string {
			return w.createDataStream(fieldsOf(size, "f@=row<"+numbered(6, "r@ row<"+numbered(1000, "g@ int")+">")+">"))
		}},
	}
}
