package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/transform"
)

func (q query) Explain(ctx context.Context, stream, record string) (*model.Explanation, error) {
	x, err := q.s.Explainer.Explain(ctx, stream, record)
	if err != nil {
		return nil, err
	}
	return &model.Explanation{
		RecordID: x.RecordID.String(), Matches: x.Matches, Delivery: model.DeliveryState(x.State), DeliveryDetail: x.Detail, Withheld: x.Withheld,
		Rules: mapSlice(x.Rules, func(v filter.Verdict) model.RuleVerdict {
			return model.RuleVerdict{Depth: v.Depth, Description: v.Description, Field: model.Optional(v.Field), Value: textOf(v.Value), Passed: v.Passed}
		}),
		Actions: mapSlice(x.Effects, func(e transform.Effect) model.ActionEffect {
			return model.ActionEffect{
				Type: e.Type, Field: model.Optional(e.Field), Ran: e.Ran, Changes: mapSlice(e.Changes, valueChange), Error: model.Optional(e.Failure),
			}
		}),
		Row: mapSlice(x.Row, func(c transform.Cell) model.Cell { return model.Cell{Name: c.Name, Value: textOf(c.Value)} }),
	}, nil
}
