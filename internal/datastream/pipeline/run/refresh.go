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
func (c *commit) planRefresh(ctx context.Context) error {
	if c.plan.Refreshes == nil {
		return nil
	}
	floor, err := c.plan.Output.Floor(ctx, c.tx)
	if err != nil {
		return err
	}
	if c.state.Formula == c.plan.Formula && c.state.Floor == floor {
		return nil
	}
	if c.state.Sweep == nil {
		c.state.Sweep = &sweep{}
	}
	c.state.Sweep.Order, c.state.Sweep.After = c.state.Order, nil
	c.state.Formula, c.state.Floor, c.state.Refresh = c.plan.Formula, floor, &refresh{}
	return nil
}

// refresh writes one page.
func (c *commit) refresh(ctx context.Context) error {
	c.more, c.Unfinished = true, true
	at := c.state.Refresh
	if !at.Begun {
		at.Begun = true
		var roots []string
		for _, r := range c.plan.Refreshes {
			roots = append(roots, r.Name)
		}
		return delivery.UnparkWhere(ctx, c.tx, c.job.ID, "(payload ->> 'root' = any($2) or dismissed)", roots)
	}
	if at.Table == len(c.plan.Refreshes) {
		c.state.Refresh = nil
		return nil
	}
	if err := c.refreshPage(ctx, at, c.plan.Refreshes[at.Table]); err != nil {
		return fmt.Errorf("write the result again: %w", err)
	}
	return c.flush(ctx, true)
}

func (c *commit) refreshPage(ctx context.Context, at *refresh, table *plan.Refresh) error {
	began, size := time.Now(), min(c.state.BatchRows, maxRefreshRows)
	b := c.batch(table.Feed, 0, size)
	b.Parked = at.After
	var next string
	err := c.scan(ctx, table.Next, b.Args(), &next)
	if errors.Is(err, pgx.ErrNoRows) {
		at.Table, at.After = at.Table+1, nil
		return nil
	}
	if err != nil {
		return err
	}
	cause, err := c.attemptBatch(ctx, table.Feed, b)
	switch {
	case err != nil:
		return err
	case cause != nil && size == 1:
		return cause
	case cause != nil:
		c.state.BatchRows = max(1, size/8)
	default:
		at.After, c.state.Order = &next, c.state.Order+size
		c.pace(size, time.Since(began))
	}
	return nil
}
