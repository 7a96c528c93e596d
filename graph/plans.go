package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/explain"
	"github.com/sluice/sluice/internal/export/transform"
)

func (q query) PlanUpdate(ctx context.Context, id string, input model.UpdateStreamInput) (*model.PlanPayload, error) {
	plans, err := q.s.Explainer.PlanUpdate(catalog.Confirm(ctx, input.Confirm), id, input.ExpectedVersion, streamEdit(input))
	refused, err := inputRefusals(inUpdateInput(err, input))
	return &model.PlanPayload{Plans: mapSlice(plans, streamPlan), UserErrors: refused}, err
}

func (q query) PlanRestore(ctx context.Context, id string, version int) (*model.PlanPayload, error) {
	return planPayload(q.s.Explainer.PlanRestore(ctx, id, version))
}

func (q query) Plan(ctx context.Context, input model.ApplyInput) (*model.PlanPayload, error) {
	return planPayload(q.s.Explainer.PlanFiles(catalog.Confirm(ctx, input.Confirm), input.Files, byName(input.Variables)))
}

func planPayload(plans []*explain.Plan, err error) (*model.PlanPayload, error) {
	refused, err := refusals(err)
	return &model.PlanPayload{Plans: mapSlice(plans, streamPlan), UserErrors: refused}, err
}

func streamPlan(p *explain.Plan) model.StreamPlan {
	return model.StreamPlan{
		Name: p.Name, Outcome: p.Outcome, Reprocesses: p.Reprocesses, OnlyDifference: p.OnlyDifference,
		Added: p.Added, Changed: p.Changed, Removed: p.Removed, Unchanged: p.Unchanged, Parked: p.Parked,
		AddedColumns: p.AddedColumns, RemovedColumns: p.RemovedColumns, UnmaskedFields: p.Unmasked, Warnings: p.Warnings,
		RenamedColumns: mapSlice(p.RenamedColumns, func(r connector.Rename) model.ColumnRename { return model.ColumnRename(r) }),
		ClearInHistory: p.ClearInHistory, Losses: p.Losses,
		Samples: mapSlice(p.Samples, func(s transform.Sample) model.PlanSample {
			return model.PlanSample{ChangeType: s.Change, RecordID: s.ID, OriginCode: s.Code, Values: mapSlice(s.Values, valueChange)}
		}),
	}
}

func valueChange(c transform.ValueChange) model.ValueChange {
	return model.ValueChange{Name: c.Name, Before: textOf(c.Before), After: textOf(c.After)}
}

func textOf(v value.Value) *string {
	if !v.Present {
		return nil
	}
	return &v.Text
}
