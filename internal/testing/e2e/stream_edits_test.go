package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// addIdleStream creates a stream with some records, whose source is inactive.
func (w *world) addIdleStream(name string, fields []string, records ...string) {
	w.Helper()
	w.addRESTStream(name, fields...)
	w.ingest(name, records...)
	w.do("deactivateConnection(id: %q)", name)
}

// ingestOnce is ingest for a stream whose source is inactive.
func (w *world) ingestOnce(name string, records ...string) {
	w.Helper()
	w.do("activateConnection(id: %q)", name)
	w.ingest(name, records...)
	w.do("deactivateConnection(id: %q)", name)
}

func reshaping(stream string, fields ...string) string {
	return fmt.Sprintf("updateStream(id: %q, input: {%s})", stream, schemaOf(fields...))
}

func TestEditsOfADataStreamKeepItsValues(t *testing.T) {
	w := newWorld(t)
	holds := func(stream string, records ...string) {
		t.Helper()
		require.Equal(t, records, w.retained(stream))
	}

	// A field is renamed through the API, the CLI and YAML.
	w.addRESTStream("places", "id=int", "contry=string")
	w.ingest("places", `{"id": 1, "contry": "DE"}`)
	renaming := `updateStream(id: "places", input: {schema: {fields: [{name: "id", type: "int"}, {name: "country", type: "string", renamedFrom: "contry"}]}})`
	require.Contains(t, w.refusal("%s", renaming), `renaming field "contry" would break connection "places"`)
	w.do(`deactivateConnection(id: "places")`)
	require.Regexp(t, `(?s)field "contry" would be removed with its values in 1 of the records.*rename the field instead.*--yes`,
		w.refused("stream", "update", "places", "--field", "id=int", "--field", "country=string"))
	require.Contains(t, w.refusal("%s", reshaping("places", "id=int", "contry AS 'x'")), "a computed field would take its name")
	w.do("%s", renaming)
	holds("places", `{"id":1,"country":"DE"}`)
	w.sluice("stream", "update", "places", "--rename-field", "country=land")
	holds("places", `{"id":1,"land":"DE"}`)
	require.Contains(t, w.refused("stream", "update", "places", "--rename-field", "nothing=x"), `no field "nothing"`)
	const document = "{kind: stream, metadata: {name: places}, spec: {schema_v2: {fields: [{name: id, type: int}, %s]}}}"
	for range 2 {
		w.apply(document, "{name: land, type: string}, {name: code, type: string, renamed_from: land}")
		holds("places", `{"id":1,"land":null,"code":"DE"}`)
	}
	require.Contains(t, w.refused("stream", "update", "places", "--rename-field", "land=code", "--rename-field", "code=land"), "another field has that name")
	require.Contains(t, w.applyRefused(document, "{name: a, type: string, renamed_from: code}, {name: b, type: string, renamed_from: code}"), "two fields are renamed")
	require.Contains(t, w.applyRefused(document, "{name: n, type: int, renamed_from: code}"), "does not hold all of its values")

	// A restore finds each field's values, whoever has its name now. So does an earlier file.
	w.sluice("stream", "restore", "places", "3")
	holds("places", `{"id":1,"land":"DE"}`)
	w.apply(document, "{name: contry, type: string}")
	holds("places", `{"id":1,"contry":"DE"}`)

	// The keys and the watermark follow a new name.
	w.addShapedStream("keyed", watermarkOn("at", 5), "id=int primary key", "at=timestamp(0)")
	w.ingest("keyed", `{"id": 1}`)
	w.do(`deactivateConnection(id: "keyed")`)
	require.Contains(t, w.sluice("stream", "update", "keyed", "--rename-field", "id=no", "--rename-field", "at=seen", "-o", "json"), "`seen` - INTERVAL '5' SECOND")
	w.ingestOnce("keyed", `{"no": 1, "seen": "2026-01-01"}`)
	require.Equal(t, `{"op":"u","before":{"no":1,"seen":null},"after":{"no":1,"seen":"2026-01-01 00:00:00"}}`, w.retained("keyed")[1])

	// A restore can be undone.
	w.addIdleStream("notes", []string{"id=int", "n=int not null"}, `{"id": 1, "n": 1}`)
	w.do("%s", reshaping("notes", "id=int", "n=int not null", "note=string"))
	w.ingestOnce("notes", `{"id": 2, "n": 2, "note": "kept"}`)
	both := []string{`{"id":1,"n":1,"note":null}`, `{"id":2,"n":2,"note":"kept"}`}
	w.sluice("stream", "restore", "notes", "1")
	holds("notes", `{"id":1,"n":1}`, `{"id":2,"n":2}`)
	w.sluice("stream", "restore", "notes", "2")
	holds("notes", both...)

	// A NOT NULL field returns as such only while every record has it, and no field returns with a type that its values do not fit.
	w.do("%s", reshaping("notes", "id=int"))
	w.sluice("stream", "restore", "notes", "2")
	holds("notes", both...)
	w.do("%s", reshaping("notes", "id=int"))
	w.ingestOnce("notes", `{"id": 3}`)
	require.Contains(t, w.refused("stream", "restore", "notes", "2"), `field "n" is NOT NULL, but has no value in 1 of the stored records`)
	w.do("%s", reshaping("notes", "id=int", "n=bigint", "note=int"))
	holds("notes", `{"id":1,"n":1,"note":null}`, `{"id":2,"n":2,"note":null}`, `{"id":3,"n":null,"note":null}`)
	w.do("%s", reshaping("notes", "id=int"))
	require.Contains(t, w.refused("stream", "restore", "notes", "1"), "NOT NULL")
	w.sluice("stream", "clone", "notes")
	holds("notes", `{"id":1}`, `{"id":2}`, `{"id":3}`)

	// A shorter retention asks, also when it is only the default of a file that has none.
	w.sluice("stream", "update", "places", "--retention", "30d")
	w.sluice("stream", "update", "keyed", "--retention", "30d")
	newOwnDatabase(w).exec("update sluice.data_entry set written_at = written_at - interval '10 days'")
	require.Contains(t, w.applyRefused(document, "{name: contry, type: string}"), `would drop 1 of the records of stream "places"`)
	require.Contains(t, w.refused("stream", "restore", "places", "1"), "would drop 1 of the records")
	require.Contains(t, w.refused("stream", "update", "keyed", "--retention", "1d"), "would drop 1 of the records", "the present row stays")
	w.sluice("stream", "update", "places", "--retention", "20d")
	w.sluice("stream", "restore", "places", "1", "--yes")
	require.Equal(t, 7*24*3600, w.stream("places", "retentionSeconds").At("retentionSeconds").Int())
}

