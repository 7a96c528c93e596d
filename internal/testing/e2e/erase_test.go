package e2e_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// erase returns each copy as its stream, state and place.
func (w *world) erase(reference string) (copies []string) {
	w.Helper()
	for _, listed := range w.decodeAll([]byte(w.sluice("records", "erase", reference, "--yes", "-o", "json")))[0]["copies"].([]any) {
		copies = append(copies, members([]object{listed.(object)}, "through", "state", "place")...)
	}
	return copies
}

// randomTexts matches pg_dump's own key, step tokens and digests, any of which can spell a short word by chance.
var randomTexts = regexp.MustCompile(`\\(un)?restrict \w+|\b[A-Z2-7]{26}\b|#[A-Za-z0-9+/]{43}=`)

// dump returns all that a database holds, in lower case.
func (w *world) dump(databaseURL string) string {
	w.Helper()
	if _, err := exec.LookPath("pg_dump"); err != nil {
		pgtest.Missing(w.T, "pg_dump is not on the PATH")
	}
	dump, err := exec.CommandContext(w.Context(), "pg_dump", "--data-only", databaseURL).Output()
	require.NoError(w, err)
	return strings.ToLower(randomTexts.ReplaceAllString(string(dump), ""))
}

// tablesWith returns the tables of a dump that have a text.
func tablesWith(dump, text string) (tables []string) {
	for _, table := range strings.Split(dump, "\ncopy ")[1:] {
		if strings.Contains(table, text) {
			tables = append(tables, strings.TrimPrefix(strings.Fields(table)[0], "sluice."))
		}
	}
	return tables
}

func (w *world) importText(content string, flags ...string) (output string, ok bool) {
	stdout, stderr, ok := w.try(content, append([]string{"records", "import", "-", "--format", "csv", "--type", "Item", "--origin", "test", "--key", "id"}, flags...)...)
	return stdout + stderr, ok
}

// All that is personal about the erased record has this in it.
const personal = "zyx"

