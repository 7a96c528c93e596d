package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// runSourceWorker reads a source until the source is changed, fails, or its server stops.
type runSourceWorker struct {
	river.WorkerDefaults[task.RunSource]
	engine *delivery.Engine
}

// Timeout only lets River clear away the job of a server that has crashed. A source that reaches it gets a new job at once.
func (*runSourceWorker) Timeout(*river.Job[task.RunSource]) time.Duration { return 30 * 24 * time.Hour }

func (w *runSourceWorker) Work(ctx context.Context, job *river.Job[task.RunSource]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
