package e2e_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

var storeDatabase = flag.Bool("store-database", false, "add a database of the present schema version to testdata/databases, as each release must")

// postgresTool runs one of PostgreSQL's client programs, and returns its output.
func postgresTool(t *testing.T, stdin io.Reader, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		pgtest.Missing(t, err.Error())
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdin, command.Stderr = stdin, &stderr
	output, err := command.Output()
	require.NoError(t, err, "%s: %s", name, &stderr)
	return output
}

// moveTo ends the world's server, if it has one, and starts another on a database.
func (w *world) moveTo(databaseURL string) {
	if w.server != nil {
		require.NoError(w, w.server.Close())
	}
	w.server = servertest.Start(w.T, func(c *server.Config) { c.DatabaseURL = databaseURL })
	w.Client = w.server.Client
}

func TestTargetsThatAreAheadOfARestoredDatabaseAreSetRight(t *testing.T) {
	w := newWorld(t)
	topic := w.addKafka("kafka")
	w.fill(3)
	w.run("items", itemsSpec("synchronized"))
	w.run("untouched", `filter: {field: item.n, op: equals, value: 3}, export: {target: dw, mode: event_log}`)
	w.run("topic", `export: {target: kafka, mappings: [{source: item.n, name: n}]}`)
	w.addRESTStream("events", "n=int")
	w.addTableSink("sunk", "events")
	w.ingest("events", `{"n": 1}`)
	w.caughtUp("sunk")
	dump := postgresTool(t, nil, "pg_dump", "--format", "custom", "--schema", "sluice", w.server.Config.DatabaseURL)

	w.set(1, "n", 10)
	w.remove(2)
	w.wait("items", "untouched", "topic")
	w.expect(mirror, "1 10", "3 3")

	restored := pgtest.NewDatabase(t)
	postgresTool(t, bytes.NewReader(dump), "pg_restore", "--no-owner", "--dbname", restored)
	w.moveTo(restored)
	w.eventually(mirror, "1 1", "2 2", "3 3")
	w.wait("untouched", "topic")
	require.ElementsMatch(t, []string{"1", "2", "3"}, members(topic("topic"), "n"))
	require.Contains(t, w.sluice("stream", "log", "topic"), "has been restored")
	require.Contains(t, w.stream("topic", "indicators").String(), "INCOMPLETE")
	w.expect("select count(*) from untouched", "1")
	w.ingest("events", `{"n": 2}`)
	w.caughtUp("sunk")
	w.expect("select n from sunk order by n", "1", "2")

	before := w.stream("topic", "log { nodes { at } }").String()
	w.moveTo(restored)
	w.wait("items", "topic")
	require.Equal(t, before, w.stream("topic", "log { nodes { at } }").String(), "a plain restart sends nothing")
}

const storedDatabases = "testdata/databases"

// furnish gives a world something of each kind that is stored, with work that is yet to be done.
func (w *world) furnish() {
	w.sluice("user", "create", "analyst", "--role", "steward")
	w.fill(3)
	w.write(object{"code": code(3), "edges": []object{{"type": "/To", "to": code(1)}}})
	w.run("items", `actions: [{type: hash, field: Name}], export: {target: dw, edges: [outgoing], mappings: [{source: item.n, name: n}]}`)
	w.sluice("stream", "verify", "items")
	w.sluice("stream", "pause", "items")
	w.set(2, "n", 20)
	w.set(4, "n", 4)
	w.sluice("records", "erase", code(4), "--yes")
	w.addRESTStream("events", "kind=string not null", "n=int")
	w.sluice("pipeline", "create", "--name", "sum", "--create-output", "insert into sums select kind, sum(10 / n) as total from events group by kind")
	w.sluice("pipeline", "activate", "sum")
	w.ingest("events", `{"kind": "a", "n": 1}`, `{"kind": "a", "n": 0}`)
	w.sluice("pipeline", "wait", "sum")
}

// psqlOnly matches the lines of a dump that only a psql as new as its pg_dump knows.
var psqlOnly = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`)

func TestStoringTheDatabaseOfThisVersion(t *testing.T) {
	migrations, err := filepath.Glob("../../../migrations/*.sql")
	require.NoError(t, err)
	path := filepath.Join(storedDatabases, fmt.Sprintf("%05d.sql.gz", len(migrations)))
	if !*storeDatabase {
		require.FileExists(t, path, "run this test with -store-database, and commit that")
		return
	}
	w := newWorld(t)
	w.furnish()
	require.NoError(t, w.server.Close())
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(psqlOnly.ReplaceAll(postgresTool(t, nil, "pg_dump", "--no-owner", "--schema", "sluice", w.server.Config.DatabaseURL), nil))
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	require.NoError(t, os.MkdirAll(storedDatabases, 0o755))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

func TestStoredDatabaseOfEachVersionOpensWholeAndGoesOn(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(storedDatabases + "/*.sql.gz")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".sql.gz"), func(t *testing.T) {
			w, database := newWarehouse(t), pgtest.NewDatabase(t)
			readDump(t, path, database)
			// The target's address is long gone, and nothing is to try it.
			pgtest.Exec(t, database, "update sluice.target set checked_at = now() + interval '1 day'")
			w.moveTo(database)
			w.addTarget(w.warehouseURL)

			require.Contains(t, w.sluice("user", "get", "analyst"), "steward")
			require.Equal(t, "PAUSED", w.stream("items", "status").At("status").String())
			require.Len(t, w.Query(t, `{ record(id: "/Item#test:2") { history { nodes { persistVersion } } } }`).At("history.nodes").Items(), 2)
			require.Contains(t, w.refused("records", "set", code(4), "item.n=4"), "erased")
			w.sluice("stream", "start", "items")
			w.wait("items")
			w.expect(mirror, "1 1", "2 20", "3 3")
			w.expect(`select "ToCode" from "itemsOutgoingEdges"`, code(1))

			require.Contains(t, w.sluice("pipeline", "parked", "sum"), "division by zero")
			w.ingest("events", `{"kind": "a", "n": 2}`)
			w.sluice("pipeline", "wait", "sum")
			w.addTableSink("out", "sums")
			w.caughtUp("out")
			w.expect("select kind, total from out", "a 15")
		})
	}
}