func TestEraseLeavesNoValueInTheDatabase(t *testing.T) {
	w := newWorld(t)
	person, friend, boss := code("zyx-key"), code("friend"), code("boss")
	edge := func(edgeType, to, note string) object {
		return object{"type": edgeType, "to": to, "properties": []object{{"name": "note", "value": note}}}
	}
	w.write(
		object{"code": boss, "properties": object{"item.n": 1, "item.mail": "boss@example.org", "item.city": "Oslo"}},
		object{"code": friend, "properties": object{"item.n": 2}, "edges": []object{edge("Knew", person, "zyx-met"), edge("ReportsTo", boss, "stays")}},
		object{
			"code": person, "name": "Zyx Name", "displayName": "Zyx Shown", "description": "zyx described", "tags": []string{"zyx-tag"}, "aliases": []string{"zyx-alias"},
			"codes": []string{"/Item#hr:zyx-further"}, "edges": []object{edge("ReportsTo", boss, "zyx-since")},
			"properties": object{"item.n": 3, "item.mail": "zyx-old@example.org", "item.city": "Oslo"},
		})
	const mappings = "edges: [outgoing, incoming], mappings: [{source: item.n, name: n}, {source: item.mail, name: mail}]"
	w.define("mirror", "filter: {all: [{field: item.mail, op: not_equals, value: ZYX-old@example.org}, {field: item.city, op: equals, value: Oslo}]}")
	w.run("mirror", "export: {target: dw, "+mappings+"}")
	w.run("events", "export: {target: dw, mode: event_log, "+mappings+"}")
	w.run("shouting", "actions: [{type: upper, field: item.mail}], export: {target: dw, "+mappings+"}")
	w.exec(`create function refuse() returns trigger language plpgsql as $$ begin
			if new.n = 13 then raise 'unlucky: %', new.mail; end if; return new; end $$;
		create trigger refuse before insert on events for each row execute function refuse();
		create trigger refuse before insert on shouting for each row execute function refuse()`)
	// An edge that comes and goes in one transaction is in a version alone.
	w.write(object{"code": boss, "edges": []object{edge("Met", person, "zyx-briefly")}}, object{"code": boss, "clearEdgeTypes": []string{"Met"}})
	w.write(object{"code": person, "properties": object{"item.n": 13, "item.mail": "zyx-new@example.org"}},
		object{"code": friend, "properties": object{"item.n": 13}, "clearEdgeTypes": []string{"Knew"}, "edges": []object{edge("Knows", "/Item#hr:zyx-further", "zyx-again")}})
	w.wait("mirror", "events", "shouting")
	_, ok := w.importText("id,n\nzyx-key,zyx-never-stored\nfriend,many\n")
	require.False(t, ok)
	_, ok = w.importText("id,n\nzyx-key,13\nzyx-key,13\n")
	require.True(t, ok)
	w.wait("mirror", "events", "shouting")
	require.Subset(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal),
		[]string{"audit", "parked", "reader_log", "record_code", "record_edge", "record_import", "record_version", "stream_definition"})

	require.Contains(t, w.refused("records", "erase", person), "--yes")
	require.Equal(t, []string{"events UNREACHABLE table events in dw", "mirror DELETED table mirror in dw", "shouting DELETED table shouting in dw"}, w.erase(person))
	dump := w.dump(w.server.Config.DatabaseURL)
	require.Empty(t, tablesWith(dump, personal))
	require.Subset(t, tablesWith(dump, "oslo"), []string{"audit", "record_version", "stream_definition"}, "what others have too tells of nobody")
	require.Equal(t, []string{"record_import"}, tablesWith(dump, `many\\" is not`), "other rows' problems stay")
	for _, table := range tablesWith(w.dump(w.warehouseURL), personal) {
		require.Contains(t, table, "events")
	}

	w.exec("drop function refuse cascade")
	w.sluice("stream", "retry", "events")
	w.sluice("stream", "retry", "shouting")
	for _, name := range []string{"mirror", "events", "shouting"} {
		w.sluice("stream", "wait", name, "--strict")
		require.Zero(t, w.stream(name, "backlog").At("backlog").Int())
	}
	w.sluice("stream", "verify", "mirror")
	w.sluice("stream", "verify", "shouting")
	w.expect(`select "EdgeType", "ToCode" from "mirrorOutgoingEdges"`, "/ReportsTo "+boss)
	id := field.Code(person).ID().String()
	w.expect(`select "ChangeType", "OriginEntityCode", mail from events where "Id" = '`+id+`' order by "Sequence" desc limit 1`, "Delete ******** null")
	w.expect(`select count(*) from "eventsOutgoingEdgeProperties" where "Value" = 'zyx-again'`, "0")
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
	require.Contains(t, w.refused("records", "get", person), "no record")

	entry := w.Query(t, `{ auditLog(where: {kind: RECORD}) { nodes { action resourceId userName after } } }`).At("nodes.0")
	require.Equal(t, "erase "+id+" admin 3", fmt.Sprint(entry.At("action"), " ", entry.At("resourceId"), " ", entry.At("userName"), " ", entry.At("after.versions")))
}

func TestErasePurgesTheErrorOfAStuckLoadWhereverItIsRepeated(t *testing.T) {
	w := newWorld(t)
	w.failWithAValue()

	w.erase(code(1))
	w.wait("items")
	w.requireErrorsPurged()
}

func TestEraseDeletesFromTargetsWhateverTheStreamsStatus(t *testing.T) {
	w := newWorld(t)
	w.fill(3)
	w.write(object{"code": code(2), "edges": []object{{"type": "Knows", "to": code(1)}}})
	spec := func(table string) string {
		return "export: {target: dw, name: " + table + ", edges: [outgoing], mappings: [{source: item.n, name: n}]}"
	}
	tables := []string{"streaming", "paused", "stopped", "edited", "moved", "deleted"}
	for _, name := range append(tables, "dropped") {
		w.run(name, spec(name))
	}
	w.run("others", "filter: {field: item.n, op: equals, value: 3}, export: {target: dw}")
	w.define("unstarted", spec("unstarted"))
	w.sluice("stream", "pause", "paused", "edited")
	w.sluice("stream", "stop", "stopped", "moved")
	w.define("edited", "filter: {field: item.n, op: greater, value: 1}, export: {target: dw}")
	w.define("moved", spec("elsewhere"))
	w.sluice("stream", "delete", "deleted")
	w.sluice("stream", "delete", "dropped", "--drop-data")
	w.set(3, "n", 30)
	w.remove(1)
	w.wait("streaming")

	copies := []string{"streaming ABSENT table streaming in dw"}
	for _, name := range tables[1:] {
		copies = append(copies, fmt.Sprintf("%s DELETED table %[1]s in dw", name))
	}
	require.ElementsMatch(t, copies, w.erase(code(1)))
	for _, table := range tables[1:4] {
		w.expect("select n from "+table+" order by 1", "2", "3")
	}
	for _, table := range tables {
		w.expect(fmt.Sprintf(`select count(*), (select count(*) from "%sOutgoingEdges") from %[1]s`, table), "2 0")
	}
	require.Equal(t, "PAUSED", w.stream("paused", "status").At("status").String())

	w.sluice("stream", "start", "paused", "stopped")
	w.wait("streaming", "paused", "stopped")
	for _, table := range tables[:3] {
		w.expect("select n from "+table+" order by 1", "2", "30")
		w.sluice("stream", "verify", table)
	}
	require.NotContains(t, w.sluice("stream", "log", "paused"), "sent again", "the deletion did not disturb the stream's place")
}

