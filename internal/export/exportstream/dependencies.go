package exportstream

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/records/field"
)

// When a target or a key changes, its streams are updated at the end of that change, since the change may still edit them too.

// SettingsChanged implements target.Dependents.
func (s *Service) SettingsChanged(ctx context.Context, tx *catalog.Tx, t *target.Target, moved bool) error {
	nextRun, err := t.NextRun(ctx)
	if err != nil {
		return err
	}
	tx.BeforeCommit(func(ctx context.Context) error {
		return eachStream(ctx, tx, func(st *stream.Stream) error {
			d, err := s.streams.Draft(access.AsSluice(ctx), tx, st, st.Input())
			if err != nil {
				return err
			}
			if err := d.SavePlace(ctx, tx); err != nil {
				return err
			}
			if !moved {
				return s.checkRunningFile(ctx, tx, st, t)
			}
			return s.followTarget(ctx, tx, st)
		}, "target_id = $1", t.ID)
	})
	return s.controls.Reconnect(ctx, tx, t.ID, nextRun)
}

// checkRunningFile refuses a change of format while a file is being written. That file has its name, and may have been published.
func (s *Service) checkRunningFile(ctx context.Context, tx *catalog.Tx, st *stream.Stream, t *target.Target) error {
	running, err := delivery.RunningFile(ctx, tx, st.ID)
	if err != nil || running == "" {
		return err
	}
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	name, err := t.SampleFileName(ctx, st.ID, feed.Container())
	if err == nil && path.Ext(name) != path.Ext(running) {
		return fault.Conflict("it is writing %s; change the format when that run is done, or stop the stream", running)
	}
	return err
}

// KeysRetyped reprocesses the streams that use the keys, or refuses if one no longer makes sense.
func (s *Service) KeysRetyped(tx *catalog.Tx, keys []field.Field) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	tx.BeforeCommit(func(ctx context.Context) error {
		return eachStream(ctx, tx, func(st *stream.Stream) error {
			in := st.Input()
			in.Retyped = true
			_, err := s.streams.Save(access.AsSluice(ctx), tx, st, in)
			return err
		}, usesKey+" = any($1))", names)
	})
}

// usesKey starts the SQL for "the stream s uses a key whose name …".
const usesKey = "exists (select from jsonb_array_elements(s.definition -> 'keys') key where key ->> 'name'"

// eachStream calls work for the streams that meet a condition. A fault comes back as a conflict that names its stream.
func eachStream(ctx context.Context, tx *catalog.Tx, work func(*stream.Stream) error, condition string, args ...any) error {
	streams, err := stream.Query(ctx, tx, condition+" order by name", args...)
	if err != nil {
		return err
	}
	var conflicts []error
	for _, st := range streams {
		err := work(st)
		if err != nil && fault.List(err) == nil {
			return err
		}
		for _, problem := range fault.List(err) {
			conflicts = append(conflicts, fault.Conflict("this would break stream %q: %v", st.Name, problem))
		}
	}
	return errors.Join(conflicts...)
}

// HealthChanged implements target.Dependents. Unlike a person's stop, that of an
// unhealthy target keeps the log and the queue, so that an event log loses nothing.
func (s *Service) HealthChanged(ctx context.Context, tx *catalog.Tx, t *target.Target) error {
	return eachStream(ctx, tx, func(st *stream.Stream) error {
		if t.Health == target.Healthy {
			return s.resume(ctx, tx, st, t)
		}
		if !slices.Contains([]stream.Status{stream.Streaming, stream.Paused}, st.Status) {
			return nil
		}
		reason := fmt.Sprintf("target %q is unhealthy: %s", t.Name, *t.HealthMessage)
		return errors.Join(
			s.controls.Hold(ctx, tx, st.ID),
			delivery.Note(ctx, tx, st.ID, delivery.SeverityError, delivery.AreaHealth, "The stream has stopped, and keeps its queue, because "+reason),
			setStatus(ctx, tx, st, "stop", stream.Stopped, &reason))
	}, "target_id = $1", t.ID)
}

func (s *Service) resume(ctx context.Context, tx *catalog.Tx, st *stream.Stream, t *target.Target) error {
	if st.StatusReason == nil {
		return nil
	}
	err := delivery.Note(ctx, tx, st.ID, delivery.SeverityInfo, delivery.AreaHealth, fmt.Sprintf("Target %q is healthy again.", t.Name))
	switch {
	case err != nil || !t.AutoResume || st.ResumeTo == nil:
		return err
	case *st.ResumeTo == stream.Paused:
		return setStatus(ctx, tx, st, "pause", stream.Paused, nil)
	}
	return s.start(ctx, tx, st)
}
