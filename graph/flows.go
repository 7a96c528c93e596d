package graph

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/monitor"
)

// flowFields resolves the fields of the interface Flow, for a type that has them. T is a pointer to its model.
type flowFields[T model.Flow] struct{ s *Services }

func flowID(f *lifecycle.Flow) string { return f.ID }

// progress is empty, and not nil, for a flow that has just been deleted.
func (f flowFields[T]) progress(ctx context.Context, of T) (*delivery.Progress, error) {
	row := of.AsFlow()
	byID, err := loader.ByKey(ctx, row.Peers, "progress", flowID, f.s.Streams.Progress)
	return cmp.Or(byID[row.ID], &delivery.Progress{}), err
}

func (f flowFields[T]) State(ctx context.Context, of T) (lifecycle.State, error) {
	progress, err := f.progress(ctx, of)
	return lifecycle.StateOf(of.AsFlow().Active, progress), err
}

func (f flowFields[T]) LastError(ctx context.Context, of T) (*model.FlowError, error) {
	progress, err := f.progress(ctx, of)
	if lifecycle.StateOf(of.AsFlow().Active, progress) != lifecycle.Failed {
		return nil, err
	}
	return &model.FlowError{Message: progress.LastError, At: orZero(progress.FailedAt)}, err
}

func (f flowFields[T]) Monitoring(ctx context.Context, of T) (*monitor.Figures, error) {
	row := of.AsFlow()
	byID, err := loader.Load(ctx, row.Peers, "figures", f.s.Monitor.FlowFigures)
	return cmp.Or(byID[row.ID], &monitor.Figures{Status: stream.Stopped}), err
}

func (f flowFields[T]) Activity(ctx context.Context, of T, minutes, stepMinutes int) ([]monitor.Span, error) {
	return f.s.Monitor.Activity(ctx, of.AsFlow().ID, minutes, stepMinutes)
}

func (f flowFields[T]) Log(ctx context.Context, of T, where *delivery.LogFilter, first int, after *string) (*model.LogConnection, error) {
	return logConnection(f.s.Streams.Log(ctx, of.AsFlow().Resource(), orZero(where), pageOf(first, after)))
}

func (f flowFields[T]) ParkedRecords(ctx context.Context, of T, first int, after *string) (*model.ParkedRecordConnection, error) {
	return parkedConnection(f.s.Streams.Parked(ctx, of.AsFlow().ID, pageOf(first, after)))
}

func (f flowFields[T]) Inbound(ctx context.Context, of T) ([]model.LineageNode, error) {
	found, err := neighboursOf(ctx, f.s, of.AsFlow().Peers, flowID)
	return found.inbound[of.AsFlow().ID], err
}

func (f flowFields[T]) Outbound(ctx context.Context, of T) ([]model.LineageNode, error) {
	found, err := neighboursOf(ctx, f.s, of.AsFlow().Peers, flowID)
	return found.outbound[of.AsFlow().ID], err
}

func (f flowFields[T]) Owners(ctx context.Context, of T) ([]access.Owner, error) {
	row := of.AsFlow()
	return ownersOf(ctx, f.s, row.Kind, row.Peers, row.Flow, flowID)
}

func (f flowFields[T]) CanChange(ctx context.Context, of T) (*model.Permission, error) {
	return canChange(ctx, of.AsFlow().Resource(), func() ([]access.Owner, error) { return f.Owners(ctx, of) })
}

func (f flowFields[T]) AuditLog(ctx context.Context, of T, first int, after *string) (*model.AuditConnection, error) {
	return auditConnection(f.s.Access.AuditLogOf(ctx, of.AsFlow().Resource(), pageOf(first, after)))
}

func (m mutation) RetryFlowRecords(ctx context.Context, kind model.FlowKind, id string, ids []string) (*model.ParkedPayload, error) {
	return parkedPayload(m.s.Flows.RetryParked(ctx, kindOf(kind), id, parkedIDs(ids)))
}

func (m mutation) DismissFlowRecords(ctx context.Context, kind model.FlowKind, id string, ids []string) (*model.ParkedPayload, error) {
	return parkedPayload(m.s.Flows.DismissParked(ctx, kindOf(kind), id, parkedIDs(ids)))
}

// whileAllowed runs a wait, which may outlast the caller's token.
func whileAllowed[T any](ctx context.Context, s *Services, wait func(context.Context) (*T, error)) (*T, error) {
	leaveRoom(ctx)
	waiting := s.Access.Watch(ctx, access.From(ctx))
	result, err := wait(waiting)
	if waiting.Err() != nil && ctx.Err() == nil {
		return nil, fault.Forbidden("%v", context.Cause(waiting))
	}
	return result, err
}
