package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/records/erase"
)

func (q query) Erasures(ctx context.Context, first int, after *string) (*model.ErasureConnection, error) {
	erasures, err := q.s.Eraser.List(ctx, pageOf(first, after))
	return &model.ErasureConnection{Nodes: mapSlice(erasures.Nodes, erasure), PageInfo: erasures.PageInfo}, err
}

func (m mutation) EraseRecord(ctx context.Context, id string) (*model.ErasePayload, error) {
	result, err := m.s.Eraser.Erase(ctx, id)
	if err != nil {
		refused, err := refusals(err)
		return &model.ErasePayload{UserErrors: refused}, err
	}
	report := erasureReport(result)
	return &model.ErasePayload{
		Erasure: &report.Erasure, Versions: report.Versions, Copies: report.Copies, LinkedRecords: report.LinkedRecords, LinkedRecordCount: report.LinkedRecordCount,
	}, nil
}

func (q query) ErasureReport(ctx context.Context, id string) (*model.ErasureReport, error) {
	report, err := q.s.Eraser.Report(ctx, id)
	if err != nil || report == nil {
		return nil, err
	}
	return erasureReport(report), nil
}

func erasureReport(r *erase.Report) *model.ErasureReport {
	return &model.ErasureReport{
		Erasure: erasure(r.Erasure), Versions: r.Versions, LinkedRecordCount: r.LinkedCount,
		Copies: mapSlice(r.Copies, func(c erase.Copy) model.RecordCopy {
			return model.RecordCopy{Through: c.Through, Place: c.Place, State: model.CopyState(c.State), Reason: model.Optional(c.Reason)}
		}),
		LinkedRecords: mapSlice(r.Linked, func(l erase.Linked) model.LinkedRecord {
			return model.LinkedRecord{ID: l.ID.String(), Code: string(l.Code), SharedFields: l.SharedFields}
		}),
	}
}

func (m mutation) LiftErasure(ctx context.Context, id string) (*model.DeletePayload, error) {
	lifted, err := m.s.Eraser.Lift(ctx, id)
	return deletePayload(lifted.String(), err)
}

func erasure(e erase.Erasure) model.Erasure {
	return model.Erasure{RecordID: e.RecordID.String(), ErasedAt: e.ErasedAt, UserName: e.UserName}
}
