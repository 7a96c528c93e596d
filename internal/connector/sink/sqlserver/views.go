package sqlserver

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// SQL Server allows dropping a column that a view uses, unless the view is schema-bound. The view then fails. A view that selects
// * returns the wrong columns.

// mayViewDefinitions is 1 if the user sees all of the database's catalog. Otherwise views and policies are left out without an error.
const mayViewDefinitions = `has_perms_by_name(quotename(db_name()), 'DATABASE', 'VIEW DEFINITION')`

const selectViews = `set lock_timeout 5000;
select 'view', schema_name(v.schema_id), v.name,
  has_perms_by_name(quotename(schema_name(v.schema_id)) + '.' + quotename(v.name), 'OBJECT', 'ALTER'), user_name()
from sys.dm_sql_referencing_entities(@table, 'OBJECT') r
join sys.views v on v.object_id = r.referencing_id
where objectproperty(v.object_id, 'IsSchemaBound') = 0
order by v.object_id;
if ` + mayViewDefinitions + ` = 0 select 'unseen', user_name();`

const selectViewColumns = `set lock_timeout 5000;
select distinct 'uses', v.name, quotename(c.referenced_minor_name), objectproperty(v.object_id, 'IsSchemaBound')
from sys.dm_sql_referencing_entities(@table, 'OBJECT') r
join sys.views v on v.object_id = r.referencing_id
cross apply sys.dm_sql_referenced_entities(quotename(schema_name(v.schema_id)) + '.' + quotename(v.name), 'OBJECT') c
where c.referenced_id = object_id(@table) and c.referenced_minor_id > 0 and c.is_select_all = 0;`

const refreshView = `begin try
exec sp_refreshview %s;
end try
begin catch
declare @reason nvarchar(2048) = replace(concat(%s, error_message()), '%%', '%%%%');
throw %d, @reason, 1;
end catch;`

// refreshViews has the views on a table take up its new columns, and fails the script if one cannot.
func (e *editor) refreshViews(ctx context.Context, edit relational.Edit) error {
	table := e.tables[edit.Index]
	if edit.Found == nil || !edit.Foreign && !e.ownShape(edit).changes(table, edit).any {
		return nil
	}
	rows, err := request(ctx, e.at.target.pool, selectViews, text("table", table.identifier()))
	for _, row := range rows {
		if row[0] == "view" && isSet(row[3]) {
			name := quote(row[1], row[2])
			e.script.addNested(fmt.Sprintf(refreshView, literal(name), literal("View "+name+" would break: "), errorBrokenView))
		}
	}
	return err
}

// viewObstacles is for a table that loses a column. It names the permissions without which a view might not be refreshed.
func (e *editor) viewObstacles(ctx context.Context, t table) (obstacles []string, err error) {
	rows, err := request(ctx, e.at.target.pool, selectViews, text("table", t.identifier()))
	for _, row := range rows {
		switch {
		case row[0] == "unseen":
			obstacles = append(obstacles, fmt.Sprintf(
				"the columns of table %q change, and Sluice may not look for the views that this would break; run: grant view definition to %s", t.name, quote(row[1])))
		case !isSet(row[3]):
			obstacles = append(obstacles, fmt.Sprintf(
				"the columns of table %q change, and Sluice may not refresh a view on it; run: grant alter on %s to %s", t.name, quote(row[1], row[2]), quote(row[4])))
		}
	}
	return obstacles, err
}

// viewsThatBreak names the views that would fail a script with these changes.
func (e *editor) viewsThatBreak(ctx context.Context, t table, changes columnChanges) (obstacles []string, err error) {
	rows, err := request(ctx, e.at.target.pool, selectViewColumns, text("table", t.identifier()))
	if hasError(err, errorUnboundView) {
		return []string{blocked(t, "a view on it is broken: "+message(err))}, nil
	}
	for _, row := range rows {
		columns := changes.gone
		if isSet(row[3]) {
			columns = changes.dropped
		}
		obstacles = append(obstacles, blockedBy(t, []dependent{{name: "view " + row[1], expression: row[2]}}, columns)...)
	}
	return obstacles, err
}
