package kafkasource_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/kafkasource"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

// numbered returns records that are spread over partitions, and their values.
func numbered(from, to, partitions int) (records []*kgo.Record, rows []string) {
	for n := from; n < to; n++ {
		row := fmt.Sprintf(`{"n":%d}`, n)
		records, rows = append(records, &kgo.Record{Partition: int32(n % partitions), Value: []byte(row)}), append(rows, row)
	}
	return records, rows
}

func TestStoresEachRecordOnceThoughStoresFail(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	records, rows := numbered(0, 16000, 3)
	c.produce(records...)
	e := c.engine(nil, "n int")
	errStore := errors.New("the store failed")
	for _, stored := range []bool{false, true, false, true} {
		e.Around = func(_ context.Context, batch source.Batch, store func()) error {
			assert.LessOrEqual(t, len(batch.Changes), source.BatchChanges)
			if stored || len(batch.Changes) == 0 {
				store()
			}
			if len(batch.Changes) == 0 {
				return nil
			}
			return errStore
		}
		require.ErrorIs(t, e.Start().Wait(), errStore)
		require.EqualValues(t, len(rows)-len(e.Rows(0)), c.behind(e))
	}
	e.Around = nil
	c.drain(e)
	e.AwaitRows(0, rows...)
}

func TestStartsAtTheEndOnlyOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce(record("", `{"n":1}`))
	bySetting, byJob := c.engine(connector.Settings{"scan_startup_mode": "latest-offset"}, "n int"), c.engine(nil, "n int")
	byJob.Job.Latest = true
	c.drain(bySetting)
	c.drain(byJob)
	c.produce(record("", `{"n":2}`))
	for _, e := range []*sourcetest.Engine{bySetting, byJob} {
		c.drain(e)
		require.Equal(t, []string{`{"n":2}`}, e.Rows(0))
	}
}

func TestReadsANewPartitionFromItsStart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	e := c.engine(connector.Settings{"scan_startup_mode": "latest-offset"}, "n int")
	e.Start()
	e.Await("it runs", func() bool { return e.Batches() > 0 })
	_, err := kadm.NewClient(c.producer).CreatePartitions(t.Context(), 1, topic)
	require.NoError(t, err)
	c.producer = c.client()
	records, rows := numbered(0, 4, 2)
	c.produce(records...)
	e.AwaitRows(0, rows...)
}

func TestReadsOnlyCommittedRecords(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.producer = c.client(kgo.TransactionalID("writer"))
	for n, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		require.NoError(t, c.producer.BeginTransaction())
		c.produce(record("", fmt.Sprintf(`{"n":%d}`, n)))
		require.NoError(t, c.producer.EndTransaction(t.Context(), outcome))
	}
	e := c.engine(nil, "n int")
	c.drain(e)
	require.Equal(t, []string{`{"n":1}`}, e.Rows(0))
	require.Empty(t, e.Parked(0))
}

func TestFailsWhenRecordsAreDeletedBeforeTheyAreRead(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"stopped", "running"} {
		c := newCluster(t, 1)
		e := c.engine(nil, "n int")
		c.drain(e)
		records, rows := numbered(0, 10, 1)
		expire := sync.OnceFunc(func() { assert.NoError(t, c.fake.DeleteRecords(topic, 0, 7)) })
		c.produce(records...)
		if when == "stopped" {
			expire()
		}
		c.fake.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
			c.fake.DropControl()
			c.fake.SleepControl(expire)
			return nil, nil, false
		})
		err := e.Start().Wait()
		require.True(t, sourcetest.IsFatal(err), "%s: %v", when, err)
		require.ErrorContains(t, err, `7 records of topic "orders" were deleted before they were read (offsets 0 to 6 of partition 0)`)
		require.Empty(t, e.Rows(0))

		e.Force()
		c.drain(e)
		require.Equal(t, rows[7:], e.Rows(0))
	}
}

func TestFailsWhenTheTopicIsGoneOrMadeAnew(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	e := c.engine(nil, "n int")
	c.drain(e)
	require.NoError(t, c.fake.DeleteTopic(topic))
	err := e.Start().Wait()
	require.ErrorContains(t, err, `topic "orders" does not exist`)
	require.False(t, sourcetest.IsFatal(err))
	require.NoError(t, c.fake.CreateTopic(topic, 1, nil))
	err = e.Start().Wait()
	require.ErrorContains(t, err, "made anew")
	require.True(t, sourcetest.IsFatal(err))
}

func TestSignsInUnderEitherSetOfNames(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	c := newCluster(t, 1, kfake.TLS(&tls.Config{Certificates: certified.TLS.Certificates}), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "app", "hush"))
	for _, settings := range []connector.Settings{
		{"security_protocol": "SASL_SSL", "sasl_mechanism": "SCRAM-SHA-256", "sasl_username": "app", "sasl_password": "hush"},
		{"bootstrap_servers": "", "brokers": c.fake.ListenAddrs()[0], "tls": "true", "sasl_mechanism": "scram-sha-256", "username": "app", "password": "hush"},
	} {
		connectortest.RequireFault(t, c.engine(settings, "n int").Start().Wait(), "properties.ca_certificate", "not trusted")
		settings["ca_certificate"] = connectortest.CertificateOf(certified)
		c.drain(c.engine(settings, "n int"))
	}
}

func TestRefusesSettingsByName(t *testing.T) {
	t.Parallel()
	for given, want := range map[string][2]string{
		"value_format=avro":                        {"value_format", `"avro"`},
		"key_format=avro":                          {"key_format", `"avro"`},
		"scan_startup_mode=group-offsets":          {"scan_startup_mode", `"group-offsets"`},
		"topic=a;b":                                {"properties.topic", "one topic"},
		"bootstrap_servers=other.example.com:9092": {"properties.bootstrap_servers", "says otherwise"},
		"security_protocol=SASL_SSL":               {"properties.security_protocol", "needs a sasl_mechanism"},
		"security_protocol=PLAINTEXT tls=true":     {"properties.security_protocol", "tls says otherwise"},
		"key_fields=id;colour":                     {"properties.key_fields", `no physical field "colour"`},
		"value_fields_include=EXCEPT_KEY":          {"properties.key_fields", "name the fields"},
		"key_format=raw key_fields=id;name":        {"properties.key_fields", "one field"},
	} {
		settings := connector.Settings{"brokers": "kafka.example.com:9092", "topic": topic}
		for pair := range strings.FieldsSeq(given) {
			name, text, _ := strings.Cut(pair, "=")
			settings[name] = text
		}
		settings, err := kafkasource.Source{}.Spec().Resolve(settings)
		if err == nil {
			_, err = kafkasource.Source{}.Locate(settings, []source.Binding{sourcetest.Bind(t, "id int", "name string")})
		}
		connectortest.RequireFault(t, err, want[0], want[1])
	}
}
