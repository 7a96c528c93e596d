package e2e_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/server/servertest"
)

func TestSinkStartsWhereItIsToldAndGoesOnWhereItWas(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("numbers", "n=int")
	w.ingest("numbers", `{"n": 1}`)
	w.do(`createConnection(input: {name: "out", connector: "postgres", stream: "numbers", %s})`, propertiesOf("url="+w.warehouseURL))
	require.Equal(t, "STOPPED", w.connectionOf("out", "state").At("state").String())
	w.do(`activateConnection(id: "out", startPosition: LATEST)`)
	w.ingest("numbers", `{"n": 2}`, `{"n": 2}`)
	w.caughtUp("out")
	w.do(`deactivateConnection(id: "out")`)
	w.ingest("numbers", `{"n": 3}`)
	w.do(`updateStream(id: "numbers", input: {name: "renamed"})`)
	again := w.Mutate(t, `mutation { activateConnection(id: "out", startPosition: EARLIEST) { notices `+userErrors+` } }`)
	require.Len(t, again.At("notices").Items(), 1)
	w.caughtUp("out")
	w.expect("select * from numbers order by 1", "2", "2", "3")

	w.do(`activateConnection(id: "out", force: true)`)
	w.caughtUp("out")
	w.expect("select * from numbers order by 1", "1", "2", "2", "3")
	require.Contains(t, w.refusal(`deleteConnection(id: "out")`), "is active")
	w.do(`deleteConnection(id: "out", force: true)`)
	w.expect("select count(*) from numbers", "4")
}

func TestConnectionThatCannotWorkIsRefusedByName(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("numbers", "n=int", "s=string")
	w.addTableSink("taken", "numbers")
	w.exec("create table theirs (n int)")
	for input, cause := range map[string]string{
		`connector: "snowflake", type: SINK`:                          `"snowflake" is not supported as a sink`,
		`connector: "kafka"`:                                          "a source or a sink",
		`connector: "rest", ` + schemaOf("n=bigint", "s=string"):      `field "n" is BIGINT here, and INT`,
		`connector: "rest", ` + schemaOf("n=int"):                     `field "s" of stream "numbers" is missing`,
		`target: "dw", ` + propertiesOf("table=taken"):                `belongs to connection "taken"`,
		`target: "dw", ` + propertiesOf("table=theirs"):               "take_over",
		`target: "dw", ` + propertiesOf("mode=synchronized"):          "no key to synchronize by",
		`target: "dw", ` + propertiesOf("password=x"):                 "takes only table, mode, match_on",
		`connector: "records", ` + propertiesOf("entity_type=/Thing"): "name the fields that identify a record",
	} {
		require.Contains(t, w.refusal(`createConnection(input: {name: "new", stream: "numbers", %s})`, input), cause)
	}
	require.Contains(t, w.refusal(`deleteTarget(id: "dw")`), "taken")
}

func TestFailedSinkSaysWhyAndRecoversWithoutLoss(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t)
	w.Client = servertest.Start(t).Client
	p := w.throughProxy()
	w.addRESTStream("numbers", "n=int")
	w.addTableSink("out", "numbers")
	w.caughtUp("out")
	p.set(func([]byte) verdict { return cut })
	w.ingest("numbers", `{"n": 1}`)
	w.until("the sink has failed", func() bool { return w.connectionOf("out", "state").At("state").String() == "FAILED" })
	require.NotEmpty(t, w.connectionOf("out", "lastError { message at }").At("lastError.message").String())
	p.set(nil)
	w.caughtUp("out")
	require.JSONEq(t, `{"state": "RUNNING", "lastError": null}`, w.connectionOf("out", "state lastError { message }").String())
	w.expect("select * from out", "1")
}

func TestFailingComputedFieldParksItsRowUntilItIsMended(t *testing.T) {
	w := newWorld(t)
	w.addRESTStream("plain", "id=int", "n=int", "share AS 12 / n")
	w.addRESTStream("keyed", "id=int primary key", "n=int", "share AS 12 / n")
	for stream, key := range map[string]string{"plain": "id=int", "keyed": "id=int primary key"} {
		sink := stream + "_out"
		w.addTableSink(sink, stream)
		w.ingest(stream, `{"id": 1, "n": 1}`, `{"id": 2, "n": 0}`, `{"id": 3, "n": 4}`)
		w.caughtUp(sink)
		w.expect("select id, share from "+sink+" order by 1", "1 12", "3 3")
		require.Contains(t, w.connectionOf(sink, "parkedRecords { nodes { reason record { id } } }").At("parkedRecords.nodes.0.reason").String(), "zero")

		w.do("updateStream(id: %q, input: {%s})", stream, schemaOf(key, "n=int", "share AS 12 / NULLIF(n, 0)"))
		w.do("retryFlowRecords(kind: CONNECTION, id: %q)", sink)
		w.do("awaitConnection(id: %q, strict: true)", sink)
		w.expect("select id, share from "+sink+" order by 1", "1 12", "2 null", "3 3")
	}
}

