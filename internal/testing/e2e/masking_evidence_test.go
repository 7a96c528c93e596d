package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

// These test how a stream learns which parts of its records a hidden field gives.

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
