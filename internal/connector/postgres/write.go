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
	"github.com/sluice/sluice/internal/connector/relational"
)

// copyThreshold is the number of a live batch's rows in one table from which they go by COPY.
const copyThreshold = 1000

// Stage implements connector.BatchTarget.
func (t *target) Stage(ctx context.Context, container connector.Container, load connector.Load, batch connector.Batch) error {
	return t.deliver(ctx, container, load.ID, batch, func(tx *transaction, at *relational.Checkpoint, tables []table) error {
		tx.queue("set local synchronous_commit = off") // Publish's commit flushes all before it.
		if err := tx.flush(ctx); err != nil {
			return err
		}
		if at.RefusesNewRows(container) != "" {
			return errCustomised
		}
		for _, table := range destinations(at, tables) {
			if err := tx.copyFrom(ctx, table, table.Changes(batch.Rows).Rows); err != nil {
				return err
			}
		}
		return nil
	})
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

// errCustomised ends a fast write to tables that need a careful one.
var errCustomised = errors.New("a user has customised the tables")

// deliver commits a batch's step with what send writes. If the tables need more care than
// that, or the server refuses it, the batch is written carefully instead.
func (t *target) deliver(ctx context.Context, container connector.Container, loadID string, batch connector.Batch,
	send func(*transaction, *relational.Checkpoint, []table) error,
) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	misfits := relational.Screen(batch.Rows, func(row *connector.Row) string { return misfit(tables, row) })
	if _, customised := t.customised.Load(container.Name); misfits == nil && !customised {
		err = t.transact(ctx, func(tx *transaction) error {
			at := t.queueStep(tx, container, loadID, batch.Step)
			t.queueCustomised(tx, at, tables, func(customised bool) error {
				if customised {
					return errCustomised
				}
				return nil
			})
			return send(tx, at, tables)
		})
		if !errors.Is(err, errCustomised) && refusal(err) == "" {
			return err
		}
	}
	// No row may be to blame: COPY fails on an event that the log already has.
	return t.transact(ctx, func(tx *transaction) error {
		at := t.queueStep(tx, container, loadID, batch.Step)
		tx.queue("set constraints all immediate")
		var customised bool
		t.queueCustomised(tx, at, tables, func(found bool) error {
			if customised = found; found {
				t.customised.Store(container.Name, true)
			} else {
				t.customised.Delete(container.Name)
			}
			return nil
		})
		if err := cmp.Or(tx.flush(ctx), misfits); err != nil {
			return err
		}
		writer := &carefulWriter{tx: tx, container: container, at: at, tables: destinations(at, tables), customised: customised}
		return writer.deliver(ctx, batch.Rows)
	})
}

// selectCustomised finds what the fast writes cannot cope with. COPY fails under row security, and a policy, a rule or a trigger
// can leave a row unwritten without an error. An upsert checks the defaults of added columns, even for a row that exists. A side
// table's rows are deleted and inserted, which loses added columns and cascades. $1 maps each table to Sluice's columns.
const selectCustomised = `
	select exists (
		select from jsonb_each($1::jsonb) wanted (name, columns)
		join pg_class c on c.oid = to_regclass(name)
		cross join lateral (select $2 and name <> $3 as is_side) part
		where c.relhasrules or c.relrowsecurity and row_security_active(c.oid)
			or c.relhastriggers and (is_side or ` + hasBeforeTrigger + `)
			or $2 and exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
				and (is_side or attnotnull or atthasdef) and not columns ? attname::text))`

// queueCustomised tells verdict whether the tables need a careful write. Staging copies never do.
func (t *target) queueCustomised(tx *transaction, at *relational.Checkpoint, tables []table, verdict func(customised bool) error) {
	columns := make(map[string][]string, len(tables))
	for _, table := range tables {
		columns[table.identifier()] = table.columnNames()
	}
	tx.queue(selectCustomised, jsonText(columns), tables[0].Mode == connector.Synchronized, tables[0].identifier()).QueryRow(func(row pgx.Row) error {
		var customised bool
		if err := row.Scan(&customised); err != nil {
			return err
		}
		return verdict(customised && !at.Staged())
	})
}

// refusal returns the reason if err is about the rows: bad data, a constraint, a size limit, a policy, a trigger's exception,
// a write that had no effect, or two keys that are equal only to the server, such as 0 and -0. Otherwise it returns "".
func refusal(err error) string {
	if hidden, ok := errors.AsType[hiddenWrite](err); ok {
		return hidden.Error()
	}
	said := serverError(err)
	inClass := func(class string) bool { return strings.HasPrefix(said.Code, class) }
	byUser := said.Routine == "exec_stmt_raise" || said.Routine == "ExecWithCheckOptions"
	if said.SeverityUnlocalized == "FATAL" || !byUser && !slices.ContainsFunc([]string{"21", "22", "23", "54", "P0"}, inClass) {
		return ""
	}
	return fmt.Sprintf("%s (SQLSTATE %s)", said.Message, said.Code)
}
