package e2e_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// snapshotOf copies a database that is not in use. As with a disk snapshot, the copy has the same OIDs, cluster and timeline.
func snapshotOf(t *testing.T, databaseURL string) string {
	t.Helper()
	original, err := url.Parse(databaseURL)
	require.NoError(t, err)
	copyURL := pgtest.NewDatabase(t)
	copied, err := url.Parse(copyURL)
	require.NoError(t, err)
	from, to := strings.TrimPrefix(original.Path, "/"), strings.TrimPrefix(copied.Path, "/")
	pgtest.Exec(t, os.Getenv(pgtest.URLVariable), "drop database "+to)
	pgtest.Exec(t, os.Getenv(pgtest.URLVariable), fmt.Sprintf("create database %s template %s", to, from))
	return copyURL
}

func TestARestoreFromADiskSnapshotIsNoticed(t *testing.T) {
	t.Parallel()
	for name, keepsDataDir := range map[string]bool{"by the data directory": true, "by a table's checkpoint": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			config := w.server.Config
			restart := func(databaseURL string) {
				require.NoError(t, w.server.Close())
				config.DatabaseURL = databaseURL
				if !keepsDataDir {
					config.DataDir = t.TempDir()
				}
				w.server = servertest.Start(t, func(c *server.Config) { *c = config })
				w.Client = w.server.Client
			}
			topic, hook := w.addKafka("kafka"), w.addReceiver("hook")
			w.addTargetOf("lake", "file", "url: lake")
			w.addTargetOf("out", "file", "url: out, format: jsonl, schedule: '"+rarely+"'")
			w.addRESTStream("changes", "id=int primary key")
			w.sluice("connection", "create", "--name", "sunk", "--target", "out", "--stream-id", "changes", "--prop", "mode=event_log")
			w.sluice("connection", "activate", "sunk")
			// publish returns the EventId that a change gets in the sink's next file.
			publish := func(change string) []string {
				require.NoError(t, os.RemoveAll(filepath.Join(config.ExportDir, "out")))
				w.ingest("changes", change)
				w.sluice("connection", "run-export", "sunk")
				w.caughtUp("sunk")
				return members(slices.Concat(w.files("out")...), "EventId")
			}
			publish(`{"id": 1}`)
			w.fill(2)
			w.run("topic", `export: {target: kafka, mappings: [{source: item.n, name: n}]}`)
			w.run("events", `export: {target: hook, mappings: [{source: item.n, name: n}]}`)
			w.define("files", `export: {target: lake, mode: event_log}`)
			w.sluice("stream", "start", "files")
			w.sluice("stream", "run-export", "files", "--wait")
			sending := []string{"topic", "events"}
			if !keepsDataDir {
				w.run("items", itemsSpec("synchronized"))
				sending = append([]string{"items"}, sending...)
			}
			require.NoError(t, w.server.Close())
			snapshot := snapshotOf(t, config.DatabaseURL)

			restart(config.DatabaseURL)
			w.set(1, "n", 10)
			undone := publish(`{"id": 2}`)
			w.wait(sending...)
			require.NotContains(t, w.sluice("stream", "log", "topic"), "has been restored", "a restart is no restore")

			restart(snapshot)
			if !keepsDataDir {
				w.eventually(mirror, "1 1", "2 2")
			}
			w.wait(sending...)
			require.ElementsMatch(t, []string{"1", "2"}, members(topic("topic"), "n"))
			w.set(2, "n", 20)
			w.wait(sending...)
			ids := map[any]bool{}
			for _, event := range hook.received() {
				require.False(t, ids[event["EventId"]], "an EventId is used again")
				ids[event["EventId"]] = true
			}
			require.NotEqual(t, undone, publish(`{"id": 3}`))
			w.sluice("stream", "run-export", "files", "--wait")
			require.Contains(t, w.sluice("stream", "log", "files"), "has been restored")

			restart(snapshot)
			w.wait(sending...)
			require.Len(t, hook.received(), len(ids), "the restore is noticed only once")
		})
	}
}
