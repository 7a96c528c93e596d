package postgrescdc

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/schema"
)

const listTables = `
	select nspname, relname from pg_class c join pg_namespace n on n.oid = c.relnamespace
	where relkind in ('r', 'p') and not relispartition and relpersistence = 'p'
		and nspname !~ '^pg_' and nspname <> 'information_schema' and $1::name in ('', nspname)
		and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
		and exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = '')
	order by 1, 2`

// columnTypes follows domains and arrays down to a plain type. Arrays
// whose elements are not separated by commas are left to be text.
const columnTypes = `
	with recursive step (relation, name, depth, type, modifier, declared, dimensions) as (
		select attrelid, attname, 0, atttypid, atttypmod, attndims::int, 0 from pg_attribute
		where attrelid = any ($1::int8[]::oid[]) and attnum > 0 and not attisdropped
		union all
		select relation, name, depth + 1, case typtype when 'd' then typbasetype else typelem end,
			greatest(modifier, typtypmod), case typtype when 'd' then greatest(declared, typndims) else 0 end,
			dimensions + case typtype when 'd' then 0 else greatest(declared, 1) end
		from step join pg_type t on t.oid = type
		where typtype = 'd' or typoutput = 'array_out'::regproc and typdelim = ','
	)
	select distinct on (relation, name) relation, name, type, modifier, dimensions from step order by relation, name, depth desc`

type columnID struct {
	relation uint32
	name     string
}

// Scan implements source.Scanner.
func (Source) Scan(ctx context.Context, settings connector.Settings) ([]source.Binding, error) {
	c, err := parseSettings(settings)
	if err != nil {
		return nil, fault.At(err, "properties")
	}
	conn, err := c.connect(ctx, "")
	if err != nil {
		return nil, err
	}
	defer closeConn(conn)

	names := []tableName{{Schema: cmp.Or(c.named.Schema, defaultSchema), Name: c.named.Name}}
	if c.named.Name == "" {
		rows, _ := conn.Query(ctx, listTables, c.named.Schema)
		names, err = pgx.CollectRows(rows, pgx.RowToStructByPos[tableName])
		if err != nil {
			return nil, fmt.Errorf("list the tables: %w", err)
		}
	}
	relations, err := describe(ctx, conn, names)
	if err != nil {
		return nil, err
	}
	types, err := typesOf(ctx, conn, relations)
	if err != nil {
		return nil, err
	}
	bindings := make([]source.Binding, len(names))
	for i, name := range names {
		r, exists := relations[name]
		if !exists {
			return nil, fault.At(noSuchTable(name), "properties", settingTable)
		}
		bindings[i].Resource = map[string]string{resourceDatabase: c.conn.Database, resourceSchema: name.Schema, resourceTable: name.Name}
		bindings[i].Schema, err = r.streamSchema(types)
		if err != nil {
			return nil, fault.About(err, "table %s", name)
		}
	}
	return bindings, nil
}

func typesOf(ctx context.Context, conn *pgx.Conn, relations map[tableName]relation) (map[columnID]columnType, error) {
	var oids []int64
	for _, r := range relations {
		oids = append(oids, int64(r.OID))
	}
	rows, _ := conn.Query(ctx, columnTypes, oids)
	types := map[columnID]columnType{}
	var id columnID
	var t columnType
	_, err := pgx.ForEachRow(rows, []any{&id.relation, &id.name, &t.OID, &t.Modifier, &t.Dimensions}, func() error { types[id] = t; return nil })
	return types, fault.Wrap(err, "read the columns' types")
}

// streamSchema leaves out generated columns, and a key that has one.
func (r relation) streamSchema(types map[columnID]columnType) (schema.Schema, error) {
	var spec schema.Spec
	var names []string
	for _, c := range r.Columns {
		if c.Generated {
			continue
		}
		field := schema.FieldSpec{Name: c.Name, Type: types[columnID{r.OID, c.Name}].String()}
		if slices.Contains(r.Key, c.Name) && types[columnID{r.OID, c.Name}].Dimensions > 0 {
			field.Type = "STRING" // A key has only scalars.
		}
		if c.NotNull {
			field.Type += " NOT NULL"
		}
		spec.Fields, names = append(spec.Fields, field), append(names, c.Name)
	}
	if within(r.Key, names) {
		spec.PrimaryKey = r.Key
	}
	return spec.Define(nil)
}
