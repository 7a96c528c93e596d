package target

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
)

// Contents is what a target has under a container's name.
type Contents struct {
	connector.Survey
	connector.Checkpoint
}

// IsOwners reports whether the container exists, and its owner made it.
func (c Contents) IsOwners() bool { return c.Checkpoint != connector.Checkpoint{} || c.Rows > 0 }

// Contents reads what the target holds under a container's name. A target that cannot be emptied has nothing to lose, so it is
// not asked.
func (t *Target) Contents(ctx context.Context, container connector.Container, load connector.Load) (contents Contents, err error) {
	if !t.Spec.CanEmpty() {
		return contents, nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalog.ProbeTimeout)
	defer cancel()
	anyOwner := container
	anyOwner.TakeOver = true // So that someone else's container is described, and not refused.
	err = t.use(ctx, func(target connector.Target) (err error) {
		target = connector.For(target, container)
		contents.Checkpoint, err = target.(connector.BatchTarget).Inspect(ctx, anyOwner)
		if err != nil {
			return err
		}
		if surveyor, ok := target.(connector.Surveyor); ok {
			contents.Survey, err = surveyor.Survey(ctx, container, load)
		}
		return err
	})
	if err != nil {
		return contents, fault.Conflict("%s %q could not be read, to see what it would lose: %v", t.Spec.ContainerKind, container.Name, err)
	}
	return contents, nil
}

// ContentsIn is Contents for use inside a catalog change. The caller must return its error unchanged, as catalog.Ask requires.
func (t *Target) ContentsIn(tx *catalog.Tx, container connector.Container) (Contents, error) {
	return catalog.Ask(tx, t.probeKey("contents", container), func(ctx context.Context) (Contents, error) {
		return t.Contents(ctx, container, connector.Load{Replace: true})
	})
}

// Screen returns a function that says why the target would refuse a row, as far as that is known without asking it. It may return nil.
func (t *Target) Screen(container connector.Container) func(*connector.Row) string {
	if screener, ok := t.connector.(connector.Screener); ok && !container.IsExisting() {
		return screener.Screen(t.settings(), container)
	}
	return nil
}
