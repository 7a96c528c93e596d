package kafka

import (
	"cmp"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
)

const (
	// clusterChooses asks for the brokers' default partitions or replication.
	clusterChooses = -1
	// The client takes 512 bytes and up, and a broker by default at most 100 MiB at once.
	minMessageBytes, maxMessageBytes = 1024, 64 << 20
	// requestBytes bounds a request, which has a batch for each of many partitions.
	// Azure Event Hubs closes the connection on one of more than 1,046,528 bytes.
	requestBytes = 1_040_000
	// requestOverhead is room for what a request adds to its one batch, a topic's name included.
	requestOverhead = 1024
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

type config struct {
	location    string
	options     []kgo.Opt
	cluster     kafkaclient.Cluster
	partitions  int32
	replication int16
}

func parseSettings(settings connector.Settings) (config, error) {
	cluster, err := kafkaclient.Parse(settings)
	if err := errors.Join(
		err,
		within(settings, settingPartitions, 1, math.MaxInt32), within(settings, settingReplication, 1, math.MaxInt16),
		within(settings, settingMaxBytes, minMessageBytes, maxMessageBytes),
	); err != nil {
		return config{}, err
	}

	options := cluster.Options(
		kgo.RequiredAcks(kgo.AllISRAcks()),
		// Murmur2 of the key, as Kafka's own producer has it.
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		// Allow cancelling, or a write to a silent broker would outlast its deadline.
		kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerBatchCompression(codecs[settings[settingCompression]]),
		kgo.ProducerBatchMaxBytes(int32(settings.Int(settingMaxBytes))),
		kgo.BrokerMaxWriteBytes(int32(max(requestBytes, settings.Int(settingMaxBytes)+requestOverhead))),
	)
	return config{
		location: cluster.Location, cluster: cluster, options: options,
		partitions:  int32(cmp.Or(settings.Int(settingPartitions), clusterChooses)),
		replication: int16(cmp.Or(settings.Int(settingReplication), clusterChooses)),
	}, nil
}

// within lets an unset number pass.
func within(settings connector.Settings, name string, least, most int) error {
	if n := settings.Int(name); settings[name] != "" && (n < least || n > most) {
		return fault.At(fault.Invalid("give a number from %d to %d, or leave it empty", least, most), name)
	}
	return nil
}
