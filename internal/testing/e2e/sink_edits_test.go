package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
)

func TestSinksFollowEditsThatChangeStoredRecords(t *testing.T) {
	w := newWorld(t)
	w.addIdleStream("stock", []string{"id=int primary key", "contry=string", "n=int", "scaled AS n * 2"}, `{"id": 1, "contry": "DE", "n": 1}`)
	w.addIdleStream("clicks", []string{"contry=string"}, `{"contry": "DE"}`)
	w.addTableSink("mirror", "stock")
	w.addTableSink("events", "stock", "mode=event_log")
	w.addTableSink("appended", "clicks")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "stock", %s})`, propertiesOf("entity_type=/Item"))
	w.do(`activateConnection(id: "golden")`)
	sinks := []string{"mirror", "events", "appended", "golden"}
	has := func(table string, rows ...string) {
		t.Helper()
		w.caughtUp(sinks...)
		w.expect("select to_jsonb(t)::text from "+table+" t order by 1", rows...)
	}
	w.caughtUp(sinks...)

	w.sluice("stream", "update", "stock", "--rename-field", "contry=country", "--rename-field", "id=no")
	w.sluice("stream", "update", "clicks", "--rename-field", "contry=country")
	has("mirror", `{"n": 1, "no": 1, "scaled": 2, "country": "DE"}`)
	has("appended", `{"country": "DE"}`)
	w.expect("select contry from events", "DE")
	record := w.sluice("records", "get", "/Item#import:1")
	require.Regexp(t, `item.country +DE`, record)
	require.NotContains(t, record, "contry")

	w.do("%s", reshaping("stock", "no=int primary key", "country=string", "n=int", "scaled AS n * 100", "hidden AS '***'"))
	const whole = `{"n": 1, "no": 1, "hidden": "***", "scaled": 100, "country": "DE"}`
	has("mirror", whole)

	// A sink that has started without a field gets its values when it comes back.
	for _, name := range sinks {
		w.do("deactivateConnection(id: %q)", name)
	}
	w.do("%s", reshaping("stock", "no=int primary key", "n=int"))
	for _, name := range sinks {
		w.do("activateConnection(id: %q, force: true)", name)
	}
	has("mirror", `{"n": 1, "no": 1}`)
	w.sluice("stream", "restore", "stock", "3")
	has("mirror", whole)

	// Appended rows that the stream no longer has stay as they were sent.
	w.sluice("stream", "clear", "clicks")
	w.sluice("stream", "update", "clicks", "--rename-field", "country=land")
	w.ingestOnce("clicks", `{"land": "NO"}`)
	has("appended", `{"land": "NO", "country": null}`, `{"land": null, "country": "DE"}`)

	// A compacted topic would keep each row under its old key.
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	w.do(`createConnection(input: {name: "topic", type: SINK, connector: "kafka", stream: "stock", %s})`, propertiesOf("bootstrap.servers="+cluster.ListenAddrs()[0]))
	w.do(`activateConnection(id: "topic")`)
	require.Regexp(t, `connection "topic".*cannot be renamed`, w.refused("stream", "update", "stock", "--rename-field", "no=id"))

	w.do(`createConnection(input: {name: "fed", type: SOURCE, connector: "kafka", stream: "clicks", %s})`,
		propertiesOf("bootstrap.servers="+cluster.ListenAddrs()[0], "topic=stock"))
	require.Contains(t, w.refused("stream", "update", "clicks", "--rename-field", "land=nation"), `still arrive as "land"`)
}

func TestRestartThatWouldDeleteRowsSaysHowManyAndAsks(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "id=int primary key", "n=int")
	w.addRESTStream("other", "id=int primary key", "n=int")
	w.addTableSink("mirror", "stock")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "stock", %s})`, propertiesOf("entity_type=/Item"))
	w.do(`activateConnection(id: "golden")`)
	has := func(ids ...string) {
		t.Helper()
		w.caughtUp("mirror", "golden")
		w.expect("select id from mirror order by 1", ids...)
	}
	restart := []string{"connection", "activate", "mirror", "--force"}
	w.ingest("stock", `{"id": 1}`, `{"id": 2}`, `{"id": 3}`)
	w.sluice(restart...)
	has("1", "2", "3")
	require.Contains(t, w.refused(append(restart, "--start-position", "latest")...), `table "mirror" has 3 rows, and up to 3 of them`)
	require.Contains(t, w.refused("connection", "update", "mirror", "--stream-id", "other"), "up to 3 of them")

	// A clear asks while a load waits to replace the table.
	w.do(`deactivateConnection(id: "mirror")`)
	w.do("%s", reshaping("stock", "id=int primary key", "n=int", "twice AS n * 2"))
	w.caughtUp("golden")
	require.Contains(t, w.refused("stream", "clear", "stock"), `connection "mirror" has a load to finish, which would then delete up to 3 rows`)
	w.do(`activateConnection(id: "mirror")`)
	has("1", "2", "3")

	w.sluice("stream", "clear", "stock")
	w.ingest("stock", `{"id": 3}`, `{"id": 4}`)
	has("1", "2", "3", "4")
	require.Regexp(t, `(?s)table "mirror" has 4 rows, and up to 2 of them would not be sent again.*--yes`, w.refused(restart...))
	require.Contains(t, w.refusal(`activateConnection(id: "golden", force: true)`), "has 4 rows, and up to 2 of them")
	require.Regexp(t, `"golden" has to load again.*\n.*"mirror" has to load again`, w.refusal("%s", reshaping("stock", "id=int primary key", "n=int", "twice AS n * 3")))
	code := w.Query(t, `mutation { activateConnection(id: "mirror", force: true) { userErrors { code } } }`).At("userErrors.0.code")
	require.Equal(t, "UNCONFIRMED", code.String())
	has("1", "2", "3", "4")

	w.sluice(append(restart, "--yes")...)
	has("3", "4")
	w.sluice(restart...)
	has("3", "4")
}
