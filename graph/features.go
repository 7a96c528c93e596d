package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog/feature"
)

func (q query) Features(ctx context.Context) ([]feature.Feature, error) {
	return q.s.Features.List(ctx)
}

func (m mutation) SetFeature(ctx context.Context, name string, enabled bool) (*model.FeaturePayload, error) {
	flag, err := m.s.Features.Set(ctx, name, enabled)
	refused, err := refusals(err)
	return &model.FeaturePayload{Feature: flag, UserErrors: refused}, err
}
