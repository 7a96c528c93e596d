package insight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/manifest"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/stream"
)

// Plan is what a change would do to one export stream.
type Plan struct {
	Name        string
	Outcome     catalog.Outcome
	Reprocesses bool
	*export.Comparison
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
	edits, err := s.Streams.Rehearse(ctx, func(tx *catalog.Tx) ([]string, error) {
		st, err := s.Streams.UpdateIn(ctx, tx, reference, expectedVersion, func(in *stream.Input) error {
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
	edit, err := s.Streams.Restoring(ctx, reference, version)
	if err := cmp.Or(mayPlan(ctx), err); err != nil {
		return nil, err
	}
	return s.PlanUpdate(ctx, reference, nil, edit)
}

// PlanFiles returns what manifest.Service.Apply would do to the export streams in the
// files, and to those that a changed target or key type makes reprocess.
func (s *Service) PlanFiles(ctx context.Context, files []manifest.File, variables map[string]string) ([]*Plan, error) {
	change, err := s.Manifests.Prepare(ctx, files, variables)
	if err := cmp.Or(mayPlan(ctx), err); err != nil {
		return nil, err
	}
	edits, err := s.Streams.Rehearse(ctx, change)
	if err != nil {
		return nil, err
	}
	return s.plans(ctx, edits, false)
}

// mayPlan asks for what a plan shows. Its rehearsal asks for what the change needs.
func mayPlan(ctx context.Context) error {
	return cmp.Or(access.Require(ctx, access.Streams, access.Informed), mayReadRecords(ctx))
}

// plans reads the records once the rehearsal is over, so that it holds up no other change.
func (s *Service) plans(ctx context.Context, edits []stream.Edit, drops bool) ([]*Plan, error) {
	plans := make([]*Plan, len(edits))
	for i, edit := range edits {
		var err error
		if plans[i], err = s.plan(ctx, edit, drops); errors.Is(err, record.ErrPruned) {
			return nil, fault.Conflict("old versions were pruned while the plan read them; try again")
		} else if err != nil {
			return nil, fault.About(err, "stream %q", edit.After.Name)
		}
	}
	return plans, nil
}

func (s *Service) plan(ctx context.Context, edit stream.Edit, drops bool) (*Plan, error) {
	p := &Plan{Name: edit.After.Name, Outcome: catalog.Updated, Reprocesses: edit.Reprocesses}
	switch {
	case edit.Before == nil:
		p.Outcome = catalog.Created
	case edit.Before.Version == edit.After.Version:
		p.Outcome = catalog.Unchanged
	}
	before, beforeErr := s.feedOf(edit.Before)
	after, afterErr := s.feedOf(edit.After)
	fields, err := s.Streams.Store.Catalog(ctx, s.Streams.Pool)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return nil, err
	}
	transition := export.Transition{Before: before, After: after, Moves: edit.Moves, Drops: drops, Unsent: edit.Differs && edit.After.Status == stream.New}
	if edit.Reprocesses && before != nil && before.Container().Mode == connector.Synchronized {
		if transition.Held, err = s.heldInstead(ctx, edit.Before.ID); err != nil {
			return nil, err
		}
	}
	if p.Comparison, err = s.Streams.Compiler.Compare(ctx, transition, fields); err != nil {
		return nil, err
	}
	p.Warnings = remarks(edit, p.Comparison)
	if after == nil {
		return p, nil
	}
	if len(transition.Held) > 0 {
		p.Warnings = append(p.Warnings, "Some records are parked now. The counts take it that the target accepts every row that can be made.")
	}
	if edit.Reprocesses && before != nil && !edit.Moves {
		progress, err := s.Streams.Engine.Progress(ctx, s.Streams.Pool, edit.Before.ID)
		if err != nil {
			return nil, err
		}
		if at := progress[edit.Before.ID]; at != nil && at.Loading() {
			p.Warnings = append(p.Warnings, "The stream has a load to finish. The counts start from the rows of that load, which the target does not hold yet.")
		}
	}
	leaks, err := after.Leaks(ctx)
	p.Warnings = append(p.Warnings, leaks...)
	return p, err
}

// feedOf returns nil for a stream that does not exist or has no target, and so has no rows.
func (s *Service) feedOf(st *stream.Stream) (*export.Feed, error) {
	if st == nil || st.TargetID() == "" {
		return nil, nil
	}
	return s.Streams.Compiler.Feed(st.Definition)
}

// remarks says what the counts do not.
func remarks(edit stream.Edit, c *export.Comparison) (warnings []string) {
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	st, after := edit.After, edit.After.Definition.Export
	if c.Left > 0 {
		warn("The stream leaves %q, where its %d rows stay and are no longer kept up to date.", edit.Before.Definition.Export.Name, c.Left)
	}
	if after == nil {
		warn("The stream has no export target, so it sends nothing.")
		return warnings
	}
	if st.Status != stream.Streaming && c.Added+c.Changed+c.Removed > 0 {
		warn("The stream is %s, so its target changes only once it is started.", st.Status)
	}
	if len(c.Retyped) > 0 {
		warn("These columns get another type: %s.", strings.Join(c.Retyped, ", "))
	}
	if edit.Before == nil || edit.Before.TargetID() == "" {
		return warnings
	}
	before := edit.Before.Definition.Export
	for _, direction := range []export.Direction{export.Outgoing, export.Incoming} {
		if was, is := slices.Contains(before.Edges, direction), slices.Contains(after.Edges, direction); was && !is {
			warn("The %s edges are no longer exported.", direction)
		} else if is && !was {
			warn("The %s edges are exported too.", direction)
		}
	}
	if before.Mode == connector.EventLog && edit.Reprocesses && !edit.Moves {
		if after.KeepsHistory() {
			warn("The counts are of records. The event log keeps its events, and gets an Insert for each record.")
		} else {
			warn("The counts are of records. Where the target can be emptied, the events so far give way to an Insert for each record.")
		}
	}
	return warnings
}
