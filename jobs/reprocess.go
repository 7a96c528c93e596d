package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// reprocessWorker sends everything again: after an edit, on request, or because the target has lost it.
// A job lasts about five seconds, and the next one goes on from there.
type reprocessWorker struct {
	river.WorkerDefaults[task.Reprocess]
	engine *delivery.Engine
}

func (*reprocessWorker) Timeout(*river.Job[task.Reprocess]) time.Duration { return loadTimeout }

func (w *reprocessWorker) Work(ctx context.Context, job *river.Job[task.Reprocess]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
