package sqlserver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// columnOrdinal stands in for a text in a side table's key. No collation tells
// "a" from "a ", and a key has room for 900 bytes only.
const columnOrdinal = "Ordinal"

// table is one of a container's tables as it should be, and the SQL that writes to it.
type table struct {
	described relational.Table
	schema    string
	// name is the table's own, or its staging copy's.
	name    string
	staging string
	columns []column
	key     []string
	// nullKeys is set if the key takes null.
	nullKeys bool
}

type column struct {
	name       string
	columnType columnType
	notNull    bool
	// collation is "" for the database's.
	collation string
	builtin   bool
	inKey     bool
}

// nullInEventLogs lists the built-in columns that an event may leave empty.
var nullInEventLogs = []string{
	connector.ColumnPersistVersion, connector.ColumnPersistHash, connector.ColumnOriginEntityCode, connector.ColumnEntityType,
}

func (t *target) tables(container connector.Container) ([]table, error) {
	var tables []table
	for _, described := range relational.Tables(container) {
		next := table{described: described, schema: t.schema, name: described.Name, staging: described.Part.Staging(container.Name), key: described.Key}
		columns := described.Columns
		isSide := described.Part != relational.Records
		if i := slices.IndexFunc(columns, func(c connector.Column) bool { return c.Key && c.Type == value.Text }); i >= 0 && isSide {
			next.key = append(slices.DeleteFunc(slices.Clone(next.key), func(name string) bool { return name == columns[i].Name }), columnOrdinal)
			columns = append(slices.Clone(columns), connector.Column{Name: columnOrdinal, Type: value.Integer, Builtin: true})
		}
		for _, c := range columns {
			columnType, err := storedType(c)
			if err != nil {
				return nil, err
			}
			made := column{name: c.Name, columnType: columnType, builtin: c.Builtin, inKey: slices.Contains(next.key, c.Name)}
			made.notNull = made.inKey || c.Builtin && (container.Mode != connector.EventLog || !slices.Contains(nullInEventLogs, c.Name))
			if made.inKey && columnType.isText() {
				made.collation = keyCollation
			}
			next.columns = append(next.columns, made)
		}
		tables = append(tables, next)
	}
	return tables, nil
}

// named returns a table of which only the name matters.
func (t *target) named(name string) table { return table{schema: t.schema, name: name} }

func (t table) stagingCopy() table {
	t.name = t.staging
	return t
}

func (t table) identifier() string { return quote(t.schema, t.name) }

func (t table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, column := range t.columns {
		names[i] = column.name
	}
	return names
}

func (t table) named(names []string) []column {
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i] = t.columns[slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })]
	}
	return columns
}

// changes is relational.Table.Changes with each row's Ordinal, if the table has that column.
func (t table) changes(rows []connector.Row) relational.Changes {
	if len(t.columns) == len(t.described.Columns) {
		return t.described.Changes(rows)
	}
	var keyColumns []int
	for _, name := range t.key[:len(t.key)-1] {
		keyColumns = append(keyColumns, slices.Index(t.columnNames(), name))
	}
	changes, ordinal := t.described.Changes(rows), 0
	for i, row := range changes.Rows {
		if i == 0 || slices.ContainsFunc(keyColumns, func(k int) bool { return row[k] != changes.Rows[i-1][k] }) {
			ordinal = 0
		}
		changes.Rows[i] = append(row, value.Of(strconv.Itoa(ordinal)))
		ordinal++
	}
	return changes
}

func (c column) definition() string {
	definition := quote(c.name) + " " + c.columnType.String()
	if c.collation != "" {
		definition += " collate " + c.collation
	}
	if c.notNull {
		return definition + " not null"
	}
	return definition + " null"
}

func definitions(columns []column) string {
	lines := make([]string, len(columns))
	for i, column := range columns {
		lines[i] = "\n  " + column.definition()
	}
	return strings.Join(lines, ",")
}

func (t table) createSQL() string {
	if len(t.key) == 0 {
		return fmt.Sprintf("create table %s (%s);", t.identifier(), definitions(t.columns))
	}
	return fmt.Sprintf("create table %s (%s,\n  %s);", t.identifier(), definitions(t.columns), t.keyConstraint())
}

// matches compares columns of the aliases "existing" and "given".
func (t table) matches(names []string) string {
	var conditions []string
	for _, c := range t.named(names) {
		condition := fmt.Sprintf("existing.%[1]s = given.%[1]s", quote(c.name))
		if c.collation != "" { // What OPENJSON reads has the database's.
			condition += " collate " + c.collation
		}
		if t.nullKeys {
			condition = fmt.Sprintf("(%s or existing.%[2]s is null and given.%[2]s is null)", condition, quote(c.name))
		}
		conditions = append(conditions, condition)
	}
	return strings.Join(conditions, " and ")
}

// insertSQL inserts the rows of source, which has the table's columns.
func (t table) insertSQL(source string) string {
	return fmt.Sprintf("insert into %s (%[2]s)\nselect %[2]s\nfrom %s as given", t.identifier(), quoteAll(t.columnNames()), source)
}

// sameRow returns the condition that "existing" and "given" are the same row. In a side table it compares the text and not
// Ordinal, which may change.
func (t table) sameRow() string {
	var conditions []string
	for _, c := range t.named(t.described.Key) {
		if c.inKey {
			conditions = append(conditions, t.matches([]string{c.name}))
		} else {
			conditions = append(conditions, fmt.Sprintf("existing.%[1]s = given.%[1]s collate %[2]s and datalength(existing.%[1]s) = datalength(given.%[1]s)",
				quote(c.name), keyCollation))
		}
	}
	return strings.Join(conditions, " and ")
}

// insertNewSQL is insertSQL for the rows that the table does not hold yet.
func (t table) insertNewSQL(source string) string {
	if len(t.key) == 0 {
		return t.insertSQL(source)
	}
	return fmt.Sprintf("%s\nwhere not exists (select 1 from %s as existing where %s)", t.insertSQL(source), t.identifier(), t.sameRow())
}

// upsertSQL also updates the rows that the table holds. MERGE would do both, but has too many known defects.
// SQL Server checks unique indexes at the end of a statement, so rows can exchange values in the one update.
func (t table) upsertSQL(source string) string {
	var assignments []string
	for _, name := range t.columnNames() {
		if !slices.Contains(t.described.Key, name) {
			assignments = append(assignments, fmt.Sprintf("%[1]s = given.%[1]s", quote(name)))
		}
	}
	if len(assignments) == 0 {
		return t.insertNewSQL(source)
	}
	return fmt.Sprintf("update existing set %s\nfrom %s as existing join %s as given on %s;\n%s",
		strings.Join(assignments, ", "), t.identifier(), source, t.sameRow(), t.insertNewSQL(source))
}
