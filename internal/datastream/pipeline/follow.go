package pipeline

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	outdatedState = "what the pipeline has gathered so far does not suit it any more"
	keptRows      = "The pipeline goes on from where it was, and what it has written stays; force an activation to compute that anew."
)

// redefine gives a saved pipeline another plan. It keeps its state if the plan can take that over, and
// else builds it anew if that loses and repeats nothing. Failing both, it needs a forced activation.
func (s *Service) redefine(ctx context.Context, tx *catalog.Tx, p *Pipeline, c *compiled) (notices []string, err error) {
	if err := s.define(ctx, tx, p, c); err != nil {
		return nil, err
	}
	progress, err := s.Flows.Progress(ctx, tx, &p.Flow)
	if err != nil || !progress.HasPlace() {
		return nil, err
	}
	state, err := run.ReadState(progress.State)
	if err != nil {
		return nil, err
	}
	starts, canRebuild := map[string]int64{}, c.Output.Schema.IsChange()
	for _, in := range c.plan.Inputs {
		if _, err := in.Log.Pin(ctx, tx, streamlog.Earliest); err != nil {
			return nil, err
		}
		starts[in.Log.ID] = state.Starts[in.Log.ID]
		whole, err := in.Log.CanReplay(ctx, tx, starts[in.Log.ID])
		if canRebuild = canRebuild && whole; err != nil {
			return nil, err
		}
	}
	switch {
	case state.Fingerprint == c.plan.Fingerprint:
		return []string{keptRows}, s.Engine.Follow(ctx, tx, p.ID, starts)
	case canRebuild:
		const notice = "The pipeline builds its result anew from its inputs, as " + outdatedState + "."
		if err := s.Engine.Note(ctx, tx, p.ID, delivery.SeverityInfo, delivery.AreaIngestion, notice); err != nil {
			return nil, err
		}
		return []string{notice}, s.restart(ctx, tx, p, c, starts)
	case p.Active:
		return nil, fault.Conflict("after this change, %s, and it cannot be built anew without losing or repeating records; "+
			"deactivate the pipeline, make the change, and activate it with force", outdatedState)
	}
	// Its places hold on to the streams that it reads now, and to no others.
	return []string{"The next activation needs force, as " + outdatedState + "."}, s.Engine.Follow(ctx, tx, p.ID, starts)
}

// SchemaChanged implements stream.Attachments.
func (s *Service) SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error {
	attached, err := query(ctx, tx, "output_id = $1 or id in (select pipeline_id from pipeline_input where stream_id = $1) order by name", streamID)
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
	if broke {
		if err := s.Engine.Reset(ctx, tx, p.ID, nil, nil); err != nil {
			return err
		}
	}
	if broke && streamID == p.OutputID {
		if err := run.Drop(ctx, tx, p.ID); err != nil {
			return err
		}
	}
	_, err = s.redefine(ctx, tx, p, c)
	return err
}