func TestErasureIsPendingWhileATargetIsDownOrRefuses(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	w.sluice("stream", "stop", "items")
	p.down()
	require.Equal(t, []string{"items PENDING table items in dw"}, w.erase(code(1)))
	w.expect(mirror, "1 1", "2 2", "3 3")
	p.set(nil)
	w.eventually(mirror, "2 2", "3 3")
	require.Equal(t, []string{"items DELETED table items in dw"}, w.erase(code(1)))

	w.exec(`create table orders (item uuid references items); insert into orders select "Id" from items where n = 2`)
	require.Regexp(t, "PENDING .*orders_item_fkey", w.sluice("records", "erase", code(2), "--yes"))
	w.exec("drop table orders")
	require.Equal(t, []string{"items DELETED table items in dw"}, w.erase(code(2)))
	w.expect(mirror, "3 3")

	w.addTarget(pgtest.NewDatabase(t))
	require.Equal(t, []string{"items UNREACHABLE table items in dw"}, w.erase(code(3)), "the target leads elsewhere")
}

func TestEraseReachesALoadThatIsUnderWay(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	const count = 5000
	w.fill(count)
	w.run("items", itemsSpec("synchronized"))
	stalled := p.stallAfter(500_000)
	w.sluice("stream", "reprocess", "items")
	<-stalled
	p.down()
	w.sluice("stream", "pause", "items")
	p.set(nil)
	staging := w.rows("select tablename from pg_tables where tablename like 'sluice_load%'")[0]
	w.expect("select count(*) from "+staging+" where n = 1", "1")

	for _, n := range []int{1, count} {
		w.until("the row is deleted", func() bool { return w.erase(code(n))[0] == "items DELETED table items in dw" })
	}
	w.expect("select count(*), min(n), max(n) from items", fmt.Sprint(count-2, 2, count-1))
	w.expect("select count(*) from "+staging+" where n = 1", "0")
	w.sluice("stream", "start", "items")
	w.wait("items")
	w.expect("select count(*), min(n), max(n) from items", fmt.Sprint(count-2, 2, count-1))
	require.Zero(t, w.stream("items", "backlog").At("backlog").Int())
}

func TestErasePurgesTheDefinitionOfAnAbandonedLoad(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(rebuilt)
	w.set("person", "mail", "zyx@example.org", "born", "1971-02-03")
	w.sluice("vocabulary", "set-type", "item.born", "date")
	w.run("items", `filter: {all: [{field: item.mail, op: not_equals, value: zyx@example.org}, {field: item.born, op: not_equals, value: 1971-02-03}]}, `+
		editionSpec, "first", "dw", "items", asInteger)
	stalled := p.stallAfter(600_000)
	w.sluice("stream", "reprocess", "items")
	<-stalled
	p.down() // So the copy cannot be dropped at once.
	w.sluice("stream", "delete", "items")
	require.Contains(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal), "abandoned_load")

	w.erase(code("person"))
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
	w.expect(stagingCopies, "4")
	p.set(nil)
	newOwnDatabase(w).exec("update sluice.abandoned_load set tried_at = tried_at - interval '1 minute'")
	w.eventually(stagingCopies, "0")
}

