package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// dropAbandonedLoadWorker drops the unfinished copy of a load that was given up.
type dropAbandonedLoadWorker struct {
	river.WorkerDefaults[task.DropAbandonedLoad]
	engine *delivery.Engine
}

func (*dropAbandonedLoadWorker) Timeout(*river.Job[task.DropAbandonedLoad]) time.Duration {
	return time.Minute
}

func (w *dropAbandonedLoadWorker) Work(ctx context.Context, job *river.Job[task.DropAbandonedLoad]) error {
	return w.engine.DropAbandonedLoad(ctx, job.Args.Generation)
}
