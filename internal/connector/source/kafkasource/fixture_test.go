package kafkasource_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source/kafkasource"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
)

const topic = "orders"

type cluster struct {
	t    *testing.T
	fake *kfake.Cluster
	// producer sends each record to the partition that it names.
	producer *kgo.Client
}

func newCluster(t *testing.T, partitions int32, options ...kfake.Opt) *cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.SeedTopics(partitions, topic))...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	c := &cluster{t: t, fake: fake}
	c.producer = c.client()
	return c
}

func (c *cluster) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(c.fake.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) produce(records ...*kgo.Record) {
	c.t.Helper()
	require.NoError(c.t, c.producer.ProduceSync(c.t.Context(), records...).FirstErr())
}

// record takes an empty key or value for null.
func record(key, value string) *kgo.Record {
	r := &kgo.Record{}
	if key != "" {
		r.Key = []byte(key)
	}
	if value != "" {
		r.Value = []byte(value)
	}
	return r
}

func (c *cluster) engine(more connector.Settings, fields ...string) *sourcetest.Engine {
	settings := connector.Settings{"bootstrap_servers": strings.Join(c.fake.ListenAddrs(), ","), "topic": topic}
	maps.Copy(settings, more)
	return sourcetest.New(c.t, kafkasource.Source{}, settings, sourcetest.Bind(c.t, fields...))
}

func (c *cluster) behind(e *sourcetest.Engine) int64 {
	c.t.Helper()
	lag, err := kafkasource.Source{}.Lag(c.t.Context(), e.Job.Settings, e.Job.Owner, e.State())
	require.NoError(c.t, err)
	if lag == nil {
		return -1
	}
	return *lag.Records
}

// drain runs the source until it has stored all that the topic has.
func (c *cluster) drain(e *sourcetest.Engine) {
	c.t.Helper()
	run := e.Start()
	e.Await("the topic is read", func() bool { return c.behind(e) == 0 })
	run.Stop()
}
