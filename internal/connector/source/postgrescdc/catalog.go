package postgrescdc

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// relation is what the catalog says of a table. Its OID is 0 if there is no such table.
type relation struct {
	tableName
	OID                             uint32
	Partitioned, Logged, Selectable bool
	// Restricted says that row security hides rows from the user.
	Restricted bool
	// Inherited says that other tables than its partitions inherit from it.
	Inherited bool
	Columns   []column
	// Leaves are the tables that hold its rows: itself, or its partitions.
	Leaves []leaf
	// Key is the index that is the replica identity, or else the primary key.
	Key []string
	// Identity is the columns whose old values the log has, for every row that the table can come to hold.
	Identity []string
	// Unique has the indexes that keep two rows from having the same values, the primary key first.
	Unique []uniqueIndex
	// Deferrable lists the columns of each unique index that may hold a key twice for a while.
	Deferrable [][]string
}

type column struct {
	Name               string
	Number             int
	Type               uint32
	NotNull, Generated bool
	// Defaulted says that the column has a default, or had one when it was added.
	Defaulted bool
	// Textual says that its values are text, whatever they look like.
	Textual bool
	// NamesObjects says that its values are shown as the names of other things, as those of regclass are.
	NamesObjects bool
	// Version changes whenever the column is altered.
	Version string
	// Spelling has what its values' texts depend on: each label of an enum, and the members of each composite type.
	Spelling map[string]string
}

type leaf struct {
	tableName
	OID uint32
	// File changes when the rows are rewritten or truncated.
	File uint32
	// Link changes when a partition is attached, and Attached is the transaction that did so.
	Link, Attached string
	// Born says that the partition was made in that transaction too.
	Born bool
	// Identified says that it has a replica identity. If not, PostgreSQL refuses the updates that it is asked to publish.
	Identified bool
	// Bare says that it has none only because it has no primary key.
	Bare bool
}

type uniqueIndex struct {
	OID     uint32
	Columns []string
}

// column returns nil if there is none with the name.
func (r relation) column(name string) *column {
	index := slices.IndexFunc(r.Columns, func(c column) bool { return c.Name == name })
	if index < 0 {
		return nil
	}
	return &r.Columns[index]
}

func (r relation) identified() bool {
	return !slices.ContainsFunc(r.Leaves, func(l leaf) bool { return !l.Identified })
}

// indexWithin returns the index that makes a key unique and orders all rows, or nil.
func (r relation) indexWithin(key []string) *uniqueIndex {
	isNullable := func(name string) bool { return !r.column(name).NotNull }
	for i, index := range r.Unique {
		if within(index.Columns, key) && !slices.ContainsFunc(index.Columns, isNullable) {
			return &r.Unique[i]
		}
	}
	return nil
}

