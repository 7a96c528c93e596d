package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	outdatedState = "what the pipeline has gathered so far does not suit it any more"
	keptRows      = "The pipeline goes on from where it was, and what it has written stays; force an activation to compute that anew."
	recomputed    = "The pipeline computes the rows of its output again, from its state."
)

const usesStream = "output_id = $1 or id in (select pipeline_id from pipeline_input where stream_id = $1) order by name"

// checkpoint is a started pipeline's progress and state.
type checkpoint struct {
	progress *delivery.Progress
	state    run.State
	// starts has the position after which it began, for each input of its new plan.
	starts map[string]int64
	// canRebuild is set if reading its inputs again from there would lose and repeat nothing.
	canRebuild bool
}

// defineAndLoad stores a pipeline's new plan, and returns its checkpoint. That is nil if the pipeline has never started.
func (s *Service) defineAndLoad(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled) (*checkpoint, error) {
	if err := s.define(ctx, tx, p, c); err != nil {
		return nil, err
	}
	progress, err := s.flows.Progress(ctx, tx, &p.Flow)
	if err != nil || !progress.HasPosition() {
		return nil, err
	}
	st := &checkpoint{progress: progress, starts: map[string]int64{}, canRebuild: c.Output.Schema.IsChange()}
	st.state, err = run.ReadState(progress.State)
	if err != nil {
		return nil, err
	}
	for _, in := range c.plan.Inputs {
		if _, err := in.Log.Pin(ctx, tx, streamlog.Earliest); err != nil {
			return nil, err
		}
		st.starts[in.Log.ID] = st.state.Starts[in.Log.ID]
		whole, err := in.Log.CanReplay(ctx, tx, st.starts[in.Log.ID])
		if err != nil {
			return nil, err
		}
		st.canRebuild = st.canRebuild && whole
	}
	return st, nil
}

// redefine gives a saved pipeline another plan. The pipeline keeps its state if the plan can use it. Otherwise it rebuilds the state,
// if that loses and repeats no record. Failing both, it needs a forced activation. keepsRows says that the rows already written stay right.
func (s *Service) redefine(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, keepsRows bool) (notices []string, err error) {
	st, err := s.defineAndLoad(ctx, tx, p, c)
	if err != nil || st == nil {
		return nil, err
	}
	switch suits := st.state.Suits(c.plan); {
	case suits && !c.Output.Schema.IsChange():
		return []string{keptRows}, s.resume(ctx, tx, p, c, st)
	case suits && st.state.Formula != c.plan.Formula:
		return []string{recomputed}, s.resume(ctx, tx, p, c, st)
	case suits:
		return nil, s.resume(ctx, tx, p, c, st)
	case st.canRebuild:
		return []string{rebuilding(outdatedState)}, s.rebuild(ctx, tx, p, c, st, outdatedState)
	case keepsRows && st.state.Fingerprint == c.plan.Fingerprint:
		return nil, s.resume(ctx, tx, p, c, st) // A new field flows, and the records that are gone had no value for it.
	case p.Active:
		return nil, fault.Conflict("after this change, %s, and it cannot be built anew without losing or repeating records; "+
			"deactivate the pipeline, make the change, and activate it with force", outdatedState)
	}
	// From now on its positions hold back retention only in the streams that the new statement reads.
	return []string{"The next activation needs force, as " + outdatedState + "."}, s.controls.Follow(ctx, tx, p.ID, st.starts)
}

// resume has a pipeline continue with its state under a new plan. If it writes a change stream, what it has parked is tried again.
func (s *Service) resume(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, st *checkpoint) error {
	if !c.plan.CanRecompute() {
		st.state.Formula = c.plan.Formula
	}
	if err := s.controls.Rouse(ctx, tx, p.ID, st.state.JSON()); err != nil {
		return err
	}
	if c.Output.Schema.IsChange() && st.progress.Parked > 0 {
		if err := delivery.RetryAllParked(ctx, tx, p.ID); err != nil {
			return err
		}
	}
	return s.controls.Follow(ctx, tx, p.ID, st.starts)
}

func rebuilding(cause string) string {
	return "The pipeline builds its result anew from its inputs, as " + cause + "."
}

// rebuild has a pipeline read its inputs again from where it began.
func (s *Service) rebuild(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled, st *checkpoint, cause string) error {
	if err := delivery.Note(ctx, tx, p.ID, delivery.SeverityInfo, delivery.AreaIngestion, rebuilding(cause)); err != nil {
		return err
	}
	return s.restart(ctx, tx, p, c, st.starts)
}

