package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/delivery"
)

// refresh is how far a pipeline has come in writing its result again from its state. It reads no input meanwhile.
type refresh struct {
	// Table is an index into the plan's Refreshes, and After the cursor there.
	Table int     `json:"table"`
	After *string `json:"after"`
	// Begun is set once the rows that will be computed again are no longer parked.
	Begun bool `json:"begun"`
}

// planRefresh begins a refresh if the statement's expressions have changed, or if the output has been cleared.
// A sweep follows it, and deletes the rows that now fail.
func (s *step) planRefresh(ctx context.Context) error {
	if s.plan.Refreshes == nil {
		return nil
	}
	floor, err := s.plan.Output.Floor(ctx, s.tx)
	if err != nil {
		return err
	}
	if s.state.Formula == s.plan.Formula && s.state.Floor == floor {
		return nil
	}
	if s.state.Sweep == nil {
		s.state.Sweep = &sweep{}
	}
	s.state.Sweep.Order, s.state.Sweep.After = s.state.Order, nil
	s.state.Formula, s.state.Floor, s.state.Refresh = s.plan.Formula, floor, &refresh{}
	return nil
}

// refresh writes one page.
func (s *step) refresh(ctx context.Context) error {
	s.more, s.Unfinished = true, true
	at := s.state.Refresh
	if !at.Begun {
		at.Begun = true
		var roots []string
		for _, r := range s.plan.Refreshes {
			roots = append(roots, r.Name)
		}
		return delivery.UnparkWhere(ctx, s.tx, s.turn.ID, "(payload ->> 'root' = any($2) or dismissed)", roots)
	}
	if at.Table == len(s.plan.Refreshes) {
		s.state.Refresh = nil
		return nil
	}
	if err := s.refreshPage(ctx, at, s.plan.Refreshes[at.Table]); err != nil {
		return fmt.Errorf("write the result again: %w", err)
	}
	return s.flush(ctx, true)
}

func (s *step) refreshPage(ctx context.Context, at *refresh, table *plan.Refresh) error {
	began, size := time.Now(), min(s.state.BatchRows, maxRefreshRows)
	b := s.batch(table.Feed, 0, size)
	b.Parked = at.After
	var next string
	err := s.scan(ctx, table.Next, b.Args(), &next)
	if errors.Is(err, pgx.ErrNoRows) {
		at.Table, at.After = at.Table+1, nil
		return nil
	}
	if err != nil {
		return err
	}
	cause, err := s.attemptBatch(ctx, table.Feed, b)
	switch {
	case err != nil:
		return err
	case cause != nil && size == 1:
		return cause
	case cause != nil:
		s.state.BatchRows = max(1, size/8)
		return nil
	}
	at.After, s.state.Order = &next, s.state.Order+size
	s.pace(size, time.Since(began))
	return nil
}
