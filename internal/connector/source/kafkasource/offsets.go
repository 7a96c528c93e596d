package kafkasource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	answerTimeout = 30 * time.Second
	forceAdvice   = "activate the connection with --force to start again, and clear an append stream first or it gets records twice; " +
		"a change stream keeps the rows that the topic has dropped for their age, unless it is cleared too"
)

// state is where a run goes on from.
type state struct {
	// TopicID tells a topic from an earlier one of the same name. It is empty before Kafka 2.8.
	TopicID string `json:"topic_id,omitempty"`
	// Next has each partition's first offset that is not stored. A partition that is missing is new, and read from 0.
	Next map[int32]int64 `json:"next"`
	// CompleteAt is a time by which all that the topic then had is stored. Only a change stream keeps it up to date.
	CompleteAt time.Time `json:"complete_at,omitzero"`
	// SweepAt is set while a change stream is read again. It has the offsets at which the stream has had every row of the topic.
	SweepAt map[int32]int64 `json:"sweep_at,omitempty"`
}

// extent is the offsets that a partition has. Those from committed on may yet be aborted.
type extent struct{ start, committed, end int64 }

// committedEnds returns the offset up to which each partition can be read.
func committedEnds(extents map[int32]extent) map[int32]int64 {
	ends := map[int32]int64{}
	for partition, has := range extents {
		ends[partition] = has.committed
	}
	return ends
}

// behind counts the offsets that are yet to be stored before some ends.
func (s state) behind(ends map[int32]int64) (offsets int64) {
	for partition, end := range ends {
		offsets += max(end-s.Next[partition], 0)
	}
	return offsets
}

func (c config) describe(ctx context.Context, client *kgo.Client) (id string, partitions []int32, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	topics, err := kadm.NewClient(client).ListTopics(ctx, c.topic)
	topic := topics[c.topic]
	if err := errors.Join(err, topic.Err); err != nil {
		return "", nil, c.explain(err)
	}
	if topic.ID != (kadm.TopicID{}) {
		id = topic.ID.String()
	}
	return id, topic.Partitions.Numbers(), nil
}

func (c config) extents(ctx context.Context, client *kgo.Client) (map[int32]extent, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	var listed [3]map[int32]kadm.ListedOffset
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){
		admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets,
	} {
		offsets, err := list(ctx, c.topic)
		if err := errors.Join(err, offsets.Error()); err != nil {
			return nil, c.explain(err)
		}
		listed[i] = offsets[c.topic]
	}
	extents := map[int32]extent{}
	for partition, start := range listed[0] {
		extents[partition] = extent{start: start.Offset, committed: listed[1][partition].Offset, end: listed[2][partition].Offset}
	}
	return extents, nil
}

func (c config) explain(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		return fault.NotFound("topic %q does not exist; create it, or name another", c.topic)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return fault.Forbidden("the user may not read topic %q; allow the operation Read on it, or name another", c.topic)
	}
	return fmt.Errorf("read topic %q: %w", c.topic, c.cluster.WithoutPassword(err))
}

// check returns a FatalError if the topic cannot be read on from the state without a gap.
func (s state) check(topic string, extents map[int32]extent) error {
	var lost int64
	var gaps []string
	for _, partition := range slices.Sorted(maps.Keys(extents)) {
		switch next, has := s.Next[partition], extents[partition]; {
		case next > has.end:
			return fatal("partition %d of topic %q ends at offset %d, before the %d that has been reached, so it was truncated or made anew", partition, topic, has.end, next)
		case next < has.start:
			lost += has.start - next
			gaps = append(gaps, fmt.Sprintf("offsets %d to %d of partition %d", next, has.start-1, partition))
		}
	}
	if lost > 0 {
		return fatal("%d records of topic %q were deleted before they were read (%s)", lost, topic, strings.Join(gaps, ", "))
	}
	return nil
}

func fatal(format string, args ...any) error {
	return &source.FatalError{Cause: fault.Conflict("%s; %s", fmt.Sprintf(format, args...), forceAdvice)}
}
