package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// deliverWorker sends the first load of an export stream or a sink, and from then on its queue. A job lasts about five seconds.
type deliverWorker struct {
	river.WorkerDefaults[task.Deliver]
	engine *delivery.Engine
}

func (*deliverWorker) Timeout(*river.Job[task.Deliver]) time.Duration { return loadTimeout }

func (w *deliverWorker) Work(ctx context.Context, job *river.Job[task.Deliver]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
