package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

func (w *world) requireNothingPersonal() {
	w.Helper()
	require.Empty(w, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
}

// rowsAfterErasure is present for a stream in which an erasure has replaced the history of some keys. Its first field is the key.
func (w *world) rowsAfterErasure(pipeline string) []string {
	w.Helper()
	w.processed(pipeline)
	byKey := map[string]string{}
	for _, record := range w.retained(pipeline) {
		sides := sidesOfChange.FindStringSubmatch(record)
		require.NotNil(w, sides, record)
		if key, _, _ := strings.Cut(sides[2], ","); sides[2] != "null" {
			byKey[key] = sides[2]
		} else {
			key, _, _ = strings.Cut(sides[1], ",")
			delete(byKey, key)
		}
	}
	rows := []string{}
	for _, row := range byKey {
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

const personMappings = "mappings: [{source: item.n, name: n, type: int}, {source: item.city, name: city}, {source: item.street, name: street}]"

// addPeople writes three records, and exports them to the change stream people and the append stream events.
func (w *world) addPeople() {
	w.Helper()
	w.set(1, "n", 1, "city", "Oslo", "street", "zyx-old 1")
	w.set(2, "n", 2, "city", "Oslo", "street", "Elm 2")
	w.set(3, "n", 3, "city", "Rome", "street", "Oak 3")
	w.addTargetOf("inner", "stream", "")
	const people = "filter: {field: item.n, op: exists}, "
	w.run("to-people", people+"export: {target: inner, name: people, "+personMappings+"}")
	w.run("to-events", people+"export: {target: inner, name: events, mode: event_log, "+personMappings+"}")
}

func TestEraseFollowsAChangeStreamThroughPipelines(t *testing.T) {
	for _, active := range []bool{true, false} {
		t.Run(fmt.Sprint("active ", active), func(t *testing.T) {
			w := newWorld(t)
			w.addPeople()
			w.addRESTStream("orders", "id=int primary key", "buyer=int")
			w.ingest("orders", `{"id": 10, "buyer": 1}`, `{"id": 11, "buyer": 2}`, `{"id": 12, "buyer": 1}`)
			pipelines := []string{"streets", "cities", "shipped", "changes", "total"}
			w.addPipeline("streets", "SELECT UPPER(street) AS street, COUNT(*) AS living FROM people GROUP BY UPPER(street)")
			w.addPipeline("cities", "SELECT city, SUM(n) AS n, MAX(street) AS street FROM people GROUP BY city")
			w.addPipeline("shipped", "SELECT o.id, MAX(p.street) AS street FROM orders o LEFT JOIN people p ON o.buyer = p.n GROUP BY o.id")
			w.addPipeline("changes", "SELECT op, `before`.street AS was, `after`.street AS street FROM TABLE(to_append(streets))")
			w.addPipeline("total", "SELECT 1 AS id, SUM(n) AS n, MAX(street) AS street FROM cities")
			sinks := []string{"t_people", "t_streets", "t_cities", "t_shipped"}
			for _, sink := range sinks {
				w.addTableSink(sink, sink[2:])
			}
			w.addTableSink("t_changes", "changes")
			w.processed(pipelines...)
			w.set(1, "street", "zyx-new 1")
			w.set("invoice", "billing", "zyx-old 1") // So the value alone does not tell whose a row is.
			w.ingest("orders", deleting(12))
			w.wait("to-people", "to-events")
			w.processed(pipelines...)
			w.caughtUp(append(sinks, "t_changes")...)
			if !active {
				for _, name := range pipelines {
					w.do("deactivatePipeline(id: %q)", name)
				}
				for _, name := range sinks {
					w.do("deactivateConnection(id: %q)", name)
				}
				w.set(1, "street", "zyx-unread 1")
				w.set(2, "n", 20)
				w.wait("to-people", "to-events")
			}

			copies := w.erase(code(1))
			require.Equal(t, []string{"record_version"}, tablesWith(w.dump(w.server.Config.DatabaseURL), personal), "the invoice")
			w.erase(code("invoice"))
			w.requireNothingPersonal()
			require.Subset(t, copies, []string{
				"to-people DELETED stream people in inner", "to-events DELETED stream events in inner", "streets DELETED stream streets",
				"t_people DELETED table t_people", "t_streets DELETED table t_streets", "t_changes UNREACHABLE table t_changes",
			})
			require.Equal(t, []string{"public.t_changes"}, tablesWith(w.dump(w.warehouseURL), personal))
			w.expect("select street from t_streets order by 1", "ELM 2", "OAK 3")
			w.expect("select city, street from t_cities order by 1", "Oslo Elm 2", "Rome Oak 3")
			w.expect("select id, street from t_shipped order by 1", "10 null", "11 Elm 2")

			for _, name := range pipelines {
				w.do("activatePipeline(id: %q)", name)
			}
			for _, name := range sinks {
				w.do("activateConnection(id: %q)", name)
			}
			w.set(2, "n", 200)
			w.wait("to-people", "to-events")
			w.processed(pipelines...)
			w.addTableSink("t_new", "streets", "mode=event_log")
			w.caughtUp(append(sinks, "t_new")...)
			w.expect("select city, n, street from t_cities order by 1", "Oslo 200 Elm 2", "Rome 3 Oak 3")
			w.expect("select street from t_new order by 1", "ELM 2", "OAK 3")
			require.Equal(t, []string{`{"id":1,"n":203,"street":"Oak 3"}`}, w.rowsAfterErasure("total"))
			require.ElementsMatch(t, []string{`{"op":"c","was":null,"street":"ELM 2"}`, `{"op":"c","was":null,"street":"OAK 3"}`}, w.result("changes"))
			w.requireNothingPersonal()
		})
	}
}

func TestEraseTakesAppendedRowsBackFromPipelines(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addRESTStream("zones", "city=string", "zone=string")
	w.ingest("zones", `{"city": "Oslo", "zone": "north"}`)
	pipelines := []string{"towns", "hashed", "zoned", "most", "kinds", "newest", "failing"}
	w.addPipeline("towns", "SELECT city FROM events")
	w.addPipeline("hashed", "SELECT REVERSE(street) AS street, CURRENT_TIMESTAMP AS seen FROM events")
	w.addPipeline("zoned", "SELECT e.street, z.zone FROM events e JOIN zones z ON e.city = z.city")
	w.addPipeline("most", "SELECT z.zone, COUNT(*) AS n, COUNT(DISTINCT street) AS streets, MAX(street) AS street FROM events e JOIN zones z ON e.city = z.city GROUP BY z.zone")
	w.addPipeline("kinds", "SELECT DISTINCT city, street FROM events")
	w.do(`createStream(input: {name: "newest", %s})`, schemaOf("city=string primary key", "street=string"))
	w.addPipeline("newest", "SELECT city, street FROM events")
	w.addPipeline("failing", "SELECT CAST(street AS INT) AS n FROM events")
	w.set(1, "street", "zyx-new 1")
	w.wait("to-events")
	w.processed(pipelines...)
	require.Len(t, w.parkedBy("failing").Each("id"), 4)
	w.sluice("stream", "pause", "to-events")

	w.erase(code(1))
	w.requireNothingPersonal()
	require.Empty(t, tablesWith(w.dump(w.server.Config.DatabaseURL), "-xyz"), "what was computed from the values")
	require.ElementsMatch(t, []string{`{"city":"Oslo"}`, `{"city":"Rome"}`}, w.result("towns"), "an equal row of another record stays")
	require.Len(t, w.result("hashed"), 2)
	require.Equal(t, []string{`{"zone":"north","n":1,"streets":1,"street":"Elm 2"}`}, w.rowsAfterErasure("most"))
	require.Equal(t, []string{`{"city":"Oslo","street":"Elm 2"}`, `{"city":"Rome","street":"Oak 3"}`}, w.rowsAfterErasure("newest"))
	require.Len(t, w.parkedBy("failing").Each("id"), 2)

	w.ingest("zones", `{"city": "Oslo", "zone": "fjord"}`)
	require.Equal(t, []string{`{"street":"Elm 2","zone":"north"}`, `{"street":"Elm 2","zone":"fjord"}`}, w.result("zoned"), "the join has forgotten it")
	w.sluice("stream", "start", "to-events")
	w.wait("to-events")
	events := w.retained("events")
	require.Contains(t, events[len(events)-1], field.Code(code(1)).ID().String())
	require.Contains(t, events[len(events)-1], `"ChangeType":"Delete"`)
	w.requireNothingPersonal()
}

func TestEraseRemovesWhatPipelinesKeepOfEntriesThatAreGone(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addRESTStream("zones", "city=string", "zone=string")
	w.ingest("zones", `{"city": "Oslo", "zone": "north"}`)
	w.addPipeline("zoned", "SELECT e.street, z.zone FROM events e JOIN zones z ON e.city = z.city")
	w.addPipeline("most", "SELECT city, COUNT(*) AS n, MAX(street) AS street FROM events GROUP BY city")
	w.addPipeline("copy", "SELECT n, street FROM events")
	w.addPipeline("edited", "SELECT city, MAX(street) AS street FROM people GROUP BY city")
	w.addTableSink("t_people", "people")
	w.processed("zoned", "most", "copy", "edited")
	w.caughtUp("t_people")
	w.do(`deletePipeline(id: "copy", force: true)`)
	w.sluice("stream", "pause", "to-people", "to-events")
	w.sluice("stream", "clear", "events")
	w.sluice("stream", "clear", "people")
	w.do(`deactivatePipeline(id: "edited")`)
	w.do("%s", editing("edited", "SELECT city, MIN(street) AS street FROM people GROUP BY city"))

	w.erase(code(1))
	w.requireNothingPersonal()
	require.Len(t, w.retained("copy"), 2)
	require.Equal(t, []string{`{"street":"Elm 2","zone":"north"}`}, w.result("zoned"))
	require.Len(t, w.rowsAfterErasure("most"), 2, "a group that others are in stays")
	w.expect("select n from t_people order by 1", "2", "3")
}

func TestEraseLeavesAndListsOtherRowsThatShareAValue(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addRESTStream("parcels", "street=string")
	w.ingest("parcels", `{"street": "zyx-old 1"}`)
	w.addPipeline("addresses", "SELECT street FROM events UNION ALL SELECT street FROM parcels")
	w.processed("addresses")
	w.sluice("stream", "pause", "to-events")

	require.Subset(t, w.erase(code(1)), []string{"addresses UNREACHABLE other rows in stream addresses", "parcels UNREACHABLE other rows in stream parcels"})
	require.ElementsMatch(t, []string{`{"street":"zyx-old 1"}`, `{"street":"Elm 2"}`, `{"street":"Oak 3"}`}, w.result("addresses"))
	require.Len(t, w.retained("parcels"), 1)
}

func TestEraseDropsWhatSinksHaveParkedAndWaitsForAnEventLog(t *testing.T) {
	w := newWorld(t)
	w.addPeople()
	w.addPipeline("streets", "SELECT street, COUNT(*) AS living FROM people GROUP BY street")
	hook := w.addReceiver("hook")
	w.do(`createConnection(input: {name: "told", target: "hook", stream: "streets"})`)
	w.do(`activateConnection(id: "told")`)
	for _, stream := range []string{"events", "streets"} {
		w.addTableSink("t_"+stream, stream)
	}
	w.addTableSink("t_gone", "people")
	w.processed("streets")
	w.caughtUp("told", "t_events", "t_streets", "t_gone")
	w.do(`deleteConnection(id: "t_gone", force: true)`)
	w.exec(`alter table t_events add check (street not like '%new%'); alter table t_streets add check (street not like '%new%')`)
	w.set(1, "street", "zyx-new 1")
	w.wait("to-people", "to-events")
	w.processed("streets")
	w.caughtUp("told", "t_events", "t_streets")
	require.Contains(t, tablesWith(w.dump(w.server.Config.DatabaseURL), personal), "parked")
	w.do(`deactivateConnection(id: "told")`)

	require.Subset(t, w.erase(code(1)), []string{
		"told PENDING the deleted key in stream streets", "t_events UNREACHABLE table t_events", "t_gone UNREACHABLE what was written earlier from stream people",
	})
	require.Equal(t, []string{"data_entry"}, tablesWith(w.dump(w.server.Config.DatabaseURL), personal))
	require.Contains(t, w.refused("records", "lift-erasure", code(1)), "the deleted key in stream streets")

	w.do(`activateConnection(id: "told")`)
	w.until("the key has gone", func() bool {
		return slices.Contains(w.erasureReport(code(1)), "told DELETED the deleted key in stream streets")
	})
	w.requireNothingPersonal()
	changes := members(hook.received(), "ChangeType", "street")
	require.Contains(t, changes, "Delete zyx-new 1")
}
