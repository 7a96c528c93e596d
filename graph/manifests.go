package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog"
)

func (q query) Manifest(ctx context.Context, kinds []string, name *string, withStatus bool) (string, error) {
	return q.s.Manifests.Query(ctx, kinds, orZero(name), withStatus)
}

func (m mutation) Apply(ctx context.Context, input model.ApplyInput) (*model.ApplyPayload, error) {
	results, err := m.s.Manifests.Apply(catalog.Confirm(ctx, input.Confirm), input.Files, byName(input.Variables), input.DryRun)
	refused, err := refusals(err)
	return &model.ApplyPayload{Results: values(results), UserErrors: refused}, err
}
