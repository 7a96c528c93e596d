package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// edition is a definition over the records of fill. It selects those whose n is between from and to.
type edition struct {
	from, to          int
	actions, mappings string
}

const (
	nAndNote  = "{source: item.n, name: n}, {source: item.note, name: note}"
	masksNote = "{type: mask, field: item.note}"
)

// spec takes further members of the export configuration.
func (e edition) spec(export string) string {
	return fmt.Sprintf("filter: {field: item.n, op: between, value: [%d, %d]}, actions: [%s], export: {%s, mappings: [%s]}", e.from, e.to, e.actions, export, e.mappings)
}

func (w *world) exportedBy(stream string) int {
	w.Helper()
	return w.stream(stream, "exported").At("exported").Int()
}

func (w *world) parkedIDs(stream string) []string {
	w.Helper()
	return w.stream(stream, "parkedRecords { nodes { id } }").At("parkedRecords.nodes").Each("id")
}

// edit saves a definition, waits for it, and returns how many rows the target took meanwhile. It is -1 if the plan was to send everything.
func (w *world) edit(stream, spec string) (written int) {
	w.Helper()
	before, plan := w.exportedBy(stream), w.plan(streamDocument(stream, spec))[0]
	w.define(stream, "%s", spec)
	w.wait(stream)
	if plan.At("only_difference").Value != true {
		return -1
	}
	return w.exportedBy(stream) - before
}

func TestEditWritesOnlyTheRowsThatDiffer(t *testing.T) {
	w := newWorld(t)
	w.linkedItems(100)
	const table = "target: dw, edges: [outgoing, incoming]"
	e := edition{from: 1, to: 50, mappings: nAndNote}
	w.run("items", "%s", e.spec(table))
	w.exec(`create table written (op text, n bigint); create view report as select note from items;
		create function note_write() returns trigger language plpgsql as $$ begin insert into written values (tg_op, coalesce(new.n, old.n)); return null; end $$;
		create trigger note_write after insert or update or delete on items for each row execute function note_write()`)
	expectWrites := func(writes ...string) {
		t.Helper()
		w.expect("with taken as (delete from written returning *) select op, count(*), min(n), max(n) from taken group by 1 order by 1", writes...)
		w.expectRight("items")
	}

	e.from, e.to = 12, 52
	require.Contains(t, w.define("items", "%s", e.spec(table)), "would send only the difference")
	w.wait("items")
	expectWrites("DELETE 11 1 11", "INSERT 2 51 52")
	exports := w.Query(w, `query ($code: ID!) { record(id: $code) { streams { exportedAt } } }`, "code", code(30))
	require.NotNil(t, exports.At("streams.0.exportedAt").Value, "the log still tells when an unchanged row was sent")

	w.set(20, "note", "secret")
	w.wait("items")
	expectWrites("UPDATE 1 20 20")
	e.actions = masksNote
	require.Equal(t, 1, w.edit("items", e.spec(table)))
	expectWrites("UPDATE 1 20 20")

	e.mappings = "{source: item.n, name: n}, {source: item.note, name: remark}"
	plan := w.plan(streamDocument("items", e.spec(table)))[0]
	require.Equal(t, []any{object{"from": "note", "to": "remark"}}, plan.At("renamed_columns").Value)
	require.Zero(t, plan.At("changed").Int())
	require.Zero(t, w.edit("items", e.spec(table)))
	expectWrites()
	w.expect("select note from report where note is not null", "********")

	e.mappings += ", {source: item.n, name: again}"
	require.Equal(t, 41, w.edit("items", e.spec(table)))
	expectWrites("UPDATE 41 12 52")
	e.mappings = strings.TrimSuffix(e.mappings, ", {source: item.n, name: again}")
	require.Equal(t, 41, w.edit("items", e.spec(table)))
	expectWrites("UPDATE 41 12 52")
	w.expect("select count(*) from information_schema.columns where column_name = 'again'", "0")

	// Two edits and some changes wait in a paused stream. A record that enters and leaves meanwhile is never written.
	w.sluice("stream", "pause", "items")
	w.set(13, "note", "secret")
	w.remove(14)
	w.set(53, "n", 500)
	for _, e.to = range []int{90, 54} {
		w.define("items", "%s", e.spec(table))
	}
	w.sluice("stream", "start", "items")
	w.wait("items")
	expectWrites("DELETE 1 14 14", "INSERT 1 54 54", "UPDATE 2 13 24") // 24 has lost its edge from 14.

	w.sluice("stream", "reprocess", "items")
	w.wait("items")
	expectWrites("UPDATE 41 12 54")
	w.expect(stagingCopies, "0")
}