func TestChangeStreamReachesTopicsWebhooksAndFiles(t *testing.T) {
	w := newWorld(t)
	compacted, hook := w.addKafka("broker"), w.addReceiver("hook")
	w.addTargetOf("folder", "file", "url: rows, format: jsonl")
	w.addRESTStream("stock", "id=int primary key", "n=double")
	w.ingest("stock", `{"id": 1, "n": 1}`, `{"id": 2, "n": 2}`)
	for _, target := range []string{"broker", "hook", "folder"} {
		w.do(`createConnection(input: {name: %q, target: %[1]q, stream: "stock"})`, target)
		w.do("activateConnection(id: %q)", target)
	}
	w.caughtUp("broker", "hook")
	w.ingest("stock", `{"id": 1, "n": 0.30000000000000004}`, `{"op": "d", "before": {"id": 2}}`)
	w.caughtUp("broker", "hook")
	require.Equal(t, []string{"1 0.30000000000000004"}, members(compacted("stock"), "id", "n"))
	require.ElementsMatch(t, []string{"Create 1 1", "Create 2 2", "Update 1 0.30000000000000004", "Delete 2 2"}, members(hook.received(), "ChangeType", "id", "n"))

	w.do(`runConnectionExport(id: "folder")`)
	w.caughtUp("folder", "folder") // The second time, the file is there already.
	require.Equal(t, []string{"1 0.30000000000000004"}, members(w.files("rows")[0], "id", "n"))
	w.ingest("stock", `{"id": 3}`)
	require.Contains(t, w.refusal(`awaitConnection(id: "folder", timeoutSeconds: 0.01)`), "has not written its file")
}

func TestKeyFieldsKeyAnAppendStreamsMessages(t *testing.T) {
	w := newWorld(t)
	lastOfEachKey := w.addKafka("broker")
	w.addRESTStream("visits", "page=string", "n=int")
	w.addRESTStream("pages", "page=string primary key", "n=int")
	const create = `createConnection(input: {name: %q, target: "broker", stream: %q, %s})`
	require.Contains(t, w.refusal(create, "out", "visits", propertiesOf("key.fields=pgae")), `no field "pgae"`)
	require.Contains(t, w.refusal(create, "out", "pages", propertiesOf("key.fields=n")), "keyed by its primary key, page")
	w.do(create, "keyed", "pages", propertiesOf("key.fields=page"))
	w.do(create, "out", "visits", propertiesOf("key.fields=page"))
	w.do(`activateConnection(id: "out")`)
	w.ingest("visits", `{"page": "a", "n": 1}`, `{"page": "b", "n": 2}`, `{"page": "a", "n": 3}`)
	w.caughtUp("out")
	require.ElementsMatch(t, []string{"a 3", "b 2"}, members(lastOfEachKey("visits"), "page", "n"))
}

func TestRowsBecomeGoldenRecordsAndGoWithThem(t *testing.T) {
	w := newWorld(t)
	w.sluice("records", "set", "/Person#import:2", "hr.grade=7")
	w.apply("{kind: vocabulary, metadata: {name: person}, spec: {keys: {age: integer}}}")
	w.addRESTStream("people", "id=int primary key", "surname=string", "boss=int", "age=string")
	w.do(`createConnection(input: {name: "golden", connector: "records", stream: "people", %s})`,
		propertiesOf("entity-type=Person", "name=surname", "edges=boss=/ReportsTo:/Person"))
	w.do(`activateConnection(id: "golden")`)
	w.ingest("people", `{"id": 1, "surname": "First", "boss": 2, "age": "40"}`, `{"id": 2, "surname": "Second"}`, `{"id": 3, "age": "old"}`)
	w.caughtUp("golden")
	person := func(id int) string {
		return w.Query(t, `query ($id: ID!) { record(id: $id) { deleted properties { key value } outgoingEdges { to } } }`, "id", fmt.Sprint("/Person#import:", id)).String()
	}
	require.Regexp(t, `"to":"/Person#import:2".*"person.age","value":"40"`, person(1))
	require.Equal(t, []string{"3"}, w.connectionOf("golden", "parkedRecords { nodes { recordId } }").At("parkedRecords.nodes").Each("recordId"))

	w.ingest("people", `{"op": "d", "before": {"id": 1}}`, `{"op": "d", "before": {"id": 2}}`, `{"id": 3, "age": "90"}`)
	w.do(`awaitConnection(id: "golden", strict: true)`)
	require.NotContains(t, person(1), `"deleted":false`)
	require.JSONEq(t, `{"deleted": false, "outgoingEdges": [], "properties": [{"key": "hr.grade", "value": "7"}]}`, person(2))
}