// describeTables takes no lock on the tables, so it answers while one is being altered.
//
// A partition that is added later has the default identity, so a partitioned
// table can count only on its primary key, and on that only where every leaf agrees.
// From version 18 on, an identity with an unpublished generated column is as bad as none.
const describeTables = `
	with recursive chosen as (
		select c.*, n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.relkind in ('r', 'p') and (n.nspname, c.relname) in (select * from unnest($1::name[], $2::name[]))
	), part (root, oid, kind, link, attached) as (
		select oid, oid, relkind, '', '' from chosen
		union all
		select root, c.oid, c.relkind, link || ' ' || i.xmin::text, i.xmin::text
		from part join pg_inherits i on i.inhparent = part.oid join pg_class c on c.oid = i.inhrelid where kind = 'p'
	), unique_index as (
		select i.*, array(
			select attname::text from unnest(i.indkey::int2[]) with ordinality k (attnum, place)
			join pg_attribute a on a.attrelid = i.indrelid and a.attnum = k.attnum where place <= i.indnkeyatts order by place) as names
		from pg_index i where indisunique and indpred is null and indexprs is null and indrelid in (select oid from part)
	), identity as (
		select part.*, case
			when c.relkind = 'r' and c.relreplident = 'f'
			then array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped)
			when c.relreplident <> 'n'
			then (select names from unique_index where indrelid = c.oid and indimmediate and indisvalid
				and case when c.relkind = 'r' and c.relreplident = 'i' then indisreplident else indisprimary end)
		end as names, array(select attname::text from pg_attribute
			where attrelid = c.oid and attgenerated <> '' and current_setting('server_version_num')::int >= 180000) as unpublished
		from part join pg_class c on c.oid = part.oid where kind <> 'p' or part.oid = root
	), logged as (
		select root, oid, kind, link, attached, unpublished, case when not names && unpublished then names end as names from identity
	), nested (root, attnum, type) as (
		select attrelid, attnum, atttypid from pg_attribute where attrelid in (select oid from chosen) and attnum > 0 and not attisdropped
		union
		select root, nested.attnum, inside from nested, lateral (select * from pg_type where oid = type offset 0) t, lateral (
			select t.typbasetype union all select t.typelem
			union all select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0
			union all select rngsubtype from pg_range r
				where t.typtype in ('r', 'm') and t.oid::text in (rngtypid::text, to_jsonb(r) ->> 'rngmultitypid')) contents (inside)
		where inside <> 0
	), typed as (
		select root, attnum, bool_or(typnamespace = 'pg_catalog'::regnamespace and typname ~ '^(reg|aclitem)') as names_objects,
			json_object_agg(name, version) filter (where name is not null) as spelling
		from nested cross join lateral (select * from pg_type where oid = type offset 0) t left join lateral (
			select oid::text, xmin::text from pg_enum where enumtypid = t.oid and t.typtype = 'e'
			union all select t.oid::text, string_agg(attnum || ' ' || attisdropped, ',' order by attnum)
				from pg_attribute where attrelid = t.typrelid and attnum > 0 having t.typtype = 'c') spelt (name, version) on true
		group by root, attnum
	)
	select json_build_object(
		'Schema', c.nspname, 'Name', c.relname, 'OID', c.oid::int8, 'Partitioned', c.relkind = 'p',
		'Logged', (select bool_and(l.relpersistence = 'p' and l.relkind <> 'f') from logged join pg_class l using (oid) where root = c.oid),
		'Selectable', has_schema_privilege(c.relnamespace, 'usage') and has_table_privilege(c.oid, 'select'),
		'Restricted', row_security_active(c.oid),
		'Inherited', c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid),
		'Columns', (select json_agg(json_build_object(
				'Name', attname, 'Number', a.attnum, 'Type', atttypid::int8, 'NotNull', attnotnull, 'Generated', attgenerated <> '',
				'Defaulted', atthasdef or atthasmissing or attidentity <> '' or t.typdefault is not null, 'Textual', typcategory = 'S',
				'NamesObjects', names_objects, 'Version', a.xmin::text, 'Spelling', spelling) order by a.attnum)
			from typed join pg_attribute a on a.attrelid = root and a.attnum = typed.attnum join pg_type t on t.oid = atttypid where root = c.oid),
		'Leaves', (select json_agg(json_build_object(
				'Schema', (select nspname from pg_namespace where oid = l.relnamespace), 'Name', l.relname, 'OID', l.oid::int8,
				'File', l.relfilenode::int8, 'Link', link, 'Attached', attached,
				'Born', attached = (select xmin::text from pg_type where oid = l.reltype),
				'Identified', names is not null, 'Bare', names is null and l.relreplident = 'd' and unpublished = '{}') order by l.oid)
			from logged join pg_class l using (oid) where root = c.oid and kind <> 'p'),
		'Key', (select names from unique_index where indrelid = c.oid and (indisprimary or indisreplident and c.relkind = 'r')
			order by indisprimary limit 1),
		'Identity', array(select attname from pg_attribute a where attrelid = c.oid and attnum > 0 and not attisdropped
			and (select bool_and(coalesce(a.attname = any (names), false)) from logged where root = c.oid) order by attnum),
		'Unique', (select json_agg(json_build_object('OID', indexrelid::int8, 'Columns', names) order by indisprimary desc, indexrelid)
			from unique_index where indrelid = c.oid and indimmediate and indisvalid),
		'Deferrable', (select json_agg(names) from unique_index where indrelid = c.oid and not indimmediate))
	from chosen c`

// describeAll sets each table's relation.
func describeAll(ctx context.Context, conn *pgx.Conn, tables []*table) error {
	names := make([]tableName, len(tables))
	for i, t := range tables {
		names[i] = t.name
	}
	relations, err := describe(ctx, conn, names)
	if err != nil {
		return err
	}
	for _, t := range tables {
		t.relation = relations[t.name]
	}
	return nil
}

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
