package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/internal/records/erase"
)

// eraseWorker deletes erased records from the tables, indexes or topics of one target.
type eraseWorker struct {
	river.WorkerDefaults[task.Erase]
	eraser *erase.Service
}

func (*eraseWorker) Timeout(*river.Job[task.Erase]) time.Duration { return time.Hour }

func (w *eraseWorker) Work(ctx context.Context, job *river.Job[task.Erase]) error {
	return w.eraser.Delete(ctx, job.Args.PendingIDs)
}
