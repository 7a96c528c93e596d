package pipeline

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/datastream/typedstream"
)

// maxSampling is how many previews run a statement at a time, so that slow ones cannot take every connection.
const maxSampling = 4

// unsaved stands for the id of a pipeline that is only checked.
const unsaved = "unsaved"

// Check is what a statement would do.
type Check struct {
	// Inputs are the names of the streams that it reads.
	Inputs []string
	// Output is the name of the stream that it writes, or nil for a bare query.
	Output       *string
	OutputExists bool
	// Schema is that of its result, or nil if the query has a problem.
	Schema   *schema.Schema
	Problems []*syntax.Error
}

// Check checks a pipeline's statement or a bare query. It saves nothing.
func (s *Service) Check(ctx context.Context, sql string) (*Check, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	check := &Check{}
	err := s.check(ctx, sql, check)
	if problem, ok := errors.AsType[*syntax.Error](err); ok {
		check.Inputs, check.Problems, err = nil, []*syntax.Error{problem}, nil
	}
	return check, err
}

func (s *Service) check(ctx context.Context, sql string, check *Check) error {
	c, err := bind(ctx, s.pool, sql, Binding{})
	if err != nil {
		return err
	}
	check.Inputs = slices.Sorted(maps.Keys(c.Inputs))
	if into := c.query.Into.Name; into != "" {
		err = c.findOutput(ctx, s.pool)
		check.Output, check.OutputExists = &into, err == nil
		if err != nil && !fault.Has(err, fault.CodeNotFound) {
			return err
		}
	}
	inferred, err := c.query.Infer()
	if err == nil {
		check.Schema = &inferred
	}
	if !check.OutputExists {
		if err == nil {
			c.plan, err = c.query.Write(&streamlog.Log{Schema: inferred}, c.query.Targets(inferred), run.Prefix(unsaved))
		}
		if err == nil {
			err = c.query.Vet(inferred, c.query.Targets(inferred))
		}
		if err != nil {
			return err
		}
		return s.rehearse(ctx, c)
	}
	if err := c.refuseCycle(ctx, s.pool); err != nil {
		return err
	}
	if err := c.intoVetted(unsaved); err != nil {
		return err
	}
	// The output's own key and types may serve where none can be inferred.
	if check.Schema == nil {
		check.Schema = &c.Output.Schema
	}
	return s.rehearse(ctx, c)
}

func (s *Service) rehearse(ctx context.Context, c *compiled) error {
	return locate(c.query, pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return run.Rehearse(ctx, tx, c.plan) }))
}

// refuseCycle refuses a statement whose output already flows into one of its inputs.
func (c *compiled) refuseCycle(ctx context.Context, q database.Querier) error {
	lineage, err := catalog.ReadLineage(ctx, q)
	if err != nil {
		return err
	}
	for _, node := range downstream(lineage, c.output.ID) {
		for name, log := range c.Inputs {
			if log.ID == node.ID {
				return syntax.Errorf(c.query.Into, "records would flow in a cycle, as what is written to %q reaches the input %q", c.output.Name, name)
			}
		}
	}
	return nil
}

// downstream returns a stream and all that its records flow to, nearest first.
func downstream(lineage *catalog.Lineage, streamID string) []*catalog.Node {
	reached, seen := []*catalog.Node{{ID: streamID}}, map[string]bool{streamID: true}
	for i := 0; i < len(reached); i++ {
		for _, node := range lineage.Outbound[reached[i].ID] {
			if !seen[node.ID] {
				seen[node.ID], reached = true, append(reached, node)
			}
		}
	}
	return reached
}

// Preview samples the result of a query, or of the one in a pipeline's statement. It writes no stream, and its state goes when ctx ends.
func (s *Service) Preview(ctx context.Context, sql string, p typedstream.Preview) (func() (*typedstream.PreviewEvent, error), error) {
	if err := p.Check(ctx); err != nil {
		return nil, err
	}
	c, err := bind(ctx, s.pool, sql, Binding{})
	if err != nil {
		return nil, err
	}
	sample, err := run.NewSample(ctx, s.pool, c.query, p.Start)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, sample.Close)
	return p.Events(ctx, func(limit int) (records []typedstream.PreviewRecord, err error) {
		defer s.sampling.Add(-1)
		if s.sampling.Add(1) > maxSampling {
			return nil, nil // It is asked again shortly.
		}
		texts, err := sample.Next(ctx, limit)
		for _, text := range texts {
			records = append(records, typedstream.PreviewRecord{JSON: text})
		}
		return records, err
	}), nil
}
