package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery/task"
)

// checkTargetWorker checks a target's health.
type checkTargetWorker struct {
	river.WorkerDefaults[task.CheckTarget]
	targets *target.Service
}

func (*checkTargetWorker) Timeout(*river.Job[task.CheckTarget]) time.Duration { return time.Minute }

func (w *checkTargetWorker) Work(ctx context.Context, job *river.Job[task.CheckTarget]) error {
	return w.targets.Check(ctx, job.Args.TargetID)
}
