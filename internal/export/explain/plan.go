package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Plan is what a change would do to one export stream.
type Plan struct {
	Name        string
	Outcome     catalog.Outcome
	Reprocesses bool
	// OnlyDifference says that the reprocess would send only the rows that are added, changed or removed.
	OnlyDifference bool
	*transform.Comparison
	// ClearInHistory names the newly hidden fields that an event log's earlier events show.
	ClearInHistory []string
	// Losses say what the target would lose that cannot be sent again.
	Losses   []string
	Warnings []string
}

// PlanUpdate returns what stream.Service.Update would do.
func (s *Service) PlanUpdate(ctx context.Context, reference string, expectedVersion *int, edit func(*stream.Input) error) ([]*Plan, error) {
	if err := mayPlan(ctx); err != nil {
		return nil, err
	}
	drops := false
	edits, err := s.exports.Rehearse(ctx, func(tx *catalog.Tx) ([]string, error) {
		st, err := s.exports.UpdateIn(ctx, tx, reference, expectedVersion, func(in *stream.Input) error {
			defer func() { drops = in.DropOldData }()
			return edit(in)
		})
		if err != nil {
			return nil, err
		}
		return []string{st.ID}, nil
	})
	if err != nil {
		return nil, err
	}
	return s.plans(ctx, edits, drops)
}

// PlanRestore returns what stream.Service.Restore would do.
func (s *Service) PlanRestore(ctx context.Context, reference string, version int) ([]*Plan, error) {
	restoration, err := s.streams.Restoring(ctx, reference, version)
	if err := cmp.Or(mayPlan(ctx), err); err != nil {
		return nil, err
	}
	plans, err := s.PlanUpdate(ctx, reference, nil, restoration.Edit)
	for _, p := range plans {
		for _, name := range restoration.EditedTerms {
			p.warn("Term %q has been edited since version %d. The stream gets it as it is now.", name, version)
		}
	}
	return plans, err
}

// PlanTerm returns what term.Service.Update would do to the streams that use the term.
func (s *Service) PlanTerm(ctx context.Context, reference string, expectedVersion *int, edit func(*term.Input)) ([]*Plan, error) {
	if err := mayPlan(ctx); err != nil {
		return nil, err
	}
	return s.planChange(ctx, func(tx *catalog.Tx) ([]string, error) {
		return nil, fault.ErrorOf(s.terms.UpdateIn(ctx, tx, reference, expectedVersion, edit))
	})
}

// PlanFiles returns what manifest.Service.Apply would do to the export streams in the
// files, and to those that a changed term, target or key type makes reprocess.
func (s *Service) PlanFiles(ctx context.Context, files []manifest.File, variables map[string]string) ([]*Plan, error) {
	change, err := s.manifests.Prepare(ctx, files, variables)
	if err := cmp.Or(mayPlan(ctx), err); err != nil {
		return nil, err
	}
	return s.planChange(ctx, change)
}

// planChange plans a change that may edit any number of streams.
func (s *Service) planChange(ctx context.Context, change func(*catalog.Tx) ([]string, error)) ([]*Plan, error) {
	// A plan changes nothing, so it lists the losses that the change would ask about.
	var rehearsed *catalog.Tx
	edits, err := s.exports.Rehearse(catalog.Confirm(ctx, true), func(tx *catalog.Tx) ([]string, error) {
		rehearsed = tx
		return change(tx)
	})
	if err != nil {
		return nil, err
	}
	if len(edits) == 0 { // There is no plan to list them in.
		return []*Plan{}, errors.Join(rehearsed.Losses()...)
	}
	plans, err := s.plans(ctx, edits, false)
	if err != nil {
		return nil, err
	}
	for _, loss := range rehearsed.Losses() {
		plans[0].lose("%v", loss)
	}
	return plans, nil
}

// mayPlan checks that the caller may see a plan. The rehearsal checks that they may make the change.
func mayPlan(ctx context.Context) error {
	return cmp.Or(access.MayReadStreams(ctx), access.MayReadRecords(ctx))
}

// plans reads the records once the rehearsal is over, so that it holds up no other change.
func (s *Service) plans(ctx context.Context, edits []exportstream.Edit, drops bool) ([]*Plan, error) {
	plans := make([]*Plan, len(edits))
	for i, edit := range edits {
		var err error
		plans[i], err = s.plan(ctx, edit, drops)
		if errors.Is(err, record.ErrPruned) {
			return nil, fault.Conflict("old versions were pruned while the plan read them; try again")
		} else if err != nil {
			return nil, fault.About(err, "stream %q", edit.After.Name)
		}
	}
	return plans, nil
}

