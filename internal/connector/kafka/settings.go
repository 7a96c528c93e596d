package kafka

import (
	"cmp"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/tlssetting"
	"github.com/sluice/sluice/internal/fault"
)

const (
	mechanismNone     = "none"
	mechanismPlain    = "plain"
	mechanismScram256 = "scram-sha-256"
	mechanismScram512 = "scram-sha-512"

	// clusterChooses asks for the brokers' default partitions or replication.
	clusterChooses = -1
	// The client takes 512 bytes and up, and writes at most 100 MiB to a broker at once.
	minMessageBytes, maxMessageBytes = 1024, 64 << 20
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

type config struct {
	location    string
	options     []kgo.Opt
	password    string
	partitions  int32
	replication int16
}

func parseSettings(settings connector.Settings) (config, error) {
	brokers, brokersErr := parseBrokers(settings[settingBrokers])
	mechanism, saslErr := parseSASL(settings)
	tlsConfig, tlsErr := tlssetting.Config(settings)
	if !settings.Bool(settingTLS) && settings[tlssetting.CA.Name] != "" {
		tlsErr = fault.At(fault.Invalid("a CA certificate has no effect without TLS; set this to true, or remove the certificate"), settingTLS)
	}
	if err := errors.Join(
		fault.At(brokersErr, settingBrokers), saslErr, tlsErr,
		within(settings, settingPartitions, 1, math.MaxInt32), within(settings, settingReplication, 1, math.MaxInt16),
		within(settings, settingMaxBytes, minMessageBytes, maxMessageBytes),
	); err != nil {
		return config{}, err
	}

	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.ClientID("sluice"),
		kgo.DisableClientMetrics(),
		// A missing topic or a moved leader is noticed only with new metadata, by default every 5 s.
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		// Murmur2 of the key, as Kafka's own producer has it.
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		// Otherwise a write to a broker that has gone silent would outlast its deadline.
		kgo.AllowIdempotentProduceCancellation(),
		kgo.ProducerBatchCompression(codecs[settings[settingCompression]]),
		kgo.ProducerBatchMaxBytes(int32(settings.Int(settingMaxBytes))),
	}
	if settings.Bool(settingTLS) {
		options = append(options, kgo.DialTLSConfig(tlsConfig))
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return config{
		location: strings.Join(brokers, ","), options: options, password: settings[settingPassword],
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

// parseBrokers sorts them, so that their order is not part of the location. It
// never repeats text, which may be a connection string pasted in the wrong place.
func parseBrokers(text string) ([]string, error) {
	var brokers []string
	for broker := range strings.SplitSeq(strings.ToLower(text), ",") {
		broker = strings.TrimSpace(broker)
		host, port, _ := net.SplitHostPort(broker)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, "/@;= ") {
			return nil, fault.Invalid("write each broker as host:9092, with its port and without a scheme, and put commas between them")
		}
		brokers = append(brokers, broker)
	}
	slices.Sort(brokers)
	return slices.Compact(brokers), nil
}

// parseSASL returns nil for a cluster that needs no signing in.
func parseSASL(settings connector.Settings) (mechanism sasl.Mechanism, err error) {
	user, password := settings[settingUsername], settings[settingPassword]
	switch settings[settingMechanism] {
	case mechanismPlain:
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case mechanismScram256:
		mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case mechanismScram512:
		mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	switch {
	case mechanism == nil && user+password != "":
		err = fault.At(fault.Invalid("a user name and password are sent only with a mechanism; choose one"), settingMechanism)
	case mechanism != nil && user == "":
		err = fault.At(fault.Invalid("SASL needs a user name; give one"), settingUsername)
	case mechanism != nil && password == "":
		err = fault.At(fault.Invalid("SASL needs a password; give one"), settingPassword)
	}
	return mechanism, err
}
