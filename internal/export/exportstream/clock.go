package exportstream

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/transform"
)

const (
	// tickInterval is about how late a record enters or leaves a stream when its time has come.
	tickInterval = 2 * time.Second
	// indexInterval is for an index whose making has failed. A new time rule gets its index at once.
	indexInterval = time.Minute
)

// KeepTime has records enter and leave the streams with time rules, until ctx ends. Like a dispatcher it runs on every server,
// and only makes jobs due. A second tick for the same time finds nothing, and does no harm.
func (s *Service) KeepTime(ctx context.Context, queue task.Queue, log *slog.Logger) {
	var indexed []filter.Window
	var indexedAt time.Time
	upkeep.Chore{Name: "moving the clock of time rules", Interval: tickInterval, Timeout: time.Minute, Do: func(ctx context.Context) error {
		windows, err := s.windowsInUse(ctx)
		if err != nil {
			return err
		}
		if !slices.EqualFunc(windows, indexed, filter.Window.Equal) || time.Since(indexedAt) > indexInterval {
			due, err := s.store.TimeIndexesAreDue(ctx, windows)
			if err != nil {
				return err
			}
			if due {
				if err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return queue.Enqueue(ctx, tx, task.IndexTimes{}) }); err != nil {
					return err
				}
				indexed, indexedAt = windows, time.Now()
			}
		}
		return s.store.TickIfDue(ctx, windows)
	}}.Repeat(ctx, log)
}

// IndexTimes is the work of a task.IndexTimes job.
func (s *Service) IndexTimes(ctx context.Context) error {
	windows, err := s.windowsInUse(ctx)
	if err != nil {
		return err
	}
	return s.store.IndexTimes(ctx, windows)
}

// windowsInUse returns the time rules of the streams that have a queue. The load of an edit still reads the queue by the rules before it.
func (s *Service) windowsInUse(ctx context.Context) (windows []filter.Window, err error) {
	definitions, err := database.Collect(ctx, s.pool, pgx.RowTo[transform.Definition], `
		select used from reader, unnest(array[base_definition, definition, next_definition]) used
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
