package sqlserver

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// Inspect implements connector.BatchTarget.
func (t *target) Inspect(ctx context.Context, container connector.Container) (found connector.Checkpoint, err error) {
	err = retry(ctx, func() error {
		at, err := t.readState(ctx, container)
		if err != nil {
			return err
		}
		if err := at.checkTables(); err != nil {
			return err
		}
		found.Token = at.TokenFor(container)
		return nil
	})
	return found, err
}

// Survey implements connector.Surveyor.
func (t *target) Survey(ctx context.Context, container connector.Container, load connector.Load) (survey connector.Survey, err error) {
	err = retry(ctx, func() error {
		e, err := t.newEditor(ctx, container)
		if err != nil {
			return err
		}
		e.surveying = true
		survey, err = e.site().Survey(ctx, load)
		return err
	})
	return survey, err
}

// Begin implements connector.BatchTarget.
func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	return t.edit(ctx, container, func(e *editor) error {
		if err := e.at.prepare(ctx); err != nil {
			return err
		}
		return e.site().Begin(ctx, load, fence)
	})
}

// Publish implements connector.BatchTarget.
func (t *target) Publish(ctx context.Context, container connector.Container, load connector.Load, fence connector.Fence) error {
	err := t.edit(ctx, container, func(e *editor) error {
		if err := e.at.Admit(container, load.ID, fence); err != nil {
			return err
		}
		if err := e.at.prepare(ctx); err != nil {
			return err
		}
		return e.site().Publish(ctx, load, fence)
	})
	if load.Difference != nil && refusal(err) != "" {
		// A staged row may conflict with one that stays, as in a unique index. A full load finds the row, and parks it.
		return connector.ErrNeedsFullLoad
	}
	return err
}

// prepare checks the container's tables, and makes those of Sluice's own that are missing.
func (at *state) prepare(ctx context.Context) error {
	if err := at.checkTables(); err != nil || at.Owner != "" && at.keepsNotes {
		return err
	}
	at.keepsNotes = true
	return at.target.createCheckpointTables(ctx)
}

// Drop implements connector.BatchTarget.
func (t *target) Drop(ctx context.Context, container connector.Container) error {
	return t.edit(ctx, container, func(e *editor) error {
		if e.at.Owner != container.Owner {
			e.script = nil
			return nil
		}
		e.forget()
		return e.site().Drop(ctx)
	})
}

// Abandon implements connector.Stager.
func (t *target) Abandon(ctx context.Context, container connector.Container, load connector.Load) error {
	return t.edit(ctx, container, func(e *editor) error {
		if !e.site().Abandon(load) {
			e.script = nil
		}
		return nil
	})
}

// edit runs the script that plan builds. plan can set e.script to nil to run nothing.
func (t *target) edit(ctx context.Context, container connector.Container, plan func(*editor) error) error {
	err := retry(ctx, func() error {
		e, err := t.newEditor(ctx, container)
		if err != nil {
			return err
		}
		if err := plan(e); err != nil || e.script == nil {
			return err
		}
		_, err = e.script.run(ctx)
		return err
	})
	switch {
	case hasError(err, errorsOfDependents...):
		return fault.Conflict("the tables of %q cannot be changed: %s Drop or change what depends on them", container.Name, message(err))
	case hasError(err, errorsOfNames...):
		return fault.Conflict("the tables of %q cannot be made: %s Choose another name", container.Name, message(err))
	}
	return explainHidden(err)
}

// checkTables refuses any of the container's tables that the owner may not use.
func (at *state) checkTables() error {
	for _, table := range relational.Tables(at.container) {
		if isTable, exists := at.isTable[table.Name]; exists {
			if err := at.CheckTable(at.container, at.target.schema, table.Name, isTable); err != nil {
				return err
			}
		}
	}
	return nil
}
