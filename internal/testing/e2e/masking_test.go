package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

const (
	peopleCSV  = "email,surname,age\nada@example.org,Lovelace,36\nbob@example.org,Okonkwo,51\n"
	adaCode    = "/Person#import:ada@example.org"
	bobCode    = "/Person#import:bob@example.org"
	hidePeople = "actions: [{type: hash, field: person.email}, {type: mask, field: person.surname}], "
	mapPeople  = "mappings: [{source: Name}, {source: DisplayName}, {source: person.email, name: email}, {source: person.age, name: age}]"
)

func (w *world) importAs(entityType, content string, flags ...string) {
	w.Helper()
	_, stderr, ok := w.try(content, append([]string{"records", "import", "-", "--format", "csv", "--type", entityType}, flags...)...)
	require.True(w, ok, stderr)
}

func (w *world) importPeople() {
	w.Helper()
	w.importAs("Person", peopleCSV, "--key", "email", "--name", "surname")
}

func (w *world) declareTexts(vocabulary string, keys ...string) {
	w.Helper()
	w.apply("{kind: vocabulary, metadata: {name: %s}, spec: {keys: {%s: text}}}", vocabulary, strings.Join(keys, ": text, "))
}

// expectNoneOf fails if what was sent has one of the texts, in any letter case.
func (w *world) expectNoneOf(sent any, texts ...string) {
	w.Helper()
	for _, text := range texts {
		require.NotContains(w, strings.ToLower(fmt.Sprint(sent)), strings.ToLower(text))
	}
}

// expectPeopleHidden also looks for the Ids that a guess of the addresses would give.
func (w *world) expectPeopleHidden(sent any) {
	w.Helper()
	w.expectNoneOf(sent, "example.org", "Lovelace", "Okonkwo", field.Code(adaCode).ID().String(), field.Code(bobCode).ID().String())
}

