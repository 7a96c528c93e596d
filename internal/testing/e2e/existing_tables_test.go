package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	createAccounts = `create table accounts (id serial primary key, no int not null unique, label varchar(9), city text, note text not null default 'new');
		insert into accounts (no, label, note) values (1, 'old', 'theirs'), (9, 'old', 'theirs')`
	selectAccounts = "select no, label, note from accounts order by no"
	foreignAccount = "9 old theirs"
)

// intoAccounts is the spec of a stream into the table accounts. settings follow match_on.
func intoAccounts(filter, settings string) string {
	return fmt.Sprintf(`filter: {field: item.no, op: %s}, export: {target: dw, name: accounts, match_on: [no]%s,
		mappings: [{source: item.no, name: no}, {source: item.label, name: label}]}`, filter, settings)
}

func TestStreamKeepsColumnsOfAnExistingTable(t *testing.T) {
	w := newWorld(t)
	w.exec(createAccounts)
	w.set("a", "no", 1, "label", "Ada")
	w.set("b", "no", 2, "label", "Bob")
	w.set("c", "no", 3, "label", "Cy")
	has := func(parked int, rows ...string) {
		t.Helper()
		w.wait("crm")
		w.expect(selectAccounts, rows...)
		require.Equal(t, fmt.Sprint(parked), w.stream("crm", "failed").At("failed").String())
	}
	plan := func(spec string) string {
		t.Helper()
		stdout, stderr, ok := w.try(streamDocument("crm", spec), "plan", "-")
		require.True(t, ok, stderr)
		return stdout
	}

	require.Regexp(t, `1 rows of table "accounts" have values that this stream did not write.*: label`, w.define("crm", intoAccounts("exists", "")))
	require.Contains(t, plan(intoAccounts("less, value: 3", "")), "1 added, 1 changed, 0 removed")
	require.Regexp(t, `match_on: \[("no"|no)\]\s+on_leave: delete_own`, w.sluice("query"))
	w.sluice("stream", "start", "crm")
	has(0, "1 Ada theirs", "2 Bob new", "3 Cy new", foreignAccount)

	// A clash parks the record that was there first too, outlasts an edit, and ends by itself.
	w.set("d", "no", 2, "label", "Dee")
	has(2, "1 Ada theirs", "2 Bob new", "3 Cy new", foreignAccount)
	require.Contains(t, w.sluice("stream", "explain", "crm", code("b")), "another record has the same no")
	w.define("crm", intoAccounts("not_equals, value: 3", ""))
	has(2, "1 Ada theirs", "2 Bob new", foreignAccount)
	w.set("b", "no", 4)
	has(0, "1 Ada theirs", "2 Dee new", "4 Bob new", foreignAccount)

	// A record that has gone while the stream was stopped leaves its row. The others' rows are not written.
	w.sluice("stream", "stop", "crm")
	w.remove("d")
	written := w.rows("select xmin from accounts where no in (1, 4) order by no")
	w.sluice("stream", "start", "crm")
	has(0, "1 Ada theirs", "4 Bob new", foreignAccount)
	w.expect("select xmin from accounts where no in (1, 4) order by no", written...)

	w.exec("update accounts set note = 'edited', city = 'Oslo' where no = 1; insert into accounts (no) values (7)")
	w.sluice("stream", "verify", "crm")
	w.exec("update accounts set label = 'wrong' where no = 1; delete from accounts where no in (4, 7)")
	w.refused("stream", "verify", "crm")
	w.sluice("stream", "verify", "crm", "--repair")
	has(0, "1 Ada edited", "4 Bob new", foreignAccount)

	// A column that goes stops the stream until it is back.
	w.exec("alter table accounts rename label to caption")
	w.set("a", "label", "Al")
	w.until("the stream says why it is stuck", func() bool {
		_, stderr, _ := w.try("", "stream", "wait", "crm", "--timeout", "10ms")
		return strings.Contains(stderr, `has no column "label"`)
	})
	w.exec("alter table accounts rename caption to label")
	has(0, "1 Al edited", "4 Bob new", foreignAccount)

	require.Regexp(t, `(?s)0 added, 0 changed, 2 removed.*1 rows of table "accounts" that Sluice did not insert are deleted`,
		plan(intoAccounts("equals, value: 0", ", on_leave: delete")))
	require.Contains(t, plan(intoAccounts("equals, value: 0", ", on_leave: clear")), "have their mapped columns cleared")

	require.Contains(t, w.sluice("records", "erase", code("a"), "--yes"), "the rest of its row in table accounts")
	has(0, "1 null edited", "4 Bob new", foreignAccount)

	// A row that its owner makes later is filled at the next recheck.
	w.define("crm", intoAccounts("exists", ", insert: false"))
	has(0, "1 null edited", "4 Bob new", foreignAccount)
	w.exec("insert into accounts (no, note) values (3, 'late')")
	newOwnDatabase(w).exec("update reader set recall_at = now() where recall_at is not null")
	has(0, "1 null edited", "3 Cy late", "4 Bob new", foreignAccount)

	w.sluice("stream", "delete", "crm", "--drop-data")
	w.expect(selectAccounts, "1 null edited", "3 Cy late", foreignAccount)
	w.expect("select count(*) from pg_tables where tablename like 'sluice_ledger%'", "0")
}

