package kafka_test

import (
	"context"
	"crypto/rand"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/kafka"
)

const (
	brokersVariable = "SLUICE_TEST_KAFKA_BROKERS"
	secret          = "never-to-be-shown"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, connectortest.Harness{
		Connector:   kafka.Connector{},
		Irrevocable: true,
		Start: func(t *testing.T) connectortest.System {
			var outage connectortest.Switch
			c := namedCluster(t)
			if c == nil {
				c = newFake(t, kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
					listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
					require.NoError(t, err)
					proxy := connectortest.NewProxy(t, network, listener.Addr().String())
					outage = proxy
					return advertised{listener, proxy.Address()}, nil
				}))
			}
			c.settings["partitions"] = "3"
			return connectortest.System{
				Settings: c.settings,
				Outage:   outage,
				Read:     func(_ *testing.T, container connector.Container) []connectortest.Record { return c.records(container) },
				Remove:   func(_ *testing.T, container connector.Container) { c.remove(container.Name) },
			}
		},
	})
}

// advertised makes a broker give out a proxy's address as its own.
type advertised struct {
	net.Listener
	address string
}

func (a advertised) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(a.address))
}

// cluster is a user's own view of Kafka.
type cluster struct {
	t        *testing.T
	settings connector.Settings
	options  []kgo.Opt
	// fake is nil for the cluster that the variable names.
	fake *kfake.Cluster
}

// namedCluster returns nil if the variable is unset.
func namedCluster(t *testing.T) *cluster {
	brokers := os.Getenv(brokersVariable)
	if brokers == "" {
		return nil
	}
	return &cluster{t: t, settings: connector.Settings{"brokers": brokers}, options: []kgo.Opt{kgo.SeedBrokers(brokers)}}
}

func newFake(t *testing.T, options ...kfake.Opt) *cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append(options, kfake.EnableSASL(), kfake.Superuser("PLAIN", "admin", secret))...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	broker := fake.ListenAddrs()[0]
	return &cluster{
		t: t, fake: fake,
		settings: connector.Settings{"brokers": broker, "sasl_mechanism": "plain", "username": "admin", "password": secret},
		options:  []kgo.Opt{kgo.SeedBrokers(broker), kgo.SASL(plain.Auth{User: "admin", Pass: secret}.AsMechanism())},
	}
}

func anyCluster(t *testing.T) *cluster {
	t.Helper()
	if c := namedCluster(t); c != nil {
		return c
	}
	// A topic that the cluster made by itself would have none of the settings.
	return newFake(t, kfake.AllowAutoTopicCreation())
}

func newName() string { return "c" + rand.Text()[:12] }

// connect returns a target with the cluster's settings and then the given ones.
func (c *cluster) connect(settings connector.Settings) connector.BatchTarget {
	c.t.Helper()
	merged := maps.Clone(c.settings)
	maps.Copy(merged, settings)
	return connectortest.Connect(c.t, kafka.Connector{}, merged)
}

func (c *cluster) client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append(options, c.options...)...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) create(topic, config, value string) {
	c.t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: 2, ReplicationFactor: 1, Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: config, Value: &value}},
	}}
	response, err := request.RequestWith(c.t.Context(), c.client())
	require.NoError(c.t, err)
	require.NoError(c.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

func (c *cluster) remove(topic string) {
	c.t.Helper()
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.Topics = []string{topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(c.t.Context(), c.client())
	require.NoError(c.t, err)
	require.NoError(c.t, kerr.ErrorForCode(response.Topics[0].ErrorCode))
}

func (c *cluster) partitions(client *kgo.Client, topic string) []kmsg.MetadataResponseTopicPartition {
	c.t.Helper()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(c.t.Context(), client)
	require.NoError(c.t, err)
	return response.Topics[0].Partitions
}

// consume returns all that a topic holds, in each partition's order.
func (c *cluster) consume(topic string) (records []*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	client := c.client(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))
	defer client.Close()
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for _, partition := range c.partitions(client, topic) {
		end := kmsg.NewListOffsetsRequestTopicPartition()
		end.Partition, end.Timestamp = partition.Partition, -1
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, end)
	}
	ends, err := request.RequestWith(ctx, client)
	require.NoError(c.t, err)
	total := 0
	for _, topic := range ends.Topics {
		for _, partition := range topic.Partitions {
			require.NoError(c.t, kerr.ErrorForCode(partition.ErrorCode))
			total += int(partition.Offset)
		}
	}
	for len(records) < total {
		fetches := client.PollFetches(ctx)
		require.NoError(c.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

// requireKey checks a message's key against its value.
func requireKey(t *testing.T, container connector.Container, record connectortest.Record, key []byte) {
	t.Helper()
	first, want := container.Columns[0], map[string]string{}
	names := slices.Clone(container.PartitionKey)
	for _, column := range container.Columns {
		if column.Key {
			names = append(names, column.Name)
		}
	}
	switch {
	case first.Builtin && first.Name == connector.ColumnID:
		require.Equal(t, record.Values[connector.ColumnID], string(key))
	case first.Builtin:
		require.Equal(t, record.Values["id"], string(key), "the events of one key share a partition")
	case len(names) == 0:
		require.Nil(t, key)
	default:
		for _, name := range names {
			if text, present := record.Values[name]; present {
				want[name] = text
			}
		}
		require.Equal(t, want, connectortest.ParseDocument(t, container, key).Values)
	}
}

// records reads a synchronized topic as it would be after compaction.
func (c *cluster) records(container connector.Container) (events []connectortest.Record) {
	c.t.Helper()
	latest := map[string]connectortest.Record{}
	for _, message := range c.consume(container.Name) {
		if message.Value == nil && container.Mode == connector.Synchronized {
			delete(latest, string(message.Key))
			continue
		}
		record := connectortest.ParseDocument(c.t, container, message.Value)
		requireKey(c.t, container, record, message.Key)
		events, latest[string(message.Key)] = append(events, record), record
	}
	if container.Mode == connector.Synchronized {
		return slices.Collect(maps.Values(latest))
	}
	return events
}
