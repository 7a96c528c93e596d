//go:build linux

package e2e_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

// exportItems runs the stream items, which sends all that a record has.
func exportItems(w *world) {
	w.apply("{kind: vocabulary, metadata: {name: item}, spec: {keys: {text: text, list: json}}}")
	w.run("items", "export: {target: dw, edges: [outgoing, incoming], mappings: [{source: item.text}, {source: item.list}, {source: Tags}]}")
}

// deliver writes records that are given as JSON, and waits until the stream items has sent them.
func (w *world) deliver(records string) string {
	if refusal := w.mutate("writeRecords", "[RecordInput!]!", "["+records+"]"); refusal != "" {
		return refusal
	}
	return w.command("", "stream", "wait", "items", "--strict")
}

// fixedWidth returns count different texts of 4 letters and digits, each put into a format.
func fixedWidth(count int, format string) string {
	items := make([]string, count)
	for n := range items {
		items[n] = fmt.Sprintf(format, strconv.FormatInt(int64(36*36*36+n), 36))
	}
	return strings.Join(items, ",")
}

const hubSpec = "filter: {field: EntityType, op: equals, value: /Hub}, export: {target: dw, edges: [incoming]}"

// pointAtHub writes a hub, and records with an edge to it that has a text.
func pointAtHub(w *world, edges int, text string) {
	w.sluice("records", "set", "/Hub#test:1")
	perBatch := min(10_000, 10_000_000/len(text))
	for from := 0; from < edges; from += perBatch {
		records := numbered(perBatch, fmt.Sprintf(`{"code":"/Item#%d:@","edges":[{"type":"/In","to":"/Hub#test:1","properties":[{"name":"since","value":%q}]}]}`, from, text))
		require.Empty(w, w.mutate("writeRecords", "[RecordInput!]!", "["+records+"]"))
	}
}

