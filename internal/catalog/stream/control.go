package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

// control is change for what only an export stream can do.
func (s *Service) control(ctx context.Context, reference string, change func(*catalog.Tx, *Stream) error) (*Stream, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		if err := st.requireExport(); err != nil {
			return err
		}
		return change(tx, st)
	})
}

// Start makes a stream send: from where it was if it has a queue, and else from the beginning.
func (s *Service) Start(ctx context.Context, reference string) (*Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		if st.Status == Streaming {
			return nil
		}
		if err := s.checkStart(ctx, tx, st); err != nil {
			return err
		}
		return s.start(ctx, tx, st)
	})
}

func (s *Service) checkStart(ctx context.Context, tx *catalog.Tx, st *Stream) error {
	t, err := s.targetOf(ctx, tx, st)
	if err != nil || t == nil {
		return err
	}
	if err := s.Targets.RequireUsable(ctx, tx, t); err != nil {
		return err
	}
	feed, err := s.Compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	return feed.InSpec(t.RequireOurs(tx, feed.Container()))
}

func (s *Service) start(ctx context.Context, tx *catalog.Tx, st *Stream) error {
	progress, err := s.progress(ctx, tx, st)
	if err != nil {
		return err
	}
	assignment, err := s.assignment(ctx, tx, st)
	if err != nil {
		return err
	}
	if !progress.HasQueue() {
		if config := st.Definition.Export; config != nil && config.Mode == connector.Synchronized {
			err = s.Engine.SetReplace(ctx, tx, st.ID, true)
		}
		if err := errors.Join(err, s.Engine.Restart(ctx, tx, st.ID, assignment)); err != nil {
			return err
		}
	}
	if st.ResumeTo != nil && *st.ResumeTo == Streaming {
		assignment.NextRun = progress.NextRun // A run that fell due while the target was unhealthy is made now.
	}
	if err := s.Engine.Send(ctx, tx, st.ID, assignment.NextRun); err != nil {
		return err
	}
	return setStatus(ctx, tx, st, "start", Streaming, nil)
}

// Pause makes a stream queue without sending.
func (s *Service) Pause(ctx context.Context, reference string) (*Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		s.awaitRest(tx, st)
		switch st.Status {
		case Paused:
			return nil
		case Streaming:
			return errors.Join(s.Engine.Hold(ctx, tx, st.ID), setStatus(ctx, tx, st, "pause", Paused, nil))
		}
		return fault.Conflict("stream %q is %s, and only a streaming one can be paused; start it first", st.Name, st.Status)
	})
}

// Stop clears a stream's queue and log, and leaves the target's data.
func (s *Service) Stop(ctx context.Context, reference string) (*Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		s.awaitRest(tx, st)
		switch st.Status {
		case New:
			return fault.Conflict("stream %q is NEW: it has never been started, so there is nothing to stop", st.Name)
		case Stopped:
			_, err := tx.Exec(ctx, "update stream set resume_to = null where id = $1", st.ID)
			return err
		}
		tx.AfterCommit(func(ctx context.Context) error { return s.Engine.AwaitTidy(ctx, st.ID) })
		return errors.Join(s.Engine.Clear(ctx, tx, st.ID), setStatus(ctx, tx, st, "stop", Stopped, nil))
	})
}

func (s *Service) awaitRest(tx *catalog.Tx, st *Stream) {
	tx.AfterCommit(func(ctx context.Context) error { return s.Engine.AwaitRest(ctx, st.ID) })
}

// setStatus stores and audits a status. A reason marks a stop that no person asked for.
func setStatus(ctx context.Context, tx *catalog.Tx, st *Stream, action string, status Status, reason *string) error {
	_, err := tx.Exec(ctx, `update stream set status = $2, status_reason = $3, resume_to = case when $3::text is not null then status end
		where id = $1`, st.ID, status, reason)
	if err != nil {
		return err
	}
	type state struct {
		Status Status  `json:"status"`
		Reason *string `json:"reason,omitempty"`
	}
	return access.Audit(ctx, tx, st.Resource(), action, state{st.Status, st.StatusReason}, state{status, reason})
}

// Await returns once all that was written before the call is delivered or
// parked and, for a file stream, a run has been published since.
func (s *Service) Await(ctx context.Context, reference string, timeout time.Duration, strict bool) (*Stream, error) {
	st, err := s.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(st.requireExport(), delivery.CheckWait(timeout)); err != nil {
		return nil, err
	}
	progress, err := s.progress(ctx, s.Pool, st)
	if err != nil {
		return nil, err
	}
	atCall, deadline := progress, time.Now().Add(timeout)
	err = delivery.Poll(ctx, func() (bool, error) {
		if st, err = lookup(ctx, s.Pool, st.ID); err != nil {
			return false, err
		}
		if progress, err = s.progress(ctx, s.Pool, st); err != nil {
			return false, err
		}
		reached := progress.CaughtUpWith(atCall)
		return reached, whyNotAwaited(st, progress, reached, strict, time.Now().After(deadline))
	})
	if err != nil {
		return nil, err
	}
	return st, nil
}

func whyNotAwaited(st *Stream, progress *delivery.Progress, reached, strict, late bool) error {
	because := ""
	if reason := st.NotExportingReason(progress); reason != nil {
		because = ": " + *reason
	}
	switch {
	case st.Status != Streaming:
		return fault.Conflict("stream %q is %s, not streaming%s", st.Name, st.Status, because)
	case st.TargetID() == "":
		return fault.Conflict("stream %q has no export target, so it only queues", st.Name)
	case reached && strict && progress.Parked > 0:
		return fault.Conflict("stream %q has %d parked records", st.Name, progress.Parked)
	case !reached && late:
		return fault.Conflict("stream %q has not delivered everything in time%s", st.Name, because)
	}
	return nil
}

// RunAction runs one of the actions that the stream's target offers.
func (s *Service) RunAction(ctx context.Context, reference, action string) (run *delivery.Run, err error) {
	_, err = s.control(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		t, err := s.targetOf(ctx, tx, st)
		if err != nil {
			return err
		}
		if t == nil || action != connector.RunExport.Name || !slices.Contains(t.Spec.Actions, connector.RunExport) {
			return fault.At(fault.Invalid("the target of stream %q does not offer %s; `sluice stream actions` lists what it does",
				st.Name, fault.Quote(action)), "action")
		}
		if st.Status != Streaming && st.Status != Paused {
			return fault.Conflict("stream %q is %s; start it first", st.Name, st.Status)
		}
		if run, err = s.Engine.RequestRun(ctx, tx, st.ID); err != nil {
			return err
		}
		return access.Audit(ctx, tx, st.Resource(), action, nil, nil)
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}
