package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// scheduledExportWorker writes the file that a stream's schedule has made due.
type scheduledExportWorker struct {
	river.WorkerDefaults[task.ScheduledExport]
	engine *delivery.Engine
}

func (*scheduledExportWorker) Timeout(*river.Job[task.ScheduledExport]) time.Duration {
	return fileTimeout
}

func (w *scheduledExportWorker) Work(ctx context.Context, job *river.Job[task.ScheduledExport]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
