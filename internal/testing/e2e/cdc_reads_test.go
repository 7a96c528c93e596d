//go:build unix

package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func (w *world) written(stream string) int {
	w.Helper()
	return w.stream(stream, "exported").At("exported").Int()
}

func (w *world) ingested(connection string) int {
	w.Helper()
	return w.connectionOf(connection, "monitoring { ingestion { count } }").At("monitoring.ingestion.count").Int()
}

func TestSnapshotsGoOnAfterAKillAndWriteNoRowTwice(t *testing.T) {
	t.Parallel()
	const rows = 30_000
	w, database := newWarehouse(t), pgtest.NewDatabase(t)
	// The table without a key has each row three times.
	w.exec(fmt.Sprintf(`create table keyed as select generate_series(1, %d) as n; alter table keyed add primary key (n);
		create table plain as select n / 3 as n from keyed`, rows))
	server := launch(t, "--database-url", database).ready(t)
	w.Client = server.Client
	for _, table := range []string{"keyed", "plain"} {
		w.addCDC(table, table)
	}
	w.until("both snapshots have begun", func() bool { return w.written("keyed") > 0 && w.written("plain") > 0 })
	server.kill()
	w.Client = launch(t, "--database-url", database).ready(t).Client
	for _, table := range []string{"keyed", "plain"} {
		w.do("awaitConnection(id: %q, strict: true, timeoutSeconds: %f)", table, patience.Seconds())
		require.Equal(t, rows, w.written(table), table)
	}
	require.Equal(t, rows, w.ingested("keyed"), "rows were read twice")
	w.do(`deleteConnection(id: "plain", force: true)`)
	w.dropCDC("keyed")
}

func TestASourceReadsOnlyWhatItMustAndSaysWhatItLeaves(t *testing.T) {
	w := newWorld(t)
	w.exec(`create table items (id int primary key, n int, secret text, until timestamptz, day date);
		insert into items select i, i, 's', 'infinity', '-infinity' from generate_series(1, 200) i;
		create table shops (id int primary key); insert into shops values (1); create table visits (n int); insert into visits values (1)`)
	fields := []string{"id=int primary key", "n=int", "until=timestamp_ltz", "day=date"}
	w.do(`createStream(input: {name: "items", %s})`, schemaOf(fields...))
	w.do(`createStream(input: {name: "shops", %s})`, schemaOf("id=int primary key"))
	w.do(`createStream(input: {name: "visits", %s})`, schemaOf("n=int"))
	w.do(`createConnection(input: {name: "shop", connector: "postgres-cdc", %s, %s})`, propertiesOf("url="+w.warehouseURL), mappingsOf("items"))
	w.do(`activateConnection(id: "shop")`)
	w.addTableSink("copy", "items")
	read := func() int {
		w.caughtUp("shop", "copy")
		return w.ingested("shop")
	}
	require.Equal(t, 200, read())
	w.expect("select distinct until::text, day::text from copy", "infinity -infinity")

	// Other tables join, even ahead of the first, and it is not read again.
	w.apply(`{kind: connection, metadata: {name: shop}, spec: {connector: postgres-cdc, properties: {url: %q}, stream_mappings: [
		{stream_name: shops, external_resource_specifier: {table-name: shops}}, {stream_name: visits, external_resource_specifier: {table-name: visits}},
		{stream_name: items, external_resource_specifier: {table-name: items}}]}}`, w.warehouseURL)
	require.Equal(t, 202, read())
	require.Equal(t, []int{200, 1, 1}, []int{w.written("items"), w.written("shops"), w.written("visits")})

	// A rewrite that changes one row and moves another writes an update, an insert and a delete.
	w.exec(`alter table items alter n type int using case id when 1 then 0 else n end, alter id type int using case id when 2 then -2 else id end`)
	read()
	require.Equal(t, 203, w.written("items"))
	w.expect("select id, n from copy where id < 4 order by 1", "-2 2", "1 0", "3 3")

	// A new column is reported, and one that was left out is not, under any name. Its old rows come with its field.
	w.exec(`alter table items add colour text, add size int; alter table items rename secret to private; update items set colour = 'red' where id = 3`)
	read()
	require.Equal(t, []string{"colour", "size"}, w.connectionOf("shop", "newColumns { name }").At("newColumns").Each("name"))
	require.Contains(t, w.sluice("connection", "get", "shop"), "public.items.colour STRING")
	require.Regexp(t, `has a new column, .?"colour`, w.connectionOf("shop", "log { nodes { message } }").At("log.nodes").Each("message"))
	before := w.written("items")
	w.do(`updateStream(id: "items", input: {%s})`, schemaOf(append(fields, "colour=string")...))
	read()
	require.Equal(t, before+1, w.written("items"))
	w.expect("select id from copy where colour = 'red'", "3")
	w.do(`updateConnection(id: "shop", input: {%s})`, propertiesOf("new_columns=add"))
	w.until("the other column is added", func() bool {
		return len(w.connectionOf("shop", "newColumns { name }").At("newColumns").Each("name")) == 0
	})
	read()
	w.expect("select column_name from information_schema.columns where table_name = 'copy' and column_name in ('size', 'secret', 'private')", "size")

	// A table without a key cannot lose a row unseen.
	w.exec("delete from visits")
	require.Contains(t, w.refusal(`awaitConnection(id: "shop", strict: true)`), "parked")

	// A stopped source shows the log that it holds back.
	w.do(`deactivateConnection(id: "shop")`)
	w.exec("create table ballast as select generate_series(1, 20000)")
	w.until("the held log shows", func() bool {
		return w.connectionOf("shop", "monitoring { heldLogBytes }").At("monitoring.heldLogBytes").Int() > 20000*24
	})
	require.NotEqual(t, "0", w.connectionOf("shop", "monitoring { lagSeconds }").At("monitoring.lagSeconds").String())
	_, metrics := w.Send(w, http.MethodGet, "/metrics", nil)
	require.Regexp(t, `sluice_flow_held_log_bytes\{kind="connection",name="shop"\} [1-9]`, metrics)
	w.dropCDC("shop")
}

