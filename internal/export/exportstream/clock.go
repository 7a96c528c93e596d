package exportstream

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/transform"
)

const (
	// tickInterval is about how late a record enters or leaves a stream when its time has come.
	tickInterval = 2 * time.Second
	// indexInterval is for an index whose making has failed. A new time rule gets its index at once.
	indexInterval = time.Minute
)

// KeepTime has records enter and leave the streams with time rules, until ctx ends.
// Every server runs it. A second tick for the same time finds nothing, and does no harm.
func (s *Service) KeepTime(ctx context.Context, log *slog.Logger) {
	reindex := make(chan struct{}, 1)
	var indexing sync.WaitGroup
	defer indexing.Wait()
	indexing.Go(func() {
		upkeep.Chore{Name: "indexing the fields of time rules", Interval: indexInterval, Wake: reindex, Do: func(ctx context.Context) error {
			windows, err := s.windowsInUse(ctx)
			if err != nil {
				return err
			}
			return s.store.IndexTimes(ctx, windows)
		}}.Repeat(ctx, log)
	})
	var known []filter.Window
	upkeep.Chore{Name: "moving the clock of time rules", Interval: tickInterval, Timeout: time.Minute, Do: func(ctx context.Context) error {
		windows, err := s.windowsInUse(ctx)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(windows, known, filter.Window.Equal) && len(reindex) == 0 {
			reindex <- struct{}{}
		}
		known = windows
		return s.store.TickIfDue(ctx, windows)
	}}.Repeat(ctx, log)
}

// windowsInUse returns the time rules of the streams that have a queue.
func (s *Service) windowsInUse(ctx context.Context) (windows []filter.Window, err error) {
	definitions, err := database.Collect(ctx, s.pool, pgx.RowTo[transform.Definition], `
		select used from reader, unnest(array[definition, next_definition]) used
		where role = 'sink' and log_id is null and position is not null and strpos(used::text, 'within_') > 0 order by id`)
	if err != nil {
		return nil, fault.Wrap(err, "read the streams' time rules")
	}
	for _, definition := range definitions {
		feed, err := s.compiler.Feed(definition)
		if err != nil {
			return nil, err
		}
		for _, window := range feed.Selection().Windows() {
			if !slices.ContainsFunc(windows, window.Equal) {
				windows = append(windows, window)
			}
		}
	}
	return windows, nil
}

// setClock comes before a load. The log's clock stands still while no stream needs it, and the load must not go by an old time.
func (s *Service) setClock(ctx context.Context, tx pgx.Tx, definition transform.Definition) error {
	feed, err := s.compiler.Feed(definition)
	if err != nil || len(feed.Selection().Windows()) == 0 {
		return err
	}
	return s.store.Tick(ctx, tx)
}
