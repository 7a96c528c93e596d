package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/export/verify"
)

// verifyWorker compares a target with its stream for about five seconds. The next job goes on from there.
type verifyWorker struct {
	river.WorkerDefaults[task.Verify]
	verifier *verify.Service
}

func (*verifyWorker) Timeout(*river.Job[task.Verify]) time.Duration { return time.Hour }

func (w *verifyWorker) Work(ctx context.Context, job *river.Job[task.Verify]) error {
	return w.verifier.Work(ctx, job.Args.VerificationID)
}