func recordTrials() []trial {
	return []trial{
		{name: "record of one text", limit: mebibyte, quick: true, refusal: "more than the 1048576", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","properties":{"item.text":"` + strings.Repeat(`\u0001`, size-len("item.text")) + `"}}`)
		}},
		{name: "record of tags", limit: mebibyte / 4, refusal: "more than the 1048576", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","tags":[` + fixedWidth(size, `"%s"`) + "]}")
		}},
		{name: "record of edges", limit: mebibyte / 11, refusal: "more than the 1048576", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","edges":[` + fixedWidth(size, `{"type":"/E","to":"/T#o:%s"}`) + "]}")
		}},
		{name: "record of codes", limit: mebibyte / 9, refusal: "more than the 1048576", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","codes":[` + fixedWidth(size, `"/T#o:%s"`) + "]}")
		}},
		{name: "record of JSON", limit: (mebibyte - 10) / 3, refusal: "more than the 1048576", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","properties":{"item.list":[` + numbered(size, "{}") + "]}}")
		}},
		{name: "record of deep JSON", limit: 9000, prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","properties":{"item.list":` + nested(size, "[", "1", "]") + "}}")
		}},
		{name: "records in a batch", limit: 10_000, quick: true, refusal: "more than the 10000", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(numbered(size, `{"code":"/Item#test:@","properties":{"item.text":"@"}}`))
		}},
		{name: "code", limit: 1024, refusal: "1024", prepare: exportItems, try: func(w *world, size int) string {
			long := "/Item#test:" + letters(size-11)
			return w.deliver(fmt.Sprintf(`{"code":%q,"edges":[{"type":"/%s","to":%[1]q}]}`, long, letters(size-1)))
		}},
		{name: "key name", limit: 255, refusal: "255", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","properties":{"item.` + letters(size-5) + `":1}}`)
		}},
		{name: "digits", limit: 500, quick: true, refusal: "500", prepare: exportItems, try: func(w *world, size int) string {
			return w.deliver(`{"code":"/Item#test:1","properties":{"item.n":` + strings.Repeat("9", size) + `}}`)
		}},
		{name: "keys in all", limit: 50_000, refusal: "50000", try: func(w *world, size int) string {
			return cmp.Or(w.mutate("writeRecord", "RecordInput!", `{"code":"/Item#test:1","properties":{`+numbered(size, `"item.k@":1`)+"}}"),
				w.command("", "records", "get", code(1)), w.command("", "vocabulary", "list"), w.command("", "query"))
		}},
		{name: "incoming edges", limit: 500_000, refusal: "500000 incoming edges", slow: true, prepare: func(w *world) {
			pointAtHub(w, 500_000, "2026")
			w.write(object{"code": code("extra"), "edges": []object{{"type": "/In", "to": "/Hub#test:1"}}})
		}, try: func(w *world, size int) string {
			if size > 500_000 {
				return w.export(hubSpec)
			}
			w.remove("extra")
			w.wait("items")
			w.expect(`select count(*) from "itemsIncomingEdges"`, strconv.Itoa(size))
			return ""
		}},
		{name: "large incoming edges", limit: 200, answer: "128 MiB", try: func(w *world, size int) string {
			pointAtHub(w, size, letters(1_000_000))
			return w.export(hubSpec)
		}},
		{name: "large incoming edges behind an update", limit: 140, answer: "128 MiB", try: func(w *world, size int) string {
			pointAtHub(w, 10, letters(1_000_000))
			require.Empty(w, w.export(hubSpec))
			pointAtHub(w, size, letters(1_000_000))
			w.wait("items")
			w.sluice("stream", "pause", "items")
			w.write(object{"code": "/Hub#test:1", "codes": []string{"/Hub#other:1"}})
			w.write(object{"code": "/Hub#test:1", "name": "renamed"})
			refusal := w.export(hubSpec)
			w.expect(`select count(*) from "itemsIncomingEdges"`, strconv.Itoa(size))
			return refusal
		}},
		{name: "small changes to one large record", limit: 70, quick: true, prepare: largeRecords(2), try: func(w *world, size int) string {
			refusal := w.mutate("writeRecords", "[RecordInput!]!", "["+numbered(size, `{"code":"/Item#test:1","name":"@","edges":[{"type":"/E","to":"/Item#test:@"}]}`)+"]")
			stored := w.Query(w, `{ record(id: "/Item#test:1") { persistVersion outgoingEdges { to } } }`)
			require.Equal(w, size+1, stored.At("persistVersion").Int())
			require.Len(w, stored.At("outgoingEdges").Items(), size)
			return refusal
		}},
		{name: "most changes to one large record", limit: 10_000, quick: true, answer: "256 MiB", prepare: largeRecords(2), try: func(w *world, size int) string {
			refusal := w.mutate("writeRecords", "[RecordInput!]!", "["+numbered(size, `{"code":"/Item#test:1","name":"@"}`)+"]")
			require.Equal(w, 1, w.Query(w, `{ record(id: "/Item#test:1") { persistVersion } }`).At("persistVersion").Int())
			return refusal
		}},
		{name: "small changes to large records", limit: 268, refusal: "256 MiB", prepare: largeRecords(269), try: func(w *world, size int) string {
			return w.mutate("writeRecords", "[RecordInput!]!", "["+numbered(size, `{"code":"/Item#test:@","name":"new"}`)+"]")
		}},
		{name: "import into large records", limit: 400, prepare: largeRecords(400), try: func(w *world, size int) string {
			refusal := w.importRows("items.csv", "c0,n", size, "%d,1", "--origin", "test")
			require.Equal(w, size, w.Query(w, `{ records(filter: {field: "item.n", op: EXISTS}, first: 0) { totalCount } }`).At("totalCount").Int())
			return refusal
		}},
		{name: "deletion of large records", limit: 400, prepare: largeRecords(400), try: func(w *world, size int) string {
			refusal := w.ask("mutation { deleteRecords(ids: [" + numbered(size, `"/Item#test:@"`) + "]) { userErrors { message } } }")
			require.Zero(w, w.Query(w, "{ records { totalCount } }").At("totalCount").Int())
			return refusal
		}},
	}
}
