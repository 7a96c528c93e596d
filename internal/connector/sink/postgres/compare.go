package postgres

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// readSettings fix the text format of values. They also force reads to use the primary keys: a table that has just been loaded
// has no statistics, and would be scanned for each page.
const readSettings = `select set_config('timezone', 'UTC', true), set_config('datestyle', 'ISO', true),
	set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`

// read runs work on a container that is still its owner's. It leaves the checkpoint unlocked.
func (t *target) read(ctx context.Context, container connector.Container, work func(*transaction, []table) error) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	err = t.transact(ctx, func(tx *transaction) error {
		tx.queue(readSettings)
		tx.queue(t.checkpointSQL(selectCheckpoint), container.Name, t.schema).QueryRow(func(row pgx.Row) error {
			var at relational.Checkpoint
			if err := scanCheckpoint(row, &at); err != nil {
				return err
			}
			return at.Holds(container)
		})
		return work(tx, tables)
	})
	if serverError(err).Code == codeUnknownTable {
		return connector.ErrLost
	}
	return err
}

// Compare implements connector.Comparer.
func (t *target) Compare(ctx context.Context, container connector.Container, rows []connector.Row) ([]connector.Difference, error) {
	comparison := relational.NewComparison(rows)
	keys := "{" + strings.Join(comparison.Keys(), ",") + "}"
	err := t.read(ctx, container, func(tx *transaction, tables []table) error {
		for _, table := range tables {
			stored := func(column int, text string) string { return table.types[column].input(text) }
			tx.queue(table.heldSQL(), keys).Query(func(held pgx.Rows) error {
				return comparison.Table(table.Table, stored, func(see func(relational.Cells)) error {
					for held.Next() {
						see(table.respell(held.RawValues()))
					}
					return held.Err()
				})
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return comparison.Differences(), nil
}

// heldSQL selects the rows of some records as relational.Cells.
func (t table) heldSQL() string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = quote(column.Name)
		if t.types[i].base == "boolean" {
			columns[i] += "::text"
		}
	}
	return fmt.Sprintf("select %s from %s where %s = any($1::uuid[])", strings.Join(columns, ", "), t.identifier(), quote(t.Key[0]))
}

// respell rewrites UTC times in place to Sluice's canonical text, which saves parsing them. Other times are left to be parsed.
func (t table) respell(cells relational.Cells) relational.Cells {
	const day = len(time.DateOnly)
	for i, cell := range cells {
		if t.types[i].base == typeTimestampTZ && len(cell) > day && cell[day] == ' ' && bytes.HasSuffix(cell, []byte("+00")) {
			cell[day], cells[i] = 'T', append(cell[:len(cell)-len("+00")], 'Z')
		}
	}
	return cells
}

// Keys implements connector.Comparer. Side tables count, as they may have rows of a record that has none.
func (t *target) Keys(ctx context.Context, container connector.Container, after string, limit int) (keys []string, next string, err error) {
	comparison, first := ">", after == ""
	if first {
		comparison, after = ">=", "00000000-0000-0000-0000-000000000000"
	}
	err = t.read(ctx, container, func(tx *transaction, tables []table) error {
		pages := make([]string, len(tables))
		for i, table := range tables {
			if first { // A row that cannot be seen may be one too many.
				if err := requireAllRowsVisible(ctx, tx, table); err != nil {
					return asFault(err)
				}
			}
			pages[i] = fmt.Sprintf("(select distinct %[1]s as id from %[2]s where %[1]s %[3]s $1::uuid order by 1 limit %[4]d)",
				quote(table.Key[0]), table.identifier(), comparison, limit)
		}
		tx.queue(fmt.Sprintf("select id from (%s) ids order by id limit %d", strings.Join(pages, " union "), limit), after).Query(func(rows pgx.Rows) error {
			for rows.Next() {
				keys = append(keys, string(rows.RawValues()[0]))
			}
			return rows.Err()
		})
		return nil
	})
	keys, next = relational.KeyPage(keys, limit)
	return keys, next, err
}
