package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMirrorLosesARecordThatLeftBetweenTwoFarChanges(t *testing.T) {
	w := newSalesWorld(t)
	w.run("large", `filter: {all: [{field: customer.n, op: less, value: 9}, {field: "/BilledTo<-invoice.Total", op: greater, value: 4}]}, export: {target: dw}`)
	w.expect("select count(*) from large", "2")

	w.sluice("stream", "pause", "large")
	w.write(invoiceRecord(2, 1, 1), invoiceRecord(3, 2, 1), object{"code": "/Customer#test:1", "properties": object{"customer.n": 10}})
	w.sluice("records", "delete", "/Customer#test:2")
	w.write(invoiceRecord(2, 1, 2), invoiceRecord(3, 2, 2))
	w.sluice("stream", "start", "large")
	w.wait("large")
	w.expect("select count(*) from large", "0")
}

func TestRelatedFieldsReachTopicsAndIndexes(t *testing.T) {
	w := newSalesWorld(t)
	compacted := w.addKafka("broker")
	index, documents := w.addElasticsearch("search")
	const served = `filter: {field: "/ServedBy->employee.Email", op: ends_with, value: .com}`
	w.run("topic", "%s, export: {target: broker, %s}", served, repAndBills)
	w.run("index", "%s, export: {target: search, name: %s, %s}", served, index, repAndBills)

	w.write(employeeRecord(2, "steve@example.org"), employeeRecord(9, "nina@example.com"), invoiceRecord(4, 3, 7))
	w.sluice("records", "delete", "/Invoice#test:1")
	w.wait("topic", "index")
	w.sluice("stream", "verify", "index")
	for _, sent := range [][]object{compacted("topic"), documents()} {
		var rows []string
		for _, row := range sent {
			rows = append(rows, fmt.Sprint(row["rep"], " ", row["totals"]))
		}
		require.ElementsMatch(t, []string{"jane@example.com [13.86]", "nina@example.com [7]"}, rows)
	}
}

func TestAnEventLogGoesOnAfterAListWasTooLong(t *testing.T) {
	w := newSalesWorld(t)
	var invoices []object
	var codes []string
	for key := 100; key < 1110; key++ {
		invoices, codes = append(invoices, invoiceRecord(key, 3, 1)), append(codes, fmt.Sprint("/Invoice#test:", key))
	}
	w.write(invoices[:999]...)
	w.run("log", "filter: {field: customer.n, op: equals, value: 3}, export: {target: dw, mode: event_log, %s}", repAndBills)
	w.run("large", `filter: {field: "/BilledTo<-invoice.Total", op: greater, value: 99}, export: {target: dw, mode: event_log}`)

	w.write(invoices[999:1001]...)
	w.wait("log", "large")
	w.write(invoices[1001:]...) // The list is too long for all of these changes.
	w.sluice("stream", "retry", "log")
	w.wait("log", "large")
	require.JSONEq(t, `{"failed": 1}`, w.stream("log", "failed").String())

	w.sluice(slices.Concat([]string{"records", "delete"}, codes[998:])...)
	w.wait("log", "large")
	w.sluice("stream", "retry", "log")
	w.sluice("stream", "retry", "large")
	w.wait("log", "large")
	// The retried event is made as of the retry. Those that it held back are as they were.
	w.expect(`select jsonb_array_length(totals) from log order by "Sequence"`, "999", "1000", "998", "1000", "999", "998")
	require.JSONEq(t, `{"failed": 0}`, w.stream("log", "failed").String())
	w.expect("select count(*) from large", "0")
}

func TestErasureFindsBorrowedValuesInAnyForm(t *testing.T) {
	w := newSalesWorld(t)
	w.apply("{kind: target, metadata: {name: inner}, spec: {connector: stream}}")
	const (
		rep      = `mappings: [{source: "/ServedBy->employee.Email", name: rep}]`
		reworked = `actions: [{type: replace, field: "/ServedBy->employee.Email", find: "@", replacement: " at "}]`
	)
	w.run("events", "filter: %s, export: {target: inner, name: event_rows, mode: event_log, %s}", ofCustomers, rep)
	w.run("reworked", "filter: %s, %s, export: {target: inner, name: reworked_rows, %s}", ofCustomers, reworked, rep)
	w.run("edited", `filter: %s, %s, export: {target: inner, name: edited_rows, %s}`, ofCustomers, reworked, rep)
	w.run("edited", `filter: %s, export: {target: inner, name: edited_rows, mappings: [{source: Name, name: rep}]}`, ofCustomers)
	w.run("strict", "filter: %s, export: {target: dw, %s}", ofCustomers, rep)
	w.exec("alter table strict add check (rep is not null) not valid")
	w.exec("create table theirs (n numeric primary key, rep text not null)")
	w.run("theirs", `filter: %s, export: {target: dw, match_on: [n],
		mappings: [{source: customer.n, name: n}, {source: "/ServedBy->employee.Email", name: rep}]}`, ofCustomers)

	// A write of Jane's address is under way when the erasure is asked for.
	own := newOwnDatabase(w)
	stall, err := own.warehouse.Begin(t.Context())
	require.NoError(t, err)
	defer stall.Rollback(t.Context())
	_, err = stall.Exec(t.Context(), "select from sluice.data_log where id = (select id from sluice.stream where name = 'event_rows') for no key update")
	require.NoError(t, err)
	w.write(customerRecord(4, 1))
	w.wait("reworked", "edited", "strict", "theirs")
	own.eventually("select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'", "1")
	erased := make(chan string)
	go func() {
		_, stderr, _ := w.try("", "records", "erase", "/Employee#test:1", "--yes")
		erased <- stderr
	}()
	own.eventually("select count(wanted_at) from sluice.reader", "1")
	require.NoError(t, stall.Rollback(t.Context()))
	require.Empty(t, <-erased)

	w.wait("events", "reworked", "edited", "strict", "theirs")
	own.expect("select count(*) from sluice.data_entry e where e::text like '%jane%'", "0")
	for _, stream := range []string{"reworked_rows", "edited_rows"} {
		own.expect(fmt.Sprintf(`select count(*) from (select distinct on (key) op from sluice.data_entry
			where log_id = (select id from sluice.stream where name = '%s') order by key, position desc) newest where op <> 'd'`, stream), "4")
	}
	w.expect("select rep from strict where rep is not null", "steve@example.com")
	require.JSONEq(t, `{"failed": 2}`, w.stream("strict", "failed").String())

	require.Regexp(t, "PENDING +other records' related fields in table theirs", w.sluice("records", "erasure", "/Employee#test:1"))
	w.write(customerRecord(1, 2), customerRecord(4, 2))
	w.wait("theirs")
	require.Regexp(t, "DELETED +other records' related fields in table theirs", w.sluice("records", "erasure", "/Employee#test:1"))
}
