package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// stageStandIns stages relational.StandIns for refused records, so that the load does not delete their rows. It does not change
// the token.
func (t *target) stageStandIns(ctx context.Context, container connector.Container, loadID, token string, refused []connector.Row) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	err = t.transact(ctx, func(tx *transaction) error {
		at := t.queueFence(tx, container, loadID, connector.Fence{From: token, To: token})
		if err := tx.flush(ctx); err != nil || !at.NeedsStandIns() {
			return err
		}
		live, staging := tables[0], tables[0].stagingCopy()
		shapes, err := readShapes(ctx, tx, staging)
		if err != nil {
			return err
		}
		rows := relational.StandIns(container, refused,
			func(column string) bool { return shapes[0].column(column).NotNull }, func(row *connector.Row) string { return misfit(tables, row) })
		unknown, err := absentRows(ctx, tx, live, rows)
		if err != nil {
			return err
		}
		rows = relational.Select(rows, unknown, false)
		unstaged, err := absentRows(ctx, tx, staging, rows) // The batch may have come before.
		if err != nil {
			return err
		}
		rows = relational.Select(rows, unstaged, true)
		for _, table := range destinations(at, tables) {
			if err := tx.copyFrom(ctx, table, table.Changes(rows).Rows); err != nil {
				return err
			}
		}
		return nil
	})
	if reason := refusal(err); reason != "" {
		return relational.CannotStandIn(container, reason)
	}
	return err
}

// absentRows returns the indexes of the rows whose keys a table does not hold. The key's type may be about to change.
func absentRows(ctx context.Context, tx *transaction, t table, rows []connector.Row) (indexes []int, err error) {
	shapes, err := readShapes(ctx, tx, t)
	if err != nil {
		return nil, err
	}
	if shapes[0] == nil {
		return nil, connector.ErrLost
	}
	given, indexColumn := t.numberedSource(rows)
	var matches []string
	for _, expression := range shapes[0].comparableKey(t) {
		matches = append(matches, fmt.Sprintf("existing.%[1]s = given.%[1]s", expression))
	}
	tx.queue(fmt.Sprintf("select array(select %s from %s where not exists (select from %s existing where %s))",
		indexColumn, given.from, t.identifier(), strings.Join(matches, " and ")), given.args...).QueryRow(func(row pgx.Row) error { return row.Scan(&indexes) })
	err = tx.flush(ctx)
	return indexes, err
}
