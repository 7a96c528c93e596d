package e2e_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

func TestBatchIsStoredWholeOrRefusedWithIndexAndField(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=bigint not null", "total=decimal(19,2)", "items=array<row<sku string, n int>>")
	status, answer := w.postBody("orders", `{"events": [{"id": 1}, {"id": 2, "items": [{"n": "many"}]}, {"total": 1}]}`)
	require.Equal(t, http.StatusBadRequest, status)
	require.Regexp(t, `"field":"items[^"]*n","index":1.*"field":"id","index":2`, answer)
	for _, body := range []string{``, `[]`, `{"events": [{"id": 1}`, `{"events": [{"id": 1}], "more": 1}`} {
		status, _ = w.postBody("orders", body)
		require.Equal(t, http.StatusBadRequest, status, body)
	}
	status, _ = w.postBody("orders", strings.Repeat(" ", connection.MaxBodyBytes+1))
	require.Equal(t, http.StatusRequestEntityTooLarge, status)
	require.Empty(t, w.retained("orders"))

	const exact = `{"id":9007199254740993,"total":12345678901234567.89,"items":[{"sku":"Łódź \"{1,2}\" \\","n":null}]}`
	w.ingest("orders", exact)
	require.Equal(t, []string{exact}, w.retained("orders"))

	w.do(`updateConnection(id: "orders", input: {%s})`, propertiesOf("parse-error-policy=IGNORE"))
	_, answer = w.postBody("orders", `{"events": [{"id": 3}, {"id": "x"}]}`)
	require.Equal(t, `{"count":1,"ignored":1}`, answer)
	seen := w.connectionOf("orders", "monitoring { exceptions { count } publishing { count } } log { nodes { message } }")
	require.Equal(t, []int{1, 2}, []int{seen.At("monitoring.exceptions.count").Int(), seen.At("monitoring.publishing.count").Int()})
	require.Contains(t, seen.At("log.nodes.0.message").String(), "event 1")
	withheld := w.server.NewUser(t, "onlooker", "viewer").Query(t, `{ connection(id: "orders") { log { nodes { message } } } }`)
	require.Regexp(t, "^There was a warning.*withheld", withheld.At("log.nodes.0.message").String())

	w.do(`deactivateConnection(id: "orders")`)
	status, _ = w.postBody("orders", `{"events": [{"id": 4}]}`)
	require.Equal(t, http.StatusConflict, status)
	require.Len(t, w.retained("orders"), 2)
}

func TestRetryWithAnIdempotencyKeyStoresOnce(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int")
	var retries sync.WaitGroup
	for range 8 {
		retries.Go(func() {
			_, answer := w.postBody("orders", `{"events": [{"id": 1}, {"id": 2}]}`, "Idempotency-Key", "first")
			assert.Equal(t, `{"count":2}`, answer)
		})
	}
	retries.Wait()
	status, _ := w.postBody("orders", `{"events": [{"id": 3}]}`, "Idempotency-Key", "first")
	require.Equal(t, http.StatusConflict, status)
	require.Equal(t, []string{`{"id":1}`, `{"id":2}`}, w.retained("orders"))
}

func TestAPIKeyPostsToItsConnectionAlone(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("keyed", "id=int")
	w.addRESTStream("other", "id=int")
	w.do(`putSecret(input: {name: "door", value: "open sesame"})`)
	w.do(`updateConnection(id: "keyed", input: {%s})`, propertiesOf("api-key=door"))
	with := func(connection, key string) int {
		status, _ := w.postBody(connection, `{"events": [{"id": 1}]}`, "Authorization", "Bearer "+base64.StdEncoding.EncodeToString([]byte(key)))
		return status
	}
	require.Equal(t, []int{200, 401, 401, 401, 401}, []int{with("keyed", "open sesame"), with("keyed", "door"), with("other", "open sesame"), with("other", ""), with("none", "x")})
	w.do(`putSecret(input: {name: "door", value: "new"})`)
	require.Equal(t, []int{401, 200}, []int{with("keyed", "open sesame"), with("keyed", "new")})
	require.Contains(t, w.refusal(`deleteSecret(id: "door")`), `"keyed"`)
	status, _ := w.postBody("other", `{"events": [{"id": 1}]}`, "Authorization", "Bearer "+w.server.NewUser(t, "not an owner", "steward").Token)
	require.Equal(t, http.StatusForbidden, status)
}

