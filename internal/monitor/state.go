package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
)

// stateWatcher follows the state of one thing. If it is slow, it skips to the latest.
type stateWatcher[T any] struct {
	about access.Resource
	box   *mailbox[T]
	last  T
	// lastAt is zero until the first state has been sent.
	lastAt time.Time
}

// newStateTopic returns a topic that polls with read. read returns the state of each id that still exists.
func newStateTopic[T any](name string, interval time.Duration, read func(ctx context.Context, ids []string) (map[string]T, error),
	equal func(a, b T) bool,
) *topic[*stateWatcher[T]] {
	poll := func(ctx context.Context, watchers []*stateWatcher[T]) error {
		ids := map[string]bool{}
		for _, w := range watchers {
			ids[w.about.ID] = true
		}
		now := time.Now()
		states, err := read(ctx, slices.Collect(maps.Keys(ids)))
		if err != nil {
			return err
		}
		for _, w := range watchers {
			switch state, exists := states[w.about.ID]; {
			case !exists:
				w.box.close(deleted(w.about))
			case w.lastAt.IsZero() || now.Sub(w.lastAt) > interval/2 && !equal(w.last, state):
				w.last, w.lastAt = state, now
				w.box.put(state)
			}
		}
		return nil
	}
	return newTopic(name, interval, func(ctx context.Context, newcomers, _ []*stateWatcher[T]) error { return poll(ctx, newcomers) }, poll)
}

func watchState[T any](ctx context.Context, s *Service, t *topic[*stateWatcher[T]], about access.Resource) (Subscription[T], error) {
	w := &stateWatcher[T]{about: about, box: newMailbox[T]()}
	if err := subscribe(ctx, s, t, w); err != nil {
		return nil, err
	}
	return func() (T, error) { return w.box.take(ctx) }, nil
}

// rowState reduces a row to the fields that count as a change. They include the row's id.
type rowState[T any, S comparable] func(T) S

func (state rowState[T, S]) equal(a, b []T) bool {
	return slices.EqualFunc(a, b, func(x, y T) bool { return state(x) == state(y) })
}

// changes turns a subscription to whole lists into one that yields the first list, and then only new or changed rows.
func (state rowState[T, S]) changes(lists Subscription[[]T], err error) (Subscription[[]T], error) {
	if err != nil {
		return nil, err
	}
	var sent map[S]bool
	return func() ([]T, error) {
		for {
			rows, err := lists()
			if err != nil {
				return nil, err
			}
			before := sent
			sent = make(map[S]bool, len(rows))
			var changed []T
			for _, row := range rows {
				sent[state(row)] = true
				if !before[state(row)] {
					changed = append(changed, row)
				}
			}
			if before == nil || changed != nil {
				return changed, nil
			}
		}
	}, nil
}

func orZero[T any](optional *T) (v T) {
	if optional != nil {
		v = *optional
	}
	return v
}
