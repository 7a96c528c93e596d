package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRecordRetriedBeforeTheCursorHasPassedItIsAppendedOnce(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("clicks", "id=int")
	w.addTableSink("sunk", "clicks")
	w.caughtUp("sunk")
	// One is refused and parked. The other two then lose their connection, so the cursor stays.
	w.exec(`alter table sunk add constraint not_one check (id <> 1);
		create function hang_up() returns trigger language plpgsql as $$ begin
			if (select count(*) from written) = 2 then perform pg_terminate_backend(pg_backend_pid()); perform pg_sleep(10); end if; return null; end $$;
		create trigger hang_up after insert on sunk referencing new table as written execute function hang_up()`)
	w.ingest("clicks", `{"id": 0}`, `{"id": 1}`, `{"id": 2}`)
	w.until("one is parked, and the rest has failed", func() bool {
		sink := w.connectionOf("sunk", "parkedRecords { nodes { id } } state")
		return len(sink.At("parkedRecords.nodes").Items()) == 1 && sink.At("state").String() == "FAILED"
	})
	w.do(`deactivateConnection(id: "sunk")`)
	w.exec("alter table sunk drop constraint not_one; drop trigger hang_up on sunk")
	w.sluice("connection", "retry", "sunk")
	w.do(`activateConnection(id: "sunk")`)
	w.caughtUp("sunk")
	w.expect("select id from sunk order by id", "0", "1", "2")
}

func TestFileSinksParkedRecordIsRetriedWithItsCorrectedField(t *testing.T) {
	w := newWorld(t)
	w.addTargetOf("out", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
	w.addRESTStream("clicks", "n=int", "share AS 12 / n")
	w.do(`createConnection(input: {name: "filed", target: "out", stream: "clicks"})`)
	w.do(`activateConnection(id: "filed")`)
	export := func(files int) []string {
		w.sluice("connection", "run-export", "filed")
		w.until("the run is done", func() bool {
			return w.connectionOf("filed", "exportRuns { nodes { state } }").At("exportRuns.nodes.0.state").String() == "DONE"
		})
		return members(w.files("out")[files-1], "n", "share")
	}
	w.ingest("clicks", `{"n": 0}`, `{"n": 3}`)
	require.Equal(t, []string{"3 4"}, export(1))
	w.do(`updateStream(id: "clicks", input: {%s})`, schemaOf("n=int", "share AS 12 / (n + 1)"))
	w.sluice("connection", "retry", "filed")
	require.Equal(t, []string{"0 12"}, export(2))
}

func TestRestartedAppendSinkLosesNoRowThatIsPastRetention(t *testing.T) {
	w := newWorld(t)
	const rows = "select n from sunk order by n"
	w.addRESTStream("clicks", "n=int")
	w.addTableSink("sunk", "clicks")
	restart := func() {
		w.do(`activateConnection(id: "sunk", force: true)`)
		w.caughtUp("sunk")
	}
	w.ingest("clicks", `{"n": 1}`)
	w.caughtUp("sunk")
	restart()
	w.expect(rows, "1")

	w.sluice("stream", "clear", "clicks")
	restart()
	w.ingest("clicks", `{"n": 2}`)
	w.caughtUp("sunk")
	w.expect(rows, "1", "2")
	require.Contains(t, w.refusal(`activateConnection(id: "sunk", force: true)`), `table "sunk" has 2 rows`)
	require.Contains(t, w.refused("connection", "update", "sunk", "--prop", "mode=event_log"), `table "sunk" has 2 rows`)
	w.expect(rows, "1", "2")
	w.sluice("connection", "update", "sunk", "--prop", "keep_history=false")
	restart()
	w.expect(rows, "2")
}

func TestMirrorSinkWithADismissedChangeIsIncompleteUntilTheNextOne(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int primary key", "n=int")
	w.addTableSink("items", "orders")
	w.caughtUp("items")
	w.exec(refuseThirteen)
	w.ingest("orders", `{"id": 1, "n": 13}`)
	w.caughtUp("items")
	w.sluice("connection", "dismiss", "items")
	require.Contains(t, w.sluice("connection", "get", "items"), "INCOMPLETE")
	w.ingest("orders", `{"id": 1, "n": 14}`)
	w.caughtUp("items")
	require.NotContains(t, w.sluice("connection", "get", "items"), "INCOMPLETE")
}

func TestTakeOverNeedsTheRightToChangeTheTarget(t *testing.T) {
	w := newWorld(t)
	w.exec("create table payroll (who text, pay int); insert into payroll values ('a', 1), ('b', 2)")
	w.fill(1)
	takeOver := streamDocument("items", "export: {target: dw, name: payroll, take_over: true}")
	steward := w.as("steward")
	require.Contains(t, steward.applyRefused("%s", takeOver), "taking over a table")
	steward.addRESTStream("clicks", "n=int")
	require.Contains(t, steward.refused("connection", "create", "--name", "sunk", "--target", "dw", "--stream-id", "clicks",
		"--prop", "table=payroll", "--prop", "take_over=true"), "taking over a table")

	plan := w.plan(takeOver)[0]
	require.Equal(t, "+1 ~0 -2 =0", countsOf(plan))
	require.Contains(t, plan.At("losses").String(), "its 2 rows and its columns (who, pay). A copy is kept")
}

func TestErasureListsTheCopyThatATakeOverKept(t *testing.T) {
	w := newWorld(t)
	w.fill(1)
	w.run("first", "export: {target: dw, name: items}")
	w.sluice("stream", "delete", "first")
	w.run("second", "export: {target: dw, name: items, take_over: true}")
	require.Regexp(t, "UNREACHABLE +the kept copy of table items", w.sluice("records", "erase", code(1), "--yes"))
	w.expect("select (select count(*) from items), (select count(*) from items_before_sluice)", "0 1")
}

func TestRestartedAppendSinkLosesNothingThatOnlyItHas(t *testing.T) {
	w := newWorld(t)
	const restart = `activateConnection(id: "sunk", force: true)`
	w.addRESTStream("clicks", "n=int")
	w.addTableSink("sunk", "clicks")
	w.ingest("clicks", `{"n": 1}`)
	w.caughtUp("sunk")
	w.exec("alter table sunk add note text")
	require.Contains(t, w.refusal(restart), "added by hand (note)")
	w.exec("alter table sunk drop note; insert into sunk values (9)")
	require.Contains(t, w.refusal(restart), `table "sunk" has 2 rows`)

	w.exec("alter table sunk add check (n <> 2)")
	w.ingest("clicks", `{"n": 2}`)
	w.caughtUp("sunk")
	w.sluice("stream", "clear", "clicks")
	require.Contains(t, w.refusal(restart), "1 parked records")
}

func TestAppendSinkThatReturnsDuringALoadDoublesNoRow(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("clicks", "n=int")
	w.addTableSink("sunk", "clicks")
	w.ingest("clicks", `{"n": 1}`)
	w.caughtUp("sunk")

	// The new place answers, but its load never gets past the beginning.
	other := newWarehouse(t)
	other.exec(`create function refuse() returns event_trigger language plpgsql as $$ begin
			if exists (select from pg_event_trigger_ddl_commands() where object_identity like '%.sunk') then raise 'not now'; end if; end $$;
		create event trigger refuse on ddl_command_end execute function refuse()`)
	w.addTarget(other.warehouseURL)
	w.until("the load has failed", func() bool { return w.connectionOf("sunk", "state").At("state").String() == "FAILED" })
	w.ingest("clicks", `{"n": 2}`)
	w.addTarget(w.warehouseURL)
	w.eventually("select n from sunk order by n", "1", "2")
}
