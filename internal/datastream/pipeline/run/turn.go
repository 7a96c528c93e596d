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
	delivery.Step
	turn     *delivery.Turn
	failures []failure
	// more is set if there is work for another step at once.
	more bool
}

// Turn runs a pipeline until it has caught up or its time is over.
func Turn(ctx context.Context, turn *delivery.Turn, p *plan.Plan) error {
	for more := true; more && time.Now().Before(turn.Deadline); {
		state, err := ReadState(turn.State)
		if err != nil {
			return err
		}
		if state.Fingerprint != p.Fingerprint {
			return delivery.Fatal(errors.New("the pipeline's state does not suit its statement, so it needs a forced activation"))
		}
		s := &step{pass: pass{plan: p, state: &state}, Step: delivery.Step{Positions: map[string]int64{}}, turn: turn}
		s.reject = func(f failure) error {
			s.failures = append(s.failures, f)
			return nil
		}
		err = turn.Commit(ctx, func(tx pgx.Tx) (delivery.Step, error) {
			s.tx = tx
			err := s.run(ctx)
			s.State, s.Exported = state.JSON(), s.exported
			return s.Step, err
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
	if s.isTimeToSweep(inputs) {
		return s.sweep(ctx)
	}
	late := s.state.Late
	if err := s.advance(ctx, inputs); err != nil {
		return err
	}
	if s.state.Late > 0 && late == 0 {
		s.Warning = "A record came after its window had closed, and was left out. Later ones are counted, but not logged."
	}
	s.Unfinished = s.state.Closing || s.state.Sweep != nil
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
		in := inputs[i]
		if in.Position >= in.Head {
			continue
		}
		reached, records, err := s.read(ctx, f, in.Position, in.Head)
		if err != nil {
			return err
		}
		s.Ingested, s.Processed = s.Ingested+records, s.Processed+records-int64(len(s.failures))
		s.Positions[in.LogID], s.more = reached, s.more || reached < in.Head
		if err := s.park(ctx, f, in.Position, reached); err != nil {
			return err
		}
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