func TestEditSendsEverythingWhenTheTargetIsInDoubt(t *testing.T) {
	w := newWorld(t)
	w.fill(30)
	w.set(1, "note", "same")
	e := edition{from: 1, to: 10, mappings: nAndNote}
	w.run("items", "%s", e.spec("target: dw"))
	for _, spoil := range []func(){
		func() { w.exec("drop table items") },
		func() { w.exec("alter table items drop column note") },
		func() { w.exec("alter table items alter column note type varchar(50)") },
		func() { w.exec("delete from items where n = 2; update sluice_checkpoint set token = 'of a backup'") },
		func() {
			w.exec("delete from items where n = 2")
			w.refused("stream", "verify", "items")
		},
		func() {
			w.sluice("stream", "stop", "items")
			w.remove(3)
		},
	} {
		spoil()
		e.to++
		w.define("items", "%s", e.spec("target: dw"))
		w.sluice("stream", "start", "items")
		w.wait("items")
		w.expectRight("items")
	}

	// The row that enters conflicts with one that stays.
	w.exec("create unique index on items (note)")
	w.set(20, "note", "same")
	e.to = 20
	w.define("items", "%s", e.spec("target: dw"))
	w.wait("items")
	require.Len(t, w.parkedIDs("items"), 1)
	w.expect("select count(*) from items", "18")
}

func TestNewMaskLeavesNoClearValueInTheRowsOfParkedRecords(t *testing.T) {
	w := newWorld(t)
	w.fill(4)
	for n := range 4 {
		w.set(n+1, "note", "secret")
	}
	e := edition{from: 1, to: 100, mappings: nAndNote}
	w.run("items", "%s", e.spec("target: dw"))
	w.exec("alter table items add check (n < 50), add check (n <> 3 or note <> '********')")
	w.set(1, "n", 60, "note", nil) // Its row is the same under both definitions, and the table has an older one.
	w.wait("items")
	w.Mutate(w, `mutation { dismissParkedRecords(stream: "items") { `+userErrors+` } }`)
	w.set(2, "n", 70, "note", nil)
	w.wait("items")

	e.actions = masksNote
	w.edit("items", e.spec("target: dw"))
	w.expect("select n, note from items", "4 ********")
	require.Len(t, w.parkedIDs("items"), 3)
}

func TestEventLogsGetEventsOnlyForChangedCopies(t *testing.T) {
	w := newWorld(t)
	hook := w.addReceiver("hook")
	w.addTargetOf("folder", "file", "url: events, format: jsonl, schedule: %q", rarely)
	w.fill(10)
	w.set(3, "note", "secret")
	logs := map[string]string{"table": "target: dw, name: events", "hook": "target: hook", "files": "target: folder"}
	seen := map[string]int{}
	// save returns the new events of each log.
	save := func(e edition) map[string][]string {
		t.Helper()
		for name, export := range logs {
			w.define(name, "%s", e.spec(export+", mode: event_log"))
			w.sluice("stream", "start", name)
		}
		w.wait("table", "hook")
		w.sluice("stream", "run-export", "files", "--wait")
		events := map[string][]string{
			"table": w.rows(`select "ChangeType", "OriginEntityCode" from events order by "Sequence"`),
			"hook":  members(hook.received(), "ChangeType", "OriginEntityCode"),
			"files": members(slices.Concat(w.files("events")...), "ChangeType", "OriginEntityCode"),
		}
		for name, all := range events {
			events[name], seen[name] = all[seen[name]:], len(all)
		}
		return events
	}
	expect := func(e edition, events ...string) {
		t.Helper()
		for name, got := range save(e) {
			require.ElementsMatch(t, events, got, name)
		}
	}

	e := edition{from: 1, to: 3, mappings: "{source: item.n, name: n}"}
	expect(e, "Insert "+code(1), "Insert "+code(2), "Insert "+code(3))
	e.from, e.to = 2, 4
	expect(e, "Delete "+code(1), "Insert "+code(4))
	e.mappings = nAndNote
	expect(e, "Update "+code(3))
	e.actions = masksNote
	expect(e, "Update "+code(3))

	e.mappings = "{source: item.n, name: n}, {source: item.note, name: remark}"
	renamed := save(e)
	require.Empty(t, renamed["table"])
	require.Equal(t, []string{"Update " + code(3)}, renamed["hook"], "a document has no column to rename")
	w.expect(`select remark from events where remark is not null order by "Sequence"`, "secret", "********")

	// The endpoint may have taken a request that it did not acknowledge, so the next load is a full one.
	hook.answerWith(func([]object) int { return http.StatusServiceUnavailable })
	w.set(9, "n", 2)
	w.until("the request has failed", func() bool { return strings.Contains(w.sluice("stream", "get", "hook"), "503") })
	e.from = 3
	w.define("hook", "%s", e.spec("target: hook"))
	hook.answerWith(func([]object) int { return http.StatusOK })
	w.wait("hook")
	require.ElementsMatch(t, []string{"Insert " + code(3), "Insert " + code(4), "Delete " + code(2), "Delete " + code(9)},
		members(hook.received()[seen["hook"]:], "ChangeType", "OriginEntityCode"))
}

