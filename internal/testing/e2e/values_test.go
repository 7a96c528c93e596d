package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBigIntegersKeepEveryDigit(t *testing.T) {
	w := newWorld(t)
	w.Mutate(t, `mutation ($b: Object = {item: {n: 9007199254740992}}) { writeRecords(input: [
		{code: "/Item#test:A", properties: {item: {n: 9007199254740993, wide: 123456789012345678901234567890.10}}},
		{code: "/Item#test:B", properties: $b}]) { `+userErrors+` } }`)
	preview := w.Query(t, `{ records(filter: {field: "item.n", op: EQUALS, value: 9007199254740993}) { totalCount nodes { properties { value } } } }`)
	require.Equal(t, 1, preview.At("totalCount").Int())
	require.Equal(t, []string{"9007199254740993", "123456789012345678901234567890.10"}, preview.At("nodes.0.properties").Each("value"))

	w.run("items", `filter: {field: item.n, op: equals, value: 9007199254740993}, `+itemsSpec("synchronized"))
	w.expect(mirror, "A 9007199254740993")
}

func TestValuesArriveUnchangedByLoadAndLive(t *testing.T) {
	w := newWorld(t)
	w.apply(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {amount: number, at: datetime, text: text, day: date, ok: boolean, doc: json}}}`)
	long := strings.Repeat("a", 3999) + "😀"
	write := func(prefix string) {
		w.set(prefix+"1", "amount", json.Number("19.99"), "at", "2026-12-31T23:59:59.999999Z", "text", "Łódź 東京 🏭", "ok", true)
		w.set(prefix+"2", "amount", "1.15", "at", "9999-12-31T23:59:59.999999Z", "text", `\u0000`, "day", "0001-01-01")
		w.set(prefix+"3", "amount", json.Number("12345678901234567.89"), "at", "0001-01-01T00:00:00Z", "text", "", "doc", object{"n": json.Number("1.10")})
		w.set(prefix+"4", "text", long)
	}
	write("load")
	w.run("items", `export: {target: dw, auto_select: true}`)
	write("live")
	w.wait("items")
	for _, path := range []string{"load", "live"} {
		w.expect(`select "item.amount", "item.at" at time zone 'UTC', "item.text", "item.ok", "item.day", "item.doc" from items
			where "OriginEntityCode" like '%`+path+`_' order by "OriginEntityCode"`,
			"19.99 2026-12-31 23:59:59.999999 Łódź 東京 🏭 t null null",
			`1.15 9999-12-31 23:59:59.999999 \u0000 null 0001-01-01 null`,
			`12345678901234567.89 0001-01-01 00:00:00  null null {"n": 1.10}`,
			"null null "+long+" null null null")
	}
}

func TestBadValueRefusesItsBatchAndNamesRecordKeyAndValue(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1)
	refusals := w.Query(t, `mutation ($input: [RecordInput!]!) { writeRecords(input: $input) { `+userErrors+` } }`, "input", []object{
		{"code": code("good"), "properties": object{"item.fresh": "x"}},
		{"code": code("nul"), "name": "Ac\x00me"},
		{"code": code("misfit"), "properties": object{"item.n": "twelve"}},
	}).At("userErrors")
	require.Equal(t, []string{`["input","1","name"]`, `["input","2","properties","item.n"]`}, refusals.Each("field"))
	require.Regexp(t, `/Item#test:nul.*NUL`, refusals.At("0.message").String())
	require.Regexp(t, `/Item#test:misfit.*item\.n.*"twelve"`, refusals.At("1.message").String())
	require.Equal(t, 1, w.Query(t, "{ records { totalCount } }").At("totalCount").Int())
	require.Empty(t, w.Query(t, `{ fields(search: "fresh") { name } }`).Items())
}

func TestKeysThatDifferInCaseOrSpacesStayApart(t *testing.T) {
	w := newWorld(t)
	for _, key := range []string{"ab1", "AB1", "ab1 "} {
		w.write(object{"code": code(key), "edges": []object{{"type": "/To", "to": code("ab1")}, {"type": "/To", "to": code("ab1 ")}}})
	}
	w.run("items", `export: {target: dw, edges: [outgoing, incoming]}`)
	counts := `select (select count(*) from items), (select count(*) from "itemsOutgoingEdges"), (select count(*) from "itemsIncomingEdges")`
	w.expect(counts, "3 6 6")
	w.remove("AB1")
	w.wait("items")
	w.expect(counts, "2 4 4")
}

