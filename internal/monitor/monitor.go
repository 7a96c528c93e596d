// Package monitor shows what streams and targets are doing: on request, live, and to Prometheus.
//
// A subscriber may be connected to any server, so everything is read from the database. Each topic polls once for all its
// subscribers, and does not poll if it has none. A poll only fills mailboxes, so a slow subscriber cannot delay it.
package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
)

// How many subscriptions, and how many previews, one user can have on one server.
const (
	MaxSubscriptions = 2000
	MaxPreviews      = 20
)

// The time between polls.
const (
	busyInterval  = time.Second     // For what changes all the time, and so costs each subscriber an event a poll.
	quietInterval = time.Second / 4 // For what seldom changes.
)

// Service provides the figures, subscriptions and metrics of one server.
type Service struct {
	streams *stream.Service
	targets *target.Service
	pool    *pgxpool.Pool
	reports *delivery.Reports
	log     *slog.Logger
	meter   meter
	lags    lagCache

	figures  *topic[*stateWatcher[*Figures]]
	health   *topic[*stateWatcher[[]*target.Target]]
	runs     *topic[*stateWatcher[[]*delivery.Run]]
	statuses *topic[*statusWatcher]
	logs     *topic[*logWatcher]

	mu                      sync.Mutex
	subscriptions, previews map[string]int // By user.
}

// NewService returns the service. Subscribers get nothing until Run is called.
func NewService(pool *pgxpool.Pool, streams *stream.Service, targets *target.Service, sources Sources, reports *delivery.Reports, log *slog.Logger) *Service {
	s := &Service{streams: streams, targets: targets, pool: pool, reports: reports, log: log, subscriptions: map[string]int{}, previews: map[string]int{}}
	s.meter.samples = map[string][]sample{}
	s.lags.sources, s.lags.answers = sources, map[string]*lagAnswer{}
	s.figures = newStateTopic("figures", busyInterval, s.readFigures, (*Figures).equal)
	s.health = newStateTopic("health", quietInterval, s.readHealth, healthRows.equal)
	s.runs = newStateTopic("runs", quietInterval, s.readRuns, runRows.equal)
	s.statuses = newTopic("statuses", quietInterval, s.greetStatuses, s.pollStatuses)
	s.logs = newTopic("logs", busyInterval, s.greetLogs, s.pollLogs)
	return s
}

// Run polls for subscribers until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var topics sync.WaitGroup
	for _, run := range []func(context.Context, *slog.Logger){s.figures.run, s.health.run, s.runs.run, s.statuses.run, s.logs.run} {
		topics.Go(func() { run(access.AsSluice(ctx), s.log) })
	}
	topics.Wait()
}

// Subscription waits for the next event and returns it. The first event is the current state. An error ends the subscription.
// Cancel the context that it was made with to end it and free its resources.
type Subscription[T any] func() (T, error)

// subscribe adds a watcher to a topic until ctx ends.
func subscribe[W comparable](ctx context.Context, s *Service, t *topic[W], watcher W) error {
	if !s.admit(ctx, s.subscriptions, MaxSubscriptions) {
		return fault.Limit("a user has at most %d subscriptions on a server; end some of yours first", MaxSubscriptions)
	}
	t.join(watcher)
	context.AfterFunc(ctx, func() { t.leave(watcher) })
	return nil
}

// AdmitPreview counts a preview until ctx ends. Unlike other subscriptions, each polls for itself.
func (s *Service) AdmitPreview(ctx context.Context) error {
	if !s.admit(ctx, s.previews, MaxPreviews) {
		return fault.Limit("a user has at most %d previews on a server; stop one of yours first", MaxPreviews)
	}
	return nil
}

// admit adds one to the caller's count until ctx ends, unless that is at its limit.
func (s *Service) admit(ctx context.Context, counts map[string]int, limit int) bool {
	user := access.From(ctx).UserID
	s.mu.Lock()
	defer s.mu.Unlock()
	if counts[user] >= limit {
		return false
	}
	counts[user]++
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if counts[user]--; counts[user] == 0 {
			delete(counts, user)
		}
	})
	return true
}

func (s *Service) countSubscriptions() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.subscriptions {
		count += n
	}
	return count
}

func deleted(r access.Resource) error {
	return fault.NotFound("%s %q has been deleted", r.Kind, r.Name)
}
