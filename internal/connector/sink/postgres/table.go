package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// table is one of a container's tables as it should be, and the SQL that writes to it.
type table struct {
	relational.Table
	// Key is the primary key constraint's columns. It is nil while a table is loaded without one. Table.Key still identifies the
	// rows.
	Key    []string
	schema string
	// live is the table's own name, and staging that of its staging copy. Table.Name is one of the two.
	live, staging string
	// container names the table of the records.
	container string
	types     []columnType
	// nullKeys is set if the key takes null.
	nullKeys bool
}

func (t *target) tables(container connector.Container) ([]table, error) {
	var tables []table
	for _, described := range relational.Tables(container) {
		next := table{
			Table: described, Key: described.Key, schema: t.schema, container: container.Name,
			live: described.Name, staging: described.Part.Staging(container.Name),
		}
		for _, column := range described.Columns {
			columnType, err := typeOf(column)
			if err != nil {
				return nil, err
			}
			next.types = append(next.types, columnType)
		}
		tables = append(tables, next)
	}
	return tables, nil
}

// named returns a table of which only the name matters.
func (t *target) named(name string) table {
	return table{Table: relational.Table{Name: name}, schema: t.schema, live: name}
}

func (t table) stagingCopy() table {
	t.Name = t.staging
	return t
}

// whileLoading returns the table without its primary key, if that is Id or EventId, which never repeat in a load. Building the
// index at the end is much faster than inserting each row into it.
func (t table) whileLoading() table {
	if t.Part == relational.Records && !slices.ContainsFunc(t.Columns, func(c connector.Column) bool { return c.Key && !c.Builtin }) {
		t.Key = nil
	}
	return t
}

// toLoad is whileLoading for a table that is about to be created. If the database has a publication, the table keeps its key:
// subscribers identify rows by it, and PostgreSQL refuses deletes without one.
func (t table) toLoad(ctx context.Context, tx *transaction) (table, error) {
	if published, err := tx.ask(ctx, "select exists (select from pg_publication)"); published || err != nil {
		return t, err
	}
	return t.whileLoading(), nil
}

func (t table) addKeySQL() string {
	if t.nullKeys {
		return t.addNullKeySQL()
	}
	return fmt.Sprintf("alter table %s add primary key (%s)", t.identifier(), quoteAll(t.Key))
}

func quote(name ...string) string { return pgx.Identifier(name).Sanitize() }

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, ", ")
}

func (t table) identifier() string { return quote(t.schema, t.Name) }

func (t table) columnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

func (t table) columnDefinitions() string {
	definitions := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		definitions[i] = quote(column.Name) + " " + t.types[i].String()
	}
	return strings.Join(definitions, ", ")
}

func (t table) createSQL() string {
	if len(t.Key) == 0 {
		return fmt.Sprintf("create table %s (%s)", t.identifier(), t.columnDefinitions())
	}
	return fmt.Sprintf("create table %s (%s, primary key (%s))", t.identifier(), t.columnDefinitions(), quoteAll(t.Key))
}

// insertSQL inserts the rows of a query.
func (t table) insertSQL(query string) string {
	return fmt.Sprintf("insert into %s (%s) %s", t.identifier(), quoteAll(t.columnNames()), query)
}

func (t table) selectSQL() string {
	return fmt.Sprintf("select %s from %s", quoteAll(t.columnNames()), t.identifier())
}

// upsertSQL is insertSQL for keys that may be there: a record is replaced, and an event is left as it is.
func (t table) upsertSQL(query string) string {
	if len(t.Key) == 0 {
		return t.insertSQL(query)
	}
	var assignments []string
	for _, name := range t.columnNames() {
		if !slices.Contains(t.Key, name) {
			assignments = append(assignments, quote(name)+" = excluded."+quote(name))
		}
	}
	action := "nothing"
	if t.Mode == connector.Synchronized && len(assignments) > 0 {
		action = "update set " + strings.Join(assignments, ", ")
	}
	// The alias keeps a table named "excluded" apart from the proposed row.
	return fmt.Sprintf("insert into %s as existing (%s) %s on conflict (%s) do %s",
		t.identifier(), quoteAll(t.columnNames()), query, quoteAll(t.Key), action)
}

func (t table) typeOf(column string) columnType {
	return t.types[slices.IndexFunc(t.Columns, func(c connector.Column) bool { return c.Name == column })]
}

// deletedKeys returns a query that yields a deletion's keys.
func (t table) deletedKeys(args *arguments, deletion relational.Deletion) string {
	types := make([]columnType, len(deletion.Columns))
	for i, name := range deletion.Columns {
		types[i] = t.typeOf(name)
	}
	// Skip keys that do not fit the columns. They cannot be in the table, and if truncated they could match another row.
	return args.unnest(types, slices.DeleteFunc(slices.Clone(deletion.Keys), func(key []value.Value) bool {
		return !slices.EqualFunc(types, key, func(t columnType, v value.Value) bool { return !v.Present || t.holdsKey(v.Text) })
	}))
}

func (t table) queueDeletions(tx *transaction, deletions []relational.Deletion) {
	for _, deletion := range deletions {
		var args arguments
		condition := t.isDeleted(&args, deletion)
		tx.queue(fmt.Sprintf("delete from %s where %s", t.identifier(), condition), args...)
	}
}

// queueChanges applies rows with statements that need no round trip of their own.
func (t table) queueChanges(tx *transaction, changes relational.Changes) {
	t.queueDeletions(tx, changes.Deletions)
	if len(changes.Rows) > 0 {
		var args arguments
		query := args.unnest(t.types, changes.Rows)
		tx.queue(t.upsertSQL(query), args...)
	}
}

// arguments are the parameters of one statement.
type arguments []any

// unnest adds an array for each column, and returns a query that yields the rows.
func (a *arguments) unnest(types []columnType, rows [][]value.Value) string {
	calls := make([]string, len(types))
	for i, columnType := range types {
		array := make([]pgtype.Text, len(rows))
		for j, row := range rows {
			array[j] = pgtype.Text{String: columnType.input(row[i].Text), Valid: row[i].Present}
		}
		*a = append(*a, array)
		calls[i] = fmt.Sprintf("unnest($%d::%s[])", len(*a), columnType.base)
	}
	return "select " + strings.Join(calls, ", ")
}

// source is a query that yields rows with a table's columns.
type source struct {
	// from can follow FROM, and has the alias "given".
	from string
	args arguments
}

func (t table) sourceOf(rows [][]value.Value) (s source) {
	s.from = fmt.Sprintf("(%s) given (%s)", s.args.unnest(t.types, rows), quoteAll(t.columnNames()))
	return s
}

// each fills in a format with each quoted name, and joins the results.
func each(names []string, format, separator string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, quote(name))
	}
	return strings.Join(parts, separator)
}

// sameKey compares the aliases "existing" and "given".
func (t table) sameKey() string {
	if t.nullKeys {
		return each(t.Table.Key, fmt.Sprintf(sameOrNull, "existing.%[1]s", "given.%[1]s"), " and ")
	}
	return each(t.Table.Key, "existing.%[1]s = given.%[1]s", " and ")
}
