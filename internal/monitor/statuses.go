package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
)

// MaxPendingChanges is how far a subscriber to statuses may fall behind. None is
// skipped, so one that falls further is ended.
const MaxPendingChanges = 10_000

// Change is a change to the list of streams.
type Change struct {
	*stream.Change
	// Stream is the stream as it was when the change was read, which may be later; nil if it was gone by then.
	Stream *stream.Stream
}

type statusWatcher struct {
	greeting *mailbox[[]Change]
	changes  *mailbox[[]Change]
	// start is the audit log's position when the watcher got its first state. audit is how far that log has been read; all watchers
	// share it.
	start, audit *tail
}

// WatchStatuses yields every stream as it is, and then each creation, change of status and deletion, in order.
func (s *Service) WatchStatuses(ctx context.Context) (Subscription[[]Change], error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	w := &statusWatcher{greeting: newMailbox[[]Change](), changes: newMailbox[[]Change]()}
	if err := subscribe(ctx, s, s.statuses, w); err != nil {
		return nil, err
	}
	box := w.greeting
	return func() ([]Change, error) {
		defer func() { box = w.changes }()
		return box.take(ctx)
	}, nil
}

func (s *Service) greetStatuses(ctx context.Context, newcomers, others []*statusWatcher) error {
	streams, auditIDs, err := s.streams.Census(ctx, lateRows)
	if err != nil {
		return err
	}
	now := time.Now()
	current := make([]Change, len(streams))
	for i, st := range streams {
		current[i] = Change{&stream.Change{Kind: stream.Current, At: now, StreamID: st.ID, Name: st.Name, Status: &st.Status, Reason: st.StatusReason}, st}
	}
	start, audit := newTail(auditIDs...), newTail(auditIDs...)
	if len(others) > 0 {
		audit = others[0].audit
	}
	for _, w := range newcomers {
		w.start, w.audit = start, audit
		w.greeting.put(current)
	}
	return nil
}

func (s *Service) pollStatuses(ctx context.Context, watchers []*statusWatcher) error {
	changes, err := s.readChanges(ctx, watchers[0].audit)
	if err != nil || len(changes) == 0 {
		return err
	}
	for _, w := range watchers {
		unseen := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return w.start.has(c.AuditID) })
		if len(unseen) == 0 {
			continue
		}
		w.changes.fill(func(pending *[]Change) error {
			if len(*pending) >= MaxPendingChanges {
				return fault.Limit("this subscription is more than %d changes behind; subscribe again to get the present state", MaxPendingChanges)
			}
			*pending = append(*pending, unseen...)
			return nil
		})
	}
	return nil
}

// readChanges reads new changes from the audit log. It advances audit only if it succeeds.
func (s *Service) readChanges(ctx context.Context, audit *tail) ([]Change, error) {
	known := audit.known()
	entries, err := s.streams.Changes(ctx, audit.floor, known)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.StreamID
	}
	streams, err := s.streams.ByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, entry := range entries {
		if audit.add(entry.AuditID); entry.Kind != "" {
			changes = append(changes, Change{entry, streams[entry.StreamID]})
		}
	}
	return changes, nil
}
