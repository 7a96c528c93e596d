package elasticsearch

import (
	"context"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/progress"
)

type target struct {
	*client
	progress progress.Memo
}

var (
	_ connector.BatchTarget = (*target)(nil)
	_ connector.Extender    = (*target)(nil)
	_ connector.Stager      = (*target)(nil)
	_ connector.Comparer    = (*target)(nil)
)

func (t *target) Inspect(ctx context.Context, container connector.Container) (connector.Checkpoint, error) {
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return connector.Checkpoint{}, err
	}
	var checkpoint connector.Checkpoint
	if newest, ok := found.find(func(i index) bool { return i.published() && i.written }); ok {
		checkpoint.LoadID = strings.TrimPrefix(newest.name, container.Name+indexInfix)
	}
	return checkpoint, found.usable()
}

func (t *target) Begin(ctx context.Context, container connector.Container, load connector.Load, _ connector.Fence) error {
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return err
	}
	if err := found.usable(); err != nil {
		return err
	}
	if err := t.endInterruptedCloning(ctx, found); err != nil {
		return err
	}
	name := indexName(container, load)
	var changes actions
	shown := false
	for _, index := range found.all {
		if index.retired() || index.ours && index.staging && index.name != name {
			changes.delete(index.name)
		} else if index.visible {
			shown = true
		}
	}
	prepare := t.prepare
	if load.Difference != nil {
		prepare = t.prepareDifference
	}
	if err := prepare(ctx, found, load); err != nil {
		return err
	}
	if !shown {
		// This claims the name: an alias has one write index, so a second stream fails here.
		changes.point(container.Name, name, true)
	}
	return t.apply(ctx, changes)
}

func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, batch connector.Batch) error {
	name := indexName(container, load)
	if load.Difference == nil || container.Mode != connector.Synchronized {
		return t.send(ctx, container, stagingAlias(name), name, batch, nil)
	}
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return err
	}
	clone, exists := found.named(name)
	if !exists {
		return connector.ErrLost
	}
	batch.Overwrite = true // A cloned document may have the load's position as its version already.
	return t.replace(ctx, container, stagingAlias(name), clone, batch)
}

// Write looks at the alias first, as another stream may have taken it over.
func (t *target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	written, err := t.writtenIndex(ctx, container)
	if err != nil {
		return err
	}
	return t.replace(ctx, container, container.Name, written, batch)
}

// writtenIndex returns the owner's index that the container's alias leads writes to.
func (t *target) writtenIndex(ctx context.Context, container connector.Container) (index, error) {
	found, err := t.lookUp(ctx, container)
	if err != nil {
		return index{}, err
	}
	written, ok := found.find(func(i index) bool { return i.written })
	if !ok || !written.ours {
		return index{}, connector.ErrLost
	}
	return written, nil
}

func (t *target) Drop(ctx context.Context, container connector.Container) error {
	return t.deleteOurs(ctx, container, func(index) bool { return true })
}

// Abandon implements connector.Stager.
func (t *target) Abandon(ctx context.Context, container connector.Container, load connector.Load) error {
	return t.deleteOurs(ctx, container, func(i index) bool {
		return i.retired() || i.staging && !i.visible && i.name == indexName(container, load)
	})
}

func (t *target) deleteOurs(ctx context.Context, container connector.Container, chosen func(index) bool) error {
	found, err := t.lookUp(ctx, container)
	if fault.Has(err, fault.CodeConflict) {
		return nil // A data stream, so not the owner's.
	}
	if err != nil {
		return err
	}
	if err := t.endInterruptedCloning(ctx, found); err != nil {
		return err
	}
	var changes actions
	for _, index := range found.all {
		if index.ours && chosen(index) {
			changes.delete(index.name)
		}
	}
	return t.apply(ctx, changes)
}
