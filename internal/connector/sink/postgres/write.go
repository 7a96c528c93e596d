package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// copyThreshold is the number of a live batch's rows in one table from which they go by COPY.
const copyThreshold = 1000

// Stage implements connector.BatchTarget.
func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, batch connector.Batch) error {
	err := t.deliver(ctx, container, load.ID, batch, func(tx *transaction, at *relational.Checkpoint, tables []table) error {
		tx.queue("set local synchronous_commit = off") // Publish's commit flushes all before it.
		if err := tx.flush(ctx); err != nil {
			return err
		}
		if at.RefusesNewRows(container) != "" {
			return errCustomised
		}
		rows, err := stageFills(ctx, tx, at, tables[0], load, batch.Rows)
		if err != nil {
			return err
		}
		queuePatch(tx, at, tables, rows)
		for _, table := range destinations(at, tables) {
			if err := tx.copyFrom(ctx, table, table.Changes(rows).Rows); err != nil {
				return err
			}
		}
		return nil
	})
	if refused := relational.Refused(container, batch.Rows, err); refused != nil {
		return cmp.Or(t.stageStandIns(ctx, container, load.ID, batch.Fence.From, refused), err)
	}
	return err
}

// Write implements connector.BatchTarget.
func (t *target) Write(ctx context.Context, container connector.Container, batch connector.Batch) error {
	return t.deliver(ctx, container, "", batch, func(tx *transaction, _ *relational.Checkpoint, tables []table) error {
		for _, table := range tables {
			if changes := table.Changes(batch.Rows); len(changes.Rows) < copyThreshold {
				table.queueChanges(tx, changes)
			} else if err := copyChanges(ctx, tx, table, changes); err != nil {
				return err
			}
		}
		return tx.flush(ctx) // The commit must wait for the verdicts on the token and on the tables.
	})
}

func copyChanges(ctx context.Context, tx *transaction, t table, changes relational.Changes) error {
	t.queueDeletions(tx, changes.Deletions)
	if t.Mode == connector.EventLog || t.Part != relational.Records {
		return tx.copyFrom(ctx, t, changes.Rows)
	}
	temporary := t
	temporary.schema, temporary.Name = "pg_temp", "sluice_batch"
	tx.queue(fmt.Sprintf("create table %s (%s) on commit drop", temporary.identifier(), t.columnDefinitions()))
	if err := tx.copyFrom(ctx, temporary, changes.Rows); err != nil {
		return err
	}
	tx.queue(t.upsertSQL(temporary.selectSQL()))
	return nil
}

// deliver commits what send writes together with the batch's connector.Fence, which keeps it from being applied twice.
// It falls back on carefulWriter if the tables are customised, or if the server refuses a row.
func (t *target) deliver(ctx context.Context, container connector.Container, loadID string, batch connector.Batch,
	send func(*transaction, *relational.Checkpoint, []table) error,
) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	misfits := relational.Screen(batch.Rows, func(row *connector.Row) string { return misfit(tables, row) })
	verdict, examined := t.customised.Load(container.Name)
	if customised, _ := verdict.(bool); misfits == nil && !customised && !tables[0].AnyNullKey(batch.Rows) {
		err = t.transact(ctx, func(tx *transaction) error {
			at := t.queueFence(tx, container, loadID, batch.Fence)
			queueGuard(tx, at, tables, examined)
			return send(tx, at, tables)
		})
		if !errors.Is(err, errCustomised) && refusal(err) == "" {
			return err
		}
	}
	// The careful write may succeed with no row refused. For example, COPY fails on an event that the log already has.
	return t.transact(ctx, func(tx *transaction) error {
		at := t.queueFence(tx, container, loadID, batch.Fence)
		tx.queue("set constraints all immediate")
		var customised bool
		queueCustomised(tx, tables).QueryRow(func(row pgx.Row) error { return row.Scan(&customised) })
		if err := tx.flush(ctx); err != nil {
			return err
		}
		customised = customised && !at.Staged()
		t.customised.Store(container.Name, customised)
		if misfits != nil {
			return misfits
		}
		queuePatch(tx, at, tables, batch.Rows)
		writer := &carefulWriter{tx: tx, container: container, at: at, tables: destinations(at, tables), customised: customised}
		return writer.deliver(ctx, batch.Rows)
	})
}

// refusal returns the reason if err is about the rows: bad data, a constraint, a size limit, a policy, a trigger's exception,
// a write that had no effect, or two keys that are equal only to the server, such as 0 and -0. Otherwise it returns "".
func refusal(err error) string {
	if hidden, ok := errors.AsType[hiddenWrite](err); ok {
		return hidden.Error()
	}
	pgErr := serverError(err)
	inClass := func(class string) bool { return strings.HasPrefix(pgErr.Code, class) }
	byUser := pgErr.Routine == "exec_stmt_raise" || pgErr.Routine == "ExecWithCheckOptions"
	if pgErr.SeverityUnlocalized == "FATAL" || !byUser && !slices.ContainsFunc([]string{"21", "22", "23", "54", "P0"}, inClass) {
		return ""
	}
	return fmt.Sprintf("%s (SQLSTATE %s)", pgErr.Message, pgErr.Code)
}
