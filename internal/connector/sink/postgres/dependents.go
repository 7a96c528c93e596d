package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// dependent is a view, an index, a constraint or the like that a user has built on some of a table's columns.
type dependent struct {
	// Name is as PostgreSQL describes it: "index by_name".
	Name string
	// IsFixed says that it keeps its columns from being dropped or retyped. IsReference marks a foreign key that points to them.
	IsFixed, IsReference bool
	Columns              []string
}

// selectDependents selects the dependents of the table c as JSON. It skips the primary key k, which is Sluice's. Before
// PostgreSQL 15, pg_depend lists a generated column itself; since then it lists the column's expression.
const selectDependents = `(
	select json_agg(used order by name) from (
		select case when r.oid is not null then pg_describe_object(d.refclassid, r.ev_class, 0)
				when e.oid is not null then pg_describe_object(d.refclassid, e.adrelid, e.adnum)
				else pg_describe_object(d.classid, d.objid, d.objsubid) end as name,
			bool_or(d.classid not in ('pg_class'::regclass, 'pg_constraint'::regclass) or d.objsubid > 0) as isfixed,
			bool_or(f.oid is not null) as isreference, array_agg(attname) as columns
		from pg_depend d
		join pg_attribute on attrelid = d.refobjid and attnum = d.refobjsubid
		left join pg_rewrite r on d.classid = 'pg_rewrite'::regclass and r.oid = d.objid
		left join pg_attrdef e on d.classid = 'pg_attrdef'::regclass and e.oid = d.objid
		left join pg_constraint f on d.classid = 'pg_constraint'::regclass and f.oid = d.objid and f.confrelid = c.oid and f.conrelid <> c.oid
		where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid and (d.classid, d.objid) is distinct from ('pg_constraint'::regclass::oid, k.oid)
			and (d.deptype = 'n' or d.classid in ('pg_class'::regclass, 'pg_constraint'::regclass))
		group by 1) used)`

// changedColumns returns the columns that reshape would drop, and those that it would give another type.
func (s *shape) changedColumns(t table, edit relational.Edit) (dropped, retyped []string) {
	names := t.columnNames()
	for _, column := range s.Columns {
		switch wanted := slices.Index(names, column.Name); {
		case !edit.Owns(column.Name), edit.NewName(column.Name) != "":
		case wanted < 0 && !edit.Appends:
			dropped = append(dropped, column.Name)
		case wanted >= 0 && t.types[wanted].String() != column.Type:
			retyped = append(retyped, column.Name)
		}
	}
	return dropped, retyped
}

func (d dependent) firstOf(columns []string) (column string, found bool) {
	if i := slices.IndexFunc(columns, func(name string) bool { return slices.Contains(d.Columns, name) }); i >= 0 {
		return columns[i], true
	}
	return "", false
}

// blockingDependents names the objects that block a reshape. That includes an index or a constraint that covers both a dropped
// column and one that stays, which PostgreSQL would drop silently.
func (s *shape) blockingDependents(t table, edit relational.Edit) (obstacles []string) {
	dropped, retyped := s.changedColumns(t, edit)
	for _, d := range s.Dependents {
		stays := slices.ContainsFunc(d.Columns, func(name string) bool { return !slices.Contains(dropped, name) })
		if column, found := d.firstOf(dropped); found && (d.IsFixed || d.IsReference || stays) {
			obstacles = append(obstacles, blocked(t.live, d.Name+" uses the column "+quote(column)+", which is to go"))
		} else if column, found := d.firstOf(retyped); found && d.IsFixed {
			obstacles = append(obstacles, blocked(t.live, d.Name+" uses the column "+quote(column)+", which is to change its type"))
		}
	}
	return obstacles
}

// explainRetyping names what may not suit a column's new type, such as an index on an expression. The server's error does not.
func (s *shape) explainRetyping(err error, t table, edit relational.Edit) error {
	pgErr := serverError(err)
	if !strings.HasPrefix(pgErr.Code, "42") || pgErr.Code == codeNoPrivilege {
		return err
	}
	_, retyped := s.changedColumns(t, edit)
	var names []string
	for _, d := range s.Dependents {
		if column, found := d.firstOf(retyped); found {
			names = append(names, d.Name+" uses the column "+quote(column))
		}
	}
	if names == nil {
		return err
	}
	return fault.Conflict("%s", blocked(t.live, pgErr.Message+" ("+strings.Join(names, "; ")+")"))
}

// explainDependents names the views and other objects that stand in the way of a change to a table.
func explainDependents(err error, table string) error {
	pgErr := serverError(err)
	if pgErr.Code != codeDependentObjects && pgErr.Code != codeNotSupported {
		return err
	}
	return fault.Conflict("%s", blocked(table, pgErr.Message+" ("+strings.ReplaceAll(pgErr.Detail, "\n", "; ")+")"))
}

func blocked(table, cause string) string {
	return fmt.Sprintf("table %q cannot be changed: %s; drop or change what depends on it", table, cause)
}
