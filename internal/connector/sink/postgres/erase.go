package postgres

import (
	"context"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

var _ connector.Eraser = (*target)(nil)

// Erase implements connector.Eraser.
func (t *target) Erase(ctx context.Context, container connector.Container, erasure connector.Erasure) error {
	return t.transact(ctx, func(tx *transaction) error {
		at, err := t.readCheckpoint(ctx, tx, container)
		if err != nil {
			return err
		}
		purges := at.Purges(container, erasure)
		if fill := fillTableName(container.Name); at.Owns(container, fill) {
			purges = append(purges, relational.Purge{Table: fill, Column: connector.ColumnID, IDs: []string{erasure.Key}})
		}
		for _, purge := range purges {
			table := t.named(purge.Table)
			condition := quote(purge.Column) + " = any($1::text[]::uuid[])"
			deleted, err := deleteSurely(ctx, tx, table, condition, arguments{purge.IDs})
			if err == nil && (deleted == 0 || purge.Table != container.Name) {
				err = requireAllRowsVisible(ctx, tx, table)
			}
			if err != nil {
				return asFault(err)
			}
		}
		return nil
	})
}
