package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// Activation says how to start a pipeline.
type Activation struct {
	// Starts is keyed by an input's id or name. An input that is left out starts at streamlog.Earliest.
	Starts map[string]streamlog.Start
	// Force discards the pipeline's positions, its state and its parked records.
	Force bool
}

// Activate starts a pipeline. The first start uses the start positions, and later ones resume from the stored positions.
func (s *Service) Activate(ctx context.Context, reference string, a Activation) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) { return s.ActivateIn(ctx, tx, reference, a) })
}

// ActivateIn is Activate as part of a larger change.
func (s *Service) ActivateIn(ctx context.Context, tx *catalog.Tx, reference string, a Activation) (*Saved, error) {
	p, err := forChange(ctx, tx, reference)
	if err != nil {
		return nil, err
	}
	starts, err := a.byID(ctx, tx, p)
	if err != nil {
		return nil, fault.At(err, "start_positions")
	}
	progress, err := s.flows.Progress(ctx, tx, &p.Flow)
	if err != nil {
		return nil, err
	}
	saved, resumes := &Saved{Pipeline: p, Outcome: catalog.Updated}, progress.HasPosition() && !a.Force
	if resumes && len(starts) > 0 {
		saved.Notices = []string{"The pipeline goes on from where it was; force the activation to use the start positions."}
	}
	if resumes && lifecycle.StateOf(p.Active, progress) == lifecycle.Running {
		saved.Outcome = catalog.Unchanged
		return saved, nil
	}
	c, err := recompile(ctx, tx, p, p.Binding)
	if err != nil {
		// Earlier in this change a stream may have lost a field, which the pipeline has yet to take up.
		c, err = recompile(ctx, tx, p, Binding{})
		if err != nil {
			return nil, err
		}
	}
	if !resumes {
		err = s.start(ctx, tx, p, c, starts, a.Force)
	} else if state, _ := run.ReadState(progress.State); !state.Suits(c.plan) {
		err = fault.Conflict("pipeline %q has been changed, and %s; activate it with force, which discards that", p.Name, outdatedState)
	}
	if err != nil {
		return nil, err
	}
	return saved, s.flows.Activate(ctx, tx, &p.Flow, a.Force, nil)
}

func (a Activation) byID(ctx context.Context, tx *catalog.Tx, p *Pipeline) (map[string]streamlog.Start, error) {
	starts := map[string]streamlog.Start{}
	for _, reference := range slices.Sorted(maps.Keys(a.Starts)) {
		id, err := stream.Table.Find(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(p.InputIDs, id) {
			return nil, fault.Invalid("pipeline %q does not read the stream %s", p.Name, fault.Quote(reference))
		}
		starts[id] = a.Starts[reference]
	}
	return starts, nil
}

func (s *Service) start(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, starts map[string]streamlog.Start, forced bool) (err error) {
	if err := s.define(ctx, tx, p, c); err != nil {
		return err
	}
	if forced && c.plan.Written != nil {
		if err := adoptOutput(ctx, tx, p, c); err != nil {
			return err
		}
	}
	positions := map[string]int64{}
	for _, in := range c.plan.Inputs {
		positions[in.Log.ID], err = in.Log.Pin(ctx, tx, cmp.Or(starts[in.Log.ID], streamlog.Earliest))
		if err != nil {
			return err
		}
	}
	if err := s.restart(ctx, tx, p, c, positions); err != nil {
		return err
	}
	return noteLoss(ctx, tx, p, c, positions)
}

// adoptOutput lets a pipeline delete any row of its output that its statement does not give, unless the output has another writer.
func adoptOutput(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled) error {
	lineage, err := catalog.ReadLineage(ctx, tx)
	if err != nil {
		return fmt.Errorf("find the writers of the output: %w", err)
	}
	if slices.ContainsFunc(lineage.Inbound[c.Output.ID], func(n *catalog.Node) bool { return n.ID != p.ID }) {
		return nil
	}
	return fault.Wrap(run.Adopt(ctx, tx, c.plan), "list the rows of the output")
}

// restart discards a pipeline's state, and has it read after positions that tx has pinned against pruning. Call define first.
func (s *Service) restart(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, positions map[string]int64) error {
	state, err := run.Begin(ctx, tx, p.ID, c.plan, positions)
	if err != nil {
		return err
	}
	return s.controls.Reset(ctx, tx, p.ID, state.JSON(), positions)
}

// Deactivate stops a pipeline, which keeps its positions and its state.
func (s *Service) Deactivate(ctx context.Context, reference string) (*Pipeline, error) {
	f, err := s.flows.Deactivate(ctx, access.KindPipeline, reference)
	return load(ctx, s.pool, f, err)
}

// Await returns once a pipeline has taken or parked all that its inputs had at the call. With strict, it refuses if any is parked.
func (s *Service) Await(ctx context.Context, reference string, timeout time.Duration, strict bool) (*Pipeline, error) {
	f, err := s.flows.Await(ctx, access.KindPipeline, reference, timeout, strict)
	return load(ctx, s.pool, f, err)
}
