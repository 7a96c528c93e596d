package e2e_test

import (
	"compress/gzip"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

// readDump reads a compressed dump into a database.
func readDump(t *testing.T, path, databaseURL string) {
	t.Helper()
	packed, err := os.Open(path)
	require.NoError(t, err)
	defer packed.Close()
	dump, err := gzip.NewReader(packed)
	require.NoError(t, err)
	postgresTool(t, dump, "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", databaseURL)
}

// The dumps are of Sluice's database and of its target. store.sh, beside them, says what they hold.
func TestWhatTheFirstReleaseStoredGoesOnAndIsSetRight(t *testing.T) {
	t.Parallel()
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	readDump(t, "testdata/release-0.1.0/sluice.sql.gz", database)
	readDump(t, "testdata/release-0.1.0/warehouse.sql.gz", w.warehouseURL)
	// The targets' addresses are long gone, and nothing is to try them.
	pgtest.Exec(t, database, `update sluice.target set checked_at = now() + interval '1 day';
		update sluice.reader set retry_at = now() + interval '1 day'`)
	w.moveTo(database)
	for _, name := range []string{"dw", "flaky"} {
		w.sluice("target", "update", name, "--prop", "url="+w.warehouseURL)
	}
	const who = `split_part(split_part("OriginEntityCode", ':', 2), '@', 1)`

	t.Log("wrong and leaking copies are set right, and a stream that its target stopped goes on")
	w.wait("large", "masked", "stranded")
	w.expect("select "+who+" from large order by 1", "three", "two")
	w.expect(`select count(*), count(*) filter (where "OriginEntityCode" like '%example.org') from masked`, "3 0")
	w.expect("select count(*) from stranded", "3")

	t.Log("an edit drops the column that Sluice made, and keeps the other")
	w.define("annotated", "export: {target: dw}")
	w.wait("annotated")
	w.expect("select "+who+", remark, to_jsonb(annotated) ? 'colour' from annotated order by 1", "four null f", "three blue f", "two green f")

	t.Log("event logs keep their history, their queue and their parked events")
	w.exec("alter table events drop constraint no_black")
	w.define("events", `filter: {field: item.colour, op: not_equals, value: blue},
		export: {target: dw, mode: event_log, mappings: [{source: item.colour, name: colour}, {source: item.total, name: total}]}`)
	w.sluice("stream", "start", "events", "edited")
	w.sluice("stream", "wait", "events", "--strict")
	w.expect("select "+who+`, string_agg("ChangeType", ' ' order by "Sequence") from events group by 1 order by 1`,
		"four Create Update", "one Insert Delete", "three Insert Delete", "two Insert Update Update")
	w.wait("edited")
	w.expect(`select count(*) from edited where "Sequence" <= 6`, "6")

	t.Log("a sink keeps the row that its stream no longer has")
	w.ingest("clicks", `{"n": 2}`)
	w.caughtUp("sunk")
	w.expect("select n from clicks order by n", "1", "2")
}
