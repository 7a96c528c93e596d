// Package kafka exports to a Kafka topic, at least once.
package kafka

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
)

const (
	settingPartitions  = "partitions"
	settingReplication = "replication_factor"
	settingCompression = "compression"
	settingMaxBytes    = "max_message_bytes"
)

// Connector is the kafka connector.
type Connector struct{}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:          "kafka",
		Title:         "Kafka",
		Description:   "Produces JSON messages keyed by Id, or by a data stream's key. A synchronized delete is a tombstone. Delivery is at least once.",
		ContainerKind: "topic",
		NameSetting:   "topic",
		KeyedMessages: true,
		InfiniteTimes: true,
		Aliases:       aliases,
		Modes:         []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings: append(kafkaclient.Settings(), []connector.Setting{
			{
				Name: settingPartitions, Title: "Partitions", Kind: connector.KindInteger, Advanced: true,
				Help: "The partitions of a topic that Sluice creates. Left empty, the cluster chooses.",
			},
			{
				Name: settingReplication, Title: "Replication factor", Kind: connector.KindInteger, Advanced: true,
				Help: "The copies of a topic that Sluice creates. Left empty, the cluster chooses.",
			},
			{
				Name: settingCompression, Title: "Compression", Kind: connector.KindChoice, Default: "none", Advanced: true,
				Choices: []string{"none", "gzip", "snappy", "lz4", "zstd"},
				Help:    "How to compress messages. The brokers and every consumer must support it.",
			},
			{
				Name: settingMaxBytes, Title: "Largest message in bytes", Kind: connector.KindInteger, Default: "1000000", Advanced: true,
				Help: "A larger record is parked. Keep it at or under the topic's max.message.bytes.",
			},
			tlssetting.CA,
		}...),
		NeedsDeletes: true,
	}
}

// Locate implements connector.Connector.
func (Connector) Locate(settings connector.Settings) (string, error) {
	config, err := parseSettings(settings)
	return config.location, err
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Validate implements connector.Connector.
func (Connector) Validate(_ connector.Settings, container connector.Container) error {
	var err error
	switch name := container.Name; {
	case !topicName.MatchString(name) || name == "." || name == "..":
		err = fault.Invalid("%s cannot name a topic; use 1 to 249 of the ASCII letters, digits and . _ -", fault.Quote(name))
	case strings.HasPrefix(name, "__"):
		err = fault.Invalid("Kafka names its own topics with two leading underscores; choose another name")
	}
	return errors.Join(fault.At(err, "name"), connector.CheckMembers(container))
}

// Connect implements connector.Connector.
func (Connector) Connect(_ context.Context, settings connector.Settings) (connector.Target, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	t := &target{config: config}
	if err := t.renewClient(); err != nil {
		return nil, err
	}
	return t, nil
}
