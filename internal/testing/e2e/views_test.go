package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// pages reads a connection to its end, two at a time. The operation takes $after, and path leads to the connection.
func (w *world) pages(operation, path, each string) []string {
	w.Helper()
	var all []string
	for after := any(nil); ; {
		connection := w.Query(w, "query ($after: String) { "+strings.NewReplacer(
			"PAGE", "first: 2, after: $after", "INFO", "pageInfo { hasNextPage endCursor }").Replace(operation)+" }", "after", after)
		if path != "" {
			connection = connection.At(path)
		}
		all = append(all, connection.At("nodes").Each(each)...)
		if after = connection.At("pageInfo.endCursor").Value; connection.At("pageInfo.hasNextPage").Value != true {
			return all
		}
	}
}

func TestRootListHasFoldersFirstAndFiltersSortsAndPages(t *testing.T) {
	w := newWorld(t)
	for name, folder := range map[string]string{"Émile": "", "apple": "", "Banana": "", "orders": "Sales", "ledger": "finance"} {
		w.apply(`{kind: stream, metadata: {name: %s, folder: %q, description: About %[1]s}, spec: {}}`, name, folder)
	}
	w.sluice("folder", "create", "Empty")
	w.define("cherry", "export: {target: dw}")
	w.sluice("stream", "start", "orders", "cherry")
	root := func(arguments string) []string {
		return w.pages("streamList(PAGE "+arguments+") { INFO nodes { ... on Folder { name } ... on Stream { name } } }", "", "name")
	}
	flat := func(arguments string) []string {
		return w.pages("streams(PAGE "+arguments+") { INFO nodes { name } }", "", "name")
	}

	require.Equal(t, []string{"Empty", "finance", "Sales", "apple", "Banana", "cherry", "Émile"}, root(""))
	require.Regexp(t, `(?s)folder +Empty.*folder +Sales.*stream +apple +NEW`, w.sluice("stream", "root"))
	require.Equal(t, 7, w.Query(t, "{ streamList(first: 1) { totalCount } }").At("totalCount").Int())
	require.Equal(t, []string{"Sales", "cherry"}, root("where: {statuses: [STREAMING]}"))
	require.Equal(t, []string{"Empty"}, root(`where: {search: "EMPT"}`))
	require.Equal(t, []string{"Émile"}, flat(`where: {search: "about éMI"}`))
	require.Empty(t, flat(`where: {search: "%"}`))
	require.Len(t, flat(`where: {search: null, statuses: [], target: null, folder: null, owner: null}`), 6)
	require.Contains(t, w.refused("stream", "list", "--folder", "Sails"), `did you mean "Sales"?`)
	require.Equal(t, []string{"orders", "ledger", "Émile", "cherry", "Banana", "apple"}, flat("descending: true"))
	require.Equal(t, "cherry", flat("sort: CREATED_AT, descending: true")[0])
	require.Equal(t, []string{"cherry"}, flat(`where: {target: "dw", types: [EXPORT], owner: "admin"}`))
	require.Equal(t, []string{"orders"}, flat(`where: {folder: "Sales"}`))

	w.sluice("folder", "delete", "Sales")
	w.Mutate(t, `mutation { updateStream(id: "ledger", input: {folder: null}) { `+userErrors+` } }`)
	require.Equal(t, []string{"Empty", "finance", "apple", "Banana", "cherry", "Émile", "ledger", "orders"}, root(""))
}

func TestBulkControlsGiveEachStreamItsOwnResult(t *testing.T) {
	w := newWorld(t)
	w.define("a", "")
	w.define("b", "")
	w.sluice("stream", "start", "b")
	results := w.Query(t, `mutation { stopStreams(ids: ["a", "missing", "b"]) { stream { status } `+userErrors+` } }`)
	require.Equal(t, []string{"CONFLICT", "NOT_FOUND", "null"}, results.Each("userErrors.0.code"))
	require.Equal(t, []string{"null", "null", "STOPPED"}, results.Each("stream.status"))
}

func TestDuplicateNeedsItsFlagAndLeavesTheExportBehind(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.define("items", `filter: {field: item.n, op: exists}, actions: [{type: hash, field: item.n}], export: {target: dw}`)
	require.Contains(t, w.refused("stream", "duplicate", "items"), "feature enable duplicate-actions")
	w.sluice("feature", "enable", "duplicate-actions")
	w.sluice("stream", "duplicate", "items")
	require.JSONEq(t, `{"status": "NEW", "filter": {"field": "item.n", "op": "EXISTS"}, "actions": [{"type": "HASH"}], "export": null}`,
		w.stream("items_duplicate", "status filter actions { type } export { name }").String())
	require.Equal(t, []string{"items", "items_duplicate"}, w.Query(t, `{ fields(search: "item.n") { streams { name } } }`).At("0.streams").Each("name"))
	require.Equal(t, []string{"items"}, w.Query(t, `{ target(id: "dw") { streams { name } } }`).At("streams").Each("name"))
}

