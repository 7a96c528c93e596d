package kafkasource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

// discoverInterval is how often the topic is looked up. That finds new partitions,
// and brokers that are gone, for which a fetch would wait in silence.
const discoverInterval = 3 * time.Second

type run struct {
	config
	job     source.Job
	client  *kgo.Client
	decoder *decoder
	state   state
	// assigned has the partitions being read, and whether a record of each has come.
	assigned map[int32]bool
	// ends has the offset that each partition was last seen to end at.
	ends map[int32]int64
	// tombstones is nil for an append stream, which takes no deletes.
	tombstones *tombstoneWatch
}

// Run implements source.Source.
func (Source) Run(ctx context.Context, job source.Job) error {
	c, d, err := bind(job.Settings, job.Bindings)
	if err != nil {
		return &source.FatalError{Cause: err}
	}
	client, err := kgo.NewClient(c.cluster.Options(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker has an offset, and the state must pass it to reach the end.
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(source.BatchBytes),
	)...)
	if err != nil {
		return fmt.Errorf("make a Kafka client: %w", err)
	}
	defer client.Close()
	r := &run{config: c, job: job, client: client, decoder: d, assigned: map[int32]bool{}}
	if err := r.start(ctx); err != nil {
		return err
	}
	for {
		if err := r.discover(ctx); err != nil {
			return err
		}
		if err := r.consume(ctx, time.Now().Add(discoverInterval)); err != nil {
			return err
		}
		if err := r.noteProgress(ctx); err != nil {
			return err
		}
	}
}

// start stores where a first run begins, so that a restart does not begin later.
func (r *run) start(ctx context.Context) error {
	ping, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := r.cluster.Ping(ping, r.client); err != nil {
		return fault.At(err, "properties")
	}
	began := time.Now()
	extents, err := r.extents(ctx, r.client)
	if err != nil {
		return err
	}
	r.ends = committedEnds(extents)
	r.state.Next = map[int32]int64{}
	if r.job.State == nil {
		r.state.CompleteAt = began
		for partition, has := range extents {
			r.state.Next[partition] = has.start
			if r.startsAtLatest() {
				r.state.Next[partition] = has.committed
			}
		}
	} else if err := json.Unmarshal(r.job.State, &r.state); err != nil {
		return fatal("the saved offsets cannot be read (%v)", err)
	}
	if err := r.state.check(r.topic, extents); err != nil {
		return err
	}
	if err := r.discover(ctx); err != nil {
		return err
	}
	if r.decoder.schema.IsChange() {
		if err := r.watchTombstones(ctx, milestone{at: began, ends: committedEnds(extents)}); err != nil {
			return err
		}
	}
	return r.store(ctx, r.beginAgain(extents))
}

func (r *run) startsAtLatest() bool {
	return r.job.Latest || r.settings[settingStartup] == startupLatest
}

// beginAgain returns the Mark with which a forced start sets a change stream right: the rows that do not come
// again have been deleted. It returns none if the topic may have dropped a row for its age.
func (r *run) beginAgain(extents map[int32]extent) []source.Change {
	if r.job.State != nil || !r.job.Again || r.tombstones == nil || r.startsAtLatest() {
		return nil
	}
	for _, has := range extents {
		if has.start > 0 && r.tombstones.topic.Expires {
			return nil
		}
	}
	r.state.SweepAt = committedEnds(extents)
	return []source.Change{{Action: source.Mark}}
}

func (r *run) discover(ctx context.Context) error {
	id, partitions, err := r.describe(ctx, r.client)
	if err != nil {
		return err
	}
	r.state.TopicID = cmp.Or(r.state.TopicID, id)
	if id != "" && id != r.state.TopicID {
		return fatal("topic %q was deleted and made anew", r.topic)
	}
	offsets := map[int32]kgo.Offset{}
	for _, partition := range partitions {
		if _, assigned := r.assigned[partition]; !assigned {
			offsets[partition], r.assigned[partition] = kgo.NewOffset().At(r.state.Next[partition]), false
		}
	}
	if len(offsets) > 0 {
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.topic: offsets})
	}
	return nil
}

func (r *run) consume(ctx context.Context, until time.Time) error {
	polling, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for polling.Err() == nil {
		fetches := r.client.PollRecords(polling, source.BatchChanges)
		if err := r.verify(ctx, fetches); err != nil {
			return err
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if len(p.Records) > 0 {
				r.ends[p.Partition] = p.LastStableOffset
			}
		})
		if err := r.take(ctx, fetches.Records()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// verify returns what went wrong with a fetch, and above all any gap before its records.
func (r *run) verify(ctx context.Context, fetches kgo.Fetches) (err error) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		loss, truncated := errors.AsType[*kgo.ErrDataLoss](p.Err)
		switch next := r.state.Next[p.Partition]; {
		case err != nil, p.Topic == "": // The end of a poll's context comes as a partition of no topic.
		case truncated:
			err = fatal("the brokers have lost records of topic %q that were read already (%v)", r.topic, loss)
		case errors.Is(p.Err, kerr.OffsetOutOfRange):
			extents, listErr := r.extents(ctx, r.client)
			err = cmp.Or(listErr, r.state.check(r.topic, extents), r.explain(p.Err))
		case p.Err != nil:
			err = r.explain(p.Err)
		case len(p.Records) > 0 && !r.assigned[p.Partition]:
			// For a partition that it has yet to learn of, the client moves an offset that is too old to the log's start, without a word.
			r.assigned[p.Partition] = true
			if first := p.Records[0].Offset; first > next {
				err = r.state.check(r.topic, map[int32]extent{p.Partition: {start: min(p.LogStartOffset, first), end: p.HighWatermark}})
			}
		}
	})
	return err
}

func (r *run) take(ctx context.Context, records []*kgo.Record) error {
	var changes []source.Change
	bytes := 0
	for i, record := range records {
		if err := r.checkForGap(record); err != nil {
			return err
		}
		if !record.Attrs.IsControl() {
			changes = r.decoder.appendChange(changes, message{
				Partition: record.Partition, Partitions: len(r.assigned), Offset: record.Offset,
				Key: record.Key, Value: record.Value,
			})
		}
		r.state.Next[record.Partition] = record.Offset + 1
		bytes += len(record.Key) + len(record.Value)
		if bytes >= source.BatchBytes || i == len(records)-1 {
			if err := r.store(ctx, changes); err != nil {
				return err
			}
			changes, bytes = nil, 0
		}
	}
	return nil
}

func (r *run) store(ctx context.Context, changes []source.Change) error {
	if r.state.SweepAt != nil && r.state.behind(r.state.SweepAt) == 0 {
		changes, r.state.SweepAt = append(changes, source.Change{Action: source.Sweep}), nil
	}
	encoded, err := json.Marshal(r.state)
	if err != nil {
		return err
	}
	return r.job.Store(ctx, source.Batch{Changes: changes, State: encoded, Reading: r.state.SweepAt != nil, CatchingUp: r.state.behind(r.ends) > 0})
}
