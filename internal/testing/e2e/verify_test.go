package e2e_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/server/servertest"
)

const strangerID = "00000000-0000-0000-0000-000000000000"

func idOf(key any) string { return field.Code(code(key)).ID().String() }

func link(from, to any, since string) object {
	return object{"code": code(from), "edges": []object{{"type": "/To", "to": code(to), "properties": []object{{"name": "since", "value": since}}}}}
}

// verified is what `sluice stream verify` says, with each finding as its kind, its Id and its fields.
type verified struct {
	Checked, Missing, Extra, Different, Repaired int
	findings                                     []string
	ok                                           bool
}

func (w *world) verify(stream string, flags ...string) (v verified) {
	w.Helper()
	stdout, stderr, ok := w.try("", append([]string{"stream", "verify", stream, "-o", "json", "--timeout", patience.String()}, flags...)...)
	var listed struct {
		Findings []struct {
			Kind     string
			RecordID string `json:"record_id"`
			Fields   []string
		}
	}
	require.NoError(w, json.Unmarshal([]byte(stdout), &v), stderr)
	require.NoError(w, json.Unmarshal([]byte(stdout), &listed))
	for _, f := range listed.Findings {
		v.findings = append(v.findings, strings.Join(append([]string{f.Kind, f.RecordID}, f.Fields...), " "))
	}
	v.ok = ok
	return v
}

func (w *world) expectRight(stream string) {
	w.Helper()
	v := w.verify(stream)
	require.Equal(w, verified{Checked: v.Checked, ok: true}, v)
}

// expectRepair requires the findings of a verification, the same of a repair, and then none.
func (w *world) expectRepair(stream string, findings ...string) {
	w.Helper()
	found := w.verify(stream)
	require.ElementsMatch(w, findings, found.findings)
	require.False(w, found.ok)
	require.Equal(w, []int{len(findings), 0}, []int{found.Missing + found.Extra + found.Different, found.Repaired})
	repaired := w.verify(stream, "--repair")
	require.ElementsMatch(w, findings, repaired.findings)
	require.Equal(w, len(findings), repaired.Repaired)
	require.True(w, repaired.ok)
	w.expectRight(stream)
}

func (w *world) metrics() string {
	w.Helper()
	_, text := w.Send(w, http.MethodGet, "/metrics", nil)
	return text
}

// keepChanging updates, deletes, links and adds records among 1 to count, in transactions of several, until stop.
func (w *world) keepChanging(count int) (stop func()) {
	done := make(chan struct{})
	var writing errgroup.Group
	writing.Go(func() error {
		random := rand.New(rand.NewPCG(1, 2))
		for {
			select {
			case <-done:
				return nil
			case <-time.After(10 * time.Millisecond):
			}
			key := func() int { return 1 + random.IntN(count) }
			doomed := key()
			w.write(object{"code": code(key()), "properties": object{"item.n": key()}}, link(key(), key(), fmt.Sprint(key())), link(key(), count, "hub"), link(doomed, 1, ""))
			w.remove(doomed)
		}
	})
	return func() {
		close(done)
		require.NoError(w, writing.Wait())
	}
}

const withEdges = `filter: {field: item.n, op: greater, value: %d}, export: {target: %s, name: %s, edges: [outgoing, incoming], mappings: [{source: item.n, name: n}, {source: item.note, name: note}]}`

func (w *world) linkedItems(count int) {
	w.fill(count)
	w.set(1, "note", "first")
	var links []object
	for n := 11; n <= 18; n++ {
		links = append(links, link(n, n+10, "2020"))
	}
	w.write(links...)
}