func TestMirrorsEndAsAFirstLoadWouldAfterRandomEdits(t *testing.T) {
	w := newWorld(t)
	compacted := w.addKafka("kafka")
	index, _ := w.addElasticsearch("search")
	w.addTargetOf("inner", "stream", "")
	mirrors := map[string]string{
		"table": "target: dw, name: items, edges: [outgoing, incoming]", "topic": "target: kafka", "index": "target: search, name: " + index, "feed": "target: inner, name: fed",
	}
	all := []string{"table", "topic", "index", "feed"}
	const count = 40
	w.linkedItems(count)
	e := edition{from: 1, to: 30, mappings: nAndNote}
	for name, export := range mirrors {
		w.run(name, "%s", e.spec(export))
	}
	defer w.sluice("stream", "delete", "index", "--drop-data")
	w.apply(`{kind: connection, metadata: {name: copy}, spec: {type: sink, connector: postgres, stream_name: fed, properties: {url: %q, table: fed}}}`, w.warehouseURL)
	w.sluice("connection", "activate", "copy")

	e.to = 32
	for name, export := range mirrors {
		require.Equal(t, 2, w.edit(name, e.spec(export)), name)
	}

	random := rand.New(rand.NewPCG(17, 3))
	for range 5 {
		if random.IntN(2) == 0 {
			w.sluice(append([]string{"stream", "pause"}, all...)...)
		}
		for range 1 + random.IntN(2) {
			w.set(1+random.IntN(count), "n", random.IntN(count), "note", fmt.Sprint("note ", random.Int()))
			w.remove(20 + random.IntN(10))
			w.write(link(1+random.IntN(19), 1+random.IntN(19), "2021"))
			e.from, e.to, e.actions = random.IntN(15), 20+random.IntN(20), []string{"", masksNote}[random.IntN(2)]
			for name, export := range mirrors {
				w.define(name, "%s", e.spec(export))
			}
			for n := 20; n < 30; n++ {
				w.set(n, "n", n)
			}
		}
		w.sluice(append([]string{"stream", "start"}, all...)...)
		if random.IntN(3) > 0 { // Otherwise the next edit may find this one half done.
			w.wait(all...)
		}
	}
	w.wait(all...)
	w.expectRight("table")
	w.expectRight("index")
	w.run("fresh", "%s", e.spec("target: dw"))
	const content = `select "OriginEntityCode", "PersistVersion", "PersistHash" from %s order by 1`
	want := w.rows(fmt.Sprintf(content, "fresh"))
	require.ElementsMatch(t, want, members(compacted("topic"), "OriginEntityCode", "PersistVersion", "PersistHash"))
	w.eventually(fmt.Sprintf(content, "fed"), want...)
}

func TestDifferenceLoadSurvivesAKill(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	first := launch(t, "--database-url", database).ready(t)
	w.Client = first.Client
	p := w.throughProxy()
	w.fill(7000)
	w.set(1, "note", "first")
	e := edition{from: 1, to: 1000, mappings: nAndNote}
	w.run("items", "%s", e.spec("target: dw"))
	const untouched = "select md5(string_agg(xmin::text, '' order by n)) from items where n between 501 and 1000"
	before := w.rows(untouched)

	stalled := p.stallAfter(700_000)
	e.from, e.to = 501, 7000
	w.define("items", "%s", e.spec("target: dw"))
	<-stalled
	first.kill()
	w.expect("select count(*), min(n) from items", "1000 1")

	p.set(nil)
	w.Client = launch(t, "--database-url", database).ready(t).Client
	w.wait("items")
	w.expectRight("items")
	w.expect(untouched, before...)
}

func TestFilterEditLeavesTheOtherRowsOfAnExistingTableAlone(t *testing.T) {
	w := newWorld(t)
	w.fill(5)
	w.set(1, "note", "first")
	w.exec("create table theirs (n bigint primary key, note text); insert into theirs values (2, null)")
	const export = "target: dw, name: theirs, match_on: [n]"
	e := edition{from: 1, to: 4, mappings: nAndNote}
	w.run("items", "%s", e.spec(export))
	const untouched = "select xmin from theirs where n between 2 and 4 order by n"
	before := w.rows(untouched)

	e.from, e.to = 3, 5
	require.Equal(t, 3, w.edit("items", e.spec(export)))
	w.expect("select n from theirs order by n", "2", "3", "4", "5")
	w.expect(untouched, before...)
	w.expectRight("items")
}