func TestNewMaskReachesEveryRowOfAnExistingTable(t *testing.T) {
	w := newWorld(t)
	w.exec(createAccounts)
	w.set("a", "no", 1, "label", "Ada")
	w.set("b", "no", 2, "label", "Bob")
	w.set("c", "no", 3, "label", "Cy")
	w.run("crm", intoAccounts("exists", ""))
	w.remove("a")
	w.set("d", "no", 2, "label", "Dee")
	w.wait("crm")
	plan := w.define("crm", "actions: [{type: mask, field: item.label}], "+intoAccounts("exists", ""))
	require.Contains(t, plan, "lose the values that are now hidden: label")
	w.wait("crm")
	w.expect(selectAccounts, "1 null theirs", "2 null new", "3 ******** new", foreignAccount)
}

func TestRelatedListsGoIntoAnExistingTable(t *testing.T) {
	w := newWorld(t)
	w.exec("create table accounts (no int primary key, rep text, as_array numeric(9,2)[], as_json jsonb, as_text text)")
	link := func(key, edgeType, to string, properties object) {
		t.Helper()
		w.write(object{"code": code(key), "properties": properties, "edges": []object{{"type": edgeType, "to": code(to)}}})
	}
	w.set("rep", "email", "rep@example.org")
	link("a", "/ServedBy", "rep", object{"item.no": 1})
	link("first", "/BilledTo", "a", object{"item.total": 1.98})
	w.run("crm", `filter: {field: item.no, op: exists}, export: {target: dw, name: accounts, match_on: [no], mappings: [
		{source: item.no, name: no}, {source: /ServedBy->item.email, name: rep}, {source: /BilledTo<-item.total, name: as_array},
		{source: /BilledTo<-item.total, name: as_json}, {source: /BilledTo<-item.total, name: as_text}]}`)
	link("second", "/BilledTo", "a", object{"item.total": 3.5})
	w.wait("crm")
	w.expect("table accounts", "1 rep@example.org {1.98,3.50} [1.98, 3.5] [1.98,3.5]")
	w.sluice("stream", "verify", "crm")
}

func TestSavingChecksAnExistingTable(t *testing.T) {
	w := newWorld(t)
	w.exec(createAccounts)
	w.set("a", "no", 1, "label", "Ada")
	w.define("own", "export: {target: dw, name: own, mappings: [{source: item.no, name: no}]}")
	w.define("crm", intoAccounts("exists", ""))
	const number = "{source: item.no, name: no}"
	for export, refusal := range map[string]string{
		"name: accounts": `set match_on.*choose another name.*take_over`,
		"name: accounts, match_on: [nr], mappings: [" + number + "]":                                    `match_on.*did you mean "no"`,
		"name: accounts, match_on: [no], mappings: [" + number + ", {source: item.label, name: cty}]":   `mappings\[1\].*no column "cty"`,
		"name: accounts, match_on: [no], mappings: [" + number + ", {source: item.label, name: label}]": `stream "crm" already writes column "label"`,
		"name: accounts, match_on: [city], mappings: [{source: item.label, name: city}]":                `(?s)no unique index on \(city\).*column "no" .* needs a value`,
		"name: accounts, match_on: [no], mode: event_log, mappings: [" + number + "]":                   `needs the mode synchronized`,
		"name: accounts, match_on: [no], take_over: true, mappings: [" + number + "]":                   `choose one`,
		"name: accounts, match_on: [no], on_leave: drop, mappings: [" + number + "]":                    `on_leave.*not one of`,
		"name: own, match_on: [no], mappings: [" + number + "]":                                         `belongs to stream "own"`,
		"name: other, on_leave: keep": `name its key in match_on`,
	} {
		require.Regexp(t, refusal, w.applyRefused("%s", streamDocument("next", "export: {target: dw, "+export+"}")))
	}
	const cities = "export: {target: dw, name: accounts, match_on: [no], mappings: [" + number + ", {source: item.label, name: city}]}"
	table := w.Query(t, `{ target(id: "dw") { table(name: "accounts") { uniqueKeys columns { name required } } } }`).At("table")
	require.Equal(t, []string{"false", "true", "false", "false", "false"}, table.At("columns").Each("required"))
	require.Equal(t, "no", table.At("uniqueKeys.1.0").String())

	steward := *w
	steward.Client = w.server.NewUser(t, "sam", "steward")
	require.Contains(t, steward.applyRefused("%s", streamDocument("cities", cities)), "writing to an existing table")
	w.addRESTStream("rows", "no=int primary key", "city=string")
	require.Contains(t, steward.refused("connection", "create", "--name", "out", "--target", "dw", "--stream-id", "rows",
		"--prop", "table=accounts", "--prop", "match_on=no"), "writing to an existing table")

	// Two streams share the table, and the API takes the same settings.
	w.do(`createStream(input: {name: "cities", export: {target: "dw", name: "accounts", matchOn: ["no"], onLeave: CLEAR, insert: false,
		mappings: [{source: "item.no", name: "no"}, {source: "item.label", name: "city"}]}})`)
	require.Equal(t, "CLEAR", w.stream("cities", "export { onLeave }").At("export.onLeave").String())
	w.sluice("stream", "start", "crm", "cities")
	w.wait("crm", "cities")
	w.expect("select label, city from accounts where no = 1", "Ada Ada")
	w.remove("a")
	w.wait("crm", "cities")
	w.expect("select label, city from accounts where no = 1", "Ada null")
}

