package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
)

// rarely is a schedule that does not fire during a test.
const rarely = "0 3 29 2 *"

// newFileWorld has the started stream items, which writes to the folder out.
func newFileWorld(t *testing.T, export string) *world {
	t.Helper()
	w := newWorld(t)
	w.addTargetOf("out", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
	w.fill(2)
	w.define("items", "export: {target: out, "+export+"}")
	w.sluice("stream", "start", "items")
	return w
}

func (w *world) runExport(columns ...string) []string {
	w.Helper()
	w.sluice("stream", "run-export", "items", "--wait")
	files := w.files("out")
	return members(files[len(files)-1], columns...)
}

func TestRunExportWritesNowAndLeavesTheSchedule(t *testing.T) {
	w := newFileWorld(t, "mappings: [{source: item.n, name: n}]")
	state := func() string { return w.stream("items", "nextRunAt backlog").String() }
	next := w.stream("items", "nextRunAt").At("nextRunAt").String()
	require.Contains(t, next, "-02-29T03:00:00Z")
	require.JSONEq(t, `{"backlog": 2, "nextRunAt": "`+next+`"}`, state())
	require.Empty(t, w.files("out"))

	require.Equal(t, []string{"1", "2"}, w.runExport("n"))
	require.JSONEq(t, `{"backlog": 0, "nextRunAt": "`+next+`"}`, state())

	w.sluice("stream", "pause", "items")
	w.remove(1)
	w.set(3, "n", 3)
	require.Equal(t, 2, w.stream("items", "backlog").At("backlog").Int())
	require.Equal(t, []string{"2", "3"}, w.runExport("n"))
	runs := w.stream("items", "exportRuns { nodes { manual state rows } }").At("exportRuns.nodes")
	require.JSONEq(t, `[{"manual": true, "state": "DONE", "rows": 2}, {"manual": true, "state": "DONE", "rows": 2}]`, runs.String())

	w.sluice("stream", "stop", "items")
	require.Contains(t, w.refused("stream", "run-export", "items"), "start it first")
	require.Len(t, w.files("out"), 2)
}

func TestEventFilesHaveEachEventOnce(t *testing.T) {
	w := newFileWorld(t, "mode: event_log, mappings: [{source: item.n, name: n, type: integer}]")
	w.set(1, "n", 10)
	require.Equal(t, []string{"1 Insert 1", "2 Insert 2", "3 Update 10"}, w.runExport("Sequence", "ChangeType", "n"))
	require.Empty(t, w.runExport())

	w.set(1, "n", 1.5)
	w.set(1, "n", 11)
	w.remove(2)
	require.Equal(t, []string{"6 Delete"}, w.runExport("Sequence", "ChangeType"))
	require.Equal(t, []string{"false", "true"}, w.parked("held"))

	w.sluice("stream", "dismiss", "items")
	w.set(1, "n", 12)
	require.Equal(t, []string{"5 11", "7 12"}, w.runExport("Sequence", "n"))
	require.Empty(t, w.parked("id"))
}

func TestMissedRunsMakeOneFileHoweverManyServersRun(t *testing.T) {
	w := newFileWorld(t, "")
	servertest.Start(t, servertest.Beside(w.server))
	next := w.stream("items", "nextRunAt").String()
	own := newOwnDatabase(w)
	for runs := 1; runs <= 3; runs++ {
		// As if the servers had been down for three times of the schedule.
		own.exec("update sluice.reader set next_run_at = now() - interval '12 years'")
		w.until("the run is done", func() bool {
			return len(own.rows("select from sluice.export_run where state = 'DONE'")) >= runs
		})
		require.Equal(t, next, w.stream("items", "nextRunAt").String())
	}
	require.Equal(t, []string{"false", "false", "false"}, w.stream("items", "exportRuns { nodes { manual } }").At("exportRuns.nodes").Each("manual"))
	require.Len(t, w.files("out"), 3)
}

func TestRunThatWasPublishedBeforeACrashIsNotWrittenAgain(t *testing.T) {
	w := newFileWorld(t, "mode: event_log, mappings: [{source: item.n, name: n}]")
	own := newOwnDatabase(w)
	own.exec(`create function crash() returns trigger language plpgsql as $$ begin raise 'lost'; end $$;
		create trigger crash before update on sluice.export_run for each row when (new.state = 'DONE') execute function crash()`)
	w.sluice("stream", "run-action", "items", "run-export")
	w.until("the file is there and its run is not done", func() bool {
		return w.stream("items", "exportRuns { nodes { error } }").At("exportRuns.nodes.0.error").Value != nil
	})
	w.set(3, "n", 3)
	own.exec("drop trigger crash on sluice.export_run")

	require.Equal(t, []string{"3 3"}, w.runExport("Sequence", "n"))
	require.Len(t, w.files("out"), 2)
	require.Equal(t, 3, w.stream("items", "exported").At("exported").Int())
}

func TestRunWaitsForAnImportInProgress(t *testing.T) {
	w := newFileWorld(t, "mappings: [{source: item.n, name: n}]")
	own := newOwnDatabase(w)
	writers, err := own.warehouse.Begin(t.Context())
	require.NoError(t, err)
	defer writers.Rollback(t.Context())
	_, err = writers.Exec(t.Context(), "select from sluice.record_log for update")
	require.NoError(t, err)
	imported := make(chan bool)
	go func() {
		_, _, ok := w.try("n\n3\n", "records", "import", "-", "--format", "csv", "--type", "Item", "--key", "n")
		imported <- ok
	}()
	own.eventually("select state from sluice.record_import", "STORING")
	w.sluice("stream", "run-action", "items", "run-export")
	own.eventually("select retry_at is not null from sluice.reader", "t")
	require.Empty(t, w.files("out"))

	require.NoError(t, writers.Rollback(t.Context()))
	require.True(t, <-imported)
	own.eventually("select state from sluice.export_run", "DONE")
	require.Equal(t, []string{"1", "2", "3"}, members(w.files("out")[0], "n"))
}

func TestRunThatFellDueWhileTheTargetWasUnhealthyIsMade(t *testing.T) {
	w := newFileWorld(t, "")
	folder := filepath.Join(w.server.Config.ExportDir, "out")
	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	for range 3 {
		w.try("", "target", "check", "out")
	}
	require.Equal(t, "STOPPED", w.stream("items", "status").At("status").String())
	own := newOwnDatabase(w)
	own.exec("update sluice.reader set next_run_at = now()")

	require.NoError(t, os.Remove(folder))
	w.sluice("stream", "start", "items")
	own.eventually("select state from sluice.export_run", "DONE")
}

func TestTwoStreamsCannotWriteTheSameFile(t *testing.T) {
	w := newWorld(t)
	w.addTargetOf("out", "file", "url: out, name_pattern: latest.csv")
	w.define("first", "export: {target: out}")
	require.Contains(t, w.applyRefused("%s", streamDocument("second", "export: {target: out}")), `stream "first" writes files of the same names`)
}
