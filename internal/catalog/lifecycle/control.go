package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/delivery"
)

// Service controls flows. Methods that are given a *Flow leave it to the caller to check access.
type Service struct {
	pool     *pgxpool.Pool
	catalog  *catalog.Catalog
	controls *delivery.Controls
	reports  *delivery.Reports
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, definitions *catalog.Catalog, controls *delivery.Controls, reports *delivery.Reports) *Service {
	return &Service{pool: pool, catalog: definitions, controls: controls, reports: reports}
}

// ProgressOf returns the state of any readers, by id, as the caller may see it.
func ProgressOf(ctx context.Context, reports *delivery.Reports, q database.Querier, ids ...string) (map[string]*delivery.Progress, error) {
	progress, err := reports.Progress(ctx, q, ids...)
	for _, p := range progress {
		p.LastError = access.Reason(ctx, p.LastError)
	}
	return progress, err
}

// ProgressOfOne is ProgressOf for a stream, a connection or a pipeline that must still exist.
func ProgressOfOne(ctx context.Context, reports *delivery.Reports, q database.Querier, of access.Resource) (*delivery.Progress, error) {
	progress, err := ProgressOf(ctx, reports, q, of.ID)
	if err == nil && progress[of.ID] == nil {
		return nil, fault.NotFound("%s %q has been deleted", of.Kind, of.Name)
	}
	return progress[of.ID], err
}

// Progress returns the state of the flow's reader.
func (s *Service) Progress(ctx context.Context, q database.Querier, f *Flow) (*delivery.Progress, error) {
	return ProgressOfOne(ctx, s.reports, q, f.Resource())
}

// Activate lets a flow run. Its reader must have its definition and its position. nextRun is set for a sink that takes files.
func (s *Service) Activate(ctx context.Context, tx *catalog.Tx, f *Flow, forced bool, nextRun *time.Time) error {
	if err := s.controls.Send(ctx, tx, f.ID, nextRun); err != nil || f.Active && !forced {
		return err
	}
	return setActive(ctx, tx, f, "activate", activity{Active: true, Forced: forced})
}

// Deactivate stops a flow, which keeps its position. When it returns, no new write begins.
func (s *Service) Deactivate(ctx context.Context, kind access.Kind, reference string) (*Flow, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Flow, error) {
		f, err := ForChange(ctx, tx, kind, reference)
		if err != nil {
			return nil, err
		}
		return f, s.DeactivateIn(ctx, tx, f)
	})
}

// DeactivateIn is Deactivate as part of a larger change.
func (s *Service) DeactivateIn(ctx context.Context, tx *catalog.Tx, f *Flow) error {
	tx.AfterCommit(func(ctx context.Context) error { return s.controls.AwaitRest(ctx, f.ID) })
	if !f.Active {
		return nil
	}
	return errors.Join(s.controls.Hold(ctx, tx, f.ID), setActive(ctx, tx, f, "deactivate", activity{}))
}

type activity struct {
	Active bool `json:"active"`
	Forced bool `json:"forced,omitempty"`
}

func setActive(ctx context.Context, tx *catalog.Tx, f *Flow, action string, after activity) error {
	if _, err := tx.Exec(ctx, "update "+string(f.Kind)+" set active = $2 where id = $1", f.ID, after.Active); err != nil {
		return fault.Wrap(err, "store whether a flow is active")
	}
	before := activity{Active: f.Active}
	f.Active = after.Active
	return access.Audit(ctx, tx, f.Resource(), action, before, after)
}

// RequireInactive refuses the deletion of an active flow.
func (f *Flow) RequireInactive() error {
	if f.Active {
		return fault.Conflict("%s %q is active; deactivate it first, or force the deletion", f.Kind, f.Name)
	}
	return nil
}

