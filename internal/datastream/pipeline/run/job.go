package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/delivery"
)

// commit is a pass of a running pipeline. Its transaction also stores the reader's positions, state and parked records.
type commit struct {
	pass
	delivery.Result
	job      *delivery.Job
	failures []failure
	// more is set if there is work for another commit at once.
	more bool
}

// Job runs a pipeline until it has caught up or the job's deadline has passed.
func Job(ctx context.Context, job *delivery.Job, p *plan.Plan) error {
	for more := true; more && time.Now().Before(job.Deadline); {
		state, err := ReadState(job.State)
		if err != nil {
			return err
		}
		if !state.Suits(p) {
			return delivery.Fatal(errors.New("the pipeline's state does not suit its statement, so it needs a forced activation"))
		}
		c := &commit{pass: pass{plan: p, state: &state}, Result: delivery.Result{Positions: map[string]int64{}}, job: job}
		c.reject = func(f failure) error {
			c.failures = append(c.failures, f)
			return nil
		}
		err = job.Commit(ctx, func(tx pgx.Tx) (delivery.Result, error) {
			c.tx = tx
			err := c.run(ctx)
			if err == nil {
				err = c.parkRows(ctx)
			}
			c.State, c.Exported, c.CatchingUp = state.JSON(), c.exported, c.CatchingUp || c.more
			return c.Result, err
		})
		if err != nil {
			return err
		}
		more = c.more
	}
	return nil
}

func (c *commit) run(ctx context.Context) error {
	if err := c.begin(ctx); err != nil {
		return err
	}
	inputs, err := c.job.Inputs(ctx, c.tx)
	if err != nil {
		return err
	}
	if err := c.planRefresh(ctx); err != nil {
		return err
	}
	if c.state.Refresh != nil {
		return c.refresh(ctx)
	}
	if c.isTimeToSweep(inputs) {
		return c.sweep(ctx)
	}
	if err := c.advance(ctx, inputs); err != nil {
		return err
	}
	c.Unfinished = c.Unfinished || c.state.Closing || c.state.Sweep != nil
	c.more = c.more || c.Unfinished
	if c.results == 0 {
		return nil
	}
	return c.flush(ctx, c.plan.Retracts)
}

// advance retries parked items if there are any to retry, and otherwise reads a batch of each input. Then it closes windows.
func (c *commit) advance(ctx context.Context, inputs []delivery.Input) error {
	retries, err := c.job.Retries(ctx, c.tx)
	switch {
	case err != nil:
	case c.state.Closing:
		c.more = true
	case len(retries) > 0:
		c.more, err = true, c.retry(ctx, retries)
	default:
		err = c.readInputs(ctx, inputs)
	}
	if err != nil {
		return err
	}
	if err := c.seed(ctx); err != nil {
		return err
	}
	if err := c.closeWindows(ctx); err != nil {
		return err
	}
	return c.park(ctx, nil, 0, 0)
}

func (c *commit) readInputs(ctx context.Context, inputs []delivery.Input) error {
	for _, f := range c.plan.Records {
		i := slices.IndexFunc(inputs, func(in delivery.Input) bool { return in.LogID == f.Input.Log.ID })
		if i < 0 {
			return delivery.Fatal(fmt.Errorf("the pipeline has no position in %q, so it needs a forced activation", f.Name))
		}
		if err := c.readInput(ctx, f, inputs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *commit) readInput(ctx context.Context, f *plan.Feed, in delivery.Input) error {
	if in.Read < in.Position {
		if withdraw, isKeyed := f.WithdrawCleared(); isKeyed {
			return c.withdrawCleared(ctx, f, withdraw, in)
		}
	}
	writers, err := c.writersOf(ctx, in.LogID)
	if err != nil {
		return err
	}
	c.CatchingUp = c.CatchingUp || writers.areBehind
	reached := in.Position
	if until := c.horizon(f.Input, writers, reached); reached < until {
		var records int64
		reached, records, err = c.read(ctx, f, in.Position, until)
		if err != nil {
			return err
		}
		c.Ingested, c.Processed = c.Ingested+records, c.Processed+records-int64(len(c.failures))
		c.Positions[in.LogID], c.more = reached, c.more || reached < writers.head
		if err := c.park(ctx, f, in.Position, reached); err != nil {
			return err
		}
	}
	c.passCut(in.LogID, reached)
	return nil
}

// withdrawCleared takes back the rows whose updates and deletes were cleared before they had been read, as those rows are stale.
func (c *commit) withdrawCleared(ctx context.Context, f *plan.Feed, withdraw plan.Statement, in delivery.Input) error {
	size := min(in.Position-in.Read, c.state.BatchRows)
	c.more, c.Unfinished = true, true
	cause, err := c.attempt(ctx, f, withdraw, c.batch(f, in.Read, size))
	switch {
	case err != nil:
		return err
	case cause != nil && size == 1:
		return fmt.Errorf("take back a row that was cleared: %w", cause)
	case cause != nil:
		c.state.BatchRows = max(1, size/8)
	default:
		c.Positions[in.LogID], c.state.Order = in.Read+size, c.state.Order+size
	}
	return nil
}

func (c *commit) isTimeToSweep(inputs []delivery.Input) bool {
	return c.state.Sweep != nil && !c.state.Closing && (c.state.Seeded || !c.plan.Seeds) &&
		!slices.ContainsFunc(inputs, func(in delivery.Input) bool { return in.Position < c.state.Sweep.Heads[in.LogID] })
}

func (c *commit) sweep(ctx context.Context) error {
	sweep := c.state.Sweep
	if err := c.scan(ctx, c.plan.Sweep(), []any{sweep.After, sweep.Order, maxBatchRows}, &sweep.After); err != nil {
		return err
	}
	c.more, c.Unfinished = true, sweep.After != nil
	if !c.Unfinished {
		c.state.Sweep = nil
		return nil
	}
	return c.flush(ctx, true)
}
