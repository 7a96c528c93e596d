package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	withColour = `export: {target: dw, mode: event_log, mappings: [{source: item.n, name: n}, {source: item.colour, name: colour}]}`
	maskN      = `actions: [{type: mask, field: item.n}], `
	hookSpec   = `export: {target: hook, mappings: [{source: item.n, name: n}]}`
	fromTwo    = `filter: {field: item.n, op: greater_or_equal, value: 2}, `
)

// threeEvents leaves the event log items with the history of one record.
func (w *world) threeEvents() []string {
	w.Helper()
	w.set(1, "n", "a", "colour", "red")
	w.run("items", "%s", itemsSpec("event_log"))
	w.set(1, "n", "b")
	w.set(1, "n", "c")
	w.wait("items")
	return []string{"Insert 1 a", "Update 1 b", "Update 1 c"}
}

func changesOf(events []object) []string {
	changes := members(events, "ChangeType", "OriginEntityCode")
	for i := range changes {
		changes[i] = strings.Replace(changes[i], code(""), "", 1)
	}
	return changes
}

func (w *world) byLocalhost() string {
	return strings.Replace(w.warehouseURL, "127.0.0.1", "localhost", 1)
}

func TestEditKeepsAnEventLogsHistory(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	require.Empty(t, w.plan(streamDocument("items", withColour))[0].At("losses").Items())
	w.define("items", withColour)
	w.wait("items")
	w.expect(events, append(history, "Update 1 c")...)

	discarding := strings.Replace(itemsSpec("event_log"), "mode:", "keep_history: false, mode:", 1)
	require.Contains(t, w.plan(streamDocument("items", discarding))[0].At("losses").String(), "The 4 events")
	w.sluice("stream", "stop", "items")
	w.define("items", "%s", discarding)
	w.run("items", withColour) // Undone before it has had any effect.
	w.expect(events, append(history, "Update 1 c", "Insert 1 c")...)

	require.Contains(t, w.define("items", "%s", discarding), "Would be lost")
	w.wait("items")
	w.expect(events, "Insert 1 c")
}

func TestPlanOfANewMaskOffersToReplaceTheEarlierEvents(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	w.sluice("stream", "pause", "items")
	w.set(1, "n", "queued")
	plan := w.plan(streamDocument("items", maskN+itemsSpec("event_log")))[0]
	require.JSONEq(t, `["item.n"]`, plan.At("clear_in_history").String())
	require.Contains(t, plan.At("warnings").String(), "sluice stream reprocess items --replace-history")
	w.run("items", "%s", maskN+itemsSpec("event_log"))
	w.expect(events, append(history, "Update 1 ********", "Update 1 ********")...)

	w.sluice("stream", "pause", "items")
	w.sluice("stream", "reprocess", "items", "--replace-history")
	w.run("items", maskN+withColour) // A further edit does not take the request back.
	w.expect(events, "Insert 1 ********")
	w.sluice("stream", "reprocess", "items")
	w.wait("items")
	w.expect(events, "Insert 1 ********", "Insert 1 ********")
}

func TestSynchronizedCopyDoesNotReplaceEventsUnasked(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	w.addTargetOf("twin", "postgres", "url: %q", w.byLocalhost())
	const refusal = "holds this stream's events"
	require.Contains(t, w.applyRefused("%s", streamDocument("items", itemsSpec("synchronized"))), refusal)
	require.Contains(t, w.applyRefused("%s", streamDocument("items", "export: {target: twin}")), refusal)
	require.Contains(t, w.refusal(`updateStream(id: "items", input: {export: {target: "twin", mode: EVENT_LOG}, dropOldData: true})`), "the very one")
	w.define("items", "export: {target: dw, name: elsewhere}")
	require.Contains(t, w.applyRefused("%s", streamDocument("items", itemsSpec("synchronized"))), refusal)
	w.expect(events, history...)

	asked := "export: {target: dw, keep_history: false, mappings: [{source: item.n, name: n}]}"
	require.Contains(t, w.define("items", "%s", asked), "The 3 events")
	w.wait("items")
	w.expect(mirror, "1 c")
	w.define("items", "%s", itemsSpec("event_log"))
	w.wait("items")
	w.expect(events, "Insert 1 c")
}