func TestSinkKeepsColumnsOfAnExistingTable(t *testing.T) {
	w := newWorld(t)
	w.exec(createAccounts)
	w.addRESTStream("clicks", "no=int")
	w.addRESTStream("labels", "city=string primary key", "no=int", "label=string")
	create := func(stream string) []string {
		return []string{"connection", "create", "--name", "out", "--target", "dw", "--stream-id", stream, "--prop", "table=accounts", "--prop", "match_on=no"}
	}
	has := func(rows ...string) {
		t.Helper()
		w.caughtUp("out")
		w.expect(selectAccounts, rows...)
	}
	require.Contains(t, w.refused(create("clicks")...), "needs a change stream")
	_, notices, ok := w.try("", create("labels")...)
	require.True(t, ok, notices)
	require.Contains(t, notices, "these columns are overwritten, whoever wrote them: city, label")
	w.sluice("connection", "activate", "out")
	w.ingest("labels", `{"city": "c11", "no": 1, "label": "Ada"}`, `{"city": "c12", "no": 2, "label": "Bob"}`)
	has("1 Ada theirs", "2 Bob new", foreignAccount)
	w.ingest("labels", `{"city": "c13", "no": 2, "label": "Cy"}`)
	has("1 Ada theirs", "2 Bob new", foreignAccount)
	w.ingest("labels", `{"city": "c12", "no": 3, "label": "Bob"}`)
	has("1 Ada theirs", "2 Cy new", "3 Bob new", foreignAccount)

	w.sluice("connection", "update", "out", "--prop", "on_leave=clear")
	w.ingest("labels", `{"city": "c11", "no": 4, "label": "Ada"}`)
	has("1 null theirs", "2 Cy new", "3 Bob new", "4 Ada new", foreignAccount)

	// The stream cannot gain a field that the table lacks.
	w.do(`deactivateConnection(id: "labels")`)
	require.Contains(t, w.refusal("%s", reshaping("labels", "city=string primary key", "no=int", "label=string", "age=int")), `no column "age"`)
}

func TestErasureClearsTheRowsThatASinkHasFound(t *testing.T) {
	w := newWorld(t)
	w.exec(`create table homes ("Id" uuid, n bigint primary key, street text, note text); insert into homes (n, note) values (1, 'theirs')`)
	w.addPeople()
	w.addPipeline("streets", "SELECT Id, n, street FROM people")
	w.addTableSink("homes", "streets", "match_on=n")
	w.processed("streets")
	w.caughtUp("homes")
	w.expect("select n, street, note from homes order by n", "1 zyx-old 1 theirs", "2 Elm 2 null", "3 Oak 3 null")

	require.Contains(t, w.sluice("records", "erase", code(1), "--yes"), "the rest of its row in table homes")
	w.sluice("records", "erase", code(2), "--yes")
	w.eventually("select n, street, note from homes order by n", "1 null theirs", "3 Oak 3 null")
}
