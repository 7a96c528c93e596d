package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// promote replaces the rows of a table that exists with those of its staging copy. It deletes
// the old ones because TRUNCATE would block readers, and show an empty table to older snapshots.
func promote(ctx context.Context, tx *transaction, t table, from *shape, edit relational.Edit) error {
	for _, leaving := range leavingRows(t, from, edit) {
		if err := from.delete(ctx, tx, t, leaving, nil); err != nil {
			return err
		}
	}
	if edit.Partial {
		return patch(ctx, tx, t, from, edit)
	}
	afterwards, err := reshape(ctx, tx, t, from, edit)
	if err != nil {
		return err
	}
	if t.nullKeys && edit.KeepsKey {
		if err := allowNullKeys(ctx, tx, t, from); err != nil {
			return err
		}
	}
	if !edit.Updates && !from.intercepts() {
		tx.queue(t.insertSQL(t.stagingCopy().selectSQL()))
		return nil
	}
	if err := writeStaged(ctx, tx, t, edit); err != nil {
		return err
	}
	t.queueAlter(tx, afterwards)
	return nil
}

// writeStaged puts the staged rows into a table that has their columns, and checks that each has arrived.
func writeStaged(ctx context.Context, tx *transaction, t table, edit relational.Edit) error {
	staging := t.stagingCopy()
	var count int64
	tx.queue("select count(*) from " + staging.identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&count) })
	shapes, err := readShapes(ctx, tx, t)
	if err != nil {
		return err
	}
	staged := source{from: staging.identifier() + " given"}
	write := rowWrite{tx: tx, table: t, shape: shapes[0], rows: staged, count: count, updates: edit.Updates}
	return write.runMakingRoom(ctx, staged)
}

// leavingRows returns conditions for the rows that a load does not update.
func leavingRows(t table, from *shape, edit relational.Edit) []string {
	if edit.Partial {
		return []string{t.patchedAway()}
	}
	if !edit.Updates {
		return []string{"true"}
	}
	conditions := []string{fmt.Sprintf("(%[2]s) in (select %[2]s from %[1]s except select %[2]s from %[3]s)",
		t.identifier(), strings.Join(from.comparableKey(t), ", "), t.stagingCopy().identifier())}
	if !from.hasKeyOf(t) {
		conditions = append(conditions, each(t.Key, "%s is null", " or "))
	} else if from.KeyTakesNull {
		conditions = append(conditions, t.leavesWithNullKey())
	}
	return conditions
}
