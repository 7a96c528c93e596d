package e2e_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

// expectIncomplete requires every display of a running stream to agree on whether its target lacks something.
func (w *world) expectIncomplete(incomplete bool) {
	w.Helper()
	const stream = "items"
	indicators := w.stream(stream, "indicators").At("indicators").Value.([]any)
	require.Equal(w, incomplete, slices.Contains(indicators, "INCOMPLETE"), indicators)
	waited, gauge, state := "has caught up", "0", "STREAMING"
	if incomplete {
		waited, gauge, state = "is incomplete", "1", "INCOMPLETE"
	}
	require.Contains(w, w.sluice("stream", "wait", stream), waited)
	require.Contains(w, w.metrics(), `sluice_stream_incomplete{stream="`+stream+`"} `+gauge)
	require.Contains(w, w.Query(w, "{ lineage { nodes { name state } } }").String(), `{"name":"`+stream+`","state":"`+state+`"}`)
}

func TestParkedAndDismissedChangesAreFindingsUntilARepairSendsThem(t *testing.T) {
	w := newWorld(t)
	w.fill(5)
	w.run("items", itemsSpec("synchronized"))
	w.expectIncomplete(false)
	w.exec(`alter table items add constraint lucky check (n <> 13); create table notes (item uuid references items); insert into notes select "Id" from items where n = 2`)
	w.set(1, "n", 13)
	w.set(6, "n", 13)
	w.remove(2)
	w.wait("items")
	w.expectIncomplete(true)
	w.sluice("stream", "dismiss", "items", w.parked("id")[0])

	findings := []string{"DIFFERENT " + idOf(1) + " PersistVersion PersistHash n", "MISSING " + idOf(6), "EXTRA " + idOf(2)}
	refused := w.verify("items", "--repair")
	require.Equal(t, verified{Checked: 6, Missing: 1, Extra: 1, Different: 1, findings: refused.findings}, refused)
	require.Len(t, w.parked("id"), 2)

	w.exec("alter table items drop constraint lucky; drop table notes")
	w.expectRepair("items", findings...)
	require.Empty(t, w.parked("id"))
	w.expectIncomplete(false)
}

func TestADismissedChangeLeavesACopyIncompleteUntilItsRowIsRight(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", itemsSpec("synchronized"))
	w.exec(refuseThirteen)
	w.set(1, "n", 13)
	w.wait("items")
	w.sluice("stream", "dismiss", "items")
	w.expectIncomplete(true)
	require.Regexp(t, "incomplete +changes were dismissed", w.sluice("stream", "get", "items"))
	w.set(1, "n", 14)
	w.wait("items")
	w.expectIncomplete(false)
}

func TestRecordsThatMakeNoRowAreFindings(t *testing.T) {
	w := newWorld(t)
	w.set(1, "day", "2020-01-02")
	w.set(2, "day", "never")
	w.run("items", "actions: [{type: normalize_date, field: item.day}], export: {target: dw, mappings: [{source: item.day, name: day}]}")
	w.set(1, "day", "soon")
	w.wait("items")
	require.Len(t, w.parked("id"), 2)

	v := w.verify("items", "--repair")
	require.ElementsMatch(t, []string{"DIFFERENT " + idOf(1), "MISSING " + idOf(2)}, v.findings)
	require.Equal(t, verified{Checked: 2, Missing: 1, Different: 1, findings: v.findings}, v)
	w.expect("select count(*) from items", "1")
	require.Len(t, w.parked("id"), 2)
}

func TestRowsUnderHiddenIdsAreVerifiedAndRepaired(t *testing.T) {
	w := newWorld(t)
	w.importPeople()
	w.run("people", hidePeople+"export: {target: dw, "+mapPeople+"}")
	keys := w.rows(`select "Id" from people order by age`)
	// The Id that is not hidden is no key of this table, although its record is in the stream.
	guessed := field.Code(adaCode).ID().String()
	w.exec(`update people set "Id" = '` + guessed + `' where age = '36'; update people set age = '52' where age = '51'`)
	w.expectRepair("people", "EXTRA "+guessed, "MISSING "+keys[0], "DIFFERENT "+keys[1]+" age")
}

