package e2e_test

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// These tests edit a stream that is not at rest, or disturb it while it sends the difference.

func TestFurtherEditsGoOnFromAnEventLogsUnfinishedDifference(t *testing.T) {
	w := newWorld(t)
	w.fill(2500)
	w.set(2500, "note", "last")
	const log = "target: dw, mode: event_log"
	e := edition{from: 1, to: 10, mappings: nAndNote}
	w.run("log", "%s", e.spec(log))
	w.exec(`alter table log add constraint refuses check (n <> 15);
		create function fail() returns trigger language plpgsql as $$ begin
			if new.n > 2100 then perform no_such_function(); end if; return new; end $$;
		create trigger fail before insert on log for each row execute function fail()`)

	// The first page has the records up to 2010, and the second one fails.
	e.to = 2500
	w.define("log", "%s", e.spec(log))
	w.eventually("select max(n) from log", "2010")
	e.from, e.mappings = 3, "{source: item.n, name: n}, {source: item.note, name: remark}"
	w.define("log", "%s", e.spec(log))
	w.eventually(`select count(*) from log where "ChangeType" = 'Delete'`, "2")
	w.exec("alter table log drop constraint refuses")
	e.to = 20
	w.define("log", "%s", e.spec(log))
	w.wait("log")

	require.Empty(t, w.parkedIDs("log"))
	w.expect(`select history, count(*), min(n), max(n), count(remark) from (
			select string_agg("ChangeType", ',' order by "Sequence") history, max(n) n, max(remark) remark from log group by "Id") records
		group by 1 order by 1`, "Insert 18 3 20 0", "Insert,Delete 1992 1 2010 0")

	// No record gets a second Delete.
	w.sluice("stream", "reprocess", "log")
	w.wait("log")
	w.expect(`select count(*) from log where "ChangeType" = 'Delete' and "OriginEntityCode" ~ ':(1|2010)$'`, "2")
}

func TestNewColumnIsFilledWithoutTheOthersAndAppearsWithItsValues(t *testing.T) {
	w := newWorld(t)
	p := w.throughProxy()
	w.fill(6)
	w.set(1, "note", "stays at home")
	e := edition{from: 1, to: 5, mappings: nAndNote}
	const table = "target: dw, edges: [outgoing]"
	const columns = `select string_agg(attname, ' ' order by attnum) from pg_attribute where attrelid = 'items'::regclass and attnum > 6 and not attisdropped`
	w.run("items", "%s", e.spec(table))
	w.exec("alter table items add constraint refuses check (n < 4 or note is null)")
	w.set(4, "note", "parked")
	w.wait("items")
	w.exec("alter table items drop constraint refuses")

	var sent bytes.Buffer
	var once sync.Once
	filling := make(chan string, 1)
	p.setSerially(func(piece []byte) verdict {
		if sent.Write(piece); !bytes.Contains(piece, []byte("with filled as")) {
			return forward
		}
		once.Do(func() { filling <- sent.String() })
		return stall
	})
	e.to, e.mappings = 6, nAndNote+", {source: item.n, name: again}"
	w.define("items", "%s", e.spec(table))
	require.NotContains(t, <-filling, "stays at home")
	w.expect(columns, "n note")

	p.set(nil)
	p.cutAll()
	w.wait("items")
	w.expect(columns, "n note again")
	w.expect("select sum(again), count(note) from items", "21 2")
	w.expectRight("items")

	// An edit that is undone just before the fill leaves no column behind.
	once = sync.Once{}
	p.setSerially(func(piece []byte) verdict {
		if !bytes.Contains(piece, []byte("with filled as")) {
			return forward
		}
		once.Do(func() { filling <- "" })
		return cut
	})
	undone := e
	undone.mappings += ", {source: item.n, name: undone}"
	w.define("items", "%s", undone.spec(table))
	<-filling
	w.define("items", "%s", e.spec(table))
	w.wait("items")
	w.expect(columns, "n note again")
	p.set(nil)

	// One edit swaps two names, and the next renames, masks and adds. A row that has gone is not left out.
	e.mappings = "{source: item.n, name: again}, {source: item.note, name: note}, {source: item.n, name: n}"
	w.edit("items", e.spec(table))
	e.actions, e.mappings = masksNote, "{source: item.n, name: again}, {source: item.note, name: remark}, {source: item.n, name: n}, {source: item.n, name: more}"
	require.Equal(t, 6, w.edit("items", e.spec(table)))
	w.expect("select remark, sum(more) from items group by 1 order by 1", "******** 5", "null 16")
	w.expectRight("items")
	w.exec("delete from items where n = 2")
	e.mappings = "{source: item.n, name: n}, {source: item.note, name: remark}"
	w.edit("items", e.spec(table))
	w.expectRight("items")
	w.expect(stagingCopies, "0")
}

