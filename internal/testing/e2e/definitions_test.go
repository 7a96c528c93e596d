package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachDefinitionIsKeptComparedAndRestored(t *testing.T) {
	w := newWorld(t)
	w.fill(5)
	w.run("items", itemsSpec("synchronized"))
	first := w.sluice("query", "--kind", "stream")
	narrowed := "filter: {field: item.n, op: less, value: 3}, " + itemsSpec("synchronized")
	w.define("items", narrowed)
	w.define("items", narrowed)
	steward := *w
	steward.Client = w.server.NewUser(t, "stella", "administrator")
	steward.do(`updateStream(id: "items", input: {description: "Small ones"})`)
	w.wait("items")
	w.expect(mirror, "1 1", "2 2")

	history := w.decodeAll([]byte(w.sluice("stream", "history", "items", "-o", "json")))
	require.Equal(t, []string{"3 stella", "2 admin", "1 admin"}, members(history, "version", "user"), "an apply that changes nothing adds none")
	require.Equal(t, first, w.sluice("stream", "history", "items", "1"))
	diff := w.sluice("stream", "diff", "items", "1", "2")
	require.Contains(t, diff, "--- version 1\n+++ version 2\n")
	require.Contains(t, diff, "\n+    op: less\n")
	require.Contains(t, w.sluice("stream", "diff", "items", "2"), "+  description: Small ones")
	require.Empty(t, w.sluice("stream", "diff", "items", "3"))
	require.Contains(t, w.refused("stream", "diff", "items", "1", "4"), "has no version 4")
	require.Contains(t, w.refused("stream", "restore", "items", "4"), "has no version 4")
	require.Contains(t, w.refusal(`restoreStream(id: "items", version: 1, expectedVersion: 2)`), "version")

	require.Contains(t, w.sluice("stream", "restore", "items", "1", "--plan"), "3 added, 0 changed, 0 removed")
	require.Contains(t, w.sluice("stream", "restore", "items", "1"), "as version 4")
	w.wait("items")
	w.expect("select count(*) from items", "5")
	require.Equal(t, "Small ones", w.stream("items", "description").At("description").String())

	firstPage := w.stream("items", "definitions(first: 3) { pageInfo { endCursor } }").At("definitions.pageInfo.endCursor")
	require.Equal(t, []string{"1"}, w.stream("items", `definitions(after: "`+firstPage.String()+`") { nodes { version } }`).At("definitions.nodes").Each("version"))
}

func TestRestoreFindsATargetThatWasRenamedOrMadeAgain(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.define("items", itemsSpec("synchronized"))
	w.define("items", "")
	w.do(`updateTarget(id: "dw", input: {name: "renamed"})`)
	require.Contains(t, w.sluice("stream", "history", "items", "1"), "target: renamed")
	w.sluice("target", "delete", "renamed")
	require.Contains(t, w.refused("stream", "restore", "items", "1"), `"dw"`)
	w.addTarget(w.warehouseURL)
	w.sluice("stream", "restore", "items", "1")
	require.Equal(t, "dw", w.stream("items", "export { target { name } }").At("export.target.name").String())
}

func TestDataStreamsHaveAHistoryToo(t *testing.T) {
	w := newWorld(t)
	w.do(`createStream(input: {name: "events", retentionSeconds: 60, %s})`, schemaOf("n=int"))
	w.do(`updateStream(id: "events", input: {retentionSeconds: 120, %s})`, schemaOf("n=int", "note=string"))
	require.Contains(t, w.sluice("stream", "diff", "events", "1"), "note")
	w.sluice("stream", "restore", "events", "1")
	require.Empty(t, w.sluice("stream", "diff", "events", "1", "3"))
}
