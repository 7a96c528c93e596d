package target

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery/task"
)

// Health says whether a target can be used.
type Health string

// The states of health.
const (
	Healthy   Health = "HEALTHY"
	Unhealthy Health = "UNHEALTHY"
)

// failuresToUnhealthy is how many checks in a row a healthy target has to fail.
const failuresToUnhealthy = 3

func (t *Target) check(ctx context.Context) error { return t.checkWith(ctx, fullCheck) }

func fullCheck(ctx context.Context, target connector.Target) error { return target.Check(ctx) }

// gentleCheck checks a target without waking it, if it is a connector.Sleeper.
func gentleCheck(ctx context.Context, target connector.Target) error {
	if sleeper, ok := target.(connector.Sleeper); ok {
		return sleeper.Reach(ctx)
	}
	return target.Check(ctx)
}

// checkWith runs a check on a new connection, because a pooled one keeps working after its password has changed.
func (t *Target) checkWith(ctx context.Context, check func(context.Context, connector.Target) error) error {
	ctx, cancel := context.WithTimeout(ctx, catalog.ProbeTimeout)
	defer cancel()
	err := t.use(ctx, func(target connector.Target) error { return check(ctx, target) })
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return fmt.Errorf("%s did not answer within %s", t.PublicLocation(), catalog.ProbeTimeout)
	}
	return err
}

func (t *Target) probeHealth(tx *catalog.Tx) error { return tx.Probe(t.probeKey("check"), t.check) }

// Test tries settings without saving them. If reference names a target, its stored secrets fill in those that are left out. A
// failure is a fault.
func (s *Service) Test(ctx context.Context, reference string, in Input) error {
	if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
		return err
	}
	var old *Target
	var err error
	if reference != "" {
		old, err = s.Lookup(ctx, s.pool, reference)
		if err != nil {
			return fault.At(err, "target")
		}
		if err := access.RequireChange(ctx, s.pool, old.Resource()); err != nil {
			return err
		}
	}
	t, err := s.draft(old, in)
	if err != nil {
		return err
	}
	err = t.check(ctx)
	if err != nil && fault.List(err) == nil {
		return fault.Conflict("%v", err)
	}
	return fault.At(err, "properties")
}

// CheckNow checks a target on a user's request.
func (s *Service) CheckNow(ctx context.Context, reference string) (*Target, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, t *Target) (*Target, error) {
		return s.record(ctx, tx, t, t.probeHealth(tx))
	})
}

// Check is the work of a task.CheckTarget job.
func (s *Service) Check(ctx context.Context, id string) error {
	if err := s.checkPeriodically(ctx, id); !fault.Has(err, fault.CodeNotFound) {
		return err
	}
	return nil
}

func (s *Service) checkPeriodically(ctx context.Context, id string) error {
	checked, err := s.byID(ctx, s.pool, id)
	if err != nil {
		return err
	}
	var writeFails bool
	err = s.pool.QueryRow(ctx, "select exists (select from reader where target_id = $1 and sending and last_error <> '')", id).Scan(&writeFails)
	if err != nil {
		return fault.Wrap(err, "look for failing writes")
	}
	// Only a full check can tell that a failure is over. An unhealthy target always has a message.
	check := gentleCheck
	if writeFails || checked.HealthMessage != nil {
		check = fullCheck
	}
	verdict := checked.checkWith(ctx, check)
	return s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		t, err := s.byID(ctx, tx, id)
		if err == nil && t.Version == checked.Version {
			_, err = s.record(ctx, tx, t, verdict)
		}
		return err
	})
}

// RequireUsable is called before a stream chooses a target or starts sending to it. It refuses a target that the caller may not
// send to, or that is unhealthy. It rechecks an unhealthy target first, so that someone who has just fixed it need not wait.
func (s *Service) RequireUsable(ctx context.Context, tx *catalog.Tx, t *Target) error {
	if err := t.mayReceive(ctx); err != nil {
		return err
	}
	if t.Health == Healthy {
		return nil
	}
	if verdict := t.probeHealth(tx); verdict != nil {
		return fault.Conflict("target %q is unhealthy: %v", t.Name, verdict)
	}
	_, err := s.record(ctx, tx, t, nil)
	return err
}

