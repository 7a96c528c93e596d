package exportstream

import (
	"context"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
)

// checkExisting checks a stream that writes to a table which someone else owns.
// Any change to what it sends can overwrite other rows there, so each needs the right to change the target.
func checkExisting(ctx context.Context, tx *catalog.Tx, d *stream.Draft, old *stream.Stream, t *target.Target, container connector.Container) error {
	if !d.Moved && catalog.Same(output(old.Definition), output(d.Definition)) {
		return nil
	}
	if err := t.RequireMayMatch(ctx, tx); err != nil {
		return err
	}
	if err := t.ReserveColumns(ctx, tx, d.ID, *d.Place, container); err != nil {
		return err
	}
	return t.RequireOurs(tx, container)
}

// retireFromTable is called when a stream has been deleted or moved. next is its new definition, or nil.
func (s *Service) retireFromTable(ctx context.Context, st, next *stream.Stream) error {
	before := st.Definition.Export
	if before == nil || before.MatchOn == nil {
		return nil
	}
	// Under the same name, the new address may lead to the same table.
	if next != nil && next.TargetID() != "" && next.Definition.Export.MatchOn != nil && next.Definition.Export.Name == before.Name {
		return nil
	}
	t, err := s.targetOf(ctx, s.pool, st)
	if err != nil {
		return err
	}
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	t.Retire(ctx, feed.Container())
	return nil
}