func TestAnotherAddressOfTheSameDatabaseSendsNothingAgain(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	w.run("copy", "export: {target: dw}")
	w.addRESTStream("clicks", "n=int")
	w.addTableSink("sunk", "clicks")
	w.do(`createConnection(input: {name: "own", connector: "postgres", stream: "clicks", %s})`, propertiesOf("url="+w.warehouseURL, "table=own"))
	w.do(`activateConnection(id: "own")`)
	w.ingest("clicks", `{"n": 1}`)
	w.caughtUp("sunk", "own")
	w.sluice("stream", "clear", "clicks") // As its retention would.
	made := w.rows(`select "Timestamp" from copy`)

	moved := "{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: '" + w.byLocalhost() + "'}}}"
	for _, plan := range w.plan(moved) {
		require.Equal(t, "+0 ~0 -0 =1 false", countsOf(plan)+" "+plan.At("reprocesses").String())
	}
	w.addTarget(w.byLocalhost())
	w.sluice("connection", "update", "own", "--prop", "url="+w.byLocalhost())
	w.ingest("clicks", `{"n": 2}`)
	w.wait("items", "copy")
	w.caughtUp("sunk", "own")
	w.expect(events, history...)
	w.expect(`select "Timestamp" from copy`, made...)
	w.expect("select n from sunk union all select n from own order by n", "1", "1", "2", "2")

	other := newWarehouse(t)
	w.addTarget(other.warehouseURL)
	w.wait("items", "copy")
	w.caughtUp("sunk")
	other.expect(events, "Insert 1 c")
	other.expect("select n from sunk", "2")

	w.remove(1)
	w.ingest("clicks", `{"n": 3}`)
	w.wait("items")
	w.caughtUp("sunk")
	w.addTarget(w.warehouseURL)
	w.wait("items", "copy")
	w.caughtUp("sunk")
	w.expect(events, append(history, "Delete 1 null")...)
	w.expect("select count(*) from copy", "0")
	w.expect("select n from sunk order by n", "1", "2", "3")
}

func TestWebhookGetsADeleteForEachRecordThatHasLeft(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*world){
		"deleted while paused, then edited": func(w *world) {
			w.sluice("stream", "pause", "items")
			w.remove(1)
			w.define("items", "actions: [{type: trim, field: Name}], "+hookSpec) // The load comes before the queue.
		},
		"deleted while paused, then reprocessed": func(w *world) {
			w.sluice("stream", "pause", "items")
			w.remove(1)
			require.Contains(w, w.refused("stream", "reprocess", "items", "--replace-history"), "cannot be taken back")
			w.sluice("stream", "reprocess", "items")
		},
		"deleted while stopped": func(w *world) {
			w.sluice("stream", "stop", "items")
			w.remove(1)
		},
		"left out by a new filter": func(w *world) { w.define("items", fromTwo+hookSpec) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			hook := w.addReceiver("hook")
			w.fill(2)
			w.run("items", hookSpec)
			leave(w)
			w.sluice("stream", "start", "items")
			w.wait("items")
			w.sluice("stream", "reprocess", "items")
			w.wait("items")
			ofFirst := slices.DeleteFunc(changesOf(hook.received()), func(change string) bool { return !strings.HasSuffix(change, " 1") })
			require.Equal(t, []string{"Insert 1", "Delete 1"}, slices.Compact(ofFirst))
			require.Equal(t, 1, strings.Count(strings.Join(changesOf(hook.received()), ","), "Delete"))
		})
	}
}