// Remove deletes a flow's row and its reader. definition is for the audit log.
func (s *Service) Remove(ctx context.Context, tx *catalog.Tx, f *Flow, definition any) error {
	// A commit in progress locks the reader first, too.
	if err := s.controls.Hold(ctx, tx, f.ID); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "delete from "+string(f.Kind)+" where id = $1", f.ID); err != nil {
		return fault.Wrap(err, "delete a flow")
	}
	if err := s.controls.Remove(ctx, tx, f.ID); err != nil {
		return err
	}
	return access.Deleted(ctx, tx, f.Resource(), definition)
}

// Await returns once a source is running, or a sink or a pipeline has dealt with all that its streams had at the call.
func (s *Service) Await(ctx context.Context, kind access.Kind, reference string, timeout time.Duration, strict bool) (*Flow, error) {
	if err := errors.Join(access.MayReadStreams(ctx), delivery.CheckWait(timeout)); err != nil {
		return nil, err
	}
	var f *Flow
	var atCall *delivery.Progress
	deadline := time.Now().Add(timeout)
	err := delivery.Poll(ctx, func() (_ bool, err error) {
		f, err = Lookup(ctx, s.pool, kind, reference)
		if err != nil {
			return false, err
		}
		progress, err := s.Progress(ctx, s.pool, f)
		if err != nil {
			return false, err
		}
		if atCall == nil {
			atCall, reference = progress, f.ID
		}
		reached := progress.CaughtUpWith(atCall)
		if progress.NextRun != nil { // The run that a caller has asked for may be published already.
			reached = progress.Reached(atCall.Head) && progress.LastRun >= atCall.LastAskedRun
		}
		switch late := time.Now().After(deadline); {
		case !f.Active:
			return false, fault.Conflict("%s %q is not active", kind, f.Name)
		case reached && strict:
			return true, f.RequireNoneParked(progress)
		case !reached && late:
			return false, f.Late(progress)
		}
		return reached, nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// RequireNoneParked fails a strict wait if the flow has parked records.
func (f *Flow) RequireNoneParked(progress *delivery.Progress) error {
	if progress.Parked > 0 {
		return fault.Conflict("%s %q has %d parked records", f.Kind, f.Name, progress.Parked)
	}
	return nil
}

// Late says why a wait has timed out.
func (f *Flow) Late(progress *delivery.Progress) error {
	switch {
	case progress.LastError != "":
		return fault.Conflict("%s %q has failed: %s", f.Kind, f.Name, progress.LastError)
	case progress.NextRun != nil:
		return fault.Conflict("%s %q has not written its file in time; run an export to have one before its schedule does", f.Kind, f.Name)
	}
	return fault.Conflict("%s %q has not caught up in time", f.Kind, f.Name)
}

// RetryParked has parked records of a stream or a flow tried again: those with the ids or, with nil, all. It returns their number.
func (s *Service) RetryParked(ctx context.Context, kind access.Kind, reference string, ids []int64) (int64, error) {
	return s.changeParked(ctx, kind, reference, "retry", ids, s.controls.RetryParked)
}

// DismissParked gives parked records up: those with the ids or, with nil, all that are not merely held behind another.
func (s *Service) DismissParked(ctx context.Context, kind access.Kind, reference string, ids []int64) (int64, error) {
	return s.changeParked(ctx, kind, reference, "dismiss", ids, s.controls.DismissParked)
}

func (s *Service) changeParked(ctx context.Context, kind access.Kind, reference, action string, ids []int64,
	change func(context.Context, pgx.Tx, string, []int64) (int64, error),
) (int64, error) {
	var count int64
	err := s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		f, err := ForChange(ctx, tx, kind, reference)
		if err != nil {
			return err
		}
		count, err = change(ctx, tx, f.ID, ids)
		if err != nil {
			return err
		}
		if count == 0 && len(ids) > 0 {
			return fault.At(fault.NotFound("%s %q has no parked record with such an id; a later version may have cleared it", f.Kind, f.Name), "ids")
		}
		return access.Audit(ctx, tx, f.Resource(), action, nil, map[string]int64{"count": count})
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}
