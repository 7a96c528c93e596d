package kafkaclient

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// defaultTombstoneRetention is Kafka's own.
	defaultTombstoneRetention = 24 * time.Hour
	// maxTombstoneRetention caps the setting, which could otherwise overflow a Duration.
	maxTombstoneRetention = 100 * 365 * 24 * time.Hour
)

// TopicSettings describes when a topic discards records.
type TopicSettings struct {
	// Shown is false if the user may not see the settings, or the brokers do not offer them. The others are then Kafka's defaults.
	Shown bool
	// Denied says that the user may not see them.
	Denied    bool
	Compacted bool
	// Expires says that it drops records for their age or size, also the last one of a key.
	Expires bool
	// TombstoneRetention is delete.retention.ms.
	TombstoneRetention time.Duration
}

// DescribeTopic reads a topic's settings. It returns an error only for failures that are worth retrying.
func DescribeTopic(ctx context.Context, client *kgo.Client, name string) (TopicSettings, error) {
	settings := TopicSettings{Expires: true, TombstoneRetention: defaultTombstoneRetention}
	topics, err := kadm.NewClient(client).DescribeTopicConfigs(ctx, name)
	for _, topic := range topics {
		err = errors.Join(err, topic.Err)
		for _, config := range topic.Configs {
			switch text := config.MaybeValue(); config.Key {
			case "cleanup.policy":
				settings.Shown, settings.Compacted = true, strings.Contains(strings.ToLower(text), "compact")
				settings.Expires = strings.Contains(strings.ToLower(text), "delete")
			case "delete.retention.ms":
				if milliseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
					settings.TombstoneRetention = time.Duration(min(milliseconds, maxTombstoneRetention.Milliseconds())) * time.Millisecond
				}
			}
		}
	}
	settings.Denied = errors.Is(err, kerr.TopicAuthorizationFailed)
	if kerr.IsRetriable(err) {
		return settings, fmt.Errorf("read the settings of topic %q: %w", name, err)
	}
	return settings, ctx.Err()
}
