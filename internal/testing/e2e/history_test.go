package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// keeping is the export of an event log that keeps its history. It takes the target's name and more of the mapping.
const keeping = `export: {target: %s, mode: event_log, keep_history: true, mappings: [{source: item.n, name: n%s}]}`

func (w *world) expectDeleteOf(key string) {
	w.Helper()
	w.wait("items")
	w.expect(`select "OriginEntityCode" from items where "ChangeType" = 'Delete'`, code(key))
}

func TestKeptQueueSurvivesAnEditThatTheTargetRefuses(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "abc")
	w.run("items", keeping, "dw", "")
	w.define("items", keeping, "dw", ", type: integer")
	w.until("the target has refused the new type", func() bool {
		return w.stream("items", "notExportingReason").At("notExportingReason").Value != nil
	})
	w.remove(1)
	w.define("items", keeping, "dw", "")
	w.expectDeleteOf("1")
}

func TestKeptQueueSurvivesAnotherTargetForTheSameTable(t *testing.T) {
	w := newWorld(t)
	w.addTargetOf("twin", "postgres", "url: %q", w.warehouseURL)
	w.fill(1)
	w.run("items", keeping, "dw", "")
	w.sluice("stream", "pause", "items")
	w.remove(1)
	w.define("items", keeping, "twin", "")
	w.sluice("target", "delete", "dw")
	w.sluice("stream", "start", "items")
	w.expectDeleteOf("1")
}

func TestEventLogWhoseTableWasDroppedStillGetsItsQueue(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", itemsSpec("event_log"))
	w.exec("drop table items")
	w.remove(1)
	w.expectDeleteOf("1")
}

func TestWhatIsWrittenAfterAMaskIsSavedIsMasked(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "before")
	w.run("items", keeping, "dw", "")
	w.sluice("stream", "pause", "items")
	w.define("items", `actions: [{type: mask, field: item.n}], `+keeping, "dw", "")
	w.set(2, "n", "after")
	w.define("items", `actions: [{type: trim, field: item.n}, {type: mask, field: item.n}], `+keeping, "dw", "")
	w.sluice("stream", "start", "items")
	w.wait("items")
	w.expect(events, "Insert 1 before", "Update 1 ********", "Create 2 ********")
}

func TestHistoryCanBeKeptUntilTheLoadBegins(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", itemsSpec("event_log"))
	w.sluice("stream", "stop", "items")
	w.define("items", `filter: {field: item.n, op: exists}, `+itemsSpec("event_log"))
	w.run("items", `filter: {field: item.n, op: exists}, `+keeping, "dw", "")
	w.expect(events, "Insert 1 1", "Insert 1 1")
}

func TestKeyThatAnActionMadeAndRecordsGetLaterCausesNoReprocess(t *testing.T) {
	w := newWorld(t)
	w.set(1, "other", 1)
	w.run("items", `actions: [{type: add_value, field: item.n, value: none}], `+itemsSpec("event_log"))
	w.set(1, "n", 7)
	w.sluice("stream", "update", "items", "--description", "Only this changes")
	w.wait("items")
	w.expect(events, "Insert 1 none", "Update 1 7")
}

func TestLeavingAContainerDropsAnUnfinishedCopy(t *testing.T) {
	w := newWorld(t)
	const staged = `select count(*) > 0 from pg_tables where tablename like 'sluice\_load%'`
	w.fill(1)
	w.run("items", itemsSpec("synchronized"))
	w.exec("create view report as select n from items")
	w.define("items", `export: {target: dw}`)
	w.eventually(staged, "t")
	w.sluice("stream", "delete", "items")
	w.expect(staged, "f")
	w.expect("table report", "1")
	require.Contains(t, w.applyRefused("%s", streamDocument("s", `export: {target: dw, name: report, take_over: true}`)), "report")
}
