package pipeline

import (
	"context"
	"fmt"
	"regexp"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/pipeline/run"
	"github.com/sluice/sluice/internal/delivery"
)

// correctedFunctions finds the functions for which 0.1.0 gave other results.
var correctedFunctions = regexp.MustCompile(`(?i)\b(STR_TO_MAP|JSON_EXISTS|JSON_QUERY|LIKE)\b`)

// Upgrade sets right the outputs of the pipelines that 0.1.0 stored. It runs before they do.
func (s *Service) Upgrade(ctx context.Context) error {
	outdated, err := query(ctx, s.pool, "outdated order by name")
	if err != nil {
		return fmt.Errorf("list the pipelines to upgrade: %w", err)
	}
	if len(outdated) == 0 {
		return nil
	}
	ctx = access.AsSluice(ctx)
	return s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		// Another server may have been first.
		outdated, err := query(ctx, tx, "outdated order by name")
		if err != nil {
			return fmt.Errorf("list the pipelines to upgrade: %w", err)
		}
		for _, p := range outdated {
			if err := s.upgrade(ctx, tx, p); err != nil {
				return fmt.Errorf("upgrade pipeline %q: %w", p.Name, err)
			}
		}
		_, err = tx.Exec(ctx, "update pipeline set outdated = false")
		return fault.Wrap(err, "mark the pipelines as upgraded")
	})
}

func (s *Service) upgrade(ctx context.Context, tx *catalog.Tx, p *Pipeline) error {
	c, err := recompile(ctx, tx, p, p.Binding)
	if fault.List(err) != nil {
		return nil // It does not suit its streams, which its next activation will say.
	}
	if err != nil {
		return err
	}
	if err := c.query.VetClock(c.Output.Schema); err != nil {
		if err := delivery.Note(ctx, tx, p.ID, delivery.SeverityWarning, delivery.AreaIngestion, "The statement needs an edit: "+err.Error()); err != nil {
			return err
		}
	}
	st, err := s.defineAndLoad(ctx, tx, p, c)
	if err != nil || st == nil {
		return err
	}
	// Without any of these, the state is what this release would have gathered.
	isDoubtful := st.progress.Exceptions > 0 || p.Version > 1 || correctedFunctions.Match(st.progress.Definition)
	wasAhead, err := run.HoldBackWatermarks(ctx, tx, &st.state)
	if err != nil {
		return err
	}
	switch {
	case st.state.Fingerprint != c.plan.Fingerprint:
		return nil // It needs a forced activation already.
	case st.canRebuild && (isDoubtful || wasAhead):
		return s.rebuild(ctx, tx, p, c, st, "an earlier release may have left its output wrong")
	}
	return s.resume(ctx, tx, p, c, st)
}
