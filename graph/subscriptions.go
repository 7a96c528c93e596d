package graph

import (
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/monitor"
)

type subscription struct{ s *Services }

func (r root) Subscription() generated.SubscriptionResolver { return subscription(r) }

func (r subscription) StreamMonitoring(ctx context.Context, id string) (<-chan *monitor.Figures, error) {
	next, err := r.s.Monitor.WatchFigures(ctx, id)
	pumpOf(ctx).plain = true
	return events(ctx, next, func(figures *monitor.Figures) *monitor.Figures { return figures }), err
}

func (r subscription) StreamLog(ctx context.Context, id string, where *delivery.LogFilter, last int) (<-chan *model.LogUpdate, error) {
	next, err := r.s.Monitor.WatchLog(ctx, id, orZero(where), last)
	return events(ctx, next, func(update monitor.LogUpdate) *model.LogUpdate {
		return &model.LogUpdate{Lines: model.LogLines(update.Lines), Missed: update.Missed}
	}), err
}

func (r subscription) StreamChanges(ctx context.Context) (<-chan []model.StreamChange, error) {
	next, err := r.s.Monitor.WatchStatuses(ctx)
	return events(ctx, next, model.StreamChanges), err
}

func (r subscription) TargetHealth(ctx context.Context, id *string) (<-chan []model.Target, error) {
	next, err := r.s.Monitor.WatchHealth(ctx, id)
	return events(ctx, next, func(targets []*target.Target) []model.Target { return model.Targets(targets...) }), err
}

func (r subscription) ExportRuns(ctx context.Context, st string) (<-chan []delivery.Run, error) {
	next, err := r.s.Monitor.WatchRuns(ctx, st)
	return events(ctx, next, values), err
}
