package stream

import (
	"bytes"
	"context"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export"
)

// Reprocess has everything sent again, as an edit would.
func (s *Service) Reprocess(ctx context.Context, reference string) (*Stream, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		if err := access.Audit(ctx, tx, st.Resource(), "reprocess", nil, nil); err != nil {
			return err
		}
		return s.reprocess(ctx, tx, st, st.Definition.Export, false)
	})
}

// afterEdit reprocesses if the edit changes what is sent, or where.
func (s *Service) afterEdit(ctx context.Context, tx *catalog.Tx, old *Stream, d *draft) error {
	before := old.Definition.Export
	if !bytes.Equal(toJSON(output(old.Definition)), toJSON(output(d.Definition))) {
		return s.reprocess(ctx, tx, &d.Stream, before, d.moved || old.TargetID() != d.TargetID())
	}
	if before == nil || before.TakeOver || !d.Definition.Export.TakeOver {
		return nil
	}
	// take_over matters only to a stream that has been kept from loading.
	progress, err := s.progress(ctx, tx, old)
	if err != nil || !progress.Loading() {
		return err
	}
	return s.reprocess(ctx, tx, &d.Stream, before, true)
}

// output is a definition without the two settings that only say how to reprocess.
func output(definition export.Definition) export.Definition {
	if definition.Export != nil {
		definition.Export = new(*definition.Export)
		definition.Export.KeepHistory, definition.Export.TakeOver = false, false
	}
	return definition
}

// replaces reports whether going from one configuration, which may be nil, to another discards what the target holds.
func replaces(before, after *export.Config) bool {
	return after == nil || !after.KeepHistory || before != nil && before.Mode != connector.EventLog
}

// reprocess starts a new load, or has the next start make one. before is the configuration that st has had so far.
func (s *Service) reprocess(ctx context.Context, tx *catalog.Tx, st *Stream, before *export.Config, moved bool) error {
	progress, err := s.progress(ctx, tx, st)
	if err != nil {
		return err
	}
	replace := replaces(before, st.Definition.Export)
	if progress.HasQueue() && !replace && !moved && progress.Begun() {
		return s.Engine.RestartAfterQueue(ctx, tx, st.ID, toJSON(st.Definition))
	}
	if err := s.Engine.SetReplace(ctx, tx, st.ID, replace); err != nil || !progress.HasQueue() {
		return err
	}
	return s.restart(ctx, tx, st)
}

func (s *Service) restart(ctx context.Context, tx *catalog.Tx, st *Stream) error {
	assignment := delivery.Assignment{TargetID: st.TargetID(), Definition: toJSON(st.Definition)}
	t, err := s.targetOf(ctx, tx, st)
	if err == nil && t != nil {
		assignment.NextRun, err = t.NextRun(ctx)
	}
	if err == nil && t != nil && st.Definition.Export.Mode == connector.Synchronized {
		err = s.Engine.SetReplace(ctx, tx, st.ID, true)
	}
	if err != nil {
		return err
	}
	return s.Engine.Restart(ctx, tx, st.ID, assignment)
}
