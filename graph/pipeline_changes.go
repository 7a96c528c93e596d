package graph

import (
	"context"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

func pipelinePayload(p *pipeline.Pipeline, err error) (*model.PipelinePayload, error) {
	refused, err := refusals(err)
	return &model.PipelinePayload{Pipeline: one(p, model.Pipelines), UserErrors: refused}, err
}

func savedPipelinePayload(saved *pipeline.Saved, err error) (*model.PipelinePayload, error) {
	refused, err := inputRefusals(err)
	return &model.PipelinePayload{Pipeline: one(orZero(saved).Pipeline, model.Pipelines), Notices: orZero(saved).Notices, UserErrors: refused}, err
}

func (m mutation) CreatePipeline(ctx context.Context, input model.CreatePipelineInput) (*model.PipelinePayload, error) {
	in := pipeline.Input{Name: input.Name, Description: orZero(input.Description), SQL: input.SQL, CreateOutput: input.CreateOutput}
	return savedPipelinePayload(m.s.Pipelines.Create(ctx, in))
}

func (m mutation) UpdatePipeline(ctx context.Context, id string, input model.UpdatePipelineInput) (*model.PipelinePayload, error) {
	return savedPipelinePayload(m.s.Pipelines.Update(ctx, id, input.ExpectedVersion, func(in *pipeline.Input) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Description, input.Description)
		setIfGiven(&in.SQL, input.SQL)
		in.CreateOutput = input.CreateOutput
	}))
}

func (m mutation) DeletePipeline(ctx context.Context, id string, force bool) (*model.DeletePayload, error) {
	p, err := m.s.Pipelines.Delete(ctx, id, force)
	return deletePayload(orZero(p).ID, err)
}

func (m mutation) ActivatePipeline(ctx context.Context, id string, starts []model.StartPositionInput, force, confirm bool) (*model.PipelinePayload, error) {
	activation := pipeline.Activation{Starts: map[string]streamlog.Start{}, Force: force}
	for _, start := range starts {
		activation.Starts[start.Stream] = start.Position
	}
	saved, err := m.s.Pipelines.Activate(catalog.Confirm(ctx, confirm), id, activation)
	payload, err := pipelinePayload(orZero(saved).Pipeline, err)
	payload.Notices = orZero(saved).Notices
	return payload, err
}

func (m mutation) DeactivatePipeline(ctx context.Context, id string) (*model.PipelinePayload, error) {
	return pipelinePayload(m.s.Pipelines.Deactivate(ctx, id))
}

func (m mutation) AwaitPipeline(ctx context.Context, id string, timeoutSeconds float64, strict bool) (*model.PipelinePayload, error) {
	return pipelinePayload(whileAllowed(ctx, m.s, func(ctx context.Context) (*pipeline.Pipeline, error) {
		return m.s.Pipelines.Await(ctx, id, seconds(timeoutSeconds), strict)
	}))
}
