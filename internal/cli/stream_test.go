package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestCreateGetAndUpdatePrintTheirKnownShapes(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	created := sh.ok("stream", "create", "--name", "my_stream", "--description", "raw data", "--folder", "Sales",
		"--filter", "{field: Name, op: begins_with, value: 007, case_sensitive: true}")
	id := sh.get("stream", "get", "my_stream").At("id").String()
	require.Equal(t, "Created stream my_stream ("+id+")\n", created)
	require.Regexp(t, `^my_stream
  id                       `+id+`
  description              raw data
(  .*\n)+  create time              \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ
  update time              \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ
$`, sh.ok("stream", "get", id))

	require.Equal(t, `Updated stream "`+id+`"`+"\n", sh.ok("stream", "update", id, "--name", "renamed"))
	stream := sh.get("stream", "get", "renamed")
	require.Equal(t, "raw data", stream.At("description").String())
	require.Equal(t, "Sales", stream.At("folder").String())
	require.JSONEq(t, `{"field": "Name", "op": "begins_with", "value": ["007"], "case_sensitive": true}`, stream.At("filter").String())
	require.Nil(t, sh.get("stream", "update", id, "--folder", "").At("folder").Value)

	require.Regexp(t, `^Error: --name: .*renamed`, sh.fails(1, "stream", "create", "--name", "renamed"))
	require.Contains(t, sh.fails(1, "stream", "duplicate", id), "duplicate-actions")
	sh.ok("feature", "enable", "duplicate-actions")
	require.Regexp(t, `duplicate-actions +yes`, sh.ok("feature", "list"))
	require.Regexp(t, `^Created stream renamed_duplicate \(`, sh.ok("stream", "duplicate", id))
	require.Equal(t, "copy", sh.get("stream", "duplicate", id, "--name", "copy").At("name").String())
	require.Equal(t, false, sh.get("feature", "disable", "duplicate-actions").At("enabled").Value)

	require.Equal(t, `Deleted stream "`+id+`"`+"\n", sh.ok("stream", "delete", "renamed"))
	for _, verb := range []string{"get", "data", "log", "parked", "actions", "runs", "preview-condition", "wait", "retry", "delete"} {
		require.Contains(t, sh.fails(1, "stream", verb, "renamed"), `"renamed"`, verb)
	}
}

func TestEachStreamIsControlledOnItsOwn(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	for _, name := range []string{"a", "b", "c"} {
		sh.ok("stream", "create", "--name", name, "--folder", "Folder "+name)
	}
	started := sh.exits(1, "stream", "start", "a", "nowhere", "b")
	require.Regexp(t, `^Started stream a \(\w{8}\): STREAMING\nStarted stream b \(\w{8}\): STREAMING\n$`, started.stdout)
	require.Regexp(t, `^Error: nowhere: .+\n$`, started.stderr)

	paused := jsonLines(t, sh.exits(1, "stream", "pause", "c", "b", "-o", "json").stdout)
	require.Equal(t, []string{"c", "b"}, paused.Each("name"))
	require.Equal(t, []string{"null", "PAUSED"}, paused.Each("status"))
	require.NotNil(t, paused.At("0.error").Value)

	names := func(flags ...string) []string {
		return sh.list(append([]string{"stream", "list"}, flags...)...).Each("name")
	}
	require.Equal(t, []string{"b", "c"}, names("--status", "paused,NEW", "--type", "export"))
	require.Equal(t, []string{"c", "b"}, names("--sort", "created-at", "--descending", "--limit", "2"))
	require.Equal(t, []string{"a"}, names("--folder", "Folder a"))
	require.Equal(t, []string{"b"}, names("--search", "B"))
	require.Equal(t, []string{"STOPPED", "STOPPED"}, sh.list("stream", "stop", "a", "b").Each("status"))
}

func TestFoldersAreCreatedRenamedAndDeleted(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	require.Regexp(t, `^Created folder Sales \(\w{8}\)\n$`, sh.ok("folder", "create", "Sales"))
	sh.ok("stream", "create", "--name", "s", "--folder", "Sales")
	sh.ok("folder", "rename", "Sales", "Trade")
	require.Regexp(t, `\n\w{8} +Trade +1\n$`, sh.ok("folder", "list"))
	sh.ok("folder", "delete", "Trade")
	require.Equal(t, outcome{stderr: "No folders.\n"}, sh.run("folder", "list"))
}

func exportTo(target string) string {
	return "{kind: stream, metadata: {name: people}, spec: {export: {target: " + target + ", mappings: [{source: Name, name: name}]}}}"
}

func TestParkedRecordsAreRetriedOrDismissed(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	warehouse := sh.addWarehouse()
	sh.piping(exportTo("warehouse")).ok("apply", "-")
	sh.ok("stream", "start", "people")
	sh.ok("stream", "wait", "people")
	require.Equal(t, []string{"people"}, sh.list("stream", "list", "--target", "warehouse").Each("name"))
	pgtest.Exec(t, warehouse, "alter table people add constraint short check (length(name) < 7)")
	sh.importCustomers()

	require.Contains(t, sh.ok("stream", "wait", "people"), "2 exported, 2 parked")
	require.Contains(t, sh.fails(1, "stream", "wait", "people", "--strict"), "parked")
	require.Contains(t, sh.ok("stream", "parked", "people"), "short")
	ids := sh.list("stream", "parked", "people").Each("id")
	require.Equal(t, "Dismissed 1 parked record\n", sh.ok("stream", "dismiss", "people", ids[0]))

	pgtest.Exec(t, warehouse, "alter table people drop constraint short")
	require.Equal(t, 1, sh.get("stream", "retry", "people").At("count").Int())
	sh.ok("stream", "wait", "people", "--strict")
	require.Len(t, column(t, warehouse, "select name from people"), 3)
}

func TestRunExportWaitsForItsFile(t *testing.T) {
	t.Parallel()
	srv := servertest.Start(t)
	sh := newShell(t, srv.URL, srv.Token)
	sh.importCustomers()
	sh.ok("target", "create", "--name", "drop", "--connector", "file", "--prop", "url=nightly", "--prop", "format=csv", "--prop", "schedule=weekly")
	sh.piping(exportTo("drop")).ok("apply", "-")
	sh.ok("stream", "start", "people")
	require.Equal(t, []string{"run-export"}, sh.list("stream", "actions", "people").Each("name"))

	run := sh.get("stream", "run-export", "people", "--wait")
	require.Equal(t, 4, run.At("rows").Int())
	folder := filepath.Join(srv.Config.ExportDir, "nightly")
	content, err := os.ReadFile(filepath.Join(folder, run.At("file_name").String()))
	require.NoError(t, err)
	require.Contains(t, string(content), "Köhler")
	require.Contains(t, sh.ok("stream", "runs", "people"), run.At("file_name").String())
	require.Contains(t, sh.fails(1, "stream", "wait", "people", "--timeout", "50ms"), "Error: ")

	t.Log("with a file in the folder's place, every attempt fails")
	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, os.WriteFile(folder, nil, 0o600))
	stuck := sh.fails(1, "stream", "run-export", "people", "--wait", "--timeout", "3s")
	require.Contains(t, stuck, "Warning: the run failed and is being retried: ")
	require.Contains(t, stuck, "is not done after 3s")
	require.True(t, strings.HasPrefix(sh.ok("stream", "run-action", "people", "run-export"), "Queued export run "))
}
