package kafkasource

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/kafkaclient"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	// runningGrace is how far a running source may always be behind. With a
	// retention of seconds, it could otherwise never complete its first read.
	runningGrace = time.Hour
	// After silentRounds of discoverInterval without a record, the offsets that are left are taken to have none.
	silentRounds = 3
)

// tombstoneWatch notices when a delete may have been missed. Compaction keeps a tombstone for the topic's
// delete.retention.ms, and then leaves only a gap in the offsets. So a gap is harmless if the source has had
// all of the topic within that time. Otherwise nobody can tell whether a tombstone was in it.
type tombstoneWatch struct {
	topic kafkaclient.TopicSettings
	// wasAway says that the run began too long after the state's CompleteAt, and has not caught up yet.
	wasAway bool
	// next is the milestone that the source is reading towards.
	next milestone
	// storedAt is the CompleteAt that was last stored for its own sake.
	storedAt time.Time
	silence  int
}

// milestone is what the topic had at a time.
type milestone struct {
	at   time.Time
	ends map[int32]int64
}

func (r *run) watchTombstones(ctx context.Context, first milestone) error {
	asking, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	topic, err := kafkaclient.DescribeTopic(asking, r.client, r.topic)
	if err != nil {
		return r.explain(err)
	}
	w := &tombstoneWatch{topic: topic, next: first, storedAt: r.state.CompleteAt}
	if r.state.behind(first.ends) == 0 {
		r.state.CompleteAt = first.at
	}
	w.wasAway = first.at.Sub(r.state.CompleteAt) > w.topic.TombstoneRetention
	r.tombstones = w
	return nil
}

// checkForGap is called for each record before it is stored.
func (r *run) checkForGap(record *kgo.Record) error {
	if r.tombstones == nil {
		return nil
	}
	r.tombstones.silence = 0
	if record.Offset > r.state.Next[record.Partition] {
		return r.acceptGap()
	}
	return nil
}

// acceptGap returns a FatalError if offsets without a record may have had a tombstone that the source never saw.
func (r *run) acceptGap() error {
	w := r.tombstones
	overdue := w.wasAway || time.Since(r.state.CompleteAt) > max(w.topic.TombstoneRetention, runningGrace)
	if !overdue || w.topic.Shown && !w.topic.Compacted {
		return nil
	}
	kept := fmt.Sprintf("the topic keeps tombstones (delete.retention.ms is %d)", w.topic.TombstoneRetention.Milliseconds())
	if !w.topic.Shown {
		kept = "Kafka keeps tombstones by default (allow the operation DescribeConfigs on the topic, so that its own settings count)"
	}
	remedy := "activate this connection with --force"
	if w.topic.Expires {
		remedy = "clear it, activate this connection with --force, and once it has caught up do the same with the stream's sinks and pipelines"
	}
	return &source.FatalError{Cause: fault.Conflict("deletes may have been missed: messages of topic %q were compacted away before they were read, "+
		"and the connection was behind for longer than %s; to set the stream right, %s", r.topic, kept, remedy)}
}

// noteProgress moves the state's CompleteAt once the next milestone is reached, and sets a new one.
func (r *run) noteProgress(ctx context.Context) error {
	w := r.tombstones
	if w == nil {
		return nil
	}
	w.silence++
	if r.state.behind(w.next.ends) > 0 {
		if w.silence <= silentRounds {
			return nil
		}
		// The gap is at the end of a partition, where no record follows to show it.
		if err := r.acceptGap(); err != nil {
			return err
		}
	}
	now := time.Now()
	extents, err := r.extents(ctx, r.client)
	if err != nil {
		return err
	}
	r.state.CompleteAt, w.wasAway, w.next = w.next.at, false, milestone{at: now, ends: committedEnds(extents)}
	// Store an empty batch now and then, or an idle source would look as if it had been away.
	if r.state.CompleteAt.Sub(w.storedAt) < w.topic.TombstoneRetention/100 {
		return nil
	}
	w.storedAt = r.state.CompleteAt
	return r.store(ctx, nil)
}
