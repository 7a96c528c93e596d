package exportstream

import (
	"context"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
)

// Reprocess has everything sent again. With replaceHistory an event log is emptied first.
func (s *Service) Reprocess(ctx context.Context, reference string, replaceHistory bool) (*stream.Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error {
		var details any
		if replaceHistory {
			details = map[string]bool{"replace_history": true}
			if err := s.replaceHistory(ctx, tx, st); err != nil {
				return err
			}
		}
		if err := access.Audit(ctx, tx, st.Resource(), "reprocess", nil, details); err != nil {
			return err
		}
		return s.reprocess(ctx, tx, st, reload{before: st.Definition.Export})
	})
}

// replaceHistory makes the next load empty the container. It refuses a target that cannot be emptied, where this would only lose the queue.
func (s *Service) replaceHistory(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	t, err := s.targetOf(ctx, tx, st)
	if err != nil {
		return err
	}
	if t != nil && !t.Spec.CanEmpty() {
		return fault.At(fault.Conflict("what was sent to target %q cannot be taken back; reprocess without replacing the history", t.Name), "replace_history")
	}
	return s.controls.SetReplace(ctx, tx, st.ID, true)
}

// afterEdit starts a new load if the edit changes what is sent, or where.
func (s *Service) afterEdit(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft) error {
	before, after := old.Definition.Export, d.Definition.Export
	if !catalog.Same(output(old.Definition), output(d.Definition)) {
		return s.reprocess(ctx, tx, &d.Stream, reload{before: before, moved: d.Moved, onlyDifference: true})
	}
	if before == nil || before.TakeOver == after.TakeOver && (before.KeepsHistory() || !after.KeepsHistory()) {
		return nil
	}
	// These two matter only to a load that has yet to begin.
	progress, err := s.progress(ctx, tx, old)
	if err != nil || progress.Begun() {
		return err
	}
	return s.reprocess(ctx, tx, &d.Stream, reload{before: before, onlyDifference: true})
}

// output returns the part of a definition that decides which rows are sent, and where.
func output(definition transform.Definition) transform.Definition {
	definition.AutoSelected = false
	definition.Spec = definition.WithoutTerms()
	if definition.Export != nil {
		definition.Export = new(*definition.Export)
		definition.Export.KeepHistory, definition.Export.TakeOver, definition.Export.AllowClear = nil, false, nil
	}
	return definition
}

// reload describes the new load of a stream.
type reload struct {
	// before is the configuration that the stream has had so far, and moved says that its container is another one now.
	before *transform.Config
	moved  bool
	// onlyDifference lets the load leave out the rows that the container has already.
	onlyDifference bool
}

// reprocess starts a new load, or has the next start make one.
func (s *Service) reprocess(ctx context.Context, tx *catalog.Tx, st *stream.Stream, r reload) error {
	progress, err := s.progress(ctx, tx, st)
	if err != nil {
		return err
	}
	replace, err := s.replaces(ctx, tx, st, r.before, r.moved)
	if err != nil {
		return err
	}
	if err := s.controls.SetReplace(ctx, tx, st.ID, replace); err != nil || !progress.HasQueue() {
		return err
	}
	assignment, err := s.assignment(ctx, tx, st)
	if err != nil {
		return err
	}
	wasMirror := r.before != nil && r.before.Mode == connector.Synchronized
	assignment.OnlyDifference = r.onlyDifference && (wasMirror || !replace) // An event log that is emptied needs all records.
	if replace || wasMirror {
		return s.controls.Restart(ctx, tx, st.ID, assignment)
	}
	return s.controls.RestartWithQueue(ctx, tx, st.ID, assignment)
}

// followTarget takes a stream to its target's new location. The engine loads again unless it finds the stream's checkpoint there.
func (s *Service) followTarget(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	progress, err := s.progress(ctx, tx, st)
	if err != nil || !progress.HasQueue() {
		return err
	}
	assignment, err := s.assignment(ctx, tx, st)
	if err != nil {
		return err
	}
	assignment.Definition = nil // An earlier edit may still be waiting for the queue.
	return s.controls.Redirect(ctx, tx, st.ID, assignment)
}

