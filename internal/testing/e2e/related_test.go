package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	ofCustomers = "{field: EntityType, op: equals, value: /Customer}"
	repAndBills = `mappings: [{source: "/ServedBy->employee.Email", name: rep}, {source: "/BilledTo<-invoice.Total", name: totals}]`
)

func employeeRecord(key int, email string) object {
	return object{"code": fmt.Sprint("/Employee#test:", key), "properties": object{"employee.Email": email}}
}

func customerRecord(key, servedBy int) object {
	return object{
		"code": fmt.Sprint("/Customer#test:", key), "properties": object{"customer.n": key},
		"clearEdgeTypes": []string{"/ServedBy"}, "edges": []object{{"type": "/ServedBy", "to": fmt.Sprint("/Employee#test:", servedBy)}},
	}
}

func invoiceRecord(key, billedTo int, total any) object {
	return object{
		"code": fmt.Sprint("/Invoice#test:", key), "properties": object{"invoice.Total": total},
		"edges": []object{{"type": "/BilledTo", "to": fmt.Sprint("/Customer#test:", billedTo)}},
	}
}

func newSalesWorld(t *testing.T) *world {
	w := newWorld(t)
	w.write(employeeRecord(1, "jane@example.com"), employeeRecord(2, "steve@example.com"), customerRecord(1, 1), customerRecord(2, 2), customerRecord(3, 9),
		invoiceRecord(1, 1, 1.98), invoiceRecord(2, 1, 13.86), invoiceRecord(3, 2, 5))
	return w
}

func TestRelatedFieldsInEveryView(t *testing.T) {
	w := newSalesWorld(t)
	const table = `select "OriginEntityCode", rep, totals from accounts order by 1`

	warnings := w.define("direct", `filter: %s, export: {target: dw, mappings: [{source: customer.n}, {source: employee.Email}, {source: "/SrvedBy->Name"}]}`, ofCustomers)
	require.Contains(t, warnings, "No matching record has employee.Email, so its column is empty. Related records have it: map /ServedBy->employee.Email.")
	require.Contains(t, warnings, "No matching record has /SrvedBy->Name")
	require.NotContains(t, warnings, "customer.n")
	for source, message := range map[string]string{
		"ServedBy->employee.Email":  `write this related field as "/ServedBy->employee.Email"`,
		"/ServedBy->employee.Emial": "employee.Email",
		"/BilledTo<-Tags":           "list of lists",
		"/A->/B->Name":              "follows one edge",
	} {
		require.Contains(t, w.applyRefused(streamDocument("bad", `export: {target: dw, mappings: [{source: %q}]}`), source), message)
	}
	offered := w.Query(t, "{ relatedFields { name } }").String()
	require.Contains(t, offered, "employee.Email")
	require.Contains(t, offered, "invoice.Total")

	w.run("accounts", "filter: %s, export: {target: dw, %s}", ofCustomers, repAndBills)
	w.expect(table, "/Customer#test:1 jane@example.com [1.98, 13.86]", "/Customer#test:2 steve@example.com [5]", "/Customer#test:3 null null")
	require.Contains(t, w.sluice("stream", "data", "accounts"), "jane@example.com")

	w.write(object{"code": "/Employee#test:1", "properties": object{"employee.Phone": "555"}})
	w.wait("accounts")
	require.JSONEq(t, `{"exported": 3}`, w.stream("accounts", "exported").String(), "no stream uses the phone")

	w.sluice("stream", "pause", "accounts")
	w.write(employeeRecord(9, "nina@example.com"))
	require.JSONEq(t, `{"backlog": 1}`, w.stream("accounts", "backlog").String())
	explanation := w.sluice("stream", "explain", "accounts", "/Customer#test:3")
	require.Contains(t, explanation, "nina@example.com")
	require.Contains(t, explanation, "waits for the stream")

	// The edit finds the far record's change in the queue.
	edited := fmt.Sprintf(`filter: {all: [%s, {field: "/ServedBy->employee.Email", op: not_begins_with, value: STEVE}]}, export: {target: dw, %s}`,
		ofCustomers, repAndBills)
	plan, _, _ := w.try(streamDocument("accounts", edited), "plan", "-", "-o", "json")
	require.Contains(t, plan, `"removed":1`)
	w.define("accounts", "%s", edited)
	w.sluice("stream", "start", "accounts")
	w.wait("accounts")
	w.expect(table, "/Customer#test:1 jane@example.com [1.98, 13.86]", "/Customer#test:3 nina@example.com null")

	w.exec("update accounts set rep = 'wrong'")
	w.refused("stream", "verify", "accounts")
	w.sluice("stream", "verify", "accounts", "--repair")
	w.expect(table, "/Customer#test:1 jane@example.com [1.98, 13.86]", "/Customer#test:3 nina@example.com null")

	var invoices []object
	for key := range 999 {
		invoices = append(invoices, invoiceRecord(100+key, 1, 1))
	}
	w.write(invoices...)
	w.wait("accounts")
	require.Contains(t, w.sluice("stream", "explain", "accounts", "/Customer#test:1"), "the list /BilledTo<-invoice.Total has more than 1000 values")
	require.JSONEq(t, `{"failed": 1}`, w.stream("accounts", "failed").String())
	w.sluice("records", "delete", "/Invoice#test:1")
	w.wait("accounts")
	w.expect(`select jsonb_array_length(totals) from accounts where totals is not null`, "1000")
	require.JSONEq(t, `{"failed": 0}`, w.stream("accounts", "failed").String())
}

