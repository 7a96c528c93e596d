package postgres

import (
	"context"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// site returns a container as a transaction finds it.
func (t *target) site(tx *transaction, container connector.Container, at *relational.Checkpoint) (relational.Site, *editor) {
	e := &editor{target: t, tx: tx, container: container, shapes: map[string]*shape{}}
	return relational.Site{Container: container, At: at, Editor: e, Rules: rules}, e
}

// checkedSite reads the container's tables, and refuses any that the owner may not use.
func (t *target) checkedSite(ctx context.Context, tx *transaction, container connector.Container, at *relational.Checkpoint) (relational.Site, error) {
	site, e := t.site(tx, container, at)
	if err := e.readTables(ctx); err != nil {
		return site, err
	}
	for _, table := range e.tables {
		if shape := e.shapes[table.Name]; shape != nil {
			if err := at.CheckTable(container, t.schema, table.Name, shape.IsTable); err != nil {
				return site, err
			}
		}
	}
	return site, nil
}

// Survey implements connector.Surveyor.
func (t *target) Survey(ctx context.Context, container connector.Container, load connector.Load) (survey connector.Survey, err error) {
	err = t.transact(ctx, func(tx *transaction) error {
		at, err := t.peekAtCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		site, e := t.site(tx, container, at)
		if err := e.readTables(ctx); err != nil {
			return err
		}
		survey, err = site.Survey(ctx, load)
		return err
	})
	return survey, err
}

// Inspect implements connector.BatchTarget.
func (t *target) Inspect(ctx context.Context, container connector.Container) (found connector.Checkpoint, err error) {
	err = t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		if _, err := t.checkedSite(ctx, tx, container, at); err != nil {
			return err
		}
		found.Token = at.TokenFor(container)
		return nil
	})
	return found, err
}

// Begin implements connector.BatchTarget.
func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	if err := t.createCheckpointTable(ctx); err != nil {
		return err
	}
	return t.transact(ctx, func(tx *transaction) error {
		tx.queue(t.checkpointSQL("insert into %s (container) values ($1) on conflict do nothing"), container.Name)
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		site, err := t.checkedSite(ctx, tx, container, at)
		if err != nil {
			return err
		}
		return site.Begin(ctx, load, fence)
	})
}

// Publish implements connector.BatchTarget.
func (t *target) Publish(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	err := t.publish(ctx, container, load, fence)
	if load.Difference != nil && refusal(err) != "" {
		// A staged row may conflict with one that stays, as in a unique index. A full load finds the row, and parks it.
		return connector.ErrNeedsFullLoad
	}
	return err
}

func (t *target) publish(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	if err := t.createCheckpointTable(ctx); err != nil { // Version 0.1.0 may have begun the load.
		return err
	}
	return t.transact(ctx, func(tx *transaction) error {
		site, err := t.checkedSite(ctx, tx, container, t.queueFence(tx, container, load.ID, fence))
		if err != nil {
			return err
		}
		if site.At.Method == relational.Patching && !site.At.Owns(container, fillTableName(container.Name)) {
			return connector.ErrLost
		}
		e := site.Editor.(*editor)
		if records := e.tables[0]; !site.At.Staged() && len(records.Key) > 0 && len(e.shapes[records.Name].Key) == 0 {
			tx.queue(records.addKeySQL())
		}
		return site.Publish(ctx, load, fence)
	})
}

// Extend implements connector.Extender.
func (t *target) Extend(ctx context.Context, container connector.Container) error {
	return t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		site, err := t.checkedSite(ctx, tx, container, at)
		if err != nil {
			return err
		}
		return site.Extend(ctx)
	})
}

// Drop implements connector.BatchTarget.
func (t *target) Drop(ctx context.Context, container connector.Container) error {
	return t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil || at.Owner != container.Owner {
			return err
		}
		tx.queue(t.checkpointSQL("delete from %s where container = $1"), container.Name)
		site, _ := t.site(tx, container, at)
		return site.Drop(ctx)
	})
}

// Abandon implements connector.Stager.
func (t *target) Abandon(ctx context.Context, container connector.Container, load connector.Load) error {
	return t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err == nil {
			site, _ := t.site(tx, container, at)
			site.Abandon(load)
		}
		return err
	})
}
