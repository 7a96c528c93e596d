package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// relation is what the catalog says of a table.
type relation struct {
	tableName
	OID                             uint32
	Partitioned, Logged, Selectable bool
	Columns                         []column
	// Key is the index that is the replica identity, or else the primary key.
	Key []string
	// Identity is the columns whose old values the log has, for every row that the table
	// can come to hold. If there are none, PostgreSQL refuses the updates that it is asked to publish.
	Identity []string
	// Deferrable lists the columns of each unique index that may hold a key twice for a while.
	Deferrable [][]string
}

type column struct {
	Name               string
	NotNull, Generated bool
}

// A partition that is added later has the default identity, so a partitioned
// table can count only on its primary key, and on that only where every leaf agrees.
// From version 18 on, an identity with an unpublished generated column is as bad as none.
const describeTables = `
	with chosen as (
		select c.*, n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.relkind in ('r', 'p') and (n.nspname, c.relname) in (select * from unnest($1::name[], $2::name[]))
	), part as (
		select oid as root, oid from chosen
		union select c.oid, t.relid from chosen c, pg_partition_tree(c.oid) t where t.isleaf
	), unique_index as (
		select i.*, array(
			select attname::text from unnest(i.indkey::int2[]) with ordinality k (attnum, place)
			join pg_attribute a on a.attrelid = i.indrelid and a.attnum = k.attnum where place <= i.indnkeyatts order by place) as names
		from pg_index i where indisunique and indrelid in (select oid from part)
	), logged as (
		select part.root, c.relpersistence = 'p' and c.relkind <> 'f' as durable, case
			when c.relkind = 'r' and c.relreplident = 'f'
			then array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)
			when c.relreplident <> 'n'
			then (select names from unique_index where indrelid = c.oid and indimmediate and indisvalid
				and case when c.relkind = 'r' and c.relreplident = 'i' then indisreplident else indisprimary end)
		end as names
		from part join pg_class c on c.oid = part.oid
	)
	select json_build_object(
		'Schema', c.nspname, 'Name', c.relname, 'OID', c.oid::int8, 'Partitioned', c.relkind = 'p',
		'Logged', (select bool_and(durable) from logged where root = c.oid),
		'Selectable', has_schema_privilege(c.relnamespace, 'usage') and has_table_privilege(c.oid, 'select'),
		'Columns', (select json_agg(json_build_object('Name', attname, 'NotNull', attnotnull, 'Generated', attgenerated <> '') order by attnum)
			from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped),
		'Key', (select names from unique_index where indrelid = c.oid and (indisprimary or indisreplident and c.relkind = 'r')
			order by indisprimary limit 1),
		'Identity', array(select attname from pg_attribute a where attrelid = c.oid and attnum > 0 and not attisdropped
			and (select bool_and(coalesce(a.attname = any (names), false)) from logged where root = c.oid)
			and not (current_setting('server_version_num')::int >= 180000 and exists (
				select from logged, pg_attribute g where root = c.oid and g.attrelid = c.oid and g.attgenerated <> '' and g.attname = any (names)))
			order by attnum),
		'Deferrable', (select json_agg(names) from unique_index where indrelid = c.oid and not indimmediate))
	from chosen c`

// describe leaves out the names that no table has.
func describe(ctx context.Context, conn *pgx.Conn, names []tableName) (map[tableName]relation, error) {
	var schemas, tables []string
	for _, name := range names {
		schemas, tables = append(schemas, name.Schema), append(tables, name.Name)
	}
	rows, _ := conn.Query(ctx, describeTables, schemas, tables)
	found, err := pgx.CollectRows(rows, pgx.RowTo[relation])
	if err != nil {
		return nil, fmt.Errorf("describe the tables: %w", err)
	}
	relations := make(map[tableName]relation, len(found))
	for _, r := range found {
		relations[r.tableName] = r
	}
	return relations, nil
}

func noSuchTable(name tableName) error {
	return fault.NotFound("the database has no table %s; create it, or correct its name (case matters, and a view has no changes to read)", name)
}

// from names the table's rows in a query. Those of tables that inherit from it are not published with it.
func (r relation) from() string {
	if r.Partitioned {
		return r.sql()
	}
	return "only " + r.sql()
}

// suits says why the relation cannot fill a table's stream.
func (r relation) suits(t *table, user string) error {
	switch {
	case !r.Logged:
		return fault.Conflict("table %s, or a partition of it, is unlogged or foreign, so the log lacks its changes; run: alter table %s set logged", r, r.sql())
	case !r.Selectable:
		return fault.Forbidden("user %q may not read table %s; run: grant usage on schema %s to %s; grant select on %s to %[4]s",
			user, r, quote(r.Schema), quote(user), r.sql())
	}
	var faults []error
	for _, field := range t.fields {
		faults = append(faults, r.supplies(field.Name))
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	return r.identifies(t.schema.PrimaryKey)
}

func (r relation) supplies(field string) error {
	var names []string
	for _, c := range r.Columns {
		switch {
		case c.Name != field:
			names = append(names, c.Name)
		case c.Generated:
			return fault.Conflict("column %q of table %s is generated, and PostgreSQL does not send its changes; make it a computed field of the stream, or remove the field", field, r)
		default:
			return nil
		}
	}
	return fault.Conflict("table %s has no column for the stream's field %q; add the column, or remove the field%s", r, field, fault.Suggest(field, names))
}

// identifies checks that the log says which of the stream's rows an update or a delete is of.
func (r relation) identifies(key []string) error {
	if len(key) == 0 {
		return nil
	}
	fields := strings.Join(key, ", ")
	for _, index := range r.Deferrable {
		if within(index, key) {
			return fault.Conflict("table %s checks its key (%s) late, so two rows can share it for a while and one would be lost; "+
				"make the constraint not deferrable, or give the stream another primary key", r, fields)
		}
	}
	switch {
	case within(key, r.Identity):
		return nil
	case r.Partitioned:
		return fault.Conflict("the stream's primary key (%s) must be part of the primary key of the partitioned table %s, and of each partition's replica identity; "+
			"change either key, or run for each partition: alter table ... replica identity default", fields, r)
	}
	return fault.Conflict("the replica identity of table %s does not cover the stream's primary key (%s), so the log would not say which row has changed; "+
		"give both the same primary key, or run: alter table %s replica identity full", r, fields, r.sql())
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}
