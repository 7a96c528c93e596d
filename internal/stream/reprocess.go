package stream

import (
	"context"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export"
)

// Reprocess has everything sent again, as an edit would. With replaceHistory an event log is emptied first.
func (s *Service) Reprocess(ctx context.Context, reference string, replaceHistory bool) (*Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		if config := st.Definition.Export; replaceHistory && config != nil {
			config.KeepHistory = new(false)
		}
		if err := access.Audit(ctx, tx, st.Resource(), "reprocess", nil, nil); err != nil {
			return err
		}
		return s.reprocess(ctx, tx, st, st.Definition.Export, false)
	})
}

// afterEdit reprocesses if the edit changes what is sent, or where.
func (s *Service) afterEdit(ctx context.Context, tx *catalog.Tx, old *Stream, d *draft) error {
	before, after := old.Definition.Export, d.Definition.Export
	if !catalog.Same(output(old.Definition), output(d.Definition)) {
		return s.reprocess(ctx, tx, &d.Stream, before, d.moved)
	}
	if before == nil || (before.TakeOver || !after.TakeOver) && (before.KeepsHistory() || !after.KeepsHistory()) {
		return nil
	}
	// Turning either on matters only to a load that has yet to begin.
	progress, err := s.progress(ctx, tx, old)
	if err != nil || progress.Begun() || !progress.HasQueue() && !after.KeepsHistory() {
		return err
	}
	return s.reprocess(ctx, tx, &d.Stream, before, false)
}

// output is a definition without what only says how it came about, or how to reprocess.
func output(definition export.Definition) export.Definition {
	if definition.AutoSelected = false; definition.Export != nil {
		definition.Export = new(*definition.Export)
		definition.Export.KeepHistory, definition.Export.TakeOver = nil, false
	}
	return definition
}

// replaces reports whether going from one configuration, which may be nil, to another discards what the target holds.
func replaces(before, after *export.Config) bool {
	return after == nil || !after.KeepsHistory() || before != nil && before.Mode != connector.EventLog
}

// reprocess starts a new load, or has the next start make one. before is the configuration that st has had so far.
func (s *Service) reprocess(ctx context.Context, tx *catalog.Tx, st *Stream, before *export.Config, moved bool) error {
	progress, err := s.progress(ctx, tx, st)
	if err != nil {
		return err
	}
	replace := replaces(before, st.Definition.Export)
	if err := s.Engine.SetReplace(ctx, tx, st.ID, replace); err != nil || !progress.HasQueue() {
		return err
	}
	assignment, err := s.assignment(ctx, tx, st)
	switch {
	case err != nil:
		return err
	case replace:
		return s.Engine.Restart(ctx, tx, st.ID, assignment)
	case moved || progress.Loading():
		// The old definition has nowhere to deliver the queue, or may be what the load is stuck on.
		return s.Engine.RestartBeforeQueue(ctx, tx, st.ID, assignment)
	}
	return s.Engine.RestartAfterQueue(ctx, tx, st.ID, assignment)
}

func (s *Service) assignment(ctx context.Context, tx *catalog.Tx, st *Stream) (delivery.Assignment, error) {
	assignment := delivery.Assignment{TargetID: st.TargetID(), Definition: catalog.JSON(st.Definition)}
	t, err := s.targetOf(ctx, tx, st)
	if err != nil || t == nil {
		return assignment, err
	}
	if assignment.NextRun, err = t.NextRun(ctx); err != nil {
		return assignment, err
	}
	return assignment, s.noteCopy(ctx, tx, st, t)
}