func TestALargeFanOutGoesOnWhereItStopped(t *testing.T) {
	w := newWorld(t)
	const customers = 2500
	records := []object{employeeRecord(1, "old")}
	for key := range customers {
		records = append(records, customerRecord(key, 1))
	}
	w.write(records...)
	w.run("log", `filter: %s, export: {target: dw, mode: event_log, mappings: [{source: "/ServedBy->employee.Email", name: rep}]}`, ofCustomers)
	w.run("mirror", `filter: %s, export: {target: dw, mappings: [{source: "/ServedBy->employee.Email", name: rep}]}`, ofCustomers)
	// Each table fails after the fan-out's first page.
	w.exec(`create function fail() returns trigger language plpgsql as $$ declare sent bigint; begin
			execute format('select count(*) from %I where rep = $1', tg_table_name) into sent using 'new';
			if sent > 0 then perform no_such_function(); end if;
			return null; end $$;
		create trigger fail before insert on log execute function fail();
		create trigger fail before insert on mirror execute function fail()`)
	w.write(employeeRecord(1, "new"))
	w.eventually("select (select count(distinct rep) from log), count(distinct rep) from mirror", "2 2")
	w.refused("stream", "wait", "mirror", "--timeout", "1s")
	w.expect("select count(distinct rep) from mirror", "2")
	w.sluice("stream", "pause", "mirror")
	w.sluice("stream", "verify", "mirror")

	w.exec("drop function fail cascade")
	w.sluice("stream", "start", "mirror")
	w.wait("log", "mirror")
	w.expect(`select rep, count(*) from mirror group by 1`, fmt.Sprint("new ", customers))
	w.expect(`select count(*), count(distinct "Id"), count(distinct "EventId") from log where rep = 'new'`, fmt.Sprint(customers, customers, customers))
}

func TestMasksCoverRelatedFields(t *testing.T) {
	w := newSalesWorld(t)
	w.run("masked", `filter: %s, actions: [{type: mask, field: "/ServedBy->employee.Email"}, {type: mask, field: "/BilledTo<-invoice.Total"}],
		export: {target: dw, %s}`, ofCustomers, repAndBills)
	w.expect(`select rep, totals from masked order by "OriginEntityCode"`, `******** ["********", "********"]`, `******** ["********"]`, "null null")

	refusal := w.applyRefused(streamDocument("own", `actions: [{type: mask, field: employee.Email}], export: {target: dw, %s}`), repAndBills)
	require.Contains(t, refusal, "/ServedBy->employee.Email is a copy of employee.Email, which is hidden")

	// The address gives these records their codes and names.
	_, stderr, ok := w.try("Email\nolga@example.com\n", "records", "import", "-", "--format", "csv", "--type", "/Agent", "--key", "Email", "--name", "Email")
	require.True(t, ok, stderr)
	w.write(object{"code": "/Customer#test:4", "edges": []object{{"type": "/Via", "to": "/Agent#import:olga@example.com"}}})
	w.run("agents", `filter: %s, actions: [{type: mask, field: "/Via->agent.Email"}], export: {target: dw,
		mappings: [{source: "/Via->agent.Email"}, {source: "/Via->Name", name: agent}, {source: "/Via->OriginEntityCode"}]}`, ofCustomers)
	w.expect("select agent from agents where agent is not null", "********")
	w.expect("select count(*) from agents a where a::text like '%olga%'", "0")
}