func TestEditThatComesBeforeTheQueueSendsNoNeedlessEvents(t *testing.T) {
	w := newWorld(t)
	w.fill(2)
	w.set(1, "note", "not a number")
	const events = `select "ChangeType", "OriginEntityCode" from %s order by "Sequence"`

	// The retry of the parked event tells all about its record.
	const typed = "export: {target: dw, mode: event_log, mappings: [{source: item.note, name: note, type: integer}]}"
	w.run("mended", typed)
	require.Len(t, w.parkedIDs("mended"), 1)
	w.define("mended", "actions: [{type: replace, field: item.note, find: not a number, replacement: '0'}], "+typed)
	w.wait("mended")
	w.expect(fmt.Sprintf(events, "mended"), "Insert "+code(2), "Insert "+code(1))

	// The record's time has passed since the last write.
	const log = "export: {target: dw, mode: event_log, mappings: [" + nAndNote + "]}"
	due := time.Now().Add(2 * time.Second)
	w.set(2, "due", due.Format(time.RFC3339Nano))
	w.sluice("vocabulary", "set-type", "item.due", "datetime")
	w.run("timed", "filter: {field: item.n, op: equals, value: 1}, "+log)
	w.until("the time has passed", func() bool { return time.Now().After(due) })
	w.define("timed", "filter: {field: item.due, op: within_next, value: 1d}, actions: [%s], %s", masksNote, log)
	w.wait("timed")
	w.expect(fmt.Sprintf(events, "timed"), "Insert "+code(1), "Delete "+code(1))
}

func TestErasureBetweenAnEditAndItsDifference(t *testing.T) {
	w := newSalesWorld(t)
	const mappings = "mappings: [{source: customer.n, name: n}]"
	exports := map[string]string{"mirror": "export: {target: dw, " + mappings + "}", "log": "export: {target: dw, mode: event_log, " + mappings + "}"}
	const hashes = "actions: [{type: hash, field: customer.secret}]"
	w.write(object{"code": "/Customer#test:3", "properties": object{"customer.secret": "x"}})
	eraseMeanwhile := func(before, erased string) {
		t.Helper()
		for name, export := range exports {
			w.run(name, "filter: %s, %s", before, export)
			w.sluice("stream", "pause", name)
			w.define(name, "filter: {field: customer.n, op: equals, value: 2}, %s, %s", hashes, export)
			require.Contains(t, w.define(name, "filter: {field: customer.n, op: equals, value: 3}, %s, %s", hashes, export), "has a load to finish")
		}
		w.erase(erased)
		w.sluice("stream", "start", "mirror", "log")
		w.wait("mirror", "log")
		w.expect("select n from mirror", "3")
		w.expect(`select n from (select distinct on ("Id") * from log order by "Id", "Sequence" desc) last where "ChangeType" <> 'Delete'`, "3")
	}

	// After the erasure, the old filter no longer selects the record that it has sent.
	eraseMeanwhile(`{field: "/ServedBy->employee.Email", op: begins_with, value: ja}`, "/Employee#test:1")

	// The old filter names the erased value.
	w.write(object{"code": "/Customer#test:2", "properties": object{"customer.mail": "zyx@example.org"}})
	eraseMeanwhile("{field: customer.mail, op: equals, value: zyx@example.org}", "/Customer#test:2")
	w.sluice("stream", "verify", "mirror")
	require.NotContains(t, newOwnDatabase(w).rows("select string_agg(r::text, '') from sluice.reader r")[0], "zyx@example.org")
}

func TestFilterEditParksARecordWhoseNewListIsTooLong(t *testing.T) {
	w := newSalesWorld(t)
	var invoices []object
	for key := range 999 {
		invoices = append(invoices, invoiceRecord(100+key, 1, 1))
	}
	w.write(invoices...)
	const export = "export: {target: dw, mappings: [{source: customer.n, name: n}]}"
	plain := fmt.Sprintf("filter: %s, %s", ofCustomers, export)
	listed := fmt.Sprintf(`filter: {all: [%s, {field: "/BilledTo<-invoice.Total", op: exists}]}, %s`, ofCustomers, export)
	w.run("accounts", "%s", plain)

	plan := w.plan(streamDocument("accounts", listed))[0]
	require.Equal(t, []int{2, 1}, []int{plan.At("removed").Int(), plan.At("parked").Int()})
	w.edit("accounts", listed)
	w.expect("select n from accounts", "2")
	require.Len(t, w.parkedIDs("accounts"), 1)

	w.edit("accounts", plain)
	w.expect("select n from accounts order by n", "1", "2", "3")
	require.Empty(t, w.parkedIDs("accounts"))
}
