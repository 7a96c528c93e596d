package exportstream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

// control is stream.Service.Change for an export stream. It refuses any other type.
func (s *Service) control(ctx context.Context, reference string, change func(*catalog.Tx, *stream.Stream) error) (*stream.Stream, error) {
	return s.streams.Change(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error {
		if err := requireExport(st); err != nil {
			return err
		}
		return change(tx, st)
	})
}

// Start makes a stream send: from where it was if it has a queue, and else from the beginning.
func (s *Service) Start(ctx context.Context, reference string) (*stream.Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error { return s.StartIn(ctx, tx, st) })
}

// StartIn is Start as part of a larger change. The caller checks access to the stream.
func (s *Service) StartIn(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	if st.Status == stream.Streaming {
		return nil
	}
	if err := s.checkStart(ctx, tx, st); err != nil {
		return err
	}
	return s.start(ctx, tx, st)
}

func (s *Service) checkStart(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	t, err := s.targetOf(ctx, tx, st)
	if err != nil || t == nil {
		return err
	}
	if err := s.targets.RequireUsable(ctx, tx, t); err != nil {
		return err
	}
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	return feed.InSpec(t.RequireOurs(tx, feed.Container()))
}

func (s *Service) start(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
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
			err = s.controls.SetReplace(ctx, tx, st.ID, true)
		}
		if err := errors.Join(err, s.controls.Restart(ctx, tx, st.ID, assignment)); err != nil {
			return err
		}
	}
	if st.ResumeTo != nil && *st.ResumeTo == stream.Streaming {
		assignment.NextRun = progress.NextRun // A run that fell due while the target was unhealthy is made now.
	}
	if err := s.controls.Send(ctx, tx, st.ID, assignment.NextRun); err != nil {
		return err
	}
	return setStatus(ctx, tx, st, "start", stream.Streaming, nil)
}

// Pause makes a stream queue without sending.
func (s *Service) Pause(ctx context.Context, reference string) (*stream.Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error { return s.pause(ctx, tx, st) })
}

func (s *Service) pause(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	s.awaitRest(tx, st)
	switch st.Status {
	case stream.Paused:
		return nil
	case stream.Streaming:
		return errors.Join(s.controls.Hold(ctx, tx, st.ID), setStatus(ctx, tx, st, "pause", stream.Paused, nil))
	}
	return fault.Conflict("stream %q is %s, and only a streaming one can be paused; start it first", st.Name, st.Status)
}

// DeactivateIn keeps a stream from sending, as part of a larger change, and loses nothing. It pauses a streaming one.
// One that an unhealthy target has stopped will not go on by itself. The caller checks access to the stream.
func (s *Service) DeactivateIn(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	if st.Status == stream.Streaming {
		return s.pause(ctx, tx, st)
	}
	return stream.StayStopped(ctx, tx, st.ID)
}

// Stop clears a stream's queue and log, and leaves the target's data.
func (s *Service) Stop(ctx context.Context, reference string) (*stream.Stream, error) {
	return s.control(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error {
		s.awaitRest(tx, st)
		switch st.Status {
		case stream.New:
			return fault.Conflict("stream %q is NEW: it has never been started, so there is nothing to stop", st.Name)
		case stream.Stopped:
			return stream.StayStopped(ctx, tx, st.ID)
		}
		tx.AfterCommit(func(ctx context.Context) error { return s.controls.AwaitDropped(ctx, st.ID) })
		return errors.Join(s.controls.Clear(ctx, tx, st.ID), setStatus(ctx, tx, st, "stop", stream.Stopped, nil))
	})
}

func (s *Service) awaitRest(tx *catalog.Tx, st *stream.Stream) {
	tx.AfterCommit(func(ctx context.Context) error { return s.controls.AwaitRest(ctx, st.ID) })
}

// setStatus stores and audits a status. A reason marks a stop that no person asked for.
func setStatus(ctx context.Context, tx *catalog.Tx, st *stream.Stream, action string, status stream.Status, reason *string) error {
	if err := stream.SetStatus(ctx, tx, st.ID, status, reason); err != nil {
		return err
	}
	type state struct {
		Status stream.Status `json:"status"`
		Reason *string       `json:"reason,omitempty"`
	}
	return access.Audit(ctx, tx, st.Resource(), action, state{st.Status, st.StatusReason}, state{status, reason})
}

// Await returns once all that was written before the call is delivered or
// parked and, for a file stream, a run has been published since.
func (s *Service) Await(ctx context.Context, reference string, timeout time.Duration, strict bool) (*stream.Stream, error) {
	st, err := s.streams.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(requireExport(st), delivery.CheckWait(timeout)); err != nil {
		return nil, err
	}
	progress, err := s.progress(ctx, s.pool, st)
	if err != nil {
		return nil, err
	}
	atCall, deadline := progress, time.Now().Add(timeout)
	err = delivery.Poll(ctx, func() (bool, error) {
		st, err = stream.Lookup(ctx, s.pool, st.ID)
		if err != nil {
			return false, err
		}
		progress, err = s.progress(ctx, s.pool, st)
		if err != nil {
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

func whyNotAwaited(st *stream.Stream, progress *delivery.Progress, reached, strict, late bool) error {
	because := ""
	if reason := st.NotExportingReason(progress); reason != nil {
		because = ": " + *reason
	}
	switch {
	case st.Status != stream.Streaming:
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
	_, err = s.control(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error {
		t, err := s.targetOf(ctx, tx, st)
		if err != nil {
			return err
		}
		if t == nil || action != connector.RunExport.Name || !slices.Contains(t.Spec.Actions, connector.RunExport) {
			return fault.At(fault.Invalid("the target of stream %q does not offer %s; `sluice stream actions` lists what it does",
				st.Name, fault.Quote(action)), "action")
		}
		if st.Status != stream.Streaming && st.Status != stream.Paused {
			return fault.Conflict("stream %q is %s; start it first", st.Name, st.Status)
		}
		run, err = s.controls.RequestRun(ctx, tx, st.ID)
		if err != nil {
			return err
		}
		return access.Audit(ctx, tx, st.Resource(), action, nil, nil)
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}