func (s *Service) plan(ctx context.Context, edit exportstream.Edit, drops bool) (*Plan, error) {
	p := &Plan{Name: edit.After.Name, Outcome: catalog.Updated}
	switch {
	case edit.Before == nil:
		p.Outcome = catalog.Created
	case edit.Before.Version == edit.After.Version && edit.Before.Status == edit.After.Status:
		p.Outcome = catalog.Unchanged
	}
	before, beforeErr := s.feedOf(edit.Before)
	after, afterErr := s.feedOf(edit.After)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if edit.MaySendDifference && edit.Redefined && !edit.Moves && before != nil && after != nil {
		if difference := after.Since(before); difference != nil {
			edit.Load.Difference = new(difference.Columns())
		}
	}
	var contents target.Contents
	if after != nil && (edit.Differs() || after.Container().TakeOver) {
		contents = p.contents(ctx, edit.Target, after, edit.Load)
		if before != nil && before.Container().Name == after.Container().Name &&
			before.Container().IsExisting() == after.Container().IsExisting() && contents.IsOwners() {
			edit.Moves = false // The new address leads to the same container.
		}
	}
	p.Reprocesses = edit.Differs() && !edit.NeverStarted()
	p.OnlyDifference = edit.Load.Difference != nil && !contents.NeedsFullLoad
	transition := transform.Transition{Before: before, After: after, Drops: drops, OnlyDifference: p.OnlyDifference}
	if err := s.count(ctx, p, edit, transition); err != nil {
		return nil, err
	}
	if after != nil && after.Container().IsExisting() && edit.Differs() {
		if err := s.previewExisting(ctx, p, edit, before, after); err != nil {
			return nil, err
		}
	}
	p.remark(edit)
	if drops && edit.Moves && edit.TargetBefore != nil {
		p.noteDrop(edit.TargetBefore, before, p.contents(ctx, edit.TargetBefore, before, edit.Load))
	}
	if after == nil {
		return p, nil
	}
	p.noteLoad(edit, after, contents)
	if p.Reprocesses && before != nil && (!drops || !edit.Moves) {
		p.noteHistory(edit, before, after)
	}
	warnings, err := after.Warnings(ctx)
	p.Warnings = append(p.Warnings, warnings...)
	return p, err
}

// count compares the rows that the stream makes before and after.
func (s *Service) count(ctx context.Context, p *Plan, edit exportstream.Edit, t transform.Transition) error {
	fields, err := s.store.Catalog(ctx, s.pool)
	if err != nil {
		return err
	}
	t.Moves, t.Unsent = edit.Moves, edit.NeverStarted() && (edit.Differs() || edit.After.Status != stream.New)
	if edit.TargetBefore != nil {
		t.RefusedBefore = edit.TargetBefore.Screen(t.Before.Container())
	}
	if edit.Target != nil {
		t.RefusedAfter = edit.Target.Screen(t.After.Container())
	}
	reloads := p.Reprocesses && t.Before != nil
	if reloads && t.Before.Container().Mode == connector.Synchronized {
		t.Held, err = s.heldInstead(ctx, edit.Before.ID, t.Before)
		if err != nil {
			return err
		}
	}
	p.Comparison, err = s.compiler.Compare(ctx, t, fields)
	if err != nil || t.After == nil {
		return err
	}
	if len(t.Held) > 0 {
		p.warn("Some records are parked now. The counts take it that the target accepts every row that fits its columns.")
	}
	if !reloads || edit.Moves {
		return nil
	}
	progress, err := s.reports.Progress(ctx, s.pool, edit.Before.ID)
	if at := progress[edit.Before.ID]; at != nil && (at.Loading() || at.EditWaits) && edit.TargetBefore != nil {
		p.warn("The stream has a load to finish. The counts start from the rows of that load, which the target does not hold yet.")
	}
	return err
}

// feedOf returns nil for a stream that does not exist or has no target, and so has no rows.
func (s *Service) feedOf(st *stream.Stream) (*transform.Feed, error) {
	if st == nil || st.TargetID() == "" {
		return nil, nil
	}
	return s.compiler.Feed(st.Definition)
}

// remark adds what the user should know besides the counts.
func (p *Plan) remark(edit exportstream.Edit) {
	st, after := edit.After, edit.After.Definition.Export
	if p.Left > 0 {
		p.warn("The stream leaves %q, where its %d rows stay and are no longer kept up to date.", edit.Before.Definition.Export.Name, p.Left)
	}
	if after == nil {
		p.warn("The stream has no export target, so it sends nothing.")
		return
	}
	if st.Status != stream.Streaming && p.Added+p.Changed+p.Removed > 0 {
		p.warn("The stream is %s, so its target changes only once it is started.", st.Status)
	}
	if len(p.Retyped) > 0 {
		p.warn("These columns get another type: %s.", strings.Join(p.Retyped, ", "))
	}
	if edit.Before == nil || edit.Before.TargetID() == "" {
		return
	}
	before := edit.Before.Definition.Export
	for _, direction := range []transform.Direction{transform.Outgoing, transform.Incoming} {
		if was, is := slices.Contains(before.Edges, direction), slices.Contains(after.Edges, direction); was && !is {
			p.warn("The %s edges are no longer exported.", direction)
		} else if is && !was {
			p.warn("The %s edges are exported too.", direction)
		}
	}
	switch {
	case before.Mode != connector.EventLog || after.Mode != connector.EventLog || !p.Reprocesses || edit.Moves || p.OnlyDifference:
	case edit.Load.Replace && edit.Target.Spec.CanEmpty():
		p.warn("The counts are of records. The events so far give way to an Insert for each record.")
	default:
		p.warn("The counts are of records. The event log keeps its events, and gets an Insert for each record and a Delete for each that is removed.")
	}
}