func TestAFailureReplacesAGreenVerificationAndAReloadOutdatesOne(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", itemsSpec("synchronized"))
	last := func() string {
		return w.stream("items", "lastVerification { state }").At("lastVerification.state").String()
	}
	const verifiedAt = "sluice_stream_verified_timestamp_seconds{"
	w.expectRight("items")
	require.Equal(t, "DONE", last())
	require.Contains(t, w.metrics(), verifiedAt)

	w.exec("drop table items")
	w.refused("stream", "verify", "items")
	require.Equal(t, "FAILED", last())
	require.NotContains(t, w.metrics(), verifiedAt)
	require.Regexp(t, "verification failed +20.* has gone", w.sluice("stream", "get", "items"))
	w.expectIncomplete(true)

	for _, reload := range []func(){
		func() { w.sluice("stream", "reprocess", "items") },
		func() { w.sluice("stream", "reprocess", "items") },
		func() { w.define("items", "export: {target: dw}") },
	} {
		reload()
		require.Equal(t, "null", last())
		require.NotContains(t, w.metrics(), verifiedAt)
		w.expectIncomplete(false)
		w.expectRight("items")
	}

	w.exec("truncate items")
	require.False(t, w.verify("items").ok)
	w.expectIncomplete(true)
	require.True(t, w.verify("items", "--repair").ok)
	w.expectIncomplete(false)
}

func TestParkedEventsMakeAnEventLogAndASinkIncomplete(t *testing.T) {
	w := newWorld(t)
	w.addReceiver("hook").answerWith(func([]object) int { return http.StatusBadRequest })
	w.fill(1)
	w.run("items", "export: {target: hook, mode: event_log}")
	w.expectIncomplete(true)
	w.sluice("stream", "dismiss", "items")
	w.expectIncomplete(false)

	w.sluice("connection", "create", "--name", "in", "--connector", "datagen", "--prop", "count=1")
	w.sluice("connection", "create", "--name", "out", "--target", "hook", "--stream-id", "in")
	w.sluice("connection", "activate", "in")
	w.sluice("connection", "activate", "out")
	w.until("the sink is incomplete", func() bool {
		return w.Query(w, `{ connection(id: "out") { monitoring { indicators } } }`).At("monitoring.indicators").String() == `["INCOMPLETE"]`
	})
	require.Contains(t, w.sluice("connection", "wait", "out"), "is incomplete")
	require.Contains(t, w.sluice("connection", "list"), "RUNNING, INCOMPLETE")
	require.Contains(t, w.metrics(), `sluice_flow_incomplete{kind="connection",name="out"} 1`)
}

func TestStreamsResumeByDefaultAndWhenTheirTargetHasLongBeenHealthy(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("items", itemsSpec("synchronized"))
	outage := func() string {
		w.exec("alter schema public rename to away")
		for range 3 {
			w.refused("target", "check", "dw")
		}
		require.Equal(t, "STOPPED", w.stream("items", "status").At("status").String())
		w.exec("alter schema away rename to public")
		w.sluice("target", "check", "dw")
		return w.stream("items", "status").At("status").String()
	}
	require.Equal(t, "STREAMING", outage())

	w.sluice("target", "update", "dw", "--auto-resume=false")
	w.apply("%s", w.sluice("query", "--kind", "target"))
	require.Equal(t, "STOPPED", outage())
	// This is also how a stream stands that an earlier version left stopped.
	w.sluice("target", "update", "dw", "--auto-resume")
	w.sluice("target", "check", "dw")
	require.Equal(t, "STREAMING", w.stream("items", "status").At("status").String())

	require.Contains(t, w.sluice("target", "create", "--name", "files", "--connector", "file", "--prop", "url=out", "-o", "json"), `"auto_resume":true`)
}
