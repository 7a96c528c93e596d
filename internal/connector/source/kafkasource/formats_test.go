package kafkasource_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/kafkasource"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

var debezium = connector.Settings{"value_format": "debezium-json"}

func TestUpsertsAndDeletesByKeyInEachKeyFormat(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]struct {
		settings   connector.Settings
		key, value string
	}{
		"object":     {nil, `{"id":"%s"}`, `{"id":"%s","n":%d,"unknown":[]}`},
		"scalar":     {nil, `"%s"`, `{"id":"%s","n":%d}`},
		"raw":        {connector.Settings{"key_format": "raw"}, `%s`, `{"id":"%s","n":%d}`},
		"except key": {connector.Settings{"key_fields": "id", "value_fields_include": "EXCEPT_KEY"}, `{"id":"%s","n":0}`, `{"n":%[2]d}`},
	} {
		c := newCluster(t, 1)
		put := func(id string, n int) *kgo.Record {
			return record(fmt.Sprintf(form.key, id), fmt.Sprintf(form.value, id, n))
		}
		c.produce(put("a", 1), put("b", 2), put("a", 3), record(fmt.Sprintf(form.key, "b"), ""), put("c", 1000), put("d", 1000), put("d", 4))
		e := c.engine(form.settings, "id string primary key", "n tinyint not null")
		c.drain(e)
		require.Equal(t, []string{`{"id":"a","n":3}`, `{"id":"d","n":4}`}, e.Rows(0), name)
		require.Len(t, e.Parked(0), 1, name)

		e.Job.Bindings = []source.Binding{sourcetest.Bind(t, "id string primary key", "n int not null")}
		require.NoError(t, e.Retry(e.Parked(0)[`orders ("c")`]), name)
		require.Contains(t, e.Rows(0), `{"id":"c","n":1000}`, name)
		require.Empty(t, e.Parked(0), name)
	}
}

func TestParksAnyBytesUnderEitherPolicy(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	bad := []*kgo.Record{
		record("\x00", "\xff\x00"), record("", `{"s":"a\u0000"}`), record("", "{\"s\":\"\xff\"}"), record("k", ""), {Value: []byte{}},
		record("", `[1]`), record("", `null`), record("", `{"s":{}}`), record("", `{"s":"a"} more`),
	}
	c.produce(append(bad, record("", `{"s":"fits"}`))...)
	for _, policy := range []string{"FAIL", "IGNORE"} {
		e := c.engine(connector.Settings{"parse_error_policy": policy}, "s string")
		c.drain(e)
		require.Equal(t, []string{`{"s":"fits"}`}, e.Rows(0))
		require.Len(t, e.Parked(0), len(bad))
		for _, parked := range e.Parked(0) {
			require.ErrorContains(t, e.Retry(parked), parked.Reason)
		}
		require.JSONEq(t, `{"partition":0,"partitions":1,"offset":0,"key":{"base64":"AA=="},"value":{"base64":"/wA="}}`,
			string(e.Parked(0)["orders, partition 0, offset 0"].Payload))
	}
}

