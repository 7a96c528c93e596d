package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
)

// MaxActivityMinutes is how far back Activity reaches.
const MaxActivityMinutes = int(delivery.ActivityRetention / time.Minute)

// Span is what a stream, a connection or a pipeline did in a span of time.
type Span struct {
	Start time.Time
	Stages
}

// Activity returns what a stream did in the last minutes, in steps, oldest first. The last step is not over yet.
func (s *Service) Activity(ctx context.Context, id string, minutes, stepMinutes int) ([]Span, error) {
	if err := errors.Join(access.MayReadStreams(ctx), checkSteps(minutes, stepMinutes)); err != nil {
		return nil, err
	}
	now, step := time.Now(), time.Duration(stepMinutes)*time.Minute
	activity, err := s.reports.Activity(ctx, id, now.Add(step-time.Duration(minutes)*time.Minute), step)
	spans := make([]Span, len(activity))
	for i, a := range activity {
		spans[i] = Span{a.Start, stages(a.Counts, delivery.Stint{Span: min(step, now.Sub(a.Start)), Counts: a.Counts})}
	}
	return spans, err
}

func checkSteps(minutes, stepMinutes int) error {
	if minutes < 1 || minutes > MaxActivityMinutes {
		return fault.At(fault.Limit("activity covers 1 to %d minutes, not %d", MaxActivityMinutes, minutes), "minutes")
	}
	if stepMinutes < 1 || minutes%stepMinutes != 0 {
		return fault.At(fault.Invalid("%d minutes cannot be divided into steps of %d; choose a step that divides them", minutes, stepMinutes), "step_minutes")
	}
	return nil
}
