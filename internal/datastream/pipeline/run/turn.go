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

// step is a pass that commits with a pipeline's reader.
type step struct {
	pass
	delivery.Result
	turn     *delivery.Job
	failures []failure
	// more is set if there is work for another step at once.
	more bool
}

// Turn runs a pipeline until it has caught up or its time is over.
func Turn(ctx context.Context, turn *delivery.Job, p *plan.Plan) error {
	for more := true; more && time.Now().Before(turn.Deadline); {
		state, err := ReadState(turn.State)
		if err != nil {
			return err
		}
		if !state.Suits(p) {
			return delivery.Fatal(errors.New("the pipeline's state does not suit its statement, so it needs a forced activation"))
		}
		s := &step{pass: pass{plan: p, state: &state}, Result: delivery.Result{Positions: map[string]int64{}}, turn: turn}
		s.reject = func(f failure) error {
			s.failures = append(s.failures, f)
			return nil
		}
		err = turn.Commit(ctx, func(tx pgx.Tx) (delivery.Result, error) {
			s.tx = tx
			err := s.run(ctx)
			if err == nil {
				err = s.parkRows(ctx)
			}
			s.State, s.Exported, s.CatchingUp = state.JSON(), s.exported, s.CatchingUp || s.more
			return s.Result, err
		})
		if err != nil {
			return err
		}
		more = s.more
	}
	return nil
}

func (s *step) run(ctx context.Context) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	inputs, err := s.turn.Inputs(ctx, s.tx)
	if err != nil {
		return err
	}
	if err := s.planRefresh(ctx); err != nil {
		return err
	}
	if s.state.Refresh != nil {
		return s.refresh(ctx)
	}
	if s.isTimeToSweep(inputs) {
		return s.sweep(ctx)
	}
	if err := s.advance(ctx, inputs); err != nil {
		return err
	}
	s.Unfinished = s.Unfinished || s.state.Closing || s.state.Sweep != nil
	if s.more = s.more || s.Unfinished; s.results == 0 {
		return nil
	}
	return s.flush(ctx, s.plan.Retracts)
}

// advance takes parked items that are to be retried, or else a batch of each input. Then it closes windows.
func (s *step) advance(ctx context.Context, inputs []delivery.Input) error {
	retries, err := s.turn.Retries(ctx, s.tx)
	switch {
	case err != nil:
	case s.state.Closing:
		s.more = true
	case len(retries) > 0:
		s.more, err = true, s.retry(ctx, retries)
	default:
		err = s.readInputs(ctx, inputs)
	}
	if err != nil {
		return err
	}
	if err := s.seed(ctx); err != nil {
		return err
	}
	if err := s.closeWindows(ctx); err != nil {
		return err
	}
	return s.park(ctx, nil, 0, 0)
}

func (s *step) readInputs(ctx context.Context, inputs []delivery.Input) error {
	for _, f := range s.plan.Records {
		i := slices.IndexFunc(inputs, func(in delivery.Input) bool { return in.LogID == f.Input.Log.ID })
		if i < 0 {
			return delivery.Fatal(fmt.Errorf("the pipeline has no place in %q, so it needs a forced activation", f.Name))
		}
		if err := s.readInput(ctx, f, inputs[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) readInput(ctx context.Context, f *plan.Feed, in delivery.Input) error {
	if in.Read < in.Position {
		if withdraw, isKeyed := f.WithdrawCleared(); isKeyed {
			return s.withdrawCleared(ctx, f, withdraw, in)
		}
	}
	writers, err := s.writersOf(ctx, in.LogID)
	if err != nil {
		return err
	}
	s.CatchingUp = s.CatchingUp || writers.areBehind
	reached := in.Position
	if until := s.horizon(f.Input, writers, reached); reached < until {
		var records int64
		reached, records, err = s.read(ctx, f, in.Position, until)
		if err != nil {
			return err
		}
		s.Ingested, s.Processed = s.Ingested+records, s.Processed+records-int64(len(s.failures))
		s.Positions[in.LogID], s.more = reached, s.more || reached < writers.head
		if err := s.park(ctx, f, in.Position, reached); err != nil {
			return err
		}
	}
	s.passCut(in.LogID, reached)
	return nil
}

// withdrawCleared takes back the rows whose updates and deletes were cleared before they had been read, as those rows are stale.
func (s *step) withdrawCleared(ctx context.Context, f *plan.Feed, withdraw plan.Statement, in delivery.Input) error {
	size := min(in.Position-in.Read, s.state.BatchRows)
	s.more, s.Unfinished = true, true
	cause, err := s.attempt(ctx, f, withdraw, s.batch(f, in.Read, size))
	switch {
	case err != nil:
		return err
	case cause != nil && size == 1:
		return fmt.Errorf("take back a row that was cleared: %w", cause)
	case cause != nil:
		s.state.BatchRows = max(1, size/8)
	default:
		s.Positions[in.LogID], s.state.Order = in.Read+size, s.state.Order+size
	}
	return nil
}

func (s *step) isTimeToSweep(inputs []delivery.Input) bool {
	return s.state.Sweep != nil && !s.state.Closing && (s.state.Seeded || !s.plan.Seeds) &&
		!slices.ContainsFunc(inputs, func(in delivery.Input) bool { return in.Position < s.state.Sweep.Heads[in.LogID] })
}

func (s *step) sweep(ctx context.Context) error {
	sweep := s.state.Sweep
	if err := s.scan(ctx, s.plan.Sweep(), []any{sweep.After, sweep.Order, maxBatchRows}, &sweep.After); err != nil {
		return err
	}
	if s.more, s.Unfinished = true, sweep.After != nil; !s.Unfinished {
		s.state.Sweep = nil
		return nil
	}
	return s.flush(ctx, true)
}
