//go:build linux

package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// postGraphQL sends a body to the API, and returns its errors and userErrors, or "".
func (w *world) postGraphQL(body string) string {
	request, err := http.NewRequestWithContext(w.Context(), http.MethodPost, w.URL+"/graphql", strings.NewReader(body))
	require.NoError(w, err)
	request.Header = http.Header{"Authorization": {"Bearer " + w.Token}, "Content-Type": {"application/json"}, "Expect": {"100-continue"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return gjson.GetBytes(answer, "errors.0.message").String() + gjson.GetBytes(answer, "data.*.userErrors.0.message").String()
}

func requestBody(document, input string) string {
	quoted, _ := json.Marshal(document)
	return `{"query":` + string(quoted) + `,"variables":{"input":` + input + "}}"
}

func (w *world) ask(document string) string { return w.postGraphQL(requestBody(document, "null")) }

// mutate runs a mutation whose argument `input` is given as JSON.
func (w *world) mutate(field, inputType, input string) string {
	return w.postGraphQL(requestBody(mutationOf(field, inputType), input))
}

func mutationOf(field, inputType string) string {
	return fmt.Sprintf("mutation($input: %s) { %s(input: $input) { userErrors { message } } }", inputType, field)
}

// writeFilling writes as many records as make a request of a size, each with the given properties.
func writeFilling(properties string) func(*world, int) string {
	return func(w *world, size int) string {
		record := `{"code":"/Item#test:@","properties":{` + properties + "}}"
		records := series(min(10_000, (size-200)/(len(record)+5)), record, ",")
		return w.postGraphQL(padded(requestBody(mutationOf("writeRecords", "[RecordInput!]!"), "["+records+"]"), size))
	}
}

func numbered(count int, item string) string { return series(count, item, ",") }

// writeTinyValues sends a request with a number of JSON values, in records of 100 each.
func (w *world) writeTinyValues(values int) string {
	const envelope, perRecord = 3, 3
	record := func(count int) string {
		return `{"code":"/Item#test:@","properties":{` + numbered(count-perRecord, `"i.n@":1`) + "}}"
	}
	values -= envelope
	return w.mutate("writeRecords", "[RecordInput!]!", "["+numbered(values/100-1, record(100))+","+record(100+values%100)+"]")
}

// largeRecords writes the records from 0, each of nearly the largest size.
func largeRecords(count int) func(*world) {
	return func(w *world) {
		for n := range count {
			w.set(n, "text", letters(1_000_000))
		}
	}
}

func manyEdges(w *world) {
	require.Empty(w, w.mutate("writeRecord", "RecordInput!", `{"code":"/Item#test:1","edges":[`+fixedWidth(mebibyte/11, `{"type":"/E","to":"/T#o:%s"}`)+"]}"))
}

func askAliases(w *world, count int) string {
	return w.ask(`{ record(id: "/Item#test:1") { properties {` + numbered(count, "v@: value") + "} } }")
}

// pageThrough asks for a list, at the %s of a query, in the largest pages. The size is how many items it has.
func pageThrough(query, list, selection string) func(*world, int) string {
	document := "query ($after: String) { " + fmt.Sprintf(query, "list: "+list+"(first: 1000, after: $after) { nodes { "+selection+" } pageInfo { hasNextPage endCursor } }") + " }"
	return func(w *world, size int) string {
		var after any
		for more := true; more; {
			page := w.Query(w, document, "after", after)
			if query != "%s" {
				page = page.At("list")
			}
			size -= len(page.At("nodes").Items())
			after, more = page.At("pageInfo.endCursor").Value, page.At("pageInfo.hasNextPage").Value == true
		}
		require.Zero(w, size, "items are missing")
		return ""
	}
}

// writeBehindAnAwait writes while a request of the greatest weight waits for a stream whose table is locked.
func writeBehindAnAwait(w *world, size int) string {
	w.set(1, "text", "")
	w.run("items", "export: {target: dw}")
	lock, err := w.warehouse.Begin(w.Context())
	require.NoError(w, err)
	defer func() { _ = lock.Rollback(w.Context()) }()
	_, err = lock.Exec(w.Context(), "lock table items")
	require.NoError(w, err)

	awaited := make(chan string, 1)
	go func() {
		awaited <- w.postGraphQL(padded(requestBody(`mutation { writeRecord(input: {code: "/Item#test:first"}) { changed }
			awaitStream(id: "items", timeoutSeconds: 600) { userErrors { message } } }`, "null"), 32*mebibyte))
	}()
	w.until("the first request is at work", func() bool { return w.Query(w, `{ record(id: "/Item#test:first") { id } }`).Value != nil })
	refusal := writeFilling(`"item.text":"`+letters(1000)+`"`)(w, size)
	require.Empty(w, awaited)
	require.NoError(w, lock.Rollback(w.Context()))
	return refusal + <-awaited
}

func requestTrials() []trial {
	return []trial{
		{name: "request of large records", limit: 32 * mebibyte, quick: true, refusal: "at most 32 MiB", try: writeFilling(`"item.text":"` + letters(1_000_000) + `"`)},
		{name: "request of usual records", limit: 32 * mebibyte, refusal: "at most 32 MiB", try: writeFilling(numbered(50, `"item.text@":"`+letters(50)+`"`))},
		{name: "requests at once", limit: 32 * mebibyte, try: atOnce(6, writeFilling(numbered(50, `"item.text@":"`+letters(50)+`"`)))},
		{name: "many requests at once", limit: 3 * mebibyte, try: atOnce(100, writeFilling(numbered(50, `"item.text@":"`+letters(50)+`"`)))},
		{name: "request behind one that awaits", limit: 2 * mebibyte, quick: true, try: writeBehindAnAwait},
		{name: "document bytes", limit: 2 * mebibyte, refusal: "at most 2 MiB", try: func(w *world, size int) string {
			return w.ask(padded(`{ record(id: "/Item#test:1") { id } }`, size))
		}},
		{name: "document tokens", limit: 15_000, refusal: "at most 15000 tokens", try: func(w *world, size int) string {
			return w.ask(`mutation { writeRecord(input: {code: "/Item#test:1", properties: {item: {list: [` + numbered(size-28, "@") + `]}}}) { changed } }`)
		}},
		{name: "document nesting", limit: 128, refusal: "at most 128 brackets", try: func(w *world, size int) string {
			return w.ask(`mutation { writeRecord(input: {code: "/Item#test:1", properties: {item: {list: ` + nested(size-5, "[", "1", "]") + `}}}) { changed } }`)
		}},
		{name: "document fields", limit: 1000, refusal: "at most 1000 fields", try: func(w *world, size int) string {
			return w.ask("{" + numbered(size, "v@: version") + "}")
		}},
		{name: "repeats of a field", limit: 50, refusal: "at most 50 times", try: func(w *world, size int) string {
			return w.ask("{" + numbered(size, "me {"+numbered(18, "n@: name")+"}") + "}")
		}},
		{name: "depth of fields", limit: 20, refusal: "at most 20 deep", try: func(w *world, size int) string {
			return w.ask(`{ __type(name: "Stream") {` + nested(size-2, "ofType {", "name", "}") + "} }")
		}},
		{name: "page of usual records", limit: 1000, refusal: "1000", prepare: func(w *world) { w.fill(1001) }, try: func(w *world, size int) string {
			return w.ask(fmt.Sprintf("{ records(first: %d) { nodes { properties { key value } history(first: 20) { nodes { id } } } } }", size))
		}},
		{name: "subscriptions", limit: 2000, refusal: "2000", prepare: func(w *world) { w.run("items", "export: {target: dw}") }, try: func(w *world, size int) string {
			for range size {
				subscription := w.Subscribe(w, `subscription { streamMonitoring(id: "items") { backlog } }`)
				defer subscription.Close()
				event, err := subscription.Receive()
				if require.NoError(w, err); event.Errors != nil {
					return event.Errors[0].Message
				}
			}
			return ""
		}},
		{name: "streams in a bulk start", limit: 1000, refusal: "1000", prepare: func(w *world) {
			w.apply("%s", series(1001, streamDocument("s@", "export: {target: dw}"), "\n---\n"))
		}, try: func(w *world, size int) string {
			return w.ask("mutation { startStreams(ids: [" + numbered(size, `"s@"`) + "]) { userErrors { message } } }")
		}},
		{name: "request of tiny values", limit: 1_000_000, refusal: "1000000 JSON values", try: (*world).writeTinyValues},
		{name: "requests of tiny values at once", limit: 1_000_000, try: atOnce(4, (*world).writeTinyValues)},
		{name: "request of empty objects", limit: 32 * mebibyte, quick: true, answer: "1000000 JSON values", try: func(w *world, size int) string {
			return w.mutate("writeRecords", "[RecordInput!]!", "["+strings.Repeat("{},", size/3-100)+"{}]")
		}},
		{name: "request of bad codes", limit: 499_990, answer: "more than the 10000", try: func(w *world, size int) string {
			return w.mutate("writeRecords", "[RecordInput!]!", "["+numbered(size, `{"code":""}`)+"]")
		}},
		{name: "request of bad keys", limit: 999_990, answer: "vocabulary", try: func(w *world, size int) string {
			return w.mutate("writeRecord", "RecordInput!", `{"code":"/Item#test:1","properties":{`+numbered(size, `"k@":1`)+"}}")
		}},
		{name: "pages of large records", limit: 20, quick: true, prepare: largeRecords(20), try: pageThrough("%s", "records", "properties { key value }")},
		{name: "pages of many large records", limit: 300, prepare: largeRecords(300), try: pageThrough("%s", "records", "properties { key value }")},
		{name: "pages of large versions", limit: 300, prepare: func(w *world) {
			for n := range 300 {
				w.set(1, "text", letters(1_000_000), "n", n)
			}
		}, try: pageThrough(`record(id: "/Item#test:1") { %s }`, "history", "properties { key value }")},
		{name: "pages of large rows", limit: 100, prepare: func(w *world) {
			largeRecords(100)(w)
			w.define("items", "export: {target: dw, mappings: [{source: item.text}]}")
		}, try: pageThrough(`stream(id: "items") { %s }`, "data", "values")},
		{name: "aliases of a large value", limit: 33, refusal: "an answer has at most 32 MiB", prepare: largeRecords(2), try: askAliases},
		{name: "most aliases of a large value", limit: 990, quick: true, answer: "an answer has at most 32 MiB", prepare: largeRecords(2), try: askAliases},
		{name: "answers at once", limit: 33, prepare: largeRecords(2), try: atOnce(4, askAliases)},
		{name: "aliases in a long list", limit: 990, quick: true, answer: "an answer has at most 32 MiB", prepare: manyEdges, try: func(w *world, size int) string {
			return w.ask(`{ record(id: "/Item#test:1") { outgoingEdges {` + numbered(size, "v@: type") + "} } }")
		}},
		{name: "answer of a long list", limit: 12, prepare: manyEdges, try: func(w *world, size int) string {
			return w.ask(`{ record(id: "/Item#test:1") { outgoingEdges {` + numbered(size, "v@: type") + "} } }")
		}},
		{name: "long alias in a page", limit: 2*mebibyte - 100, quick: true, answer: "an answer has at most 32 MiB", prepare: func(w *world) { w.fill(1000) }, try: func(w *world, size int) string {
			return w.ask("{ records(first: 1000) { nodes { " + letters(size) + ": id } } }")
		}},
	}
}
