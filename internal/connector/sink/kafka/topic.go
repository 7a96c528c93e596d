package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
)

const topicTimeout = 30 * time.Second

// ensureTopic asks to create a topic only if it is missing, as many users may write to a topic but not create one.
func (t *target) ensureTopic(ctx context.Context, container connector.Container, load connector.Load) error {
	ctx, cancel := context.WithTimeout(ctx, topicTimeout)
	defer cancel()
	exists, err := t.exists(ctx, container.Name)
	if err != nil {
		return err
	}
	if exists {
		return t.refuseCompaction(ctx, container)
	}
	if load.Difference != nil {
		return connector.ErrNeedsFullLoad
	}
	if err := t.create(ctx, container); err != nil {
		return err
	}
	// Wait for the brokers to learn of the topic. Until then a write would report it lost.
	for poll := time.Tick(100 * time.Millisecond); ; <-poll {
		if exists, err := t.exists(ctx, container.Name); err != nil || exists {
			return err
		}
	}
}

// refuseCompaction refuses a compacted topic for an event log, since it would keep only each record's last event.
func (t *target) refuseCompaction(ctx context.Context, container connector.Container) error {
	if !slices.ContainsFunc(container.Columns, func(c connector.Column) bool { return c.Builtin && c.Name == connector.ColumnEventID }) {
		return nil
	}
	settings, err := kafkaclient.DescribeTopic(ctx, t.client.Load(), container.Name)
	if settings.Denied {
		return fault.At(fault.Forbidden("the user may not see whether topic %q is compacted, which would lose events; "+
			"allow the operation DescribeConfigs on it", container.Name), "name")
	}
	if err != nil || !settings.Compacted {
		return err
	}
	return fault.At(fault.Conflict("topic %q is compacted, so it would keep only the last event of each record; "+
		"set its cleanup.policy to delete, or name another", container.Name), "name")
}

func (t *target) exists(ctx context.Context, name string) (bool, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, t.client.Load())
	if err == nil && len(response.Topics) != 1 {
		err = errors.New("the broker did not answer for it")
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	switch {
	case err == nil, errors.Is(err, kerr.LeaderNotAvailable):
		return true, nil
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return false, nil
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return false, mayNotWrite(name)
	}
	return false, fmt.Errorf("look up topic %q: %w", name, err)
}

func mayNotWrite(name string) error {
	return fault.At(fault.Forbidden("the user may not write to topic %q; allow the operation Write on it, or name another", name), "name")
}

func (t *target) create(ctx context.Context, container connector.Container) error {
	// Compaction would keep only each record's last event, so an event log does not leave it to the brokers' default.
	policy := "delete"
	if container.Mode == connector.Synchronized {
		policy = "compact"
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.TimeoutMillis = int32(topicTimeout.Milliseconds() / 2)
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: container.Name, NumPartitions: t.partitions, ReplicationFactor: t.replication,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: &policy}},
	}}
	response, err := request.RequestWith(ctx, t.client.Load())
	if err == nil && len(response.Topics) != 1 {
		err = errors.New("the broker did not answer for it")
	}
	if err != nil {
		return fmt.Errorf("topic %q does not exist, and the request to create it failed; create it yourself if this goes on: %w", container.Name, err)
	}

	result := response.Topics[0]
	err = kerr.ErrorForCode(result.ErrorCode)
	said := fmt.Sprint(err)
	if result.ErrorMessage != nil && *result.ErrorMessage != "" {
		said = *result.ErrorMessage
	}
	switch {
	case err == nil, errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return fault.At(fault.Invalid("topic %q cannot be created (%s); give a number no higher than that of the brokers", container.Name, said), settingReplication)
	case errors.Is(err, kerr.InvalidPartitions):
		return fault.At(fault.Invalid("topic %q cannot be created (%s); give a number that the cluster allows", container.Name, said), settingPartitions)
	case kerr.IsRetriable(err):
		return fmt.Errorf("create topic %q: %w", container.Name, err)
	}
	return fault.At(fault.NotFound("topic %q does not exist and the cluster would not create it (%s); create it with cleanup.policy=%s, or name another",
		container.Name, said, policy), "name")
}