func TestHiddenKeyAndNameReachNoTargetWhenTheImportComesLater(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("person", "email", "surname", "age")
	hook, compacted := w.addReceiver("hook"), w.addKafka("bus")
	w.addTargetOf("folder", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
	w.run("people", hidePeople+"export: {target: dw, codes: true, "+mapPeople+"}")
	w.run("events", hidePeople+"export: {target: dw, mode: event_log, "+mapPeople+"}")
	w.run("hook", hidePeople+"export: {target: hook, codes: true, "+mapPeople+"}")
	w.run("topic", hidePeople+"export: {target: bus, "+mapPeople+"}")
	w.addTargetOf("journal", "file", "url: journal, format: jsonl, schedule: '"+rarely+"'")
	w.define("file", hidePeople+"export: {target: folder, "+mapPeople+"}")
	w.define("journal", hidePeople+"export: {target: journal, mode: event_log, "+mapPeople+"}")
	w.sluice("stream", "start", "file", "journal")

	w.importPeople()
	// The code and the name now hold values that the record no longer has.
	w.sluice("records", "set", adaCode, "person.email=countess@example.org", "person.surname=King")
	w.sluice("records", "delete", bobCode)
	w.importAs("Person", "email,surname,age\neve@example.org,Okonkwo,29\n", "--key", "email", "--name", "surname")
	w.wait("people", "events", "hook", "topic")
	w.sluice("stream", "run-export", "file", "--wait")
	w.sluice("stream", "run-export", "journal", "--wait")

	w.expectPeopleHidden([]any{w.dump(w.warehouseURL), hook.received(), compacted("topic"), w.files("out"), w.files("journal")})
	w.expect(`select age, "Name", "DisplayName" from people order by age`, "29 ******** ********", "36 ******** ********")
	w.expect(`select "ChangeType", age from events order by "Sequence"`, "Create 36", "Create 51", "Update 36", "Delete null", "Create 29")
	w.expect(`select count(distinct "Id"), count(distinct "OriginEntityCode") from events`, "3 3")
	w.expect(`select "OriginEntityCode" = '/Person#import:' || email from people where age = '29'`, "t")
	w.expect(`select count(*) from people p join "peopleCodes" c on c."Code" = p."OriginEntityCode"`, "2")
	ids := w.rows(`select "Id" from people`)
	require.ElementsMatch(t, ids, members(compacted("topic"), "Id"), "all streams give a record one Id")
	require.ElementsMatch(t, ids, members(w.files("out")[0], "Id"))
	require.Regexp(t, `^.{14}5.{4}[89ab]`, ids[0], "it is a well-formed UUID")
	require.Len(t, hook.received(), 5)
	require.Len(t, w.files("journal")[0], 5)
	require.Contains(t, w.stream("people", "log { nodes { message } }").String(), "person.email is also in the key of the codes of /Person#import")
}

func TestHiddenIdsServeElasticsearch(t *testing.T) {
	w := newWorld(t)
	index, documents := w.addElasticsearch("search")
	w.importPeople()
	w.run("people", hidePeople+"export: {target: search, name: %s, "+mapPeople+"}", index)
	defer w.sluice("stream", "delete", "people", "--drop-data")
	require.Len(t, documents(), 2)
	w.expectPeopleHidden(documents())
	w.expectRight("people")
}

func TestRecordWithAHiddenIdIsParkedExplainedAndRetried(t *testing.T) {
	w := newWorld(t)
	w.importPeople()
	w.define("people", hidePeople+"export: {target: dw, "+mapPeople+"}")
	w.expectPeopleHidden(w.stream("people", "data { nodes { values } }"))
	w.sluice("stream", "start", "people")
	w.wait("people")
	w.exec(`alter table people add constraint too_young check (age <> '13')`)
	w.sluice("records", "set", adaCode, "person.age=13")
	w.wait("people")

	w.expectNoneOf(w.stream("people", "parkedRecords { nodes { reason } } log { nodes { message } }"), "example.org", "Lovelace")
	require.Equal(t, []string{field.Code(adaCode).ID().String()}, w.stream("people", "parkedRecords { nodes { recordId } }").At("parkedRecords.nodes").Each("recordId"))
	require.Contains(t, w.sluice("stream", "explain", "people", adaCode), "too_young")

	w.exec(`alter table people drop constraint too_young`)
	w.sluice("stream", "retry", "people")
	w.eventually("select age from people order by age", "13", "51")
	require.Contains(t, w.sluice("records", "streams", adaCode), "people")
}

func TestTargetWithHiddenIdsIsRepairedAndErasedFrom(t *testing.T) {
	w := newWorld(t)
	w.importPeople()
	w.run("people", hidePeople+"export: {target: dw, "+mapPeople+"}")
	w.expectRight("people")
	w.exec(`delete from people where age = '51'; update people set age = '0';
		insert into people select (jsonb_populate_record(p, jsonb_build_object('Id', gen_random_uuid()))).* from people p`)
	repair := w.verify("people", "--repair")
	require.Equal(t, []int{1, 1, 1, 3}, []int{repair.Missing, repair.Different, repair.Extra, repair.Repaired})
	w.expect("select age from people order by age", "36", "51")

	w.erase(adaCode)
	w.eventually("select age from people", "51")
	w.expectPeopleHidden(w.rows("table people"))
}

func TestNameFollowsAMasksConditionAndShowsNoMoreThanIt(t *testing.T) {
	w := newWorld(t)
	for key, person := range [][3]string{{"Lovelace", "Lovelace", "no"}, {"Li", "Wei Li", "no"}, {"Okonkwo", "Okonkwo", "yes"}} {
		w.write(object{"code": code(key), "name": person[1], "properties": object{"item.surname": person[0], "item.public": person[2], "item.phone": "555"}})
	}
	w.run("items", `actions: [
			{type: copy_value, field: Name, to: item.label},
			{type: mask, field: item.surname, keep_last: 2, when: {field: item.public, op: equals, value: "no"}},
			{type: set_value, field: item.phone, value: none, when: {field: Name, op: equals, value: Lovelace}}],
		export: {target: dw, mappings: [{source: Name}, {source: item.label, name: label}, {source: item.phone, name: phone}]}`)
	w.expect(`select "Name", label, phone from items order by "OriginEntityCode"`, "********ce ********ce none", "******** ******** 555", "Okonkwo Okonkwo 555")
}

func TestMaskOfTheNameOrTheCodeItselfLeavesNoOtherWayToIt(t *testing.T) {
	w := newWorld(t)
	w.importPeople()
	w.write(object{"code": adaCode, "edges": []object{{"type": "/Knows", "to": bobCode}}})
	w.run("people", `actions: [{type: mask, field: Name}, {type: mask, field: OriginEntityCode}],
		export: {target: dw, edges: [outgoing, incoming], mappings: [{source: DisplayName}, {source: Codes, name: all_codes}]}`)
	w.expectPeopleHidden(w.dump(w.warehouseURL))
	w.expect(`select count(*) from "peopleOutgoingEdges" join "peopleCodes" on "Code" = "ToCode"`, "1")
}

func TestEdgesHideCodesOfRecordsThatTheStreamDoesNotSend(t *testing.T) {
	for name, addPeople := range map[string]func(*world){
		"imported": (*world).importPeople,
		"written": func(w *world) {
			for _, person := range []field.Code{adaCode, bobCode} {
				w.write(object{"code": person, "properties": object{"person.email": person.Key()}})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			addPeople(w)
			w.write(object{"code": "/Shop#import:1", "edges": []object{{"type": "/OwnedBy", "to": adaCode}}},
				object{"code": bobCode, "edges": []object{{"type": "/BuysAt", "to": "/Shop#import:1", "properties": []object{{"name": "login", "value": "bob@example.org"}}}}})
			const spec = `filter: {field: EntityType, op: equals, value: %s}, actions: [{type: mask, field: person.email}], export: {target: dw, edges: [outgoing, incoming]}`
			w.run("shops", spec, "Shop")
			w.run("people", spec, "Person")
			w.expectPeopleHidden(w.dump(w.warehouseURL))
			w.expectNoneOf(w.dump(w.warehouseURL), field.EdgeID("/Shop#import:1", "/OwnedBy", adaCode).String(), field.EdgeID(bobCode, "/BuysAt", "/Shop#import:1").String())
			w.expect(`select "Id" from shops`, field.Code("/Shop#import:1").ID().String())
			w.expect(`select count(*) from "shopsOutgoingEdges" join people on "ToCode" = people."OriginEntityCode"`, "1")
			w.expect(`select count(*) from "shopsIncomingEdges" join "peopleOutgoingEdges" using ("Id")`, "1")

			w.write(object{"code": bobCode, "removeEdges": []object{{"type": "/BuysAt", "to": "/Shop#import:1"}}})
			w.wait("shops")
			w.expect(`select count(*) from "shopsIncomingEdges"`, "0")
		})
	}
}

func TestHiddenEdgeColumnChangesOnlyTheEdges(t *testing.T) {
	w := newWorld(t)
	w.importAs("Order", "no,buyer\n1,ada@example.org\n", "--key", "no", "--edge", "buyer=/PlacedBy:/Person")
	w.run("orders", `actions: [{type: hash, field: order.buyer}], export: {target: dw, edges: [outgoing], mappings: [{source: order.buyer, name: buyer}]}`)
	w.expect(`select orders."Id", "ToCode" = '/Person#import:' || buyer from orders, "ordersOutgoingEdges"`, field.Code("/Order#import:1").ID().String()+" t")

	// PersistHash is not keyed, so it must not be the one that the clear edge gives.
	w.run("unlinked", `actions: [{type: set_value, field: order.buyer, value: %q}], export: {target: dw, edges: [outgoing], mappings: [{source: order.buyer, name: buyer}]}`,
		w.rows("select buyer from orders")[0])
	w.expect(`select orders."PersistHash" = unlinked."PersistHash" from orders join unlinked using (buyer)`, "f")
}

func TestRemovingAMaskGivesCodesAndIdsBack(t *testing.T) {
	w := newWorld(t)
	w.importPeople()
	compacted := w.addKafka("bus")
	for _, actions := range []string{"", hidePeople, ""} {
		w.run("people", actions+"export: {target: bus, "+mapPeople+"}")
		require.Len(t, compacted("people"), 2)
		if actions != "" {
			w.expectPeopleHidden(compacted("people"))
		}
	}
	require.Contains(t, members(compacted("people"), "Id", "OriginEntityCode", "Name"), field.Code(adaCode).ID().String()+" "+adaCode+" Lovelace")
}

func TestQueueThatWaitsUnderAnEarlierDefinitionIsHiddenToo(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("person", "email", "surname", "age")
	const spec = hidePeople + "filter: {field: person.age, op: not_equals, value: '%d'}, export: {target: dw, mode: event_log, " + mapPeople + "}"
	w.run("events", spec, 1)
	w.sluice("stream", "pause", "events")
	w.importPeople()
	w.sluice("records", "delete", adaCode, bobCode) // So the edit finds no record to go by.
	w.run("events", spec, 2)
	w.expect(`select "ChangeType" from events order by "Sequence"`, "Create", "Create", "Delete", "Delete")
	w.expectPeopleHidden(w.rows("table events"))
}

func TestUpgradeSetsRightATargetThatHoldsHiddenValues(t *testing.T) {
	w := newWorld(t)
	w.importAs("Person", "email,surname,age,login\nada@example.org,Lovelace,36,ada@example.org\n", "--key", "email", "--name", "surname")
	w.run("people", "export: {target: dw, mappings: [{source: Name}, {source: person.login, name: login}]}")
	w.run("events", "export: {target: dw, mode: event_log, mappings: [{source: Name}, {source: person.login, name: login}]}")
	w.expect(`select "OriginEntityCode", "Name", login from people`, adaCode+" Lovelace ada@example.org")

	// Version 0.1.0 left this very table, and knew no roles, if the stream masked those two fields.
	own := newOwnDatabase(w)
	require.NoError(t, w.server.Close())
	migration, err := os.ReadFile("../../../migrations/00012_key_roles.sql")
	require.NoError(t, err)
	const masks = `definition = definition || '{"actions": [{"type": "mask", "field": "person.email"}, {"type": "mask", "field": "person.surname"}],
		"keys": [{"name": "person.email", "type": "text"}, {"name": "person.login", "type": "text"}, {"name": "person.surname", "type": "text"}]}'`
	own.exec("set search_path = sluice; drop table key_role; update stream set " + masks +
		"; update reader set unlisted = definition #>> '{export,mode}' = 'event_log', " + masks + ";\n" + string(migration))
	w.moveTo(w.server.Config.DatabaseURL)

	w.eventually(`select "Name", login from people`, "******** ********")
	w.expectPeopleHidden(w.rows("table people"))
	w.sluice("records", "set", adaCode, "person.age=37")
	w.wait("events")
	w.expect(`select "Name" from events where "ChangeType" <> 'Delete' order by "Sequence"`, "Lovelace", "********", "********")
	w.expectNoneOf(w.rows(`select * from events order by "Sequence" offset 1`), "example.org")
}
