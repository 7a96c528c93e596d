package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery/task"
)

// pruneWorker deletes what is past its retention or older than the history setting.
type pruneWorker struct {
	river.WorkerDefaults[task.Prune]
	prune func(context.Context) error
}

func (*pruneWorker) Timeout(*river.Job[task.Prune]) time.Duration { return pruneInterval }

func (w *pruneWorker) Work(ctx context.Context, _ *river.Job[task.Prune]) error {
	return w.prune(ctx)
}
