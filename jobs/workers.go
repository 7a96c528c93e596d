package jobs

import (
	"context"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/records/erase"
)

// Services are what the workers call.
type Services struct {
	Engine     *delivery.Engine
	Verifier   *verify.Service
	Eraser     *erase.Service
	Targets    *target.Service
	IndexTimes func(context.Context) error
	Prune      func(context.Context) error
}

func (s Services) register(workers *river.Workers) {
	river.AddWorker(workers, &deliverWorker{engine: s.Engine})
	river.AddWorker(workers, &reprocessWorker{engine: s.Engine})
	river.AddWorker(workers, &runExportWorker{engine: s.Engine})
	river.AddWorker(workers, &scheduledExportWorker{engine: s.Engine})
	river.AddWorker(workers, &runPipelineWorker{engine: s.Engine})
	river.AddWorker(workers, &runSourceWorker{engine: s.Engine})
	river.AddWorker(workers, &dropAbandonedLoadWorker{engine: s.Engine})
	river.AddWorker(workers, &verifyWorker{verifier: s.Verifier})
	river.AddWorker(workers, &eraseWorker{eraser: s.Eraser})
	river.AddWorker(workers, &checkTargetWorker{targets: s.Targets})
	river.AddWorker(workers, &indexTimesWorker{index: s.IndexTimes})
	river.AddWorker(workers, &pruneWorker{prune: s.Prune})
}
