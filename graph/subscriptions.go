package graph

import (
	"context"
	"log/slog"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/monitor"
	"github.com/sluice/sluice/internal/target"
)

type subscription struct{ s *Services }

func (r root) Subscription() generated.SubscriptionResolver { return subscription(r) }

func (r subscription) StreamMonitoring(ctx context.Context, id string) (<-chan *monitor.Figures, error) {
	next, err := r.s.Monitor.WatchFigures(ctx, id)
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

// gqlgen reads a subscription's events from a channel, which can neither carry an error
// nor tell when the subscriber is ready. So the channel is filled on demand, an event at
// a time, and until then events stay with the monitor, which knows what to do about a slow subscriber.

// pump puts the next event into the channel.
type pump func() error

type pumpKey struct{}

func events[T, U any](ctx context.Context, next monitor.Subscription[T], convert func(T) U) <-chan U {
	channel := make(chan U, 1)
	if next != nil {
		*ctx.Value(pumpKey{}).(*pump) = func() error {
			event, err := next()
			if err == nil {
				channel <- convert(event)
			}
			return err
		}
	}
	return channel
}

// pumpEvents runs the pump before each response. Its error is the last response.
func pumpEvents(log *slog.Logger) graphql.OperationMiddleware {
	return func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
		var fill pump
		responses := next(context.WithValue(ctx, pumpKey{}, &fill))
		if fill == nil {
			return responses
		}
		var ended error
		return func(ctx context.Context) *graphql.Response {
			if ended != nil {
				return nil
			}
			if ended = fill(); ended == nil || ctx.Err() != nil {
				return responses(ctx)
			}
			return &graphql.Response{Errors: gqlerror.List{present(ctx, log, ended)}}
		}
	}
}
