package e2e_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/field"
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

func TestImportSaysWhichKeysGiveACodeAndAName(t *testing.T) {
	w := newWorld(t)
	// No comparison of values could tell these: the key is one small number, and few of the names are surnames.
	w.importAs("Member", "no,club\n007,chess\n", "--key", "club", "--key", "no", "--column-type", "no=integer")
	w.importAs("Party", "id,firm\n1,Alder\n2,Birch\n3,Cedar\n", "--key", "id", "--name", "firm")
	w.importAs("Party", "id,surname\n4,Lovelace\n", "--key", "id", "--name", "surname")
	w.run("rows", `actions: [{type: delete_value, field: member.no}, {type: delete_value, field: party.surname}], export: {target: dw, mappings: [{source: Name}]}`)
	w.expect(`select "OriginEntityCode" ~ '^/Member#import:[0-9a-f]{64}$' from rows where "EntityType" = '/Member'`, "t")
	w.expect(`select "OriginEntityCode", "Name" from rows where "EntityType" = '/Party' order by 1`,
		"/Party#import:1 Alder", "/Party#import:2 Birch", "/Party#import:3 Cedar", "/Party#import:4 null")
}

func TestRecordsSinkSaysWhichFieldGivesACode(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("member", "no")
	w.run("rows", `actions: [{type: hash, field: member.no}], export: {target: dw, mappings: [{source: member.no, name: no}]}`)
	w.addRESTStream("members", "no=string")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "members", %s})`, propertiesOf("entity_type=/Member", "key=no"))
	w.do(`activateConnection(id: "golden")`)
	w.ingest("members", `{"no": "7"}`)
	w.caughtUp("golden")
	w.wait("rows")
	w.expect(`select "OriginEntityCode" = '/Member#import:' || no from rows`, "t")
}

func TestHiddenValuesAreFoundInRecordsThatAreWrittenByMutation(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("item", "secret", "n")
	w.run("items", `actions: [{type: mask, field: item.secret}], export: {target: dw, mode: event_log, codes: true, edges: [outgoing],
		mappings: [{source: Name}, {source: DisplayName}, {source: Aliases}, {source: Codes, name: all_codes}, {source: item.n, name: n}]}`)
	write := func(secret string, record object) {
		record["properties"] = object{"item.secret": secret, "item.n": record["code"].(string)[1:2]}
		w.write(record)
		w.wait("items")
	}
	write("Ada@Example.org", object{"code": "/A#crm:ada@example.org"})
	write("Lovelace", object{"code": "/B#crm:uk|lovelace|1815"})
	write("Großmann", object{"code": "/C#crm:1", "name": "Dr Eva GROSSMANN"})
	write("Okonkwo", object{"code": "/D#crm:1", "name": "Account 1", "displayName": "okonkwo"})
	write("Tanaka", object{"code": "/E#crm:1", "aliases": []string{"Mr Tanaka", "The Boss"}})
	write("Novak", object{"code": "/F#crm:1", "codes": []string{"/F#erp:novak", "/F#hr:77"}})
	write("Haddad", object{"code": "/G#crm:1", "edges": []object{{"type": "/Knows", "to": "/H#crm:haddad"}}})
	write("Iyer", object{"code": "/I#crm:1", "edges": []object{{"type": "/Paid", "to": "/Shop#crm:9", "properties": []object{{"name": "by", "value": "Iyer"}, {"name": "with", "value": "cash"}}}}})

	sent := w.dump(w.warehouseURL)
	w.expectNoneOf(sent, "example.org", "Lovelace", "GROSSMANN", "Okonkwo", "Tanaka", "Novak", "Haddad", "Iyer",
		field.Code("/A#crm:ada@example.org").ID().String(), field.EdgeID("/G#crm:1", "/Knows", "/H#crm:haddad").String())
	for _, kept := range []string{"/c#crm:1", "account 1", "the boss", "/f#hr:77", "/shop#crm:9", "cash"} {
		require.Contains(t, sent, kept)
	}
	w.expect(`select string_agg(n, '' order by "Sequence") from items where "ChangeType" = 'Create'`, "ABCDEFGI")
}

func TestOneIdentifierAmongManyRecordsIsHidden(t *testing.T) {
	w := newWorld(t)
	var records []object
	for n := range 1200 {
		records = append(records, object{"code": code(n), "name": "Desk", "properties": object{"item.mail": fmt.Sprintf("p%d@example.org", n)}})
	}
	records[1103]["name"], records[1157]["code"] = "Desk <p1103@example.org>", code("p1157@example.org")
	w.write(records...)
	w.run("items", `actions: [{type: mask, field: item.mail}], export: {target: dw, mode: event_log, mappings: [{source: Name}]}`)
	w.expectNoneOf(w.rows("table items"), "example.org")
	w.expect(`select "Name", count(distinct "Id") from items group by 1 order by 2`, "******** 1", "Desk 1199")
}

func TestValuesThatAreEqualByChanceChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.declareTexts("item", "age", "city", "region", "vip", "barred")
	w.run("items", `actions: [{type: mask, field: item.age}, {type: mask, field: item.region}, {type: mask, field: item.vip}],
		export: {target: dw, mappings: [{source: Name}, {source: item.city, name: city}, {source: item.barred, name: barred}]}`)
	w.set(42, "age", "42")
	w.wait("items")
	w.expect(`select "Id", "OriginEntityCode" from items`, field.Code(code(42)).ID().String()+" "+code(42))

	// The first city is all that there is to go by, until others show that it was chance.
	place := func(key int, city, region string) {
		w.write(object{"code": code(key), "name": city, "properties": object{"item.city": city, "item.region": region, "item.vip": "false", "item.barred": "false"}})
		w.wait("items")
	}
	const cities = `select "Name", city, barred from items where barred is not null order by "OriginEntityCode"`
	place(1, "Berlin", "Berlin")
	w.expect(cities, "******** ******** false")
	place(2, "Munich", "Bavaria")
	place(3, "Kassel", "Hesse")
	w.expect(cities, "Berlin Berlin false", "Munich Munich false", "Kassel Kassel false")
	place(4, "Dresden", "Saxony")
	place(5, "Hamburg", "Hamburg")
	w.expect(`select "Name", city from items where "OriginEntityCode" like '%:5'`, "Hamburg Hamburg")
	require.Contains(t, w.stream("items", "warnings").String(), `item.region is masked, but its value still goes out through the column \"city\" in some records`)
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
	migration, err := os.ReadFile("../../migrations/00012_key_roles.sql")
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
