//go:build linux

package e2e_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

func writeItems(w *world) {
	w.fill(1000)
	w.set(1, "text", letters(1000))
}

// export defines the stream items with a part of its spec, and waits for its load.
func (w *world) export(spec string) string {
	if refusal := w.command(streamDocument("items", spec), "apply", "-"); refusal != "" {
		return refusal
	}
	w.sluice("stream", "start", "items")
	refusal := w.command("", "stream", "wait", "items", "--strict")
	return strings.Join(w.stream("items", "parkedRecords(first: 1) { nodes { reason } }").At("parkedRecords.nodes").Each("reason"), "") + refusal
}

const toWarehouse = ", export: {target: dw, mappings: [{source: item.text}]}"

func applyFilling(head, item, separator, tail string) func(*world, int) string {
	return func(w *world, size int) string {
		text := head + series((size-len(head+tail))/(len(item+separator)+6*strings.Count(item, "@")), item, separator) + tail
		return w.command(padded("\n"+text, size), "apply", "-")
	}
}

func replaceByPatterns(pattern string) func(*world, int) string {
	return func(w *world, count int) string {
		return w.export("actions: [" + numbered(count, "{type: regex_replace, field: item.text, pattern: '"+pattern+"@', replacement: y}") + "]" + toWarehouse)
	}
}

func mapLargeValue(w *world, times int) string {
	return w.export("export: {target: dw, mappings: [" + numbered(times, "{source: item.text, name: c@}") + "]}")
}