func TestDataShowsWhatIsSentAndTheLogWhatWas(t *testing.T) {
	w := newWorld(t)
	w.fill(5)
	w.run("items", `filter: {field: item.n, op: greater, value: 1}, actions: [{type: hash, field: item.n}], `+itemsSpec("synchronized"))
	data := func(column int) []string {
		return w.pages(`stream(id: "items") { data(PAGE) { INFO nodes { values } } }`, "data", fmt.Sprint("values.", column))
	}
	require.ElementsMatch(t, data(2), w.rows(`select "PersistHash" from items`))
	require.ElementsMatch(t, data(6), w.rows(`select n from items`))

	w.set(2, "n", 0)
	w.wait("items")
	log := func(each string) []string {
		return w.pages(`stream(id: "items") { log(PAGE) { INFO nodes { changeType record { originCode } } } }`, "log", each)
	}
	require.Equal(t, []string{code(2), code(5), code(4), code(3), code(2)}, log("record.originCode"))
	require.Equal(t, []string{"DELETE", "INSERT", "INSERT", "INSERT", "INSERT"}, log("changeType"))
	for _, where := range []string{"severities: [ERROR]", "areas: [HEALTH_CHECK]", `to: "2000-01-01"`, `from: "2999-01-01T00:00:00Z"`} {
		require.Empty(t, w.stream("items", "log(where: {"+where+"}) { nodes { at } }").At("log.nodes").Items(), where)
	}
}

func TestRecordShowsItsHistoryEdgesAndStreams(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	for _, name := range []string{"paused", "stopped", "streaming"} {
		w.run(name, "export: {target: dw}")
	}
	w.run("unmatched", "filter: {field: item.n, op: less, value: 0}, export: {target: dw}")
	w.sluice("stream", "pause", "paused")
	w.sluice("stream", "stop", "stopped")
	w.remove(1)
	w.set(1, "n", 2)
	for key := 2; key <= 4; key++ {
		w.write(object{"code": code(key), "edges": []object{{"type": "To", "to": code(1)}}})
	}
	w.wait("streaming")

	const record = `record(id: "Item#test:1")`
	require.Equal(t, []string{"false", "true", "false"}, w.pages(record+" { history(PAGE) { INFO nodes { deleted } } }", "history", "deleted"))
	require.Equal(t, []string{code(2), code(3), code(4)}, w.pages(record+" { incomingEdges(PAGE) { INFO nodes { from } } }", "incomingEdges", "from"))
	require.JSONEq(t, `[
		{"stream": {"name": "paused"}, "changeType": "INSERT", "persistVersion": 1},
		{"stream": {"name": "streaming"}, "changeType": "CREATE", "persistVersion": 3}]`,
		w.Query(t, "{ "+record+" { streams { stream { name } changeType persistVersion } } }").At("streams").String())

	newOwnDatabase(w).exec("delete from sluice.reader_log") // As pruning does, in time.
	require.JSONEq(t, `[{"stream": {"name": "streaming"}, "exportedAt": null, "persistVersion": 3}]`,
		w.Query(t, "{ "+record+" { streams { stream { name } exportedAt persistVersion } } }").At("streams").String())
	require.Contains(t, w.sluice("stream", "unmapped-keys", "streaming"), "item.n")
}

func TestPagesOfRecordsShowOneInstant(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	page := func(after any) servertest.JSON {
		return w.Query(t, `query ($after: String) { records(first: 2, after: $after) { totalCount nodes { originCode } pageInfo { endCursor } } }`, "after", after)
	}
	first := page(nil)
	w.set(1, "n", 10)
	w.set(4, "n", 4)
	second := page(first.At("pageInfo.endCursor").Value)
	require.Equal(t, []string{code(3)}, second.At("nodes").Each("originCode"))
	require.Equal(t, 3, second.At("totalCount").Int())
	require.Equal(t, []string{code(4)}, w.Query(t, `{ records(search: "TEST:4") { nodes { originCode } } }`).At("nodes").Each("originCode"))

	for _, arguments := range []string{`after: "nonsense"`, "first: 1001", "first: -1"} {
		require.Regexp(t, "INVALID|LIMIT", w.Post(t, "{ records("+arguments+") { totalCount } }").Errors[0].Extensions["code"], arguments)
	}
}

func TestQueryPrintsWhatApplyTakes(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "0171", "Odd name: [x]", "y")
	w.define("items", `filter: {any: [{field: item.n, op: in, value: [0171, "NO", "null", "1e3", ""], case_sensitive: true}]},
		actions: [{type: regex_replace, field: item.n, pattern: '(?P<d>\d)', replacement: '$${d}${1}', when: {field: Name, op: not_exists}}],
		export: {target: dw, mode: event_log, keep_history: true, codes: true, auto_select: true}`)
	printed := w.sluice("query")
	require.NotRegexp(t, "created|updated", w.apply("%s", printed))

	other := &world{T: t, Client: servertest.Start(t).Client}
	other.addTarget(w.warehouseURL) // The printed target has no password.
	other.apply("%s", printed)
	const definition = "filter actions { replacement when } export { mappings { source name } codes keepHistory }"
	require.Equal(t, w.stream("items", definition).String(), other.stream("items", definition).String())
	require.Equal(t, "${d}${1}", other.stream("items", definition).At("actions.0.replacement").String())
}
