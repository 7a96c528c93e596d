package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/delivery"
)

// Input is a whole definition.
type Input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	SQL         string `json:"sql"`
	// CreateOutput creates the stream that the statement writes, if there is none.
	CreateOutput bool `json:"-"`
}

// Saved is a pipeline after a change.
type Saved struct {
	*Pipeline
	Outcome catalog.Outcome
	// Notices say what the change does, or does not do, that its caller may not expect.
	Notices []string
}

func (p *Pipeline) input() Input { return Input{Name: p.Name, Description: p.Description, SQL: p.SQL} }

// Create saves a new pipeline, which does nothing until it is activated.
func (s *Service) Create(ctx context.Context, in Input) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) { return s.create(ctx, tx, in) })
}

// Update saves what edit makes of a pipeline's definition. expectedVersion may be nil.
func (s *Service) Update(ctx context.Context, reference string, expectedVersion *int, edit func(*Input)) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) {
		old, err := forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if err := catalog.CheckVersion(expectedVersion, old.Version); err != nil {
			return nil, err
		}
		in := old.input()
		edit(&in)
		return s.update(ctx, tx, old, in)
	})
}

// Apply creates or updates the pipeline with the input's name, as part of a larger change.
func (s *Service) Apply(ctx context.Context, tx *catalog.Tx, in Input) (*Saved, error) {
	id, err := Table.Named(ctx, tx, in.Name)
	if err != nil {
		return nil, err
	}
	if id == "" {
		return s.create(ctx, tx, in)
	}
	old, err := forChange(ctx, tx, id)
	if err != nil {
		return nil, err
	}
	return s.update(ctx, tx, old, in)
}

func (s *Service) create(ctx context.Context, tx *catalog.Tx, in Input) (*Saved, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	id, err := Table.NewID(ctx, tx)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{Flow: lifecycle.Flow{Kind: access.KindPipeline, ID: id, Name: in.Name}}
	if err := errors.Join(Table.CheckName(ctx, tx, in.Name, id), catalog.CheckDescription(in.Description)); err != nil {
		return nil, err
	}
	c, err := s.compile(ctx, tx, p, in)
	if err != nil {
		return nil, err
	}
	if err := s.controls.Add(ctx, tx, id, delivery.RolePipeline); err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, "insert into pipeline (id, name, description, sql, output_id, binding) values ($1, $2, $3, $4, $5, $6)",
		id, in.Name, in.Description, in.SQL, c.output.ID, c.Binding)
	if err != nil {
		return nil, fmt.Errorf("insert the pipeline: %w", err)
	}
	if err := s.define(ctx, tx, p, c); err != nil {
		return nil, err
	}
	p, err = load(ctx, tx, &p.Flow, access.Created(ctx, tx, p.Resource(), in))
	return &Saved{Pipeline: p, Outcome: catalog.Created}, err
}

func (s *Service) update(ctx context.Context, tx *catalog.Tx, old *Pipeline, in Input) (saved *Saved, err error) {
	if in.Name == old.Name && in.Description == old.Description && in.SQL == old.SQL {
		return &Saved{Pipeline: old, Outcome: catalog.Unchanged}, nil
	}
	if err := errors.Join(Table.CheckName(ctx, tx, in.Name, old.ID), catalog.CheckDescription(in.Description)); err != nil {
		return nil, err
	}
	saved = &Saved{Outcome: catalog.Updated}
	if in.SQL != old.SQL {
		c, err := s.compile(ctx, tx, old, in)
		if err != nil {
			return nil, err
		}
		saved.Notices, err = s.redefine(ctx, tx, old, c, false)
		if err != nil {
			return nil, fault.At(err, "sql")
		}
	}
	_, err = tx.Exec(ctx, "update pipeline set name = $2, description = $3, sql = $4, version = version + 1, updated_at = now() where id = $1",
		old.ID, in.Name, in.Description, in.SQL)
	saved.Pipeline, err = load(ctx, tx, &old.Flow, fault.Wrap(err, "update the pipeline"))
	if err != nil {
		return nil, err
	}
	return saved, access.Audit(ctx, tx, saved.Resource(), "update", old.input(), in)
}

// compile checks the statement that a caller wants a pipeline to have, and creates its output if that is asked for.
func (s *Service) compile(ctx context.Context, tx *catalog.Tx, p *Pipeline, in Input) (_ *compiled, err error) {
	// Whoever chooses the statement can send the values of its inputs anywhere.
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	defer func() { err = fault.At(err, "sql") }()
	c, err := bind(ctx, tx, in.SQL, Binding{})
	if err != nil {
		return nil, err
	}
	if c.query.Into.Name == "" {
		return nil, syntax.Errorf(c.query, "a pipeline needs an output: begin with INSERT INTO and a stream's name")
	}
	err = c.findOutput(ctx, tx)
	switch {
	case fault.Has(err, fault.CodeNotFound) && in.CreateOutput:
		err = s.createOutput(ctx, tx, c)
	case fault.Has(err, fault.CodeNotFound):
		err = fault.NotFound("%v (create it first, or ask for the output to be created with the pipeline)", err)
	case err == nil && c.output.ID != p.OutputID:
		err = c.output.MayWrite(ctx, tx)
	}
	if err != nil {
		return nil, err
	}
	if err := c.intoVetted(p.ID); err != nil {
		return nil, err
	}
	return c, locate(c.query, run.Rehearse(ctx, tx, c.plan))
}

func (s *Service) createOutput(ctx context.Context, tx *catalog.Tx, c *compiled) error {
	inferred, err := c.query.Infer()
	if err != nil {
		return err
	}
	c.output, err = s.streams.CreateIn(ctx, tx, stream.Input{Name: c.query.Into.Name, Data: &stream.DataSpec{Schema: inferred.Spec()}})
	return locate(c.query.Into, err)
}

// define stores what a pipeline reads and writes, and gives its reader the definition. From then on, no batch of it commits until tx ends.
func (s *Service) define(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled) error {
	tx.RefuseCycles()
	stored, err := json.Marshal(c.definition)
	if err != nil {
		return err
	}
	if err := s.controls.Define(ctx, tx, p.ID, stored); err != nil {
		return err
	}
	if c.widensKey {
		if err := s.typedStreams.AllowNullKeys(ctx, tx, c.Output); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, `with bound as (update pipeline set output_id = $2, binding = $3 where id = $1),
			dropped as (delete from pipeline_input where pipeline_id = $1 and stream_id <> all($4)),
			routed as (insert into pipeline_route select unnest($4::text[]), $2 on conflict do nothing)
		insert into pipeline_input select $1, unnest($4::text[]) on conflict do nothing`, p.ID, c.output.ID, c.Binding, slices.Collect(maps.Keys(c.Visible)))
	return fault.Wrap(err, "store the pipeline's streams")
}

// Delete deletes a pipeline with its state, and returns it. Without force it must be inactive.
func (s *Service) Delete(ctx context.Context, reference string, force bool) (*Pipeline, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Pipeline, error) {
		p, err := forChange(ctx, tx, reference)
		if err == nil && !force {
			err = p.RequireInactive()
		}
		if err != nil {
			return nil, err
		}
		if err := s.flows.Remove(ctx, tx, &p.Flow, p.input()); err != nil {
			return nil, err
		}
		return p, run.Drop(ctx, tx, p.ID)
	})
}
