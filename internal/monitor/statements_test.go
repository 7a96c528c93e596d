package monitor_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/monitor"
	"github.com/sluice/sluice/internal/records/record"
)

// newHub runs a hub of its own on the site's database, and counts its statements.
func newHub(t *testing.T, s *site) (*monitor.Service, *atomic.Int64) {
	pool, err := database.Open(t.Context(), s.Config.DatabaseURL)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	engine := delivery.New(pool, nil, log)
	store := record.NewStore(pool, func() {})
	compiler := transform.Compiler{Store: store, Pool: pool}
	engine.Exports = exportstream.Planner{Compiler: compiler} // A backlog is counted with the stream's feed.
	hub := monitor.NewService(pool, stream.NewService(pool, nil, store, engine.Controls, engine.Reports, compiler), nil, nil, engine.Reports, log)
	ctx, statements := database.CountStatements(t.Context())
	ended := make(chan struct{})
	go func() {
		hub.Run(ctx)
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	return hub, statements
}

func TestPollingDoesNotGrowWithSubscribersAndNeedsOne(t *testing.T) {
	t.Parallel()
	const subscribers = 500
	s := newSite(t)
	hub, statements := newHub(t, s)
	_, unwatched := newHub(t, s)
	ctx, leave := context.WithCancel(access.AsSluice(t.Context()))
	defer leave()
	var waits []func() error
	for range subscribers {
		figures, err := hub.WatchFigures(ctx, "items")
		require.NoError(t, err)
		log, err := hub.WatchLog(ctx, "items", delivery.LogFilter{}, 0)
		require.NoError(t, err)
		statuses, err := hub.WatchStatuses(ctx)
		require.NoError(t, err)
		waits = append(waits, ignoring(figures), ignoring(log), ignoring(statuses))
	}
	allGetAnEvent := func() {
		for _, wait := range waits {
			require.NoError(t, wait())
		}
	}
	allGetAnEvent()

	before := statements.Load()
	s.start()
	s.deliver("good", 1)
	allGetAnEvent()
	require.Less(t, statements.Load()-before, int64(subscribers))
	require.Greater(t, statements.Load(), before)
	require.Zero(t, unwatched.Load())
}

func ignoring[T any](next monitor.Subscription[T]) func() error {
	return func() error {
		_, err := next()
		return err
	}
}
