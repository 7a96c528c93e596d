package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const refuseThirteen = "alter table items add constraint no_thirteen check (n <> 13)"

func (w *world) parked(selection string) []string {
	w.Helper()
	return w.stream("items", "parkedRecords { nodes { "+selection+" } }").At("parkedRecords.nodes").Each(selection)
}

func TestRefusedRecordIsParkedAndBlocksNoOther(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	w.exec(refuseThirteen)
	w.write(
		object{"code": code(1), "properties": object{"item.n": 13}},
		object{"code": code(2), "properties": object{"item.n": 13}},
		object{"code": code(3), "properties": object{"item.n": 30}})
	w.wait("items")
	w.expect(mirror, "1 1", "2 2", "3 30")
	require.Len(t, w.parked("id"), 2)
	require.Contains(t, w.parked("reason")[0], "no_thirteen")
	require.Contains(t, w.refused("stream", "wait", "items", "--strict"), "2 parked")

	w.sluice("stream", "retry", "items")
	w.wait("items")
	require.Len(t, w.parked("id"), 2, "refused again")

	w.set(1, "n", 10)
	w.wait("items")
	require.Len(t, w.parked("id"), 1, "a later version clears it")

	w.exec("alter table items drop constraint no_thirteen")
	w.sluice("stream", "retry", "items")
	w.sluice("stream", "wait", "items", "--strict")
	w.expect(mirror, "1 10", "2 13", "3 30")
	require.Equal(t, 6, w.stream("items", "exported").At("exported").Int())
}

func TestParkedEventHoldsBackItsRecordsLaterEvents(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.run("items", itemsSpec("event_log"))
	w.exec(refuseThirteen)
	update := func(key, n int) object { return object{"code": code(key), "properties": object{"item.n": n}} }
	w.write(update(1, 13), update(2, 13), update(1, 14), update(3, 30))
	w.wait("items")
	w.write(update(1, 15), update(2, 20))
	w.wait("items")
	loaded := []string{"Insert 1 1", "Insert 2 2", "Insert 3 3"}
	w.expect(events, append(loaded, "Update 3 30")...)
	require.Equal(t, []string{"false", "false", "true", "true", "true"}, w.parked("held"))

	w.sluice("stream", "dismiss", "items", w.parked("id")[1])
	w.wait("items")
	w.expect(events, append(loaded, "Update 3 30", "Update 2 20")...)

	w.exec("alter table items drop constraint no_thirteen")
	w.sluice("stream", "retry", "items")
	w.sluice("stream", "wait", "items", "--strict")
	w.expect(events, append(loaded, "Update 1 13", "Update 1 14", "Update 3 30", "Update 1 15", "Update 2 20")...)
}

func TestParkedRecordGetsTheEdgesThatItMissed(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", `export: {target: dw, edges: [incoming], mappings: [{source: item.n, name: n}]}`)
	w.exec(refuseThirteen)
	w.set(1, "n", 13)
	w.write(object{"code": code(2), "edges": []object{{"type": "/To", "to": code(1)}}})
	w.wait("items")
	w.expect(`select "FromCode" from "itemsIncomingEdges"`)
	w.sluice("stream", "dismiss", "items")
	require.Empty(t, w.parked("id"))

	w.set(1, "n", 14)
	w.wait("items")
	w.expect(`select "FromCode" from "itemsIncomingEdges"`, code(2))
}

func TestValueThatDoesNotFitItsColumnIsParked(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "12")
	w.set(2, "n", "twelve")
	w.run("items", `export: {target: dw, mappings: [{source: item.n, name: n, type: integer}]}`)
	w.expect(`select pg_typeof(n), n from items`, "bigint 12")
	require.Equal(t, []string{`column "n" has type integer, and the value of item.n is not a whole number`}, w.parked("reason"))
}
