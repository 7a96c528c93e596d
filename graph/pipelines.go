package graph

import (
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/datastream/typedstream"
)

type pipelineFields struct {
	flowFields[*model.Pipeline]
}

func (r root) Pipeline() generated.PipelineResolver {
	return pipelineFields{flowFields[*model.Pipeline](r)}
}

func (q query) Pipeline(ctx context.Context, id string) (*model.Pipeline, error) {
	p, err := orNull(q.s.Pipelines.Get(ctx, id))
	return one(p, model.Pipelines), err
}

func (q query) Pipelines(ctx context.Context, first int, after *string) (*model.PipelinePage, error) {
	found, err := q.s.Pipelines.List(ctx, pageOf(first, after))
	return &model.PipelinePage{Nodes: model.Pipelines(found.Nodes...), PageInfo: found.PageInfo}, err
}

func (q query) CheckPipeline(ctx context.Context, sql string) (*model.PipelineCheck, error) {
	check, err := q.s.Pipelines.Check(ctx, sql)
	if err != nil {
		return nil, err
	}
	shown := &model.PipelineCheck{Inputs: check.Inputs, Output: check.Output, OutputExists: check.OutputExists, Problems: values(check.Problems)}
	if check.Schema != nil {
		shown.Schema = model.SchemaOf(*check.Schema)
	}
	return shown, nil
}

func (f pipelineFields) streams(ctx context.Context, p *model.Pipeline) (map[string]*model.Stream, error) {
	return streamsOf(ctx, f.s, p.Peers, func(p *pipeline.Pipeline) []string { return append([]string{p.OutputID}, p.InputIDs...) })
}

func (f pipelineFields) Inputs(ctx context.Context, p *model.Pipeline) (inputs []model.Stream, err error) {
	byID, err := f.streams(ctx, p)
	for _, id := range p.InputIDs {
		if st := byID[id]; st != nil {
			inputs = append(inputs, *st)
		}
	}
	return inputs, err
}

func (f pipelineFields) Output(ctx context.Context, p *model.Pipeline) (*model.Stream, error) {
	byID, err := f.streams(ctx, p)
	return byID[p.OutputID], err
}

func (f pipelineFields) LateRows(ctx context.Context, p *model.Pipeline) (int64, error) {
	progress, err := f.progress(ctx, p)
	if err != nil {
		return 0, err
	}
	return pipeline.LateRows(progress)
}

func (r subscription) PipelinePreview(ctx context.Context, sql string, start streamlog.Start, count int, timeoutSeconds float64) (<-chan *typedstream.PreviewEvent, error) {
	next, err := r.s.Pipelines.Preview(ctx, sql, typedstream.Preview{Start: start, Count: count, Timeout: seconds(timeoutSeconds)})
	return r.previewEvents(ctx, next, err)
}
