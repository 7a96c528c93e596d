package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// runExportWorker writes the file that a user has asked for with Run Export.
type runExportWorker struct {
	river.WorkerDefaults[task.RunExport]
	engine *delivery.Engine
}

func (*runExportWorker) Timeout(*river.Job[task.RunExport]) time.Duration { return fileTimeout }

func (w *runExportWorker) Work(ctx context.Context, job *river.Job[task.RunExport]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
