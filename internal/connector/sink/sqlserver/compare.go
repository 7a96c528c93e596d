package sqlserver

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// read runs work on a container that is still its owner's.
func (t *target) read(ctx context.Context, container connector.Container, work func([]table) error) error {
	tables, err := t.tables(container)
	if err != nil {
		return err
	}
	return retry(ctx, func() error {
		at, err := t.readState(ctx, container)
		if err != nil {
			return err
		}
		if err := at.Holds(container); err != nil {
			return err
		}
		return work(tables)
	})
}

// Compare implements connector.Comparer.
func (t *target) Compare(ctx context.Context, container connector.Container, rows []connector.Row) (differences []connector.Difference, err error) {
	err = t.read(ctx, container, func(tables []table) error {
		comparison := relational.NewComparison(rows)
		keys, _ := json.Marshal(comparison.Keys()) // Strings always encode.
		for _, table := range tables {
			stored := func(column int, text string) string { return table.columns[column].columnType.input(text) }
			err := comparison.Table(table.described, stored, func(see func(relational.Cells)) error {
				cells := make(relational.Cells, len(table.described.Columns))
				return scan(ctx, t.pool, table.heldSQL(), []any{text("keys", string(keys))}, func(fields []sql.NullString) {
					for i, field := range fields {
						cells[i] = nil
						if field.Valid {
							cells[i] = []byte(field.String)
						}
					}
					see(cells)
				})
			})
			if err != nil {
				return err
			}
		}
		differences = comparison.Differences()
		return nil
	})
	return differences, err
}

// heldSQL selects the rows of some records as relational.Cells, without Ordinal. OPENJSON
// gives no estimate of its rows, so the join is told to seek.
func (t table) heldSQL() string {
	columns := make([]string, len(t.described.Columns))
	for i, column := range t.columns[:len(columns)] {
		columns[i] = "existing." + quote(column.name)
		switch column.columnType.base {
		case typeGUID:
			columns[i] = guidText(columns[i])
		case typeDate:
			columns[i] = "convert(char(10), " + columns[i] + ", 23)"
		}
	}
	return fmt.Sprintf("set lock_timeout 5000;\nselect %s\nfrom openjson(@keys) with (id uniqueidentifier '$') as given\njoin %s as existing on existing.%s = given.id\noption (loop join, force order);",
		strings.Join(columns, ", "), t.identifier(), quote(t.key[0]))
}

func guidText(column string) string { return "lower(convert(char(36), " + column + "))" }

// Keys implements connector.Comparer. Side tables count, as they may have rows of a record that has none.
func (t *target) Keys(ctx context.Context, container connector.Container, after string, limit int) (keys []string, next string, err error) {
	comparison, first := ">", after == ""
	if first {
		comparison, after = ">=", "00000000-0000-0000-0000-000000000000"
	}
	err = t.read(ctx, container, func(tables []table) error {
		pages := make([]string, len(tables))
		for i, table := range tables {
			if first { // A row that cannot be seen may be one too many.
				if err := t.requireAllRowsVisible(ctx, table); err != nil {
					return err
				}
			}
			pages[i] = fmt.Sprintf("\n  select id from (select distinct top (%[4]d) %[1]s as id from %[2]s where %[1]s %[3]s @from order by %[1]s) as page",
				quote(table.key[0]), table.identifier(), comparison, limit)
		}
		keys = nil
		script := fmt.Sprintf("set lock_timeout 5000;\ndeclare @from uniqueidentifier = convert(char(36), @after);\nselect top (%d) %s from (%s) as ids order by ids.id;",
			limit, guidText("ids.id"), strings.Join(pages, "\n  union"))
		return scan(ctx, t.pool, script, []any{text("after", after)}, func(fields []sql.NullString) { keys = append(keys, fields[0].String) })
	})
	keys, next = relational.KeyPage(keys, limit)
	return keys, next, err
}
