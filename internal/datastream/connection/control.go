package connection

import (
	"context"
	"errors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// Activation says how a connection starts.
type Activation struct {
	// Start is streamlog.Earliest if it is "".
	Start streamlog.Start
	// Force discards the connection's position.
	Force bool
}

// Activate starts a connection.
func (s *Service) Activate(ctx context.Context, reference string, a Activation) (*Saved, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Saved, error) { return s.ActivateIn(ctx, tx, reference, a) })
}

// ActivateIn is Activate as part of a larger change.
func (s *Service) ActivateIn(ctx context.Context, tx *catalog.Tx, reference string, a Activation) (*Saved, error) {
	c, err := s.forChange(ctx, tx, reference)
	if err != nil {
		return nil, err
	}
	progress, err := s.flows.Progress(ctx, tx, &c.Flow)
	if err != nil {
		return nil, err
	}
	saved := &Saved{Connection: c, Outcome: catalog.Updated}
	if progress.HasPosition() && !a.Force {
		if a.Start != "" && c.Connector.role() != delivery.RoleReceiver {
			saved.Notices = []string{"The connection goes on from where it was; force the activation to use the start position."}
		}
		if lifecycle.StateOf(c.Active, progress) == lifecycle.Running {
			saved.Outcome = catalog.Unchanged
			return saved, nil
		}
	} else if err := s.start(ctx, tx, c, a.Start); err != nil {
		return nil, err
	}
	nextRun, err := s.nextRun(ctx, tx, c)
	if err != nil {
		return nil, err
	}
	return saved, s.flows.Activate(ctx, tx, &c.Flow, a.Force, nextRun)
}

// start gives the connection a new position.
func (s *Service) start(ctx context.Context, tx *catalog.Tx, c *Connection, start streamlog.Start) error {
	if c.Connector.Type == Sink {
		return s.startSink(ctx, tx, c, start)
	}
	return s.startSource(ctx, tx, c, start)
}

// forget discards the connection's position, so that its next activation is like its first.
func (s *Service) forget(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	if c.Connector.Type == Sink {
		return s.controls.Detach(ctx, tx, c.ID)
	}
	return s.controls.Reset(ctx, tx, c.ID, nil, nil)
}

// Deactivate stops a connection, which keeps its position.
func (s *Service) Deactivate(ctx context.Context, reference string) (*Connection, error) {
	f, err := s.flows.Deactivate(ctx, access.KindConnection, reference)
	if err != nil {
		return nil, err
	}
	return s.lookup(ctx, s.pool, f.ID)
}

// RunExport has a sink that takes files write one now.
func (s *Service) RunExport(ctx context.Context, reference string) (*delivery.Run, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*delivery.Run, error) {
		c, err := s.forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if !c.Connector.Scheduled || !c.Active {
			return nil, fault.Conflict("connection %q is not an active sink that takes files", c.Name)
		}
		run, err := s.controls.RequestRun(ctx, tx, c.ID)
		return run, errors.Join(err, access.Audit(ctx, tx, c.Resource(), connector.RunExport.Name, nil, nil))
	})
}

// afterEdit has the connection take up its new settings. If it now reads or writes another place, it starts afresh.
// For a sink with only a new address, the engine finds out whether that is so.
func (s *Service) afterEdit(ctx context.Context, tx *catalog.Tx, old, c *Connection) error {
	if name := c.Connector.NameSetting; old.settings.Given[name] != c.settings.Given[name] {
		tx.AfterCommit(func(ctx context.Context) error {
			s.retireFromTable(ctx, old)
			return nil
		})
	}
	sameStream := c.Streams[0].Stream == old.Streams[0].Stream
	if c.Connector.Type == Sink && sameStream {
		goesOn, err := s.redirectSink(ctx, tx, c)
		if err != nil || goesOn {
			return err
		}
	} else if c.Connector.Type == Source && c.place == old.place {
		return s.controls.Reconsider(ctx, tx, c.ID)
	}
	if c.Connector.Type == Source {
		tx.AfterCommit(func(ctx context.Context) error {
			if err := s.release(ctx, old); err != nil {
				return fault.Conflict("the edit is saved, but %v; remove that by hand", err)
			}
			return nil
		})
	}
	if !c.Active {
		return s.forget(ctx, tx, c)
	}
	if c.Connector.Type == Source {
		// Again stays false: the streams' rows came from the old place, so they must not be deleted for being absent from the new one.
		return s.controls.Reset(ctx, tx, c.ID, catalog.JSON(sourceState{}), nil)
	}
	return s.start(ctx, tx, c, streamlog.Earliest)
}

// each calls work for the connections that meet a condition. A fault comes back as a conflict that names its connection.
func (s *Service) each(ctx context.Context, tx *catalog.Tx, work func(*Connection) error, condition string, args ...any) error {
	all, err := s.query(ctx, tx, condition+" order by name", args...)
	faults := []error{err}
	for _, c := range all {
		err := work(c)
		if err != nil && fault.List(err) == nil {
			return err
		}
		faults = append(faults, c.WouldBreak(err))
	}
	return errors.Join(faults...)
}

// SchemaChanged implements typedstream.Attachments.
func (s *Service) SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error {
	return s.each(ctx, tx, func(c *Connection) error {
		if err := s.locate(ctx, tx, c); err != nil {
			return err
		}
		switch {
		case broke && !c.Active: // An active one was activated in this transaction, so it already uses the new schema.
			return s.forget(ctx, tx, c)
		case c.Connector.Type == Sink:
			return s.reshapeSink(ctx, tx, c)
		}
		return s.controls.Reconsider(ctx, tx, c.ID)
	}, "id in (select connection_id from connection_stream where stream_id = $1)", streamID)
}

// SettingsChanged implements target.Dependents.
func (s *Service) SettingsChanged(_ context.Context, tx *catalog.Tx, t *target.Target, _ bool) error {
	tx.BeforeCommit(func(ctx context.Context) error {
		return s.each(ctx, tx, func(c *Connection) error {
			old := *c
			if err := s.locate(ctx, tx, c); err != nil || c.place == old.place {
				return err
			}
			if _, err := tx.Exec(ctx, "update connection set place = $2 where id = $1", c.ID, c.place); err != nil {
				return fault.Wrap(err, "store a connection's place")
			}
			return s.afterEdit(ctx, tx, &old, c)
		}, "target_id = $1", t.ID)
	})
	return nil
}

// HealthChanged implements target.Dependents. A sink has no status to change: it fails, and tries again.
func (*Service) HealthChanged(context.Context, *catalog.Tx, *target.Target) error { return nil }