func TestThousandsOfDeletesAtOnce(t *testing.T) {
	w := newWorld(t)
	w.fill(2100)
	w.run("items", itemsSpec("synchronized"))
	var codes []string
	for n := 2; n <= 2100; n++ {
		codes = append(codes, code(n))
	}
	w.Mutate(t, `mutation ($ids: [ID!]!) { deleteRecords(ids: $ids) { `+userErrors+` } }`, "ids", codes)
	w.wait("items")
	w.expect(mirror, "1 1")
}

func TestRecordLeavesAndEntersTheFilter(t *testing.T) {
	w := newWorld(t)
	w.set("A", "status", "active", "n", 1)
	const active = `filter: {field: item.status, op: equals, value: active}, `
	w.run("items", active+itemsSpec("synchronized"))
	w.run("log", active+itemsSpec("event_log"))
	for i, status := range []any{"closed", "active", nil} {
		w.set("A", "status", status, "n", i+2)
		w.wait("items", "log")
		require.Len(t, w.rows(mirror), i%2)
	}
	w.expect(`select "ChangeType", n, "PersistHash" is null from log order by "Sequence"`, "Insert 1 f", "Delete null t", "Insert 3 f", "Delete null t")
}

func TestChangingAKeysTypeReprocessesOrChangesNothing(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", "007")
	w.set(2, "n", "seven")
	w.run("items", itemsSpec("synchronized"))
	require.Regexp(t, `/Item#test:2.*"seven"`, w.refused("vocabulary", "set-type", "item.n", "integer"))
	w.wait("items")
	w.expect(mirror, "1 007", "2 seven")

	w.set(2, "n", "7")
	w.define("other", `filter: {field: item.n, op: matches, value: "^0"}`)
	require.Contains(t, w.refused("vocabulary", "set-type", "item.n", "boolean"), "cannot become boolean")
	require.Contains(t, w.refused("vocabulary", "set-type", "item.n", "json"), "cannot become json")
	require.Contains(t, w.refused("vocabulary", "set-type", "item.n", "integer"), `stream "other"`)
	w.sluice("stream", "delete", "other")
	w.sluice("vocabulary", "set-type", "item.n", "integer", "--yes")
	w.wait("items")
	w.expect(`select pg_typeof(n), sum(n) from items group by 1`, "bigint 14")
}

func TestMaskedValuesLeaveByNoSideDoor(t *testing.T) {
	w := newWorld(t)
	const secret = "orders@alder.example"
	w.fill(600) // More than a sample, and none with the masked field.
	w.write(object{"code": code(1), "name": "Desk <" + secret + ">", "properties": object{"item.mail": secret, "item.n": 1}})
	const masked = `actions: [{type: mask, field: item.mail}], export: {target: dw, mappings: [{source: item.mail, name: mail}%s]}`
	w.run("named", masked, ", {source: Name}")
	w.expect(`select "Name" from named where mail is not null`, "********")
	require.NotContains(t, w.define("items", masked, ""), "masked")

	w.run("items", masked, "")
	hash := w.rows(`select "PersistHash" from items where mail is not null`)
	w.set(1, "mail", "sales@alder.example")
	w.wait("items")
	w.expect(`select "PersistVersion", "PersistHash" from items where mail is not null`, "3 "+hash[0])

	w.set(1, "mail", secret)
	w.run("failing", `actions: [{type: normalize_date, field: item.mail}, {type: mask, field: item.mail}], export: {target: dw, auto_select: true}`)
	views := w.stream("failing", "failed parkedRecords { nodes { reason } } log { nodes { message } } data { nodes { values error } }")
	require.Equal(t, 1, views.At("failed").Int())
	require.Contains(t, views.At("parkedRecords").String(), "normalize_date")
	require.NotContains(t, views.String(), secret)
}

func TestAutoSelectNeverAddsALaterKey(t *testing.T) {
	w := newWorld(t)
	w.set(1, "n", 1)
	w.write(object{"code": "/Other#test:1", "properties": object{"other.n": 1}})
	w.run("items", `filter: {field: EntityType, op: equals, value: Item}, export: {target: dw, auto_select: true}`)
	w.set(1, "secret", "x")
	require.Regexp(t, `(?s)unchanged.*appeared after.*item\.secret`,
		w.define("items", `filter: {field: EntityType, op: equals, value: Item}, export: {target: dw, auto_select: true}`))
	w.sluice("stream", "reprocess", "items")
	w.wait("items")
	w.expect(`select column_name from information_schema.columns where table_name = 'items' and column_name like '%.%'`, "item.n")
	require.Equal(t, []string{"Name", "n (item)", "n (other)"}, w.Query(t, `{ fields(search: "n", first: 3) { label } }`).Each("label"))
}