func definitionTrials() []trial {
	return []trial{
		{name: "apply of long streams", limit: 8 * mebibyte, refusal: "8 MiB", prepare: writeItems,
			try: applyFilling("", streamDocument("s@", "filter: {field: item.text, op: in, value: ["+numbered(1000, letters(30))+"]}"), "\n---\n", "")},
		{name: "name", limit: 200, refusal: "200", try: func(w *world, size int) string {
			return w.command("", "stream", "create", "--name", strings.Repeat("é", size))
		}},
		{name: "description", limit: 4000, refusal: "4000", try: func(w *world, size int) string {
			return w.command("", "stream", "create", "--name", "s", "--description", strings.Repeat("é", size))
		}},
		{name: "filter depth", limit: 32, refusal: "32", prepare: writeItems, try: func(w *world, size int) string {
			return w.export("filter: " + nested(size, "{any: [{field: item.n, op: equals, value: 2}, ", "{field: item.text, op: exists}", "]}") + toWarehouse)
		}},
		{name: "filter rules", limit: 1000, refusal: "1000", prepare: writeItems, try: func(w *world, size int) string {
			return w.export("filter: {any: [" + numbered(size, "{field: item.text, op: contains, value: x@}") + "]}" + toWarehouse)
		}},
		{name: "filter patterns", limit: 1000, prepare: writeItems, try: func(w *world, size int) string {
			return w.export("filter: {any: [" + numbered(size, `{field: item.text, op: matches, value: '\pL{3}x@'}`) + "]}" + toWarehouse)
		}},
		{name: "filter values", limit: 10_000, refusal: "10000", prepare: writeItems, try: func(w *world, size int) string {
			return w.export("filter: {any: [" + numbered(20, "{field: item.text, op: in, value: ["+numbered(size, "v@")+"]}") + "]}" + toWarehouse)
		}},
		{name: "pattern", limit: 1000, refusal: "1000", prepare: writeItems, try: func(w *world, size int) string {
			return w.export("filter: {field: item.text, op: matches, value: '" + strings.Repeat("x?", 200) + letters(size-400) + "'}" + toWarehouse)
		}},
		{name: "actions", limit: 200, refusal: "200", prepare: writeItems, try: replaceByPatterns(strings.Repeat(`\pL{9}`, 10))},
		{name: "actions of many classes", limit: 200, quick: true, answer: "16 MiB", prepare: writeItems, try: replaceByPatterns(strings.Repeat(`\pL`, 330))},
		{name: "expressions of many classes", limit: 200, quick: true, answer: "16 MiB", prepare: writeItems, try: func(w *world, size int) string {
			return w.export("actions: [" + numbered(size, `{type: expression, field: item.b@, expression: 'item.text matches "`+strings.Repeat(`\\pL`, 330)+`"'}`) + "]" + toWarehouse)
		}},
		{name: "conditions of many classes", limit: 200, quick: true, answer: "16 MiB", prepare: writeItems, try: func(w *world, size int) string {
			when := "{any: [" + numbered(100, `{field: item.text, op: matches, value: '\pLx'}`) + "]}"
			return w.export("actions: [" + numbered(size, "{type: mask, field: item.text, when: "+when+"}") + "]" + toWarehouse)
		}},
		{name: "actions of many repeats", limit: 200, answer: "16 MiB", prepare: writeItems, try: replaceByPatterns(strings.Repeat(`x{999}`, 160))},
		{name: "expression bytes", limit: 4096, refusal: "4096", prepare: writeItems, try: func(w *world, size int) string {
			return w.export(`actions: [{type: expression, field: item.text, expression: '"` + letters(size-2) + `"'}]` + toWarehouse)
		}},
		{name: "expression parts", limit: 1000, refusal: "1000", prepare: writeItems, try: func(w *world, size int) string {
			return w.export(`actions: [{type: expression, field: item.b, expression: '` + strings.Repeat("! ", size-1) + `true'}]` + toWarehouse)
		}},
		{name: "mappings", limit: 1500, refusal: "1500", prepare: func(w *world) { w.fill(10000); w.set(1, "b", true) }, try: func(w *world, size int) string {
			return w.export("export: {target: dw, mappings: [" + numbered(size, "{source: item.b, name: c@}") + "]}")
		}},
		{name: "apply of dense streams", limit: 49, refusal: "500000", prepare: writeItems, try: func(w *world, size int) string {
			return w.command(series(size, streamDocument("s@", "filter: {field: item.n, op: in, value: ["+numbered(10000, "@")+"]}"), "\n---\n"), "apply", "-")
		}},
		{name: "apply of one list", limit: 8 * mebibyte, answer: "500000", try: applyFilling("{kind: stream, metadata: {name: s}, spec: {filter: {field: Name, op: in, value: [", "1", ",", "]}}}")},
		{name: "apply of small mappings", limit: 240_000, answer: "unknown member", try: func(w *world, size int) string {
			return w.command("{kind: stream, metadata: {name: s}, spec: {actions: ["+numbered(size, "{a: 1}")+"]}}", "apply", "-")
		}},
		{name: "apply of small streams", limit: 2000, refusal: "2000 documents", try: func(w *world, size int) string {
			return w.command(series(size, streamDocument("s@", ""), "\n---\n"), "apply", "-")
		}},
		{name: "apply of one mapping", limit: 50_000, quick: true, refusal: "50000 members", try: func(w *world, size int) string {
			refusal := w.command("{kind: vocabulary, metadata: {name: v}, spec: {keys: {<<: {k0: date, merged: date}, "+numbered(size-1, "k@: text")+"}}}", "apply", "-")
			if refusal == "" {
				types := w.Query(w, "{ vocabularies { keys { type } } }").Items()[0].At("keys").Each("type")
				require.Len(w, types, size)
				require.Equal(w, []string{"TEXT", "DATE"}, slices.Compact(types))
			}
			return refusal
		}},
		{name: "apply of a repeated name", limit: 50_000, quick: true, answer: "already defined", try: func(w *world, size int) string {
			return w.command("{kind: vocabulary, metadata: {name: v}, spec: {keys: {"+numbered(size, "k: text")+"}}}", "apply", "-")
		}},
		{name: "apply of aliases", limit: 10_000, quick: true, answer: "16 MiB", try: func(w *world, size int) string {
			return w.command(streamDocument("s", "filter: {field: Name, op: in, value: [&long "+letters(mebibyte)+strings.Repeat(", *long", size-1)+"]}"), "apply", "-")
		}},
		{name: "value grown by an action", limit: mebibyte, prepare: func(w *world) { w.fill(400); w.set(1, "text", "") }, try: func(w *world, size int) string {
			refusal := w.export(fmt.Sprintf(`actions: [{type: expression, field: item.text, expression: 'repeat("x", %d)'}]`, size) + toWarehouse)
			w.expect("select count(*) from items", "400")
			return refusal
		}},
		{name: "mappings of a large value", limit: 16, prepare: largeRecords(20), try: mapLargeValue},
		{name: "most mappings of a large value", limit: 1500, quick: true, answer: "at most 16 MiB", prepare: largeRecords(2), try: mapLargeValue},
	}
}
