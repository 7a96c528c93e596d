package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func (w *world) addRecordsSink(stream string, properties ...string) {
	w.Helper()
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: %q, %s})`, stream, propertiesOf(append(properties, "entity_type=Item", "origin=test")...))
	w.do(`activateConnection(id: "golden")`)
}

func TestEraseReachesTheRowsThatARecordWasMadeFrom(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("crm", "id=int primary key", "mail=string", "country=int", "age=int")
	w.addRESTStream("countries", "id=int primary key", "name=string")
	w.addRESTStream("notes", "person=int primary key", "note=string")
	w.ingest("countries", `{"id": 1, "name": "Norway"}`)
	w.ingest("crm", `{"id": 1, "mail": "Zyx@example.org", "country": 1}`, `{"id": 2, "mail": "b@example.org", "country": 1}`)
	w.ingest("notes", `{"person": 1, "note": "zyx-note"}`, `{"person": 2, "note": "other"}`)
	w.addPipeline("joined", "SELECT p.id, p.mail, c.name, n.note FROM crm p JOIN countries c ON p.country = c.id JOIN notes n ON n.person = p.id")
	w.do(`createStream(input: {name: "clean", %s})`, schemaOf("mail=string primary key", "country=string", "note=string"))
	w.addPipeline("clean", "SELECT LOWER(`after`.mail), `after`.name, `after`.note FROM TABLE(to_append(joined)) WHERE op <> 'd'")
	w.addRecordsSink("clean")
	w.addTableSink("t_crm", "crm")
	w.processed("joined", "clean")
	w.caughtUp("golden", "t_crm")
	person := code("zyx@example.org")

	copies := w.erase(person)
	w.requireNothingPersonal()
	require.Subset(t, copies, []string{"golden DELETED stream crm", "crm UNREACHABLE the system that feeds stream crm", "t_crm DELETED table t_crm"})
	w.expect("select id from t_crm", "2")
	require.Len(t, w.retained("countries"), 1, "a row that was only looked up stays")
	require.Len(t, w.retained("notes"), 1)
	require.Equal(t, "1\n", w.sluice("records", "count"))

	// The source still has the person, and sends the rows again.
	w.ingest("notes", `{"person": 1, "note": "zyx-again"}`)
	w.ingest("crm", `{"id": 1, "mail": "zyx@example.org", "country": 1}`, `{"id": 3, "mail": "c@example.org", "country": 1}`)
	w.until("the rows are erased again", func() bool { return len(tablesWith(w.dump(w.server.Config.DatabaseURL), personal)) == 0 })
	w.eventually("select id from t_crm order by 1", "2", "3")
}

func TestEraseTakesRowsOutOfWindowsAndToChange(t *testing.T) {
	w := newWorld(t)
	w.addShapedStream("visits", watermarkOn("at", 0)+`, partitionKey: ["desk"]`, "who=string", "desk=int", "page=string", "at=timestamp(3)")
	visit := func(who string, desk int, page, at string) string {
		return fmt.Sprintf(`{"who": %q, "desk": %d, "page": %q, "at": "2026-01-01 10:%s"}`, who, desk, page, at)
	}
	const windows = " FROM TABLE(TUMBLE(TABLE visits, DESCRIPTOR(`at`), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end"
	w.addPipeline("each", "SELECT window_start, REVERSE(who) AS who, COUNT(*) AS n"+windows+", REVERSE(who)")
	w.addPipeline("every", "SELECT COUNT(*) AS n, MAX(page) AS page"+windows)
	w.addPipeline("paths", "SELECT who, page, LAG(page) OVER (PARTITION BY who ORDER BY `at`) AS came_from FROM visits")
	w.addPipeline("desks", "SELECT desk, who FROM TABLE(to_change(visits))")
	w.addRecordsSink("visits", "key=who")
	w.ingest("visits", visit("ann", 1, "a", "00:10"), visit("zyx-key", 1, "a", "00:20"), visit("ann", 2, "b", "01:10"), visit("zyx-key", 3, "zyx", "01:20"))
	w.processed("each", "every", "paths", "desks")
	w.caughtUp("golden")

	w.erase(code("zyx-key"))
	w.requireNothingPersonal()
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), "-xyz"))
	require.Equal(t, []string{`{"desk":1,"who":"ann"}`, `{"desk":2,"who":"ann"}`}, w.rowsAfterErasure("desks"))
	w.ingest("visits", visit("bob", 4, "c", "02:10"))
	require.Equal(t, []string{`{"n":2,"page":"a"}`, `{"n":1,"page":"b"}`}, w.result("every"), "the open window has lost the visit")
	require.Len(t, w.result("each"), 2)
	require.Len(t, w.result("paths"), 3)
}

func TestEraseLeavesAnotherKindOfRowWithTheSameKey(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("customers", "id=int", "name=string")
	w.addRESTStream("suppliers", "id=int", "name=string")
	w.addPipeline("parties", "SELECT 'customer' AS kind, id, name FROM customers UNION ALL SELECT 'supplier', id, name FROM suppliers")
	w.addPipeline("chosen", "SELECT id, name FROM parties WHERE kind = 'customer'")
	w.addRecordsSink("chosen", "key=id")
	w.ingest("customers", `{"id": 1, "name": "zyx"}`, `{"id": 2, "name": "Ann"}`)
	w.ingest("suppliers", `{"id": 1, "name": "Acme"}`)
	w.processed("parties", "chosen")
	w.caughtUp("golden")

	w.erase(code(1))
	w.requireNothingPersonal()
	require.Equal(t, []string{`{"id":1,"name":"Acme"}`}, w.retained("suppliers"))
	require.ElementsMatch(t, []string{`{"kind":"customer","id":2,"name":"Ann"}`, `{"kind":"supplier","id":1,"name":"Acme"}`}, w.retained("parties"))
}

func TestEraseDropsTheRecordsRowsThatASourceHasParked(t *testing.T) {
	w := newWorld(t)
	broker, produce := seedTopic(t)
	produce(`{"id": 1, "mail": "zyx@example.org"}`, `{"id": 1, "mail": "zyx-new@example.org", "n": "many"}`,
		`{"id": 12, "n": "many"}`, `{"id": 2, "n": "many", "boss": {"id": 1}}`)
	w.do(`createConnection(input: {name: "in", type: SOURCE, connector: "kafka", %s, %s})`, schemaOf("id=int", "mail=string", "n=int"),
		propertiesOf("bootstrap.servers="+broker, "topic=in", "value.format=json"))
	w.do(`activateConnection(id: "in")`)
	w.addRecordsSink("in", "key=id")
	parked := func() int { return w.connectionOf("in", "monitoring { parked }").At("monitoring.parked").Int() }
	w.until("all but the first are parked", func() bool { return parked() == 3 })
	w.caughtUp("golden")

	w.erase(code(1))
	w.requireNothingPersonal()
	require.Equal(t, 2, parked())
}

func TestErasureOfTheFirstReleaseReachesDataStreamsAfterTheUpgrade(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addRESTStream("crm", "id=int primary key", "note=string")
	w.addRecordsSink("crm")
	w.ingest("crm", `{"id": 1, "note": "zyx-source"}`)
	w.caughtUp("golden")
	w.wait("to-people", "to-events")
	w.sluice("stream", "pause", "to-people", "to-events")
	own := newOwnDatabase(w)
	own.exec("create table public.entries as select * from sluice.data_entry")
	w.erase(code(1))
	// That release left the entries where they were.
	own.exec(`insert into sluice.data_entry select * from public.entries on conflict do nothing; drop table public.entries;
		update sluice.erasure set unsearched = true, searched = '{}'`)

	own.eventually("select count(*), count(*) filter (where after::text like '%zyx-source%') from sluice.data_entry where concat(before, after) like '%zyx%'", "1 1")
	w.erase(code(1)) // Only the code tells which of a source's rows are the record's.
	w.requireNothingPersonal()
}
