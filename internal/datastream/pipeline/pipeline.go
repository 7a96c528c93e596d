// Package pipeline keeps pipelines: statements that read append and change streams and write one, continuously and exactly once.
package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/typedstream"
	"github.com/sluice/sluice/internal/delivery"
)

// Table holds the pipelines.
const Table = catalog.Table(access.KindPipeline)

// Pipeline is a saved statement. Its reader in the delivery engine has the same id.
type Pipeline struct {
	lifecycle.Flow
	SQL string
	// InputIDs and OutputID are those of its streams. The inputs are in the order of their names.
	InputIDs []string
	OutputID string
	Binding  Binding
}

// Service keeps the pipelines.
type Service struct {
	pool         *pgxpool.Pool
	catalog      *catalog.Catalog
	controls     *delivery.Controls
	flows        *lifecycle.Service
	streams      *stream.Service
	typedStreams *typedstream.Service

	sampling atomic.Int32
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, controls *delivery.Controls, flows *lifecycle.Service,
	streams *stream.Service, typedStreams *typedstream.Service,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, controls: controls, flows: flows,
		streams: streams, typedStreams: typedStreams,
	}
}

func query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Pipeline, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Pipeline], "select "+lifecycle.Columns(access.KindPipeline)+`, sql,
		array(select s.id from pipeline_input join stream s on s.id = stream_id where pipeline_id = p.id order by s.name), output_id, binding
		from pipeline p where `+condition, args...)
	return found, fault.Wrap(err, "read pipelines")
}

// load returns the pipeline that a flow is, or passes on the error of finding that.
func load(ctx context.Context, q database.Querier, f *lifecycle.Flow, err error) (*Pipeline, error) {
	if err != nil {
		return nil, err
	}
	found, err := query(ctx, q, "id = $1", f.ID)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.NotFound("pipeline %q has been deleted", f.Name)
	}
	return found[0], nil
}

func forChange(ctx context.Context, q database.Querier, reference string) (*Pipeline, error) {
	f, err := lifecycle.ForChange(ctx, q, access.KindPipeline, reference)
	return load(ctx, q, f, err)
}

// Get returns the pipeline with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Pipeline, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return catalog.Lookup(ctx, s.pool, Table, query, reference)
}

// List returns a page of the pipelines, by name.
func (s *Service) List(ctx context.Context, request page.Request) (page.Page[*Pipeline], error) {
	var after string
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&after)); err != nil {
		return page.Page[*Pipeline]{}, err
	}
	found, err := query(ctx, s.pool, "name > $1 order by name limit $2", after, request.First+1)
	return page.Of(request, found, func(p *Pipeline) any { return p.Name }), err
}

// All returns every pipeline, by name.
func (s *Service) All(ctx context.Context) ([]*Pipeline, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return query(ctx, s.pool, "true order by name")
}

// LateRows returns how many records have come after their window had closed, from the progress of a pipeline's reader.
func LateRows(progress *delivery.Progress) (int64, error) {
	state, err := run.ReadState(progress.State)
	return state.Late, err
}

// Run is the engine's delivery.Process for pipelines.
func (s *Service) Run(ctx context.Context, job *delivery.Job) error {
	var d definition
	if err := json.Unmarshal(job.Definition, &d); err != nil {
		return fmt.Errorf("read the pipeline's definition: %w", err)
	}
	p, err := d.plan(job.ID)
	if err != nil {
		return err
	}
	return run.Job(ctx, job, p)
}

// Prune drops what previews have left behind.
func (s *Service) Prune(ctx context.Context) error { return run.PruneSamples(ctx, s.pool) }