func TestDeletesReachTheReadersOfAClearedChangeStream(t *testing.T) {
	w := newWorld(t)
	own := newOwnDatabase(w)
	entriesOf := func(stream string) string {
		return fmt.Sprintf("select count(*) from sluice.data_entry where log_id = '%s'", w.stream(stream, "id").At("id").String())
	}
	w.exec("create table stock (id int primary key, note text); insert into stock select n, 'private' from generate_series(1, 5) n")
	w.addCDC("stock", "stock")
	w.addTableSink("mirror", "stock")
	w.addTableSink("slow", "stock")
	w.addPipeline("copy", "SELECT id, note FROM stock")
	w.addTableSink("copied", "copy")
	have := func(ids ...string) {
		t.Helper()
		w.caughtUp("stock", "mirror")
		w.processed("copy")
		w.caughtUp("copied")
		w.expect("select id from mirror order by 1", ids...)
		w.expect("select id from copied order by 1", ids...)
	}
	have("1", "2", "3", "4", "5")
	w.caughtUp("slow")
	w.do(`deactivateConnection(id: "slow")`)
	w.exec("delete from stock where id = 5")
	have("1", "2", "3", "4")

	w.sluice("stream", "clear", "stock")
	require.Empty(t, w.retained("stock"))
	own.expect(entriesOf("stock")+" and ('private' = any(after) or before is not null)", "0")
	w.sluice("stream", "clear", "copy")
	w.exec("delete from stock where id = 1; insert into stock values (6, 'new')")
	have("2", "3", "4", "6")

	// A second clear forgets no row, and nor does a new snapshot.
	w.sluice("stream", "clear", "stock")
	w.do(`deactivateConnection(id: "stock")`)
	w.exec("delete from stock where id = 2")
	w.do(`activateConnection(id: "stock", force: true)`)
	have("3", "4", "6")
	w.sluice("stream", "clear", "stock")
	w.exec("truncate stock; insert into stock values (7, 'last')")
	have("7")
	w.do(`activateConnection(id: "slow")`)
	w.caughtUp("slow")
	w.expect("select id from slow", "7")
	require.Contains(t, w.sluice("connection", "get", "slow"), "INCOMPLETE", "the clear dropped changes that it had not read")
	require.NotContains(t, w.sluice("connection", "get", "mirror"), "INCOMPLETE")
	w.dropCDC("stock")

	// The keys go with the last reader.
	w.do(`deletePipeline(id: "copy", force: true)`)
	w.sluice("stream", "clear", "copy")
	own.expect(entriesOf("copy"), "1")
	w.do(`deleteConnection(id: "copied", force: true)`)
	pool, err := database.Open(t.Context(), w.server.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	require.NoError(t, streamlog.PruneAll(t.Context(), pool))
	own.expect(entriesOf("copy"), "0")
}

func TestPipelineKeepsItsRowsThroughRenamesAndAsksBeforeItLosesThem(t *testing.T) {
	w := newWorld(t)
	w.addIdleStream("sales", []string{"id=int primary key", "shp=string", "n=int"}, `{"id": 1, "shp": "a", "n": 1}`, `{"id": 2, "shp": "b", "n": 2}`)
	w.addPipeline("totals", "SELECT shp, SUM(n) AS n FROM sales GROUP BY shp")
	w.processed("totals")
	require.Contains(t, w.refused("stream", "update", "sales", "--rename-field", "shp=shop"), `pipeline "totals"`)
	w.sluice("stream", "clear", "sales") // From here on, the pipeline could not build its state anew.
	w.sluice("stream", "update", "sales", "--rename-field", "id=no")
	w.apply(`{kind: stream, metadata: {name: sales}, spec: {schema_v2: {constraints: {primary_key: ["no"]},
  fields: [{name: "no", type: int}, {name: shop, type: string, renamed_from: shp}, {name: n, type: int}]}}}
---
{kind: stream, metadata: {name: totals}, spec: {schema_v2: {constraints: {primary_key: [shop]},
  fields: [{name: shop, type: string, renamed_from: shp}, {name: n, type: int}]}}}
---
{kind: pipeline, metadata: {name: totals}, spec: {sql: "INSERT INTO totals SELECT shop, SUM(n) AS n FROM sales GROUP BY shop"}}`)
	w.ingestOnce("sales", `{"op": "d", "before": {"no": 2}}`, `{"no": 3, "shop": "a", "n": 4}`)
	require.Equal(t, []string{`{"shop":"a","n":5}`}, w.present("totals"))

	w.addTableSink("sums", "totals")
	require.Regexp(t, `(?s)stream "sales" again; up to 1 rows.*connection "sums".*--yes`, w.refused("pipeline", "activate", "totals", "--force"))
	w.sluice("pipeline", "activate", "totals", "--force", "--yes")
	require.Equal(t, []string{`{"shop":"a","n":4}`}, w.present("totals"))
}

func TestARestoredMirrorKeepsItsClearedRowsUntilSomeoneAsks(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key")
	w.addTableSink("mirror", "stock")
	w.ingest("stock", `{"id": 1}`)
	w.caughtUp("mirror")
	w.sluice("stream", "clear", "stock")
	w.exec("update sluice_checkpoint set token = 'from a backup'")
	w.ingest("stock", `{"id": 2}`)
	w.until("the sink refuses to load again", func() bool {
		return strings.Contains(w.sluice("connection", "get", "mirror"), "force the sink's activation")
	})
	w.expect("select id from mirror", "1")

	w.sluice("connection", "activate", "mirror", "--force", "--yes")
	w.caughtUp("mirror")
	w.expect("select id from mirror", "2")
}