func TestRowUnderAKnownKeyIsAnUpdate(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("stock", "shop=string primary key", "item=int primary key", "n=int")
	w.ingest("stock", `{"shop": "a", "item": 1, "n": 1}`, `{"shop": "a", "item": 2, "n": 2}`, `{"shop": "a", "item": 1, "n": 3}`)
	w.ingest("stock", `{"op": "d", "before": {"shop": "a", "item": 2}}`, `{"shop": "a", "item": 2, "n": 4}`)
	row := func(item, n int) string { return fmt.Sprintf(`{"shop":"a","item":%d,"n":%d}`, item, n) }
	change := func(op, before, after string) string {
		return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s}`, op, before, after)
	}
	require.Equal(t, []string{
		change("c", "null", row(1, 1)), change("c", "null", row(2, 2)), change("u", row(1, 1), row(1, 3)),
		change("d", row(2, 2), "null"), change("c", "null", row(2, 4)),
	}, w.retained("stock"))

	_, answer := w.postBody("stock", `{"events": [{"shop": "`+strings.Repeat("x", 3000)+`", "item": 1}]}`)
	require.Contains(t, answer, "the primary key (shop, item) has more than")
}

func TestPreviewEndsByCountOrTime(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("numbers", "n=int", "twice AS n * 2")
	w.ingest("numbers", `{"n": 0}`)
	preview := w.Subscribe(t, `subscription { streamPreview(id: "numbers") { records { json } end } }`)
	require.Empty(t, preview.Next(t).At("records").Items())
	w.ingest("numbers", slices.Repeat([]string{`{"n": 1}`}, 40)...)
	last := preview.Next(t)
	require.Equal(t, slices.Repeat([]string{`{"n":1,"twice":null}`}, 30), last.At("records").Each("json"))
	require.Equal(t, "COUNT", last.At("end").String())
	_, err := preview.Receive()
	require.ErrorIs(t, err, io.EOF)

	w.Subscribe(t, `subscription { streamPreview(id: "numbers", timeoutSeconds: 0.2) { end } }`).Until(t, "end", "TIMEOUT")
}

func TestEqualPartitionKeysShareAPartition(t *testing.T) {
	w := newWorld(t)
	w.do(`createStream(input: {name: "visits", partitions: 8, schema: {fields: [{name: "user", type: "int"}], partitionKey: ["user"]}})`)
	w.do(`createConnection(input: {name: "in", connector: "rest", stream: "visits"})`)
	w.do(`activateConnection(id: "in")`)
	for range 2 {
		w.ingest("in", `{"user": 1}`, `{"user": 2}`, `{"user": 3}`, `{"user": 4}`, `{"user": null}`)
	}
	partitions := w.Subscribe(t, `subscription { streamPreview(id: "visits", startPosition: EARLIEST, count: 10) { records { partition } } }`).Next(t).At("records").Each("partition")
	require.Equal(t, partitions[:5], partitions[5:])
	require.Greater(t, len(slices.Compact(slices.Sorted(slices.Values(partitions)))), 1)
}

func TestSchemaGrowsWhileDataFlowsAndRefusesWhatWouldBreak(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int primary key", "total=decimal(5,2)")
	w.addTableSink("mirror", "orders")
	w.addTableSink("history", "orders", "mode=event_log")
	w.ingest("orders", `{"id": 1, "total": 1.5}`)
	w.caughtUp("mirror", "history")

	update := func(fields ...string) string {
		return fmt.Sprintf(`updateStream(id: "orders", input: {%s})`, schemaOf(fields...))
	}
	w.do("%s", update("note=string", "id=bigint primary key", "total=decimal(12,3)"))
	w.ingest("orders", `{"id": 9007199254740993, "total": 123456.789, "note": "new"}`)
	w.caughtUp("mirror", "history")
	w.expect("select id, total, note from mirror order by id", "1 1.500 null", "9007199254740993 123456.789 new")
	w.expect(`select "Sequence", note from history order by 1`, "1 null", "2 new")

	require.Regexp(t, `total.*stored records.*connection "mirror"`, w.refusal("%s", update("note=string", "id=bigint primary key", "total=int")))
	require.Regexp(t, `removing field "note".*connection "orders"`, w.refusal("%s", update("id=bigint primary key", "total=decimal(12,3)")))
	require.Contains(t, w.refusal("%s", update("note=string", "id=bigint primary key", "total=decimal(12,3)", "Sequence=int")), `connection "history"`)
	require.Regexp(t, `connection "history", connection "mirror", connection "orders"`, w.refusal(`deleteStream(id: "orders")`))

	for _, name := range []string{"orders", "mirror", "history"} {
		w.do("deactivateConnection(id: %q)", name)
	}
	w.do(`clearStream(id: "orders")`)
	w.do("%s", update("id=string primary key"))
	w.do(`activateConnection(id: "orders")`)
	require.Contains(t, w.refusal(`activateConnection(id: "mirror")`), `table "mirror" has 2 rows`)
	w.do(`activateConnection(id: "mirror", confirm: true)`)
	w.ingest("orders", `{"id": "a"}`)
	w.caughtUp("mirror")
	w.expect("select * from mirror", "a")
}

func TestCloneCopiesTheDefinitionAndClearTheRecordsAlone(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("orders", "id=int")
	w.addTableSink("copy", "orders")
	w.ingest("orders", `{"id": 1}`)
	w.caughtUp("copy")
	w.do(`deactivateConnection(id: "copy")`)
	w.ingest("orders", `{"id": 2}`)
	require.Equal(t, 1, w.stream("orders", "backlog").At("backlog").Int())

	w.do(`cloneStream(id: "orders")`)
	require.JSONEq(t, `{"type": "APPEND", "status": "STREAMING", "schema": {"fields": [{"name": "id"}]}, "inbound": []}`,
		w.stream("orders_clone", "type status schema { fields { name } } inbound { name }").String())
	require.Empty(t, w.retained("orders_clone"))
	w.do(`deleteStream(id: "orders_clone")`)

	w.do(`clearStream(id: "orders")`)
	newOwnDatabase(w).expect("select count(*) from sluice.data_entry", "0")
	w.ingest("orders", `{"id": 3}`)
	w.do(`activateConnection(id: "copy")`)
	w.caughtUp("copy")
	w.expect("select id from copy order by 1", "1", "3")
	require.Contains(t, w.refusal(`pauseStream(id: "orders")`), "not an export stream")
}

func TestRetentionKeepsWhatIsUnreadAndEachKeysLastRow(t *testing.T) {
	w := newWorld(t)
	own := newOwnDatabase(w)
	pool, err := database.Open(t.Context(), w.server.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	expire := func() {
		own.exec("update sluice.data_entry set written_at = written_at - interval '8 days'")
		require.NoError(t, streamlog.PruneAll(t.Context(), pool))
	}
	w.addRESTStream("plain", "id=int")
	w.addRESTStream("keyed", "id=int primary key", "n=int")
	w.addTableSink("slow", "plain")
	w.ingest("plain", `{"id": 1}`)
	w.caughtUp("slow")
	w.do(`deactivateConnection(id: "slow")`)
	w.ingest("plain", `{"id": 2}`)
	w.ingest("keyed", `{"id": 1, "n": 1}`, `{"id": 2, "n": 1}`, `{"id": 1, "n": 2}`, `{"id": 3, "n": 1}`)
	require.NoError(t, streamlog.PruneAll(t.Context(), pool))
	require.Len(t, w.retained("keyed"), 4)

	expire()
	w.ingest("keyed", `{"op": "d", "before": {"id": 2}}`)
	expire()
	require.Equal(t, []string{`{"id":2}`}, w.retained("plain"))
	require.Equal(t, []string{`{"op":"r","before":null,"after":{"id":1,"n":2}}`, `{"op":"r","before":null,"after":{"id":3,"n":1}}`}, w.retained("keyed"))
	own.expect("select count(*) from sluice.data_entry", "3")

	w.addTableSink("late", "keyed")
	w.do(`activateConnection(id: "slow")`)
	w.caughtUp("slow", "late")
	w.expect("select id from slow order by 1", "1", "2")
	w.expect("select id, n from late order by 1", "1 2", "3 1")
}