func TestParkedEventsOutlastAnEdit(t *testing.T) {
	w := newWorld(t)
	hook := w.addReceiver("hook")
	for key := 1; key <= 3; key++ {
		w.set(key, "n", "first")
	}
	w.run("items", hookSpec)
	hook.answerWith(func([]object) int { return http.StatusUnprocessableEntity })
	w.remove(1)
	w.set(2, "n", "secret")
	w.set(2, "n", "later")
	w.wait("items")
	w.define("items", `export: {target: hook, mappings: [{source: Name}, {source: item.n, name: n}]}`)
	w.wait("items")
	require.Len(t, w.parked("id"), 3, "no record has a Name, so the edit adds no event")

	w.sluice("stream", "pause", "items")
	hook.answerWith(func([]object) int { return http.StatusOK })
	w.define("items", maskN+hookSpec)
	w.sluice("stream", "start", "items")
	w.sluice("stream", "wait", "items", "--strict")
	byRecord := map[string][]string{}
	for _, event := range hook.received()[3:] {
		key := event["OriginEntityCode"].(string)
		byRecord[key] = append(byRecord[key], members([]object{event}, "ChangeType", "PersistVersion", "n")...)
	}
	require.Equal(t, map[string][]string{
		code(1): {"Delete 2 <nil>"},
		code(2): {"Update 2 ********", "Update 3 ********"},
		code(3): {"Update 1 ********"},
	}, byRecord)
}

func TestParkedEventIsSentInTheColumnsOfTheEditThatMendsIt(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "abc", "colour", "red")
	w.run("items", `export: {target: dw, mode: event_log, mappings: [{source: item.n, name: n, type: varchar(3)}]}`)
	w.set(1, "n", "too long")
	w.wait("items")
	w.define("items", `export: {target: dw, mode: event_log, mappings: [{source: item.colour, name: colour}, {source: item.n, name: n}]}`)
	w.sluice("stream", "wait", "items", "--strict")
	w.expect(`select "Sequence", "ChangeType", n, colour from items order by 1`, "1 Insert abc null", "2 Update too long red")
}

func TestEventFilesGetTheDeletesOfAnEditAndOfAStop(t *testing.T) {
	const export = "mode: event_log, mappings: [{source: item.n, name: n}]"
	w := newFileWorld(t, export)
	w.runExport()
	w.define("items", fromTwo+"export: {target: out, "+export+"}")
	require.Equal(t, []string{"Delete <nil> 3"}, w.runExport("ChangeType", "n", "Sequence"))
	w.sluice("stream", "stop", "items")
	w.remove(2)
	w.sluice("stream", "start", "items")
	require.Equal(t, []string{"Delete " + code(2) + " 2"}, w.runExport("ChangeType", "OriginEntityCode", "PersistVersion"))

	w.set(3, "n", 3)
	w.define("items", "export: {target: out, "+export+"}")
	w.sluice("stream", "run-export", "items", "--wait")
	w.until("the load has followed the queue", func() bool { return len(w.files("out")) == 5 })
	require.Equal(t, []string{"Create 3", "Insert 1"}, changesOf(slices.Concat(w.files("out")[3:]...)))
}

func TestTopicThatIsLeftAndReturnedToKeepsNoStaleKeys(t *testing.T) {
	w := newWorld(t)
	first := w.addKafka("kafka")
	home := w.sluice("query", "--kind", "target", "--name", "kafka")
	w.fill(3)
	w.run("items", `export: {target: kafka, mappings: [{source: item.n, name: n}]}`)
	w.sluice("stream", "pause", "items")
	w.remove(1)
	second := w.addKafka("kafka")
	w.sluice("stream", "start", "items")
	w.wait("items")
	w.remove(2)
	w.wait("items")
	require.Equal(t, []string{"3"}, members(second("items"), "n"))

	w.apply("%s", home)
	w.wait("items")
	require.Equal(t, []string{"3"}, members(first("items"), "n"))
}