// replaces reports whether the next load discards what the container holds.
func (s *Service) replaces(ctx context.Context, tx *catalog.Tx, st *stream.Stream, before *transform.Config, moved bool) (bool, error) {
	after := st.Definition.Export
	if after == nil || !after.KeepsHistory() {
		return after != nil, nil
	}
	if before != nil && before.KeepsHistory() && !moved {
		waiting, err := s.reports.NextLoad(ctx, tx, st.ID)
		return waiting.Replace, err
	}
	held, err := s.heldMode(ctx, tx, st)
	return held == connector.Synchronized, err
}

// heldMode returns the mode in which the stream's container was written, or "". tx must have saved the stream.
func (s *Service) heldMode(ctx context.Context, tx *catalog.Tx, st *stream.Stream) (connector.Mode, error) {
	mode, err := s.publishedMode(ctx, tx, st)
	if err != nil || mode == "" || mode == st.Definition.Export.Mode {
		return mode, err
	}
	// The container may have been dropped, or be another one of the same name.
	contents, err := s.contents(ctx, tx, st)
	if !contents.IsOwners() {
		return "", err
	}
	return mode, nil
}

// publishedMode is heldMode as far as it is known without asking the target.
func (s *Service) publishedMode(ctx context.Context, tx *catalog.Tx, st *stream.Stream) (connector.Mode, error) {
	var place uuid.UUID
	if err := tx.QueryRow(ctx, "select place from stream where id = $1", st.ID).Scan(&place); err != nil {
		return "", fault.Wrap(err, "read a stream's place")
	}
	return s.reports.HeldMode(ctx, tx, st.ID, st.Definition.Export.Name, place)
}

func (s *Service) contents(ctx context.Context, tx *catalog.Tx, st *stream.Stream) (target.Contents, error) {
	t, err := s.targetOf(ctx, tx, st)
	if err != nil {
		return target.Contents{}, err
	}
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return target.Contents{}, err
	}
	return t.ContentsIn(tx, feed.Container())
}

// refuseUnaskedLoss refuses an edit that would destroy rows which cannot be sent again, unless the user has asked for that.
// tx must have saved the edit.
func (s *Service) refuseUnaskedLoss(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft, in stream.Input) error {
	before, after := old.Definition.Export, d.Definition.Export
	t, err := s.targetOf(ctx, tx, &d.Stream)
	if err != nil || t == nil || !t.Spec.CanEmpty() {
		return err
	}
	if d.Moved && in.DropOldData && before != nil && before.Name == after.Name {
		contents, err := s.contents(ctx, tx, &d.Stream)
		if err != nil {
			return err
		}
		if contents.IsOwners() || after.MatchOn != nil && before.MatchOn == nil {
			return fault.At(fault.Conflict("target %q already has this stream's %s %q, which may be the very one that would be dropped; save without dropping the old data",
				t.Name, t.Spec.ContainerKind, after.Name), "drop_old_data")
		}
	}
	asked := in.Export.DiscardsHistory() || before != nil && before.DiscardsHistory() && !d.Moved
	if after.Mode != connector.Synchronized || asked || !d.Moved && before.Mode == connector.Synchronized {
		return nil
	}
	held, err := s.heldMode(ctx, tx, &d.Stream)
	if err != nil || held != connector.EventLog {
		return err
	}
	return fault.At(fault.Conflict("%s %q holds this stream's events, which a synchronized copy would replace and which cannot be sent again; "+
		"choose another name, or set keep_history to false to give them up", t.Spec.ContainerKind, after.Name), "export", "mode")
}

func (s *Service) assignment(ctx context.Context, tx *catalog.Tx, st *stream.Stream) (delivery.Assignment, error) {
	assignment := delivery.Assignment{TargetID: st.TargetID(), Definition: catalog.JSON(st.Definition)}
	if err := s.setClock(ctx, tx, st.Definition); err != nil {
		return assignment, err
	}
	t, err := s.targetOf(ctx, tx, st)
	if err != nil || t == nil {
		return assignment, err
	}
	if err := tx.QueryRow(ctx, "select place from stream where id = $1", st.ID).Scan(&assignment.Place); err != nil {
		return assignment, fault.Wrap(err, "read a stream's place")
	}
	assignment.NextRun, err = t.NextRun(ctx)
	if err != nil {
		return assignment, err
	}
	return assignment, s.noteCopy(ctx, tx, st, t)
}
