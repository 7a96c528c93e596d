package e2e_test

import (
	"net/http"
	"testing"
)

func TestEachKindOfWorkIsAJobOfItsOwnKindAndAFailedOneSaysWhy(t *testing.T) {
	w := newWorld(t)
	own := newOwnDatabase(w)
	hasJob := func(kind, stream, condition string) {
		t.Helper()
		own.eventually(`select exists (select from sluice.river_job j join sluice.stream s on s.id = args ->> 'reader_id'
			where kind = '`+kind+`' and s.name = '`+stream+`' and `+condition+`)`, "t")
	}
	const completed = "state = 'completed'"
	w.fill(1)
	w.run("items", "export: {target: dw}")
	hasJob("deliver", "items", completed)
	w.sluice("stream", "reprocess", "items")
	hasJob("reprocess", "items", completed)

	w.addTargetOf("out", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
	w.define("filed", "export: {target: out}")
	w.sluice("stream", "start", "filed")
	w.sluice("stream", "run-export", "filed", "--wait")
	hasJob("run_export", "filed", completed)
	own.exec("update sluice.reader set next_run_at = now() where next_run_at is not null") // Its time has come.
	hasJob("scheduled_export", "filed", completed)

	hook := w.addReceiver("hook")
	w.run("hooked", hookSpec)
	hook.answerWith(func([]object) int { return http.StatusBadGateway })
	w.set(2, "n", 2)
	hasJob("deliver", "hooked", "state = 'discarded' and errors[1] ->> 'error' like '%502%'")

	w.sluice("stream", "pause", "hooked")
	own.eventually("select count(*) from sluice.river_job where state = 'running' and kind = 'deliver'", "0")
	w.sluice("records", "erase", code(1), "--yes")
	own.eventually("select count(*) from sluice.river_job where state = 'discarded' and kind = 'deliver'", "0")

	// A job that was ending during the erasure has its error stored only now.
	own.exec(`insert into sluice.river_job (kind, args, max_attempts, state, finalized_at) values ('deliver', '{}', 1, 'discarded', now())`)
	own.eventually("select count(*) from sluice.river_job where state = 'discarded' and kind = 'deliver'", "0")
}