// Cleared has the pipelines that write a change stream give it their rows again, once it has been cleared.
// The pipelines that read it get a job, which takes back the rows whose changes they missed.
func (s *Service) Cleared(ctx context.Context, tx *catalog.Tx, streamID string) error {
	attached, err := query(ctx, tx, usesStream, streamID)
	if err != nil {
		return fmt.Errorf("list the pipelines that use a stream: %w", err)
	}
	for _, p := range attached {
		if p.OutputID == streamID {
			err = s.refill(ctx, tx, p)
		} else {
			err = s.controls.Rouse(ctx, tx, p.ID, nil)
		}
		if err != nil {
			return fmt.Errorf("tell pipeline %q of the clear: %w", p.Name, err)
		}
	}
	return nil
}

func (s *Service) refill(ctx context.Context, tx *catalog.Tx, p *Pipeline) error {
	c, err := recompile(ctx, tx, p, p.Binding)
	if err != nil || !c.Output.Schema.IsChange() {
		return err
	}
	st, err := s.defineAndLoad(ctx, tx, p, c)
	if err != nil || st == nil || !st.state.Suits(c.plan) {
		return err
	}
	// A reader may have missed the delete of a row that the pipeline has forgotten since.
	if err := adoptOutput(ctx, tx, p, c); err != nil {
		return err
	}
	switch {
	case c.plan.Refreshes != nil:
		return s.controls.Rouse(ctx, tx, p.ID, nil) // Its next job sees that the output has been cleared.
	case st.canRebuild:
		return s.rebuild(ctx, tx, p, c, st, "its output has been cleared")
	}
	return delivery.Note(ctx, tx, p.ID, delivery.SeverityWarning, delivery.AreaIngestion,
		"The output has been cleared, and the inputs no longer have all its rows. Force an activation to write those that they have.")
}

// SchemaChanged implements typedstream.Attachments.
func (s *Service) SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error {
	attached, err := query(ctx, tx, usesStream, streamID)
	if err != nil {
		return err
	}
	var faults []error
	for _, p := range attached {
		err := s.follow(ctx, tx, p, streamID, broke)
		if err != nil && fault.List(err) == nil {
			return err
		}
		faults = append(faults, p.WouldBreak(err))
	}
	return errors.Join(faults...)
}

// follow has a pipeline take up a stream's schema. New fields flow if both ends have them under one name, and are passed over otherwise.
func (s *Service) follow(ctx context.Context, tx *catalog.Tx, p *Pipeline, streamID string, broke bool) error {
	c, err := recompile(ctx, tx, p, Binding{})
	if err != nil || !c.continues(p.Binding) {
		c, err = recompile(ctx, tx, p, p.Binding)
	}
	if err != nil {
		return err
	}
	keepsRows, err := s.keepsRows(ctx, tx, p, c)
	if err != nil {
		return err
	}
	if broke {
		if err := s.controls.Reset(ctx, tx, p.ID, nil, nil); err != nil {
			return err
		}
	}
	if broke && streamID == p.OutputID {
		if err := run.Drop(ctx, tx, p.ID); err != nil {
			return err
		}
	}
	_, err = s.redefine(ctx, tx, p, c, keepsRows)
	return err
}

// keepsRows reports whether the rows that a pipeline has written stay right when its streams change to those of c.
// They do not if an input's computed field gets another expression, or if an earlier change has already outdated them.
func (s *Service) keepsRows(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled) (bool, error) {
	progress, err := s.flows.Progress(ctx, tx, &p.Flow)
	if err != nil || !progress.HasPosition() {
		return false, err
	}
	var old definition
	if err := json.Unmarshal(progress.Definition, &old); err != nil {
		return false, fmt.Errorf("read the pipeline's definition: %w", err)
	}
	for name, log := range old.Inputs {
		for _, was := range log.Schema.Fields {
			now, exists := c.Inputs[name].Schema.Field(was.Name)
			if exists && (now.Expression != was.Expression || now.Key != was.Key) {
				return false, nil
			}
		}
	}
	oldPlan, err := old.plan(p.ID)
	if fault.List(err) != nil {
		return false, nil // The statement did not suit its streams before this change.
	}
	if err != nil {
		return false, fmt.Errorf("plan the pipeline's earlier definition: %w", err)
	}
	state, err := run.ReadState(progress.State)
	return state.Suits(oldPlan), err
}