func TestErasedRecordIsRefusedByEveryRouteUntilThatIsLifted(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.run("items", itemsSpec("synchronized"))
	w.addRESTStream("rows", "id=int primary key", "n=int")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "rows", %s})`, propertiesOf("entity_type=Item", "origin=test"))
	w.do(`activateConnection(id: "golden")`)
	require.Equal(t, []string{"items DELETED table items in dw"}, w.erase(code(1)))
	id := field.Code(code(1)).ID().String()
	require.Equal(t, []string{id + " admin"}, members(w.decodeAll([]byte(w.sluice("records", "erasures", "-o", "json"))), "record_id", "user"))

	refusal := "record " + id + " has been erased"
	require.Contains(t, w.refused("records", "set", code(1), "item.n=5"), refusal)
	require.Contains(t, w.refusal(`writeRecords(input: [{code: %q, name: "x"}, {code: %q, replace: true}])`, code(3), code(1)), refusal)
	const file = "id,n\n4,4\n1,zyx-bad\n"
	output, ok := w.importText(file)
	require.False(t, ok)
	require.Contains(t, output, refusal)
	require.Equal(t, "1\n", w.sluice("records", "count"), "nothing of the batch or the file is stored")
	_, ok = w.importText(file, "--skip-bad-rows")
	require.True(t, ok)
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
	w.ingest("rows", `{"id": 1, "n": 10}`, `{"id": 5, "n": 5}`)
	w.caughtUp("golden")
	w.until("the refused row is erased", func() bool { return len(w.retained("rows")) == 1 })
	require.Empty(t, w.connectionOf("golden", "parkedRecords { nodes { reason } }").At("parkedRecords.nodes").Each("reason"))
	w.wait("items")
	w.expect(mirror, "2 2", "4 4", "5 5")

	require.Contains(t, w.refused("records", "lift-erasure", code(2)), "no erased record")
	require.Contains(t, w.refused("records", "erase", code(9), "--yes"), "no record has")
	w.sluice("records", "lift-erasure", code(1))
	require.Empty(t, w.sluice("records", "erasures"))
	w.ingest("rows", `{"id": 1, "n": 10}`)
	w.eventually(`select n, "PersistVersion" from items where "Id" = '`+id+"'", "10 3")

	require.Equal(t, "items DELETED table items in dw", w.erase(id)[0])
	w.sluice("records", "lift-erasure", id)
	require.Empty(t, w.erase(id), "nothing is left to erase, and it is refused again")
	require.Contains(t, w.refused("records", "set", code(1), "item.n=5"), refusal)
}

