package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/delivery/task"
)

// runPipelineWorker applies a pipeline's statement to the new records of its inputs. A job lasts about five seconds.
type runPipelineWorker struct {
	river.WorkerDefaults[task.RunPipeline]
	engine *delivery.Engine
}

func (*runPipelineWorker) Timeout(*river.Job[task.RunPipeline]) time.Duration { return loadTimeout }

func (w *runPipelineWorker) Work(ctx context.Context, job *river.Job[task.RunPipeline]) error {
	return w.engine.Serve(ctx, job.Args.ReaderID)
}
