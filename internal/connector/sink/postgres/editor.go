package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// editor is the relational.Editor of one transaction.
type editor struct {
	target    *target
	tx        *transaction
	container connector.Container
	tables    []table
	// shapes caches each table's shape as it was first read. A nil entry means that the name is free.
	shapes map[string]*shape
}

func (e *editor) readTables(ctx context.Context) (err error) {
	// Values that change their type must not depend on the server's time zone or style of dates.
	e.tx.queue("select set_config('timezone', 'UTC', true), set_config('datestyle', 'ISO', true)")
	e.tables, err = e.target.tables(e.container)
	if err != nil {
		return err
	}
	shapes, err := readShapes(ctx, e.tx, e.tables...)
	for i, table := range e.tables {
		e.shapes[table.Name] = shapes[i]
	}
	return err
}

func (e *editor) table(name string) table {
	if i := slices.IndexFunc(e.tables, func(t table) bool { return t.Name == name }); i >= 0 {
		return e.tables[i]
	}
	return e.target.named(name)
}

func (e *editor) Columns(i int) []string { return e.tables[i].columnNames() }

func (e *editor) Find(ctx context.Context, name string) (*relational.Found, error) {
	if _, read := e.shapes[name]; !read {
		shapes, err := readShapes(ctx, e.tx, e.table(name))
		if err != nil {
			return nil, err
		}
		e.shapes[name] = shapes[0]
	}
	if e.shapes[name] == nil {
		return nil, nil
	}
	return e.shapes[name].found(e.table(name)), nil
}

// NameIsTaken also looks at types, because each table has a type of the same name.
func (e *editor) NameIsTaken(ctx context.Context, name string) (bool, error) {
	return e.tx.ask(ctx, "select to_regclass($1) is not null or to_regtype($1) is not null", quote(e.target.schema, name))
}

func (e *editor) HasRows(ctx context.Context, name string) (bool, error) {
	if hasRows, err := e.tx.ask(ctx, fmt.Sprintf("select exists (select from %s)", e.table(name).identifier())); hasRows || err != nil {
		return hasRows, err
	}
	return hidesRows(ctx, e.tx, e.table(name))
}

// CountRows returns 0 for a table that Sluice's user may not read. Obstacles names it.
func (e *editor) CountRows(ctx context.Context, name string) (rows int64, err error) {
	err = e.tx.try(ctx, func() error {
		e.tx.queue("select count(*) from " + e.table(name).identifier()).QueryRow(func(row pgx.Row) error { return row.Scan(&rows) })
		return e.tx.flush(ctx)
	})
	if serverError(err).Code == codeNoPrivilege {
		return 0, nil
	}
	return rows, err
}

func (e *editor) Obstacles(ctx context.Context, edit relational.Edit) ([]string, error) {
	table, from := e.table(edit.Name), e.shapes[edit.Name]
	var obstacles []string
	if edit.Index >= 0 {
		obstacles = from.blockingDependents(table, edit)
	}
	var obstacle string
	var err error
	switch {
	case edit.Appends:
		obstacle, err = alteredColumn(ctx, e.tx, table, from, edit)
		if obstacle != "" {
			obstacle = fmt.Sprintf("column %q of table %q holds earlier events that do not fit in %s; export the field under a new name, or turn keep_history off",
				obstacle, table.Name, table.typeOf(obstacle))
		}
	case edit.Foreign:
		obstacle, err = e.takeOverObstacle(ctx, table, from)
	case edit.Index < 0:
		if len(from.Children) > 0 {
			obstacle = blocked(table.Name, "it is to go, and "+strings.Join(from.Children, ", ")+" refers to it")
		}
	default:
		err = requireAllRowsVisible(ctx, e.tx, table)
	}
	if hidden, ok := errors.AsType[hiddenWrite](err); ok {
		obstacle, err = hidden.Error(), nil
	}
	if obstacle != "" {
		obstacles = append(obstacles, obstacle)
	}
	return obstacles, err
}

func (e *editor) RenameColumn(name string, rename relational.Rename) {
	e.table(name).queueRename(e.tx, rename)
}

func (e *editor) Clear(ctx context.Context, edit relational.Edit, method relational.Method) (err error) {
	table, from := e.tables[edit.Index], e.shapes[edit.Name]
	switch {
	case from == nil:
		if method == relational.InPlace {
			table, err = table.toLoad(ctx, e.tx)
		}
		e.tx.queue(table.createSQL())
		return err
	case from.Referenced: // Delete, as a referenced table cannot be truncated.
		if _, err := deleteSurely(ctx, e.tx, table, "true", nil); err != nil {
			return asFault(err)
		}
	default:
		e.tx.queue("truncate " + table.identifier())
	}
	return e.Reshape(ctx, edit)
}

func (e *editor) Reshape(ctx context.Context, edit relational.Edit) error {
	return keepingVisible(ctx, e.tx, e.tables[edit.Index], func() error {
		_, err := reshape(ctx, e.tx, e.tables[edit.Index], e.shapes[edit.Name], edit)
		return err
	})
}

func (e *editor) CreateStaging(ctx context.Context, edit relational.Edit) error {
	if edit.Partial && edit.Part == relational.Records {
		if err := createFillTable(ctx, e.tx, e.tables[edit.Index], edit.Added); err != nil {
			return err
		}
	}
	return createStaging(ctx, e.tx, e.tables[edit.Index], e.shapes[edit.Name], edit)
}

func (e *editor) Promote(ctx context.Context, edit relational.Edit) error {
	table, from := e.tables[edit.Index], e.shapes[edit.Name]
	staged, err := readShapes(ctx, e.tx, table.stagingCopy())
	if err != nil {
		return err
	}
	table.nullKeys = staged[0] != nil && staged[0].KeyTakesNull
	if from == nil {
		table.queueCreate(e.tx)
		e.tx.queue(table.insertSQL(table.stagingCopy().selectSQL()))
		return nil
	}
	return keepingVisible(ctx, e.tx, table, func() error { return asFault(promote(ctx, e.tx, table, from, edit)) })
}

func (e *editor) Extend(ctx context.Context, edit relational.Edit) error {
	table, from := e.tables[edit.Index], e.shapes[edit.Name]
	column, err := alteredColumn(ctx, e.tx, table, from, edit)
	if err != nil {
		return asFault(err)
	}
	if column != "" {
		return relational.CannotWiden(table.Name, column, table.typeOf(column).String())
	}
	actions, _ := columnActions(table, from, edit)
	return keepingVisible(ctx, e.tx, table, func() error {
		table.queueAlter(e.tx, actions)
		return explainDependents(e.tx.flush(ctx), table.Name)
	})
}

func (e *editor) DropStaging() {
	for _, name := range append(relational.StagingTables(e.container.Name), fillTableName(e.container.Name)) {
		e.tx.queue("drop table if exists " + quote(e.target.schema, name))
	}
}

func (e *editor) DropTable(ctx context.Context, name string) error {
	e.tx.queue("drop table " + quote(e.target.schema, name))
	return explainDependents(e.tx.flush(ctx), name)
}

func (e *editor) Save(next relational.Checkpoint) {
	if next.Method == relational.Patching {
		next.Tables = append(next.Tables, fillTableName(e.container.Name))
	}
	e.target.queueSave(e.tx, e.container, next)
}
