package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const pollTimeout = time.Minute

// topic polls for all its watchers at once. greet and poll run on one goroutine, so watcher fields that only they use need no
// lock. If either fails, it is tried again.
type topic[W comparable] struct {
	name     string
	interval time.Duration
	// greet gives newcomers the present state, without waiting for the next poll.
	greet func(ctx context.Context, newcomers, others []W) error
	// poll gives the greeted watchers what has changed.
	poll func(ctx context.Context, watchers []W) error

	joined  chan struct{}
	mu      sync.Mutex
	greeted map[W]bool
}

func newTopic[W comparable](name string, interval time.Duration, greet func(context.Context, []W, []W) error, poll func(context.Context, []W) error) *topic[W] {
	return &topic[W]{name: name, interval: interval, greet: greet, poll: poll, joined: make(chan struct{}, 1), greeted: map[W]bool{}}
}

func (t *topic[W]) join(watcher W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.greeted[watcher] = false
	signal(t.joined)
}

func (t *topic[W]) leave(watcher W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.greeted, watcher)
}

func (t *topic[W]) run(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(t.interval)
	defer ticker.Stop()
	for failing := false; ; {
		due := false
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			due = true
		case <-t.joined:
		}
		began := time.Now()
		err := t.serve(ctx, due)
		if err != nil && !failing && ctx.Err() == nil {
			log.Error("polling for subscribers failed; trying again until it works", "topic", t.name, "error", err)
		}
		failing = err != nil
		if !due { // In a crowd, those who join meanwhile share the next greeting.
			time.Sleep(min(time.Since(began), quietInterval))
		}
	}
}

func (t *topic[W]) serve(ctx context.Context, due bool) error {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	newcomers, others := t.watchers()
	if len(newcomers) > 0 {
		if err := t.greet(ctx, newcomers, others); err != nil {
			return err
		}
		t.markGreeted(newcomers)
	}
	if !due || len(others) == 0 {
		return nil
	}
	return t.poll(ctx, append(others, newcomers...))
}

func (t *topic[W]) watchers() (newcomers, others []W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for watcher, greeted := range t.greeted {
		if greeted {
			others = append(others, watcher)
		} else {
			newcomers = append(newcomers, watcher)
		}
	}
	return newcomers, others
}

func (t *topic[W]) markGreeted(watchers []W) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, watcher := range watchers {
		if _, present := t.greeted[watcher]; present {
			t.greeted[watcher] = true
		}
	}
}

// mailbox holds what a subscriber has yet to take. Filling it never blocks.
type mailbox[T any] struct {
	changed chan struct{}
	mu      sync.Mutex
	content T
	full    bool
	end     error
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{changed: make(chan struct{}, 1)} }

// fill edits the content, which is the zero value if the last one has been taken.
// An error from edit ends the subscription, once the content has been taken.
func (m *mailbox[T]) fill(edit func(content *T) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.end == nil {
		m.end = edit(&m.content)
		m.full = m.full || m.end == nil
		signal(m.changed)
	}
}

func (m *mailbox[T]) put(content T) {
	m.fill(func(c *T) error {
		*c = content
		return nil
	})
}

func (m *mailbox[T]) close(cause error) { m.fill(func(*T) error { return cause }) }

func (m *mailbox[T]) take(ctx context.Context) (T, error) {
	var none T
	for ctx.Err() == nil {
		m.mu.Lock()
		content, full, end := m.content, m.full, m.end
		m.content, m.full = none, false
		m.mu.Unlock()
		if full {
			return content, nil
		}
		if end != nil {
			return none, end
		}
		select {
		case <-ctx.Done():
		case <-m.changed:
		}
	}
	return none, context.Cause(ctx)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