func TestVerifyFindsExactlyWhatWasDoneByHandAndRepairSendsOnlyThat(t *testing.T) {
	w := newWorld(t)
	w.linkedItems(2500)
	w.set("filtered", "n", 0)
	w.run("items", withEdges, 0, "dw", "items")
	require.Equal(t, verified{Checked: 2500, ok: true}, w.verify("items"))

	const orphan = "ffffffff-ffff-ffff-ffff-ffffffffffff"
	const everything = `select sum(hashtext(t::text)) from (select "Id", "PersistVersion", "PersistHash", n, note from items) t
		union all select sum(hashtext(t::text)) from "itemsCodes" t union all select sum(hashtext(t::text)) from "itemsOutgoingEdges" t
		union all select sum(hashtext(t::text)) from "itemsIncomingEdges" t union all select sum(hashtext(t::text)) from "itemsIncomingEdgeProperties" t`
	before, newest := w.rows(everything), w.rows(`select max("Timestamp") from items`)[0]
	w.exec(`create unique index on items (n); delete from items where n in (2, 11, 2500);
		update items set note = null, n = -1 where n = 1; update items set note = '' where n = 3; update items set "PersistHash" = 'x' where n = 4;
		insert into items ("Id", n) values ('` + strangerID + `', 2), ('` + idOf("filtered") + `', 0);
		delete from "itemsOutgoingEdges" where "EntityId" = '` + idOf(12) + `';
		update "itemsIncomingEdgeProperties" set "Value" = '1999' where "EntityId" = '` + idOf(23) + `';
		insert into "itemsIncomingEdges" values (gen_random_uuid(), '` + idOf(5) + `', '/To', 'x'), (gen_random_uuid(), '` + orphan + `', '/To', 'x');
		insert into "itemsCodes" values ('` + orphan + `', 'x', true); update "itemsCodes" set "Code" = upper("Code") where "EntityId" = '` + idOf(6) + `'`)

	w.verify("items")
	for _, line := range []string{`wrong_records{stream="items"} 13`, `verified_records{result="missing",stream="items"} 3`, `verification_failed{stream="items"} 0`} {
		require.Contains(t, w.metrics(), "\nsluice_stream_"+line+"\n")
	}
	require.Regexp(t, `last verified +20.*, 2503 records: 3 missing, 3 extra, 7 different`, w.sluice("stream", "get", "items"))
	w.expectRepair("items", "MISSING "+idOf(2), "MISSING "+idOf(11), "MISSING "+idOf(2500),
		"EXTRA "+strangerID, "EXTRA "+idOf("filtered"), "EXTRA "+orphan,
		"DIFFERENT "+idOf(1)+" n note", "DIFFERENT "+idOf(3)+" note", "DIFFERENT "+idOf(4)+" PersistHash",
		"DIFFERENT "+idOf(12)+" OutgoingEdges", "DIFFERENT "+idOf(23)+" IncomingEdgeProperties",
		"DIFFERENT "+idOf(5)+" IncomingEdges", "DIFFERENT "+idOf(6)+" Codes")
	w.expect(everything, before...)
	w.expect(`select count(*) from items where "Timestamp" > '`+newest+`'`, "10")
	require.Contains(t, w.metrics(), `sluice_stream_wrong_records{stream="items"} 0`)
	require.Equal(t, []string{"0", "13", "0", "0", "0"}, w.stream("items", "verifications { nodes { repaired } }").At("verifications.nodes").Each("repaired"))
	require.Contains(t, w.sluice("stream", "log", "items", "--area", "export-target"), "found 3 missing, 3 extra and 7 different, and repaired 13")
	require.Contains(t, w.sluice("stream", "verification", "2"), "DIFFERENT  "+idOf(1)+"  n, note")

	w.set(2, "note", "after the repair")
	w.eventually("select note from items where n = 2", "after the repair")
}

// neverCriesWolf verifies and repairs under live writes. A repair that sent a stale row would show at the end.
func (w *world) neverCriesWolf(stream string, count int) {
	stop := w.keepChanging(count)
	for range 2 {
		w.expectRight(stream)
		v := w.verify(stream, "--repair")
		require.Equal(w, verified{Checked: v.Checked, ok: true}, v)
	}
	stop()
	w.wait(stream)
	w.expectRight(stream)
}

func TestVerifyRaisesNoFalseAlarmWhileChangesFlow(t *testing.T) {
	w := newWorld(t)
	w.linkedItems(3000)
	w.define("items", withEdges, 1000, "dw", "items")
	w.sluice("stream", "start", "items") // The first verification waits for the load.
	w.neverCriesWolf("items", 3000)
}

func TestVerifyJudgesAPausedStreamAtItsPositionEvenInsideATransaction(t *testing.T) {
	w := newWorld(t)
	w.linkedItems(30)
	w.run("items", withEdges, 0, "dw", "items")
	w.sluice("stream", "pause", "items")
	w.write(object{"code": code("filtered"), "edges": []object{{"type": "/To", "to": code(1)}}}, link(2, 3, "2021"))
	w.set(4, "n", 44)
	w.remove(5)
	// As if a batch had ended after the first entry, which the stream does not select, and before the edges' far ends.
	newOwnDatabase(w).exec("update sluice.reader set position = position + 1")
	w.expectRight("items")

	w.exec("update items set n = 44 where n = 4; delete from items where n = 5")
	require.ElementsMatch(t, []string{"DIFFERENT " + idOf(4) + " n", "MISSING " + idOf(5)}, w.verify("items").findings)
	require.Contains(t, w.refused("stream", "verify", "items", "--repair"), "start it to repair")
}