func TestGoldenRecordsFeedAStreamAndNeverACycle(t *testing.T) {
	w := newWorld(t)
	w.addTargetOf("streams", "stream", "")
	w.set(1, "n", 1, "secret", "a")
	w.set(2, "n", 2, "secret", "b")
	w.run("feeder", `export: {target: streams, name: items, mappings: [{source: item.n, name: n, type: integer}]}`)
	w.addTableSink("out", "items")
	w.define("feeder", `filter: {field: item.n, op: greater, value: 1}, actions: [{type: mask, field: item.secret}],
		export: {target: streams, name: items, mappings: [{source: item.n, name: n, type: integer}, {source: item.secret, name: secret}]}`)
	w.set(3, "n", 3, "secret", "c")
	w.wait("feeder")
	w.caughtUp("out")
	w.expect("select n, secret from out order by 1", "2 ********", "3 ********")

	seen := w.stream("items", "type inbound { kind name state } outbound { kind name state }")
	require.JSONEq(t, `{"type": "CHANGE", "inbound": [{"kind": "STREAM", "name": "feeder", "state": "STREAMING"}],
		"outbound": [{"kind": "CONNECTION", "name": "out", "state": "RUNNING"}]}`, seen.String())
	require.Len(t, w.Query(t, "{ lineage { edges { from to } } }").At("edges").Items(), 4)

	require.Contains(t, w.refusal(`createConnection(input: {name: "back", connector: "records", stream: "items", %s})`, propertiesOf("entity_type=/Copy")),
		`connection "back" → the golden records → stream "feeder" → stream "items" → connection "back"`)
	require.Contains(t, w.refusal(`updateStream(id: "items", input: {name: "other"})`), `stream "feeder"`)
}

// seedTopic starts a broker with the topic "in".
func seedTopic(t *testing.T) (broker string, produce func(messages ...string)) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("in"))
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	return cluster.ListenAddrs()[0], func(messages ...string) {
		for _, message := range messages {
			require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord(message)).FirstErr())
		}
	}
}

func TestRetryOfAKeyThatDidNotFitUndoesNoLaterMessage(t *testing.T) {
	w := newWorld(t)
	broker, produce := seedTopic(t)
	produce(`{"id": 3000000000, "n": 1}`, `{"id": 3000000001, "n": 1}`)
	w.do(`createStream(input: {name: "in", %s})`, schemaOf("id=int primary key", "n=int"))
	w.apply(`{kind: connection, metadata: {name: in}, spec: {connector: kafka, type: source, execution: {active: true},
		properties: {bootstrap.servers: %q, properties.auto.offset.reset: none}, stream_mappings: [{stream_name: in, external_resource_specifier: {topic: in}}]}}`, broker)
	require.Contains(t, w.refusal(`awaitConnection(id: "in", strict: true)`), "2 parked")
	w.do(`updateStream(id: "in", input: {%s})`, schemaOf("id=bigint primary key", "n=int"))
	produce(`{"id": 3000000000, "n": 2}`)
	w.caughtUp("in")
	w.do(`retryFlowRecords(kind: CONNECTION, id: "in")`)
	w.caughtUp("in")
	w.addTableSink("out", "in")
	w.caughtUp("out")
	w.expect("select id, n from out order by 1", "3000000000 2", "3000000001 1")
}

func TestKafkaSourceParksWhatDoesNotFitAndRetriesIt(t *testing.T) {
	w := newWorld(t)
	broker, produce := seedTopic(t)
	produce(`{"n": 1}`, `{"n": 9007199254740993}`, "\x00 no JSON")
	w.do(`createConnection(input: {name: "in", type: SOURCE, connector: "kafka", %s, %s})`, schemaOf("n=int"),
		propertiesOf("bootstrap.servers="+broker, "topic=in", "value.format=json"))
	w.do(`activateConnection(id: "in")`)
	w.addTableSink("out", "in")
	parked := func() int { return w.connectionOf("in", "monitoring { parked }").At("monitoring.parked").Int() }
	w.until("both are parked", func() bool { return parked() == 2 })

	w.do(`deactivateConnection(id: "in")`)
	produce(`{"n": 2}`)
	require.Equal(t, 1, w.connectionOf("in", "sourceLag { records }").At("sourceLag.records").Int())
	w.do(`updateStream(id: "in", input: {%s})`, schemaOf("n=bigint"))
	w.do(`retryFlowRecords(kind: CONNECTION, id: "in")`)
	w.do(`activateConnection(id: "in")`)
	w.eventually("select n from out order by 1", "1", "2", "9007199254740993")
	require.Equal(t, 1, parked())
}

func TestDatagenFillsAStreamOfItsOwn(t *testing.T) {
	w := newWorld(t)
	w.do(`createConnection(input: {name: "logs", connector: "datagen", %s})`, propertiesOf("data.type=envoy", "delay=1", "count=5"))
	w.do(`activateConnection(id: "logs")`)
	w.addTableSink("out", "logs")
	w.eventually("select count(*) from out where value like '%HTTP/%'", "5")
}