func TestEraseListsTheCopiesThatItCannotReach(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.set(1, "mail", "zyx@example.org")
	hook, compacted := w.addReceiver("hook"), w.addKafka("kafka")
	w.addTargetOf("folder", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
	w.addTargetOf("inner", "stream", "")
	const mappings = "mappings: [{source: item.n, name: n}, {source: item.mail, name: mail}]"
	w.run("to-hook", "export: {target: hook, "+mappings+"}")
	w.run("to-topic", "export: {target: kafka, "+mappings+"}")
	w.run("to-stream", "export: {target: inner, name: fed, "+mappings+"}")
	w.run("never-had-it", "filter: {field: item.n, op: equals, value: 2}, export: {target: dw, mode: event_log}")
	w.define("to-file", "export: {target: folder, "+mappings+"}")
	w.define("names-it", "filter: {field: item.mail, op: not_equals, value: zyx@example.org}")
	w.addTableSink("out", "fed")
	w.caughtUp("out")
	w.sluice("stream", "start", "to-file")
	w.sluice("stream", "run-export", "to-file", "--wait")
	w.sluice("stream", "stop", "to-topic")
	w.sluice("stream", "pause", "to-stream")
	hook.answerWith(func([]object) int { return http.StatusServiceUnavailable })
	w.set(1, "mail", "zyx-queued@example.org")

	copies := w.erase(code(1))
	require.Len(t, copies, 7)
	for i, want := range []string{
		"to-file UNREACHABLE", "to-hook UNREACHABLE", "to-topic DELETED topic to-topic", "to-topic UNREACHABLE earlier versions",
		"to-stream DELETED stream fed", "out DELETED table out", "names-it UNREACHABLE the stream's definition",
	} {
		require.Contains(t, copies[i], want)
	}
	require.Equal(t, []string{"2"}, members(compacted("to-topic"), "n"))
	w.eventually("select n::int from out", "2")
	require.Equal(t, []string{"stream"}, tablesWith(w.dump(w.server.Config.DatabaseURL), personal), "the definition, which is listed")

	hook.answerWith(func([]object) int { return http.StatusOK })
	w.sluice("stream", "start", "to-stream")
	w.wait("to-hook", "to-stream", "never-had-it")
	require.Equal(t, []string{"Insert", "Insert", "Delete"}, members(hook.received(), "ChangeType"), "the queued change is gone, and the receiver is told")
	w.expect(`select "ChangeType" from "never-had-it"`, "Insert")
	w.sluice("stream", "run-export", "to-file", "--wait")
	require.Equal(t, []string{"2"}, members(w.files("out")[1], "n"))
}

func TestEraseFindsACopyMadeOfAVersionThatHasBeenPruned(t *testing.T) {
	shortHistory := func(config *server.Config) { config.History = 1 }
	w := newWorld(t, shortHistory)
	w.fill(2)
	w.run("items", "filter: {field: item.n, op: less, value: 5}, "+itemsSpec("synchronized"))
	w.run("cities", "filter: {field: EntityType, op: equals, value: City}, export: {target: dw}")
	w.sluice("stream", "stop", "items", "cities")
	w.set(1, "n", 50)
	own := newOwnDatabase(w)
	own.exec(`insert into sluice.river_job (kind, queue, args, max_attempts) values ('prune', 'upkeep', '{}', 1)`)
	own.eventually("select count(*) from sluice.record_version", "2")
	require.Equal(t, []string{"items DELETED table items in dw"}, w.erase(code(1)))
	w.expect(mirror, "2 2")
}

func TestEraseReachesAnIndex(t *testing.T) {
	w := newWorld(t)
	index, documents := w.addElasticsearch("search")
	w.fill(2)
	w.write(object{"code": code(2), "edges": []object{{"type": "Knows", "to": code(1)}}})
	w.run("items", "export: {target: search, name: %s, edges: [outgoing], mappings: [{source: item.n, name: n}]}", index)
	defer w.sluice("stream", "delete", "items", "--drop-data")
	w.sluice("stream", "pause", "items")
	place := "index " + index + " in search"
	require.Equal(t, []string{"items DELETED " + place, "items PENDING other records' edges in " + place}, w.erase(code(1)))
	w.until("the document is gone", func() bool { return len(documents()) == 1 })
	w.sluice("stream", "start", "items")
	require.Equal(t, "items DELETED other records' edges in "+place, w.erase(code(1))[1])
	w.until("the edge is gone", func() bool { return !strings.Contains(fmt.Sprint(documents()), code(1)) })
}

func TestEraseMissesNothingThatIsWrittenMeanwhile(t *testing.T) {
	w := newWorld(t)
	const people = 6
	person := func(n int) string { return code(fmt.Sprint("zyx-", n%people)) }
	for n := range people {
		w.write(object{"code": person(n), "properties": object{"item.mail": "zyx@example.org"}})
	}
	w.run("items", "export: {target: dw, edges: [outgoing, incoming], mappings: [{source: item.mail}]}")

	// A batch is refused whole once its person is erased, so no edge to them comes later.
	var done atomic.Bool
	var writers sync.WaitGroup
	for writer := range 2 {
		writers.Go(func() {
			for n := writer; !done.Load(); n++ {
				w.Post(t, "mutation ($input: [RecordInput!]!) { writeRecords(input: $input) { created } }", "input", []object{
					{"code": person(n), "codes": []string{fmt.Sprint("/Item#hr:zyx", writer, "-", n)}, "properties": object{"item.mail": fmt.Sprint("zyx", n)}},
					{"code": code(n % 20), "edges": []object{{"type": "Knows", "to": fmt.Sprint("/Item#hr:zyx", writer, "-", n)}}},
				})
			}
		})
	}
	for n := range people {
		exported := w.stream("items", "exported").At("exported").Int()
		w.until("changes flow", func() bool { return w.stream("items", "exported").At("exported").Int() > exported+1 })
		require.Equal(t, []string{"items DELETED table items in dw"}, w.erase(person(n)))
		require.Empty(t, tablesWith(w.dump(w.warehouseURL), strings.ToLower(person(n))))
	}
	done.Store(true)
	writers.Wait()
	w.wait("items")
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
	require.Empty(t, tablesWith(w.dump(w.warehouseURL), personal))
	w.sluice("stream", "verify", "items")
}
