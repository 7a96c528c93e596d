package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	mirror = `select right("OriginEntityCode", 1), n from items order by 1`
	events = `select "ChangeType", right("OriginEntityCode", 1), n from items order by "Sequence"`
)

func itemsSpec(mode string) string {
	return `export: {target: dw, mode: ` + mode + `, mappings: [{source: item.n, name: n}]}`
}

func inBothModes(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for _, mode := range []string{"synchronized", "event_log"} {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

// expectIn checks the table items against the rows for the mode.
func (w *world) expectIn(mode string, mirrored, logged []string) {
	w.Helper()
	if mode == "synchronized" {
		w.expect(mirror, mirrored...)
	} else {
		w.expect(events, logged...)
	}
}

func TestControlsFollowTheStatusTable(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		w := newWorld(t)
		state := func() string { return w.stream("items", "status backlog").String() }
		control := func(verb string) { w.sluice("stream", verb, "items") }
		w.fill(2)
		w.define("items", itemsSpec(mode))

		require.JSONEq(t, `{"status": "NEW", "backlog": 0}`, state())
		require.Contains(t, w.refused("stream", "pause", "items"), "NEW")
		require.Contains(t, w.refused("stream", "stop", "items"), "NEW")
		require.Contains(t, w.refused("stream", "wait", "items"), "not streaming")
		w.expect(`select to_regclass('items')`, "null")

		control("start")
		w.wait("items")
		control("start")
		w.set(3, "n", 3)
		w.wait("items")
		logged := []string{"Insert 1 1", "Insert 2 2", "Create 3 3"}
		w.expectIn(mode, []string{"1 1", "2 2", "3 3"}, logged)

		control("pause")
		control("pause")
		w.set(1, "n", 10)
		w.set(1, "n", 11)
		w.remove(2)
		require.JSONEq(t, `{"status": "PAUSED", "backlog": 3}`, state())
		w.expectIn(mode, []string{"1 1", "2 2", "3 3"}, logged)

		control("start")
		w.wait("items")
		logged = append(logged, "Update 1 10", "Update 1 11", "Delete 2 null")
		w.expectIn(mode, []string{"1 11", "3 3"}, logged)
		require.JSONEq(t, `{"status": "STREAMING", "backlog": 0}`, state())
		require.NotEmpty(t, w.stream("items", "log { nodes { at } }").At("log.nodes").Items())

		control("pause")
		w.set(3, "n", 30)
		control("stop")
		control("stop")
		w.remove(1)
		require.JSONEq(t, `{"status": "STOPPED", "backlog": 0}`, state())
		require.Contains(t, w.refused("stream", "pause", "items"), "STOPPED")
		require.Empty(t, w.stream("items", "log { nodes { at } }").At("log.nodes").Items())
		w.expectIn(mode, []string{"1 11", "3 3"}, logged)

		control("start")
		w.wait("items")
		w.expectIn(mode, []string{"3 30"}, append(logged, "Insert 3 30", "Delete 1 null"))
		require.Equal(t, w.rows("select count(*) from items")[0], w.stream("items", "exported").At("exported").String())
	})
}

func TestEditsReprocessInEveryStatus(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		w := newWorld(t)
		from := func(n int) {
			w.define("items", `filter: {field: item.n, op: greater_or_equal, value: %d}, %s`, n,
				strings.Replace(itemsSpec(mode), "mode:", "keep_history: false, mode:", 1))
		}
		w.fill(4)
		w.run("items", itemsSpec(mode))
		w.exec("create view report as select n from items")

		from(2)
		w.wait("items")
		mirrored, logged := []string{"2 2", "3 3", "4 4"}, []string{"Insert 2 2", "Insert 3 3", "Insert 4 4"}
		w.expectIn(mode, mirrored, logged)

		for i, verb := range []string{"pause", "stop"} {
			w.sluice("stream", verb, "items")
			from(3 + i)
			w.expectIn(mode, mirrored[i:], logged[i:])
			w.sluice("stream", "start", "items")
			w.wait("items")
			w.expectIn(mode, mirrored[i+1:], logged[i+1:])
		}

		before := w.rows(`select "Timestamp" from items`)
		w.sluice("stream", "update", "items", "--name", "things", "--description", "Renamed", "--folder", "Sales")
		w.wait("things")
		w.expect(`select "Timestamp" from items`, before...)

		w.exec("update items set n = 0")
		w.sluice("stream", "reprocess", "things")
		w.wait("things")
		w.expect("table report", "4")
	})
}

func TestKeptHistoryDeliversItsQueueAndThenTheDifference(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", `export: {target: dw, mode: event_log, keep_history: true, mappings: [{source: item.n, name: n}]}`)
	w.sluice("stream", "pause", "items")
	w.set(1, "n", 10, "colour", "red")
	w.define("items", `filter: {field: item.colour, op: exists},
		export: {target: dw, mode: event_log, keep_history: true, mappings: [{source: item.n, name: n}, {source: item.colour, name: colour}]}`)
	w.set(2, "colour", "blue")
	w.sluice("stream", "start", "items")
	w.wait("items")
	w.expect(`select "Sequence", "ChangeType", n, colour from items order by 1`,
		"1 Insert 1 null", "2 Insert 2 null", "3 Update 10 null", "4 Delete null null", "5 Update 10 red", "6 Insert 2 blue")
}

func TestStreamWithoutTargetQueuesUntilItHasOne(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.define("items", "")
	w.sluice("stream", "start", "items")
	w.set(4, "n", 4)
	require.JSONEq(t, `{"backlog": 4, "indicators": ["NO_EXPORT_TARGET", "NO_FILTERS", "NO_PROPERTIES_SELECTED"]}`,
		w.stream("items", "backlog indicators").String())

	w.define("items", `filter: {field: item.n, op: less, value: 3}, `+itemsSpec("synchronized"))
	w.wait("items")
	w.expect(mirror, "1 1", "2 2")
	require.JSONEq(t, `{"backlog": 0, "indicators": ["EXPORTING"]}`, w.stream("items", "backlog indicators").String())
}

func TestSaveBasedOnAnOutdatedVersionIsRefused(t *testing.T) {
	w := newWorld(t)
	w.define("items", "")
	const edit = `mutation ($text: String) { updateStream(id: "items", input: {expectedVersion: 1, description: $text}) { ` + userErrors + ` } }`
	w.Mutate(t, edit, "text", "first")
	refusal := w.Query(t, edit, "text", "second").At("userErrors.0")
	require.Equal(t, "CONFLICT", refusal.At("code").String())
	require.JSONEq(t, `["input", "expectedVersion"]`, refusal.At("field").String())
	require.Equal(t, "first", w.stream("items", "description").At("description").String())
}

func TestOldDataStaysUnlessAskedToGo(t *testing.T) {
	w := newWorld(t)
	tables := `select tablename from pg_tables where tablename in ('a', 'b', 'c') order by 1`
	rename := func(name string, drop bool) {
		w.Mutate(t, `mutation ($name: String, $drop: Boolean!) {
			updateStream(id: "s", input: {export: {target: "dw", name: $name}, dropOldData: $drop}) { `+userErrors+` } }`, "name", name, "drop", drop)
		w.wait("s")
	}
	w.fill(1)
	w.run("s", `export: {target: dw, name: a}`)
	rename("b", false)
	w.expect(tables, "a", "b")
	rename("c", true)
	w.expect(tables, "a", "c")
	w.sluice("stream", "delete", "s", "--drop-data")
	w.expect(tables, "a")
}