func TestASourceNeitherDeletesAnotherWritersRowsNorKeepsAStaleValue(t *testing.T) {
	w := newWorld(t)
	broker, produce := seedTopic(t)
	w.do(`createStream(input: {name: "notes", %s})`, schemaOf("id=int primary key", "n=int", "body=string"))
	w.do(`createConnection(input: {name: "in", type: SOURCE, connector: "kafka", stream: "notes", %s})`,
		propertiesOf("bootstrap.servers="+broker, "topic=in", "value.format=debezium-json"))
	w.do(`activateConnection(id: "in")`)
	w.addTableSink("copy", "notes")
	event := func(id int, n, body string) string {
		return fmt.Sprintf(`{"op": "u", "after": {"id": %d, "n": %s, "body": %q}}`, id, n, body)
	}
	// The new bodies of 1 and 2 are in parked messages, of an earlier batch and of the same one.
	const unchanged = "__debezium_unavailable_value"
	produce(event(1, "1", "old"), event(2, "1", "old"), event(3, "1", "old"), event(1, "0.5", "new"))
	w.caughtUp("in")
	produce(event(2, "0.5", "new"), event(1, "2", unchanged), event(2, "2", unchanged), event(3, "2", unchanged))
	w.caughtUp("in", "copy")
	require.Contains(t, w.refusal(`awaitConnection(id: "in", strict: true)`), "2 parked")
	w.expect("select id, n, body from copy order by 1", "1 1 old", "2 1 old", "3 2 old")

	w.exec("create table more (id int primary key, n int, body text); insert into more values (4, 1, 'table')")
	w.do(`createConnection(input: {name: "more", connector: "postgres-cdc", stream: "notes", %s})`, propertiesOf("url="+w.warehouseURL, "table=more"))
	w.do(`activateConnection(id: "more")`)
	w.do(`awaitConnection(id: "more", strict: true)`)
	w.exec("alter table more alter id type int using id + 1")
	require.Contains(t, w.refusal(`awaitConnection(id: "more", strict: true)`), "1 parked")
	w.caughtUp("copy")
	w.expect("select id from copy order by 1", "1", "2", "3", "4", "5")
	w.dropCDC("more")
}
