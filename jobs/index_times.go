package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery/task"
)

// indexTimesWorker gives each field that a time rule reads an index, and drops those that no rule needs any more.
type indexTimesWorker struct {
	river.WorkerDefaults[task.IndexTimes]
	index func(context.Context) error
}

func (*indexTimesWorker) Timeout(*river.Job[task.IndexTimes]) time.Duration { return loadTimeout }

func (w *indexTimesWorker) Work(ctx context.Context, _ *river.Job[task.IndexTimes]) error {
	return w.index(ctx)
}