func TestParkedEventEndsTheHistoryOfAnIdThatAMaskReplaces(t *testing.T) {
	w := newWorld(t)
	hook := w.addReceiver("hook")
	const hashed = `actions: [{type: hash, field: OriginEntityCode}], `
	w.fill(1)
	w.run("items", hookSpec)
	for i, edited := range []string{hashed + hookSpec, hookSpec} {
		earlier := hook.received()
		oldID := earlier[slices.IndexFunc(earlier, func(e object) bool { return e["ChangeType"] == "Insert" && e["n"] == float64(i+1) })]["Id"]
		hook.answerWith(func([]object) int { return http.StatusUnprocessableEntity })
		w.set(1, "n", i+2)
		w.wait("items")
		hook.answerWith(func([]object) int { return http.StatusOK })
		w.define("items", "%s", edited)
		w.sluice("stream", "wait", "items", "--strict")

		since := hook.received()[len(earlier):]
		version := fmt.Sprint(" ", i+2)
		require.Equal(t, []string{"Insert" + version, "Update" + version, "Delete" + version}, members(since, "ChangeType", "PersistVersion"))
		require.Equal(t, []bool{false, true, true}, []bool{since[0]["Id"] == oldID, since[1]["Id"] == oldID, since[2]["Id"] == oldID})
		require.Equal(t, i == 1, slices.Contains(members(since, "OriginEntityCode"), code(1)))
	}
}

func TestUndoneSwitchToASynchronizedCopyKeepsTheEvents(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	w.sluice("stream", "pause", "items")
	w.define("items", "export: {target: dw, keep_history: false, mappings: [{source: item.n, name: n}]}")
	w.run("items", "%s", itemsSpec("event_log"))
	w.expect(events, append(history, "Insert 1 c")...)
}

func TestMaskThatIsSavedWithATargetsNewAddressTakesEffect(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", "%s", itemsSpec("synchronized"))
	w.apply("{kind: target, metadata: {name: dw}, spec: {connector: postgres, properties: {url: %q}}}\n---\n%s",
		w.byLocalhost(), streamDocument("items", maskN+itemsSpec("synchronized")))
	w.set(2, "n", 7)
	w.wait("items")
	w.expect("select distinct n from items", "********")
}

func TestNewRecipientLearnsNothingOfRecordsThatItNeverHad(t *testing.T) {
	w := newWorld(t)
	w.addReceiver("hook")
	other := w.addReceiver("other")
	w.fill(2)
	w.run("items", hookSpec)
	w.define("items", "%s", fromTwo+strings.Replace(hookSpec, "hook", "other", 1))
	w.wait("items")
	require.Equal(t, []string{"Insert 2"}, changesOf(other.received()))
}

func TestMaskThatChangesTheIdsKeepsValuesThatWereAddedByHand(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", "%s", itemsSpec("synchronized"))
	w.exec("alter table items add note text; update items set note = 'mine'")
	hashed := `actions: [{type: hash, field: OriginEntityCode}], ` + itemsSpec("synchronized")
	require.Contains(t, w.define("items", "%s", hashed), `the key of table "items" changes`)
	w.until("the stream says why it waits", func() bool {
		return strings.Contains(w.stream("items", "notExportingReason").String(), "added by hand (note)")
	})
	w.expect("select note from items", "mine")

	reader := w.asHolderOf("reader", "--streams", "informed")
	w.exec("alter table items drop note")
	w.wait("items")
	exportedID := w.rows(`select "Id" from items`)[0]
	require.Contains(t, w.sluice("stream", "explain", "items", code(1)), exportedID)
	require.NotContains(t, reader.sluice("stream", "explain", "items", code(1)), exportedID)
}

func TestReturnToAnEarlierAddressOfTheSameTableRepeatsNoDelete(t *testing.T) {
	w := newWorld(t)
	history := w.threeEvents()
	w.addTarget(w.byLocalhost())
	w.remove(1)
	w.wait("items")
	w.addTarget(w.warehouseURL)
	w.sluice("stream", "reprocess", "items")
	w.wait("items")
	w.expect(events, append(history, "Delete 1 null")...)
}
