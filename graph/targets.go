package graph

import (
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
)

type (
	targetFields  struct{ s *Services }
	settingFields struct{}
)

func (r root) Target() generated.TargetResolver                   { return targetFields(r) }
func (root) ConnectorSetting() generated.ConnectorSettingResolver { return settingFields{} }

func targetID(t *target.Target) string { return t.ID }

func (q query) Target(ctx context.Context, id string) (*model.Target, error) {
	t, err := orNull(q.s.Targets.Get(ctx, id))
	return one(t, model.Targets), err
}

func (q query) Targets(ctx context.Context, first int, after *string) (*model.TargetConnection, error) {
	targets, err := q.s.Targets.List(ctx, pageOf(first, after))
	return &model.TargetConnection{Nodes: model.Targets(targets.Nodes...), PageInfo: targets.PageInfo}, err
}

func (q query) Connectors(context.Context) ([]connector.Spec, error) { return q.s.Targets.Specs(), nil }

func (settingFields) Default(_ context.Context, setting *connector.Setting) (*string, error) {
	return model.Optional(setting.Default), nil
}

func (f targetFields) Properties(ctx context.Context, t *model.Target) ([]model.Pair, error) {
	settings, err := f.s.Targets.Settings(ctx, t.Target)
	return model.Pairs(settings.Properties), err
}

func (f targetFields) Secrets(ctx context.Context, t *model.Target) ([]string, error) {
	settings, err := f.s.Targets.Settings(ctx, t.Target)
	return settings.Secrets, err
}

func (f targetFields) Location(ctx context.Context, t *model.Target) (string, error) {
	settings, err := f.s.Targets.Settings(ctx, t.Target)
	return settings.Location, err
}

func (f targetFields) HealthChecks(ctx context.Context, t *model.Target, first int, after *string) (*model.HealthCheckConnection, error) {
	checks, err := f.s.Targets.Checks(ctx, t.Target, pageOf(first, after))
	return &model.HealthCheckConnection{Nodes: values(checks.Nodes), PageInfo: checks.PageInfo}, err
}

func (f targetFields) Streams(ctx context.Context, t *model.Target) ([]model.Stream, error) {
	byTarget, err := loader.ByKey(ctx, t.Peers, "streams", targetID, asPeers(f.s.Streams.ByTarget))
	return byTarget[t.ID], err
}

func (f targetFields) Table(ctx context.Context, t *model.Target, name string) (*connector.ExistingTable, error) {
	return f.s.Targets.DescribeTable(ctx, t.Target, name)
}

func targetPayload(t *target.Target, err error) (*model.TargetPayload, error) {
	refused, err := inputRefusals(err)
	return &model.TargetPayload{Target: one(t, model.Targets), UserErrors: refused}, err
}

func (m mutation) CreateTarget(ctx context.Context, input model.CreateTargetInput) (*model.TargetPayload, error) {
	return targetPayload(m.s.Targets.Create(ctx, target.Input{
		Name: input.Name, Description: orZero(input.Description),
		Connector: input.Connector, Properties: byName(input.Properties), AutoResume: input.AutoResume,
	}))
}

func (m mutation) UpdateTarget(ctx context.Context, id string, input model.UpdateTargetInput) (*model.TargetPayload, error) {
	return targetPayload(m.s.Targets.Update(ctx, id, input.ExpectedVersion, func(in *target.Input) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Description, input.Description)
		setIfGiven(&in.AutoResume, input.AutoResume)
		if input.Properties != nil {
			in.Properties = byName(input.Properties)
		}
	}))
}

func (m mutation) DeleteTarget(ctx context.Context, id string) (*model.DeletePayload, error) {
	t, err := m.s.Targets.Delete(ctx, id)
	return deletePayload(orZero(t).ID, err)
}

func (m mutation) CheckTarget(ctx context.Context, id string) (*model.TargetPayload, error) {
	return targetPayload(m.s.Targets.CheckNow(ctx, id))
}

func (m mutation) TestTarget(ctx context.Context, input model.TestTargetInput) (*model.TestTargetPayload, error) {
	verdict := m.s.Targets.Test(ctx, orZero(input.Target), target.Input{Connector: input.Connector, Properties: byName(input.Properties)})
	refused, err := inputRefusals(verdict)
	return &model.TestTargetPayload{Passed: verdict == nil, UserErrors: refused}, err
}