// record stores a check's verdict, tells the streams if they should stop or resume, and returns the target as it is now.
func (s *Service) record(ctx context.Context, tx *catalog.Tx, t *Target, verdict error) (*Target, error) {
	var message *string
	if verdict != nil {
		message = new(value.Storable(verdict.Error()))
	}
	_, err := tx.Exec(ctx, `with logged as (insert into target_check (target_id, message) values ($1, $2))
		update target set health_message = $2, checked_at = now(), check_queued_at = null,
			failures = case when $2 is null then 0 else failures + 1 end,
			health = case when $2 is null then 'HEALTHY' when failures + 1 >= $3 then 'UNHEALTHY' else health end
		where id = $1`, t.ID, message, failuresToUnhealthy)
	if err != nil {
		return nil, fault.Wrap(err, "store the health check")
	}
	now, err := s.byID(ctx, tx, t.ID)
	if err != nil {
		return nil, err
	}
	tell := now.Health != t.Health
	if !tell && verdict == nil && now.AutoResume {
		// Streams can still be stopped although the target is healthy. Either auto_resume was off when it recovered, or they were moved
		// to this target after they stopped.
		err = tx.QueryRow(ctx, "select exists (select from stream where target_id = $1 and resume_to is not null)", t.ID).Scan(&tell)
	}
	if err != nil || !tell {
		return now, fault.Wrap(err, "look for streams to resume")
	}
	for _, dependents := range s.dependents {
		err = errors.Join(err, dependents.HealthChanged(access.AsSluice(ctx), tx, now))
	}
	return now, err
}

// Watch has each target checked every interval, by one of the servers, until ctx ends.
func (s *Service) Watch(ctx context.Context, interval time.Duration) {
	checks := task.NewDispatcher("health checks", s.pool, s.queue, func(ctx context.Context, tx pgx.Tx) ([]task.Task, error) {
		// A check that has not reported after twice its time limit has died with its server.
		return task.Query[task.CheckTarget](ctx, tx, `update target set check_queued_at = now() where id in (select id from target
			where checked_at <= now() - $1::interval and coalesce(check_queued_at < now() - $2::interval, true)
			for no key update skip locked) returning id`, interval, 2*catalog.ProbeTimeout)
	})
	checks.Prepare = func(context.Context) error {
		s.connections.closeIdle(idleTime)
		return nil
	}
	checks.Run(ctx, min(interval/4+1, time.Second), s.log)
}

// HealthCheck is one past check.
type HealthCheck struct {
	ID        int64
	CheckedAt time.Time
	// Message is nil if it passed.
	Message *string
}

// Passed reports whether the check passed.
func (c *HealthCheck) Passed() bool { return c.Message == nil }

// Checks lists a target's checks, newest first.
func (s *Service) Checks(ctx context.Context, t *Target, request page.Request) (page.Page[*HealthCheck], error) {
	before := int64(math.MaxInt64)
	if err := errors.Join(access.Require(ctx, access.Targets, access.Informed), request.Read(&before)); err != nil {
		return page.Page[*HealthCheck]{}, err
	}
	checks, err := database.Collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[HealthCheck],
		"select id, checked_at, message from target_check where target_id = $1 and id < $2 order by id desc limit $3", t.ID, before, request.First+1)
	return page.Of(request, checks, func(c *HealthCheck) any { return c.ID }), fault.Wrap(err, "read the health checks")
}

// Prune deletes the checks that are older than history.
func (s *Service) Prune(ctx context.Context, history time.Duration) error {
	_, err := s.pool.Exec(ctx, "delete from target_check where checked_at < now() - $1::interval", history)
	return fault.Wrap(err, "prune the health checks")
}