func TestFollowsDebeziumEventsWithOrWithoutSchemas(t *testing.T) {
	t.Parallel()
	for _, wrapper := range []string{`%s`, `{"schema":{"type":"struct"},"payload":%s}`} {
		c := newCluster(t, 1)
		key := func(id int) string { return fmt.Sprintf(wrapper, fmt.Sprintf(`{"id":%d}`, id)) }
		event := func(id int, op, before, after string) *kgo.Record {
			return record(key(id), fmt.Sprintf(wrapper, fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"ts_ms":1000},"ts_ms":2000}`, op, before, after)))
		}
		c.produce(
			event(9, "c", `null`, `{"id":9,"s":"z"}`), event(0, "t", `null`, `null`),
			event(1, "r", `null`, `{"id":1,"s":"a"}`), event(2, "c", `null`, `{"id":2,"s":"b"}`), event(3, "c", `null`, `{"id":3,"s":"c"}`),
			event(1, "u", `{"id":1}`, `{"id":4,"s":"__debezium_unavailable_value"}`),
			event(2, "d", `{"id":2,"s":null}`, `null`), record(key(2), ""),
			record(key(3), ""), // Its delete event has been compacted away.
			event(5, "c", `null`, `{"id":5,"s":null}`), event(6, "m", `null`, `null`), record("", `{"id":7}`),
		)
		e := c.engine(debezium, "id int primary key", "s string not null")
		c.drain(e)
		require.Equal(t, []string{`{"id":4,"s":"a"}`}, e.Rows(0))
		var actions []source.Action
		for _, change := range e.Changes(0) {
			actions = append(actions, change.Action)
		}
		require.Equal(t, []source.Action{
			source.Put, source.Truncate, source.Snapshot, source.Put, source.Put, source.Put, source.Delete, source.Delete, source.Reject, source.Reject, source.Reject,
		}, actions)
		require.Contains(t, e.Parked(0)[`orders ("5")`].Reason, "NOT NULL")

		appended := c.engine(debezium, "id int")
		c.drain(appended)
		require.Equal(t, []string{`{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":5}`, `{"id":9}`}, appended.Rows(0))
		require.Len(t, appended.Parked(0), 5)
	}
}

func TestParksATruncateThatHasNoPlaceAmongOtherPartitions(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	c.produce(record("", `{"op":"t"}`))
	e := c.engine(debezium, "id int primary key")
	c.drain(e)
	require.ErrorContains(t, e.Retry(e.Parked(0)["orders, partition 0, offset 0"]), "other partitions")
}

func TestReadsDebeziumsEncodingsOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	const decimal = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	named := func(name string) string { return `"name":"io.debezium.time.` + name + `"` }
	settings, err := kafkasource.Source{}.Spec().Resolve(connector.Settings{"brokers": "kafka.example.com:9092", "topic": topic, "format": "debezium-json"})
	require.NoError(t, err)
	for _, c := range []struct{ field, shape, sent, stored, reason string }{
		{"date", "", `-1`, "1969-12-31", ""},
		{"string", named("Date"), `19723`, "2024-01-01", ""},
		{"date", "", `9223372036854775807`, "", "outside the years"},
		{"timestamp(6)", named("Timestamp"), `1704067200500`, "2024-01-01 00:00:00.5", ""},
		{"timestamp(6)", named("MicroTimestamp"), `-1`, "1969-12-31 23:59:59.999999", ""},
		{"timestamp_ltz(9)", named("NanoTimestamp"), `1704067200000000001`, "2024-01-01 00:00:00.000000001Z", ""},
		{"timestamp_ltz(3)", named("ZonedTimestamp"), `"2024-01-01T02:00:00+02:00"`, "2024-01-01 00:00:00Z", ""},
		{"bigint", named("Timestamp"), `1704067200500`, "1704067200500", ""},
		{"timestamp(3)", "", `1704067200500`, "2024-01-01 00:00:00.5", ""},
		{"timestamp(6)", "", `1704067200000001`, "2024-01-01 00:00:00.000001", ""},
		{"timestamp(6)", "", `1704067200500`, "", "whose unit"},
		{"timestamp(3)", "", `1704067200000000`, "", "whose unit"},
		{"time(6)", named("MicroTime"), `1500000`, "00:00:01.5", ""},
		{"time(3)", "", `45000000`, "12:30:00", ""},
		{"time(6)", "", `45000000`, "", "whose unit"},
		{"interval", named("MicroDuration"), `-1500000`, "-1.5", ""},
		{"decimal(10,2)", decimal, `"B88="`, "19.99", ""},
		{"decimal(10,3)", decimal, `"+DE="`, "-19.990", ""},
		{"decimal(10,2)", decimal, `19.99`, "19.99", ""},
		{"decimal(10,2)", "", `"19.99"`, "19.99", ""},
		{"decimal(10,2)", "", `{"scale":1,"value":"AMg="}`, "20.00", ""},
		{"decimal(10,2)", "", `{"scale":2000000000,"value":"AMg="}`, "", "with a scale"},
		{"decimal(10,2)", "", `"B88="`, "", "decimal.handling.mode"},
		{"array<decimal(4,2)>", `"items":{` + decimal + `}`, `["B88=",null]`, "[19.99,null]", ""},
		{"row<d date>", "", `{"d":1}`, `{"d":"1970-01-02"}`, ""},
		{"map<string,int>", `"name":"io.debezium.data.Json"`, `"{\"a\": 1}"`, `{"a":1}`, ""},
	} {
		event := `{"op":"c","after":{"v":` + c.sent + `}}`
		if c.shape != "" {
			event = `{"schema":{"fields":[{"field":"after","fields":[{"field":"v",` + c.shape + `}]}]},"payload":` + event + `}`
		}
		payload, err := json.Marshal(map[string]string{"value": event})
		require.NoError(t, err)
		changes, err := kafkasource.Source{}.Decode(settings, []source.Binding{sourcetest.Bind(t, "v "+c.field)}, payload)
		if c.reason != "" {
			require.ErrorContains(t, err, c.reason, "%+v", c)
			continue
		}
		require.NoError(t, err, "%+v", c)
		require.Equal(t, c.stored, changes[0].Row[0].Text, "%+v", c)
	}
}