func TestErasureTakesBorrowedValuesOutOfOtherRows(t *testing.T) {
	w := newSalesWorld(t)
	const served = `filter: {field: "/ServedBy->employee.Email", op: contains, value: jane}`
	w.apply("{kind: target, metadata: {name: inner}, spec: {connector: stream}}")
	w.run("accounts", "filter: %s, export: {target: dw, %s}", ofCustomers, repAndBills)
	w.run("inside", "filter: %s, export: {target: inner, name: rows, %s}", ofCustomers, repAndBills)
	w.run("janes", "%s, export: {target: dw, %s}", served, repAndBills)
	w.run("log", "%s, export: {target: dw, mode: event_log, %s}", served, repAndBills)
	w.exec("alter table log add check (totals::text not like '%77%')")
	w.write(invoiceRecord(4, 1, 77))
	w.wait("log", "inside")
	own := newOwnDatabase(w)
	const holding = `select (select count(*) from sluice.parked p where p::text like '%jane@%') > 0, (select count(*) from sluice.data_entry e where e::text like '%jane@%') > 0`
	own.expect(holding, "t t")

	report := w.sluice("records", "erase", "/Employee#test:1", "--yes")
	require.Contains(t, report, "other records' related fields in table accounts in dw")
	require.Contains(t, report, "other records' related fields in table log in dw")
	w.sluice("records", "erase", "/Invoice#test:3", "--yes")
	w.wait("accounts", "inside", "janes", "log")
	own.expect(holding, "f f")
	w.expect(`select rep, totals from accounts order by "OriginEntityCode"`, "null [1.98, 13.86, 77]", "steve@example.com null", "null null")
	w.expect("select count(*) from janes", "0")
	require.Contains(t, w.sluice("stream", "data", "inside"), "13.86")

	w.exec("alter table log drop constraint log_totals_check")
	w.sluice("stream", "retry", "log")
	w.wait("log")
	w.expect(`select "OriginEntityCode", "ChangeType", rep from log order by "Sequence"`,
		"/Customer#test:1 Insert jane@example.com", "/Customer#test:1 Update null", "/Customer#test:1 Delete null")
}

func TestRecordsEnterAndLeaveAsTimePasses(t *testing.T) {
	w := newWorld(t)
	w.apply(`{kind: vocabulary, metadata: {name: item}, spec: {keys: {at: datetime, day: date, note: text}}}`)
	for rule, message := range map[string]string{
		"field: item.at, op: within_last, value: 1 month": "such as 30d",
		"field: item.note, op: within_next, value: 1d":    "declare that key as a date or a datetime",
	} {
		require.Contains(t, w.applyRefused(streamDocument("bad", "filter: {%s}"), rule), message)
	}
	const export = "export: {target: dw, mappings: [{source: item.note, name: note}]"
	w.set("old", "at", time.Now().Add(-2*time.Hour), "day", time.Now().UTC().AddDate(0, 0, -3).Format(time.DateOnly), "note", "A")
	w.run("recent", "filter: {field: item.at, op: within_last, value: 1h}, %s, mode: event_log}", export)
	w.run("today", "filter: {field: item.day, op: within_next, value: 1d}, %s}", export)
	w.run("linked", `filter: {field: "/Of<-item.at", op: within_last, value: 1h}, %s}`, export)
	w.run("faded", `filter: {field: item.at, op: exists}, actions: [{type: mask, field: item.note, when: {field: item.at, op: not_within_last, value: 1h}}], %s}`, export)

	w.set("now", "at", time.Now(), "day", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly), "note", "B")
	w.wait("recent", "today")
	w.expect(`select "ChangeType", note from recent`, "Create B")
	w.expect("select note from today", "B")

	// Nothing is written after these, so only the clock can move them.
	const soon = 3 * time.Second
	w.set("hub", "note", "C")
	w.set("leaving", "at", time.Now().Add(soon-time.Hour), "note", "D")
	w.write(object{"code": code("coming"), "properties": object{"item.at": time.Now().Add(soon), "item.note": "E"}, "edges": []object{{"type": "/Of", "to": code("hub")}}})
	w.eventually(`select "OriginEntityCode" from recent where "ChangeType" <> 'Delete'
		except select "OriginEntityCode" from recent where "ChangeType" = 'Delete' order by 1`, code("coming"), code("now"))
	w.eventually("select note from linked", "C")
	w.eventually(`select note from faded order by "OriginEntityCode"`, "E", "********", "B", "********")
	w.sluice("stream", "verify", "faded")

	const indexes = "select count(*) from pg_indexes where indexname like 'record_time_%'"
	own := newOwnDatabase(w)
	own.eventually(indexes, "2")
	w.sluice("stream", "stop", "today")
	own.eventually(indexes, "1")
}