// erasesWithoutAlarm erases both ends of some edges ahead of a stream's queue.
func (w *world) erasesWithoutAlarm(stream string) {
	w.sluice("stream", "pause", stream)
	for _, key := range []string{code("erased from"), code("erased to")} {
		w.sluice("records", "erase", key, "--yes")
	}
	w.expectRight(stream)
	for _, key := range []string{code("erased from"), code("erased to")} {
		w.sluice("records", "lift-erasure", key)
	}
	w.expectRight(stream)
	w.sluice("stream", "start", stream)
	w.wait(stream)
	w.expectRight(stream)
}

func (w *world) addErasable() {
	w.set("erased from", "n", 1)
	w.set("erased to", "n", 2)
	w.write(link("erased from", 7, "2020"), link(8, "erased to", "2020"))
}

func TestVerifyDoesNotMissAnErasedRecord(t *testing.T) {
	w := newWorld(t)
	w.linkedItems(30)
	w.addErasable()
	w.run("items", withEdges, 0, "dw", "items")
	w.erasesWithoutAlarm("items")
}

func TestVerifyAllowsForAWriteWhoseAnswerWasLost(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	lost := false
	p.setSerially(func(piece []byte) verdict {
		if lost {
			return cut
		}
		if lost = strings.Contains(string(piece), "commit\x00"); lost {
			return loseAnswer
		}
		return forward
	})
	w.set(1, "n", 100)
	w.eventually("select max(n) from items", "100")
	w.sluice("stream", "pause", "items")
	p.set(nil)
	require.Equal(t, 1, w.stream("items", "backlog").At("backlog").Int())
	w.expectRight("items")
}

func TestVerifySaysWhatItCouldNotRepair(t *testing.T) {
	w := newWorld(t)
	w.fill(5)
	w.run("items", itemsSpec("synchronized"))
	w.exec(refuseThirteen + `; create table notes (item uuid references items); insert into notes select "Id" from items where n = 2`)
	w.set(1, "n", 13)
	w.set(6, "n", 13)
	w.remove(2)
	w.wait("items")
	require.Len(t, w.parked("id"), 3)

	w.sluice("stream", "dismiss", "items")
	w.exec("delete from items where n = 3")
	v := w.verify("items", "--repair")
	require.ElementsMatch(t, []string{"DIFFERENT " + idOf(1) + " PersistVersion PersistHash n", "MISSING " + idOf(6), "EXTRA " + idOf(2), "MISSING " + idOf(3)}, v.findings)
	require.Equal(t, 1, v.Repaired)
	require.False(t, v.ok)
	require.Contains(t, w.sluice("stream", "log", "items"), "The target refused 2 repairs")
	require.Empty(t, w.parked("id"))
}

func TestRepairRefillsAnEmptiedTableAndLoadsADroppedOne(t *testing.T) {
	w := newWorld(t)
	const count = 4500
	w.fill(count)
	w.run("items", itemsSpec("synchronized"))
	w.exec("truncate items")
	v := w.verify("items", "--repair")
	require.Equal(t, []int{count, count, 1000}, []int{v.Missing, v.Repaired, len(v.findings)})

	w.exec("drop table items")
	require.Contains(t, w.refused("stream", "verify", "items"), `table "items", or a part of it, has gone`)
	require.Contains(t, w.metrics(), `sluice_stream_verification_failed{stream="items"} 1`)
	require.Equal(t, verified{Checked: count, ok: true}, w.verify("items", "--repair"))
	w.expectEachOnce(count)

	w.exec("alter table items drop n")
	require.Contains(t, w.refused("stream", "verify", "items"), `column "n" does not exist`)
}

func TestStalledVerificationDelaysNoChangeAndFollowsWhatBecomesOfItsStream(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	during := func(change func()) string {
		stalled := p.stallAfter(0)
		w.sluice("stream", "verify", "items", "--no-wait")
		<-stalled
		p.set(nil)
		change()
		p.cutAll()
		var newest servertest.JSON
		w.until("the verification has ended", func() bool {
			newest = w.stream("items", "verifications(first: 1) { nodes { finishedAt state checked missing different error } }").At("verifications.nodes.0")
			return newest.At("finishedAt").Value != nil
		})
		return fmt.Sprint(newest.At("state"), newest.At("checked"), newest.At("missing"), newest.At("different"), newest.At("error"))
	}

	require.Equal(t, "DONE 2 0 0 null", during(func() {
		w.set(1, "n", 100)
		w.wait("items")
		own, err := database.Open(t.Context(), w.server.Config.DatabaseURL)
		require.NoError(t, err)
		defer own.Close()
		pinned, err := verify.OldestPin(t.Context(), own)
		require.NoError(t, err)
		require.EqualValues(t, 3, *pinned, "its snapshot is kept from the pruner")
		w.run("items", `filter: {field: item.n, op: less, value: 100}, export: {target: dw}`)
	}))
	require.Regexp(t, "^FAILED .* it is STOPPED", during(func() { w.sluice("stream", "stop", "items") }))
}

