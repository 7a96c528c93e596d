package connection

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

// Await waits until a connection has caught up. For a source.Waiter, that includes all that its outside system had at the call.
func (s *Service) Await(ctx context.Context, reference string, timeout time.Duration, strict bool) (*Connection, error) {
	deadline := time.Now().Add(timeout)
	f, err := s.flows.Await(ctx, access.KindConnection, reference, timeout, false)
	if err != nil {
		return nil, err
	}
	c, err := s.lookup(ctx, s.pool, f.ID)
	if err != nil {
		return nil, err
	}
	if waiter, ok := c.Connector.source.(source.Waiter); ok {
		if err := s.waitForSource(ctx, c, waiter, deadline); err != nil {
			return nil, err
		}
	}
	if !strict {
		return c, nil
	}
	progress, err := s.flows.Progress(ctx, s.pool, f)
	if err == nil {
		err = f.RequireNoneParked(progress)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s *Service) waitForSource(ctx context.Context, c *Connection, waiter source.Waiter, deadline time.Time) error {
	settings, err := s.resolve(ctx, s.pool, c)
	if err != nil {
		return err
	}
	timed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var storedErr error
	err = waiter.Wait(timed, settings, s.owner(c), func() (stored source.Stored, _ error) {
		stored, storedErr = s.stored(timed, c)
		return stored, storedErr
	})
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case !time.Now().Before(deadline):
		progress, err := s.flows.Progress(ctx, s.pool, &c.Flow)
		if err != nil {
			return err
		}
		return c.Late(progress)
	case storedErr != nil:
		return storedErr
	}
	return fault.Conflict("connection %q could not ask its source how far that is: %v", c.Name, err)
}

// stored says how far a source is, unless it has been stopped or pointed elsewhere since c was read.
func (s *Service) stored(ctx context.Context, c *Connection) (source.Stored, error) {
	now, err := s.lookup(ctx, s.pool, c.ID)
	if err != nil {
		return source.Stored{}, err
	}
	if !now.Active || now.place != c.place {
		return source.Stored{}, fault.Conflict("connection %q has been deactivated, or now reads another place", c.Name)
	}
	state, err := s.sourceState(ctx, s.pool, now)
	if err != nil {
		return source.Stored{}, err
	}
	logs, err := now.logs(ctx, s.pool)
	if err != nil {
		return source.Stored{}, err
	}
	return source.Stored{State: state.Source, Bindings: now.bindings(logs)}, nil
}