func TestVerifyRefusesWhatItCannotRead(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.addTargetOf("files", "file", "url: out, schedule: '"+rarely+"'")
	w.sluice("stream", "create", "--name", "data", "--field", "n=int")
	for name, spec := range map[string]string{"log": itemsSpec("event_log"), "files": "export: {target: files}", "bare": "", "new": itemsSpec("synchronized")} {
		w.define(name, spec)
	}
	for name, reason := range map[string]string{"log": "event log", "files": "file connector", "bare": "no export target", "new": "start it first", "data": "not an export stream"} {
		require.Contains(t, w.stream(name, "unverifiableReason").At("unverifiableReason").String(), reason)
		require.Contains(t, w.refused("stream", "verify", name), reason)
	}
	require.Contains(t, w.refused("stream", "schedule-verification", "log", "daily"), "event log")
	require.Contains(t, w.refused("stream", "schedule-verification", "new", "often"), "is not a schedule")
	require.Contains(t, w.refused("stream", "schedule-verification", "new", "daily", "--time-zone", "Mars"), "is not a time zone")
	require.Contains(t, w.refused("stream", "verification", "nonsense"), "there is no verification")
}

func TestScheduledVerificationRunsOnceOnTwoServers(t *testing.T) {
	w := newWorld(t)
	servertest.Start(t, servertest.Beside(w.server))
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	w.define("idle", itemsSpec("synchronized"))
	w.sluice("stream", "schedule-verification", "idle", "daily")
	require.Regexp(t, `with repair, next at .*T15:00:00Z`, w.sluice("stream", "schedule-verification", "items", "daily", "--time-zone", "Asia/Tokyo", "--repair"))
	w.exec("delete from items where n = 2")

	own := newOwnDatabase(w)
	own.exec("update sluice.verify_schedule set next_run_at = now() - interval '3 days'")
	w.until("it has been verified", func() bool { return w.stream("items", "lastVerification { id }").At("lastVerification").Value != nil })
	w.expect("select count(*) from items", "3")
	own.eventually("select count(*) from sluice.verify_schedule where next_run_at > now()", "2")
	own.expect("select manual, repaired from sluice.verification", "f 1")

	require.Contains(t, w.sluice("stream", "schedule-verification", "items", "never"), "only on demand")
	require.Contains(t, w.sluice("stream", "verifications", "items"), "DONE")
}

// byHand sends a request such as "GET /path" to the search server.
func (w *world) byHand(call, body string) {
	w.Helper()
	status, answer := callSearchServer(w.Context(), call, body)
	require.Less(w, status, http.StatusMultipleChoices, "%s: %s", call, answer)
}

func TestVerifyAndRepairAnIndex(t *testing.T) {
	w := newWorld(t)
	index, _ := w.addElasticsearch("search")
	w.linkedItems(1200)
	w.run("items", withEdges, 0, "search", index)
	defer w.sluice("stream", "delete", "items", "--drop-data")
	require.Equal(t, verified{Checked: 1200, ok: true}, w.verify("items"))

	w.byHand("DELETE /"+index+"/_doc/"+idOf(2), "")
	w.byHand("POST /"+index+"/_update/"+idOf(1), `{"doc":{"n":"1","note":null}}`)
	w.byHand("POST /"+index+"/_update/"+idOf(12), `{"doc":{"OutgoingEdges":[]}}`)
	w.byHand("PUT /"+index+"/_doc/"+strangerID, `{"Id":"`+idOf(3)+`"}`)
	w.byHand("PUT /"+index+"/_doc/by-hand", `{"n":1}`)
	w.expectRepair("items", "MISSING "+idOf(2), "DIFFERENT "+idOf(1)+" n note", "DIFFERENT "+idOf(12)+" OutgoingEdges", "EXTRA "+strangerID, "EXTRA by-hand")
	w.addErasable()
	w.wait("items")
	w.erasesWithoutAlarm("items")
	w.neverCriesWolf("items", 1200)
}
