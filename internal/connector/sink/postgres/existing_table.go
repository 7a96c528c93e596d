package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
)

// selectExistingColumns selects the columns of the table c as JSON. A domain counts as the type that it is based on.
// A column counts as filled if a trigger that runs before each insert mentions it.
const selectExistingColumns = `(
	select json_agg(json_build_object('name', attname, 'type', format_type(base.type, base.modifier), 'modifier', base.modifier,
		'collation', nullif(attcollation, 0)::regcollation::text, 'isarray', element.oid <> t.oid, 'element', element.typname,
		'labels', (select array_agg(enumlabel) from pg_enum where enumtypid = element.oid),
		'notnull', attnotnull or base.required, 'generated', attgenerated <> '' or attidentity = 'a',
		'filled', atthasdef or attidentity <> '' or base.defaulted or exists (
			select from pg_trigger join pg_proc p on p.oid = tgfoid where tgrelid = c.oid and tgtype & 7 = 7 and tgenabled <> 'D'
				and strpos(lower(prosrc || encode(tgargs, 'escape')), lower(attname)) > 0),
		'referenced', exists (select from pg_constraint where confrelid = c.oid and attnum = any(confkey)),
		'sequence', case when attidentity = 'd' or atthasdef then ` + selectSequence + ` end,
		'denied', array(select privilege from unnest('{select,insert,update}'::text[]) privilege where not has_column_privilege(c.oid, attnum, privilege))
	) order by attnum)
	from pg_attribute cross join lateral (
		with recursive chain (depth, type, modifier, required, defaulted) as (
			select 0, atttypid, atttypmod, false, false
			union all select depth + 1, typbasetype, typtypmod, required or typnotnull, defaulted or typdefault is not null
			from chain join pg_type on oid = type where typtype = 'd')
		select * from chain order by depth desc limit 1) base
	join pg_type t on t.oid = base.type
	join pg_type element on element.oid = case when t.typcategory = 'A' then t.typelem else t.oid end
	where attrelid = c.oid and attnum > 0 and not attisdropped)`

// selectSequence selects the sequence that numbers a column of the table c, as an identity or as the whole of its default.
const selectSequence = `(
	select json_build_object('name', seqrelid::regclass::text,
		'mayadvance', has_sequence_privilege(seqrelid, 'select') and has_sequence_privilege(seqrelid, 'update'))
	from pg_sequence where seqrelid = coalesce(
		(select objid from pg_depend where classid = 'pg_class'::regclass and refclassid = classid and refobjid = c.oid and refobjsubid = attnum and deptype = 'i'),
		(select min(refobjid) from pg_attrdef d join pg_depend on classid = 'pg_attrdef'::regclass and objid = d.oid and refobjid <> c.oid
			where adrelid = c.oid and adnum = attnum and pg_get_expr(adbin, adrelid) like 'nextval(%::regclass)')))`

// advanceSequence takes a sequence's name and a list. It passes over values that the sequence would never give.
// It draws a number first, so that it does not fall behind those that the owner has drawn since it was read.
const advanceSequence = `
	select setval(seqrelid, case when seqincrement > 0 then greatest(reach, nextval(seqrelid)) else least(reach, nextval(seqrelid)) end)
	from (select tableoid, last_value, is_called from %s) present join pg_sequence on seqrelid = present.tableoid cross join lateral (
		select (case when seqincrement > 0 then max(c0) else min(c0) end)::bigint as reach from %s b where c0 between seqmin and seqmax) given
	where case when reach = last_value then not is_called else (reach > last_value) = (seqincrement > 0) end`

// selectExistingUniques selects the unique indexes of the table c as JSON. One on an expression has the columns that it reads.
const selectExistingUniques = `(
	select json_agg(json_build_object('name', x.relname, 'primary', indisprimary, 'condition', pg_get_expr(indpred, indrelid),
		'expressions', array(select pg_get_indexdef(x.oid, n, false) from generate_series(1, indnkeyatts) n),
		'columns', array(select attname from pg_attribute where attrelid = c.oid and (attnum = any(indkey[:indnkeyatts - 1])
			or indexprs is not null and attnum in (select refobjsubid from pg_depend where classid = 'pg_class'::regclass and objid = x.oid and refobjid = c.oid))
			order by array_position(indkey::smallint[], attnum)),
		'flaw', case when not indisvalid then 'is not valid' when indexprs is not null then 'is on an expression'
			when exists (select from generate_series(0, indnkeyatts - 1) n join pg_attribute on attrelid = c.oid and attnum = indkey[n]
				where attcollation <> indcollation[n]) then 'has another collation than its column' end
	) order by not indisprimary, x.relname)
	from pg_index join pg_class x on x.oid = indexrelid where indrelid = c.oid and indisunique)`

const selectCascades = `(
	select json_agg(json_build_object('table', conrelid::regclass::text,
		'columns', array(select attname from unnest(conkey) with ordinality k (number, place) join pg_attribute on attrelid = conrelid and attnum = number order by place),
		'referenced', array(select attname from unnest(confkey) with ordinality k (number, place) join pg_attribute on attrelid = confrelid and attnum = number order by place),
		'mayread', not exists (select from unnest(conkey) number where not has_column_privilege(conrelid, number, 'select'))
	) order by conname)
	from pg_constraint where confrelid = c.oid and confdeltype in ('c', 'n', 'd') and conparentid = 0)`

const selectExistingTable = `
	select json_build_object('id', c.oid::text, 'homeid', to_regclass($2)::oid::text, 'user', quote_ident(current_user),
		'flaw', case when relkind not in ('r', 'p') then 'is a view, an index or the like'
			when relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid) then 'has tables that inherit from it' end,
		'maydelete', has_table_privilege(c.oid, 'delete'), 'rowsecurity', row_security_active(c.oid),
		'intercepts', relhasrules or row_security_active(c.oid) or ` + hasBeforeTrigger + `,
		'justwritten', case when has_table_privilege(c.oid, 'select') then 'age(e.xmin) <= 0' end,
		'uniques', ` + selectExistingUniques + `, 'cascades', ` + selectCascades + `),
		` + selectExistingColumns + `
	from pg_class c where c.oid = to_regclass($1)`

// catalogColumn is an element of selectExistingColumns.
type catalogColumn struct {
	Name, Type, Collation string
	// Element is the catalog's name for the type, or for that of an array's elements. Labels are an enum's.
	Element  string
	Labels   []string
	Modifier int
	IsArray  bool

	NotNull, Generated, Filled bool
	Denied                     []string
	// Referenced says that a foreign key points to the column.
	Referenced bool
	Sequence   *existing.Sequence
}

// selectTableVersion selects a text that changes with a table's identity, columns, indexes, triggers and privileges.
const selectTableVersion = `select concat_ws('/', $1::text, (select concat_ws('/', c.oid, c.xmin,
		array(select xmin from pg_attribute where attrelid = c.oid),
		array(select xmin from pg_index where indrelid = c.oid),
		array(select xmin from pg_trigger where tgrelid = c.oid))
	from pg_class c where c.oid = to_regclass($1)))`

type versionedTable struct {
	version string
	table   *existing.Table
}

// Table reads the catalog for a load's batch only if the table has changed, since that takes a tenth of the batch's time.
func (s *session) Table(ctx context.Context, name string) (*existing.Table, error) {
	if s.access != existing.Staging {
		return s.readTable(ctx, name)
	}
	var version string
	s.tx.queue(selectTableVersion, quote(s.target.schema, name)).QueryRow(func(row pgx.Row) error { return row.Scan(&version) })
	if err := s.tx.flush(ctx); err != nil {
		return nil, err
	}
	if known := s.staged.Load(); known != nil && known.version == version {
		return known.table, nil
	}
	table, err := s.readTable(ctx, name)
	if err == nil {
		s.staged.Store(&versionedTable{version: version, table: table})
	}
	return table, err
}

func (s *session) readTable(ctx context.Context, name string) (*existing.Table, error) {
	var table *existing.Table
	var columns []catalogColumn
	schema := s.target.schema
	s.tx.queue(selectExistingTable, quote(schema, name), quote(schema, relational.CheckpointTable)).QueryRow(func(row pgx.Row) error {
		if err := row.Scan(&table, &columns); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
	if err := s.tx.flush(ctx); err != nil || table == nil {
		return nil, err
	}
	for _, found := range columns {
		column := found.element()
		if found.IsArray && column.Holds != "" {
			element := column
			column = existing.Column{Holds: value.List, Differs: textDiffers, Input: func(text string) (string, bool) { return arrayOf(&element, text) }}
		}
		column.Name, column.Form = found.Name, existing.Form{Type: found.Type, Collation: found.Collation}
		column.NotNull, column.Generated, column.Filled, column.Denied = found.NotNull, found.Generated, found.Filled, found.Denied
		column.Spares = found.spares()
		if sequence := found.Sequence; sequence != nil && (column.Holds == value.Integer || column.Holds == value.Number) {
			sequence.Advance = func(list string) string { return fmt.Sprintf(advanceSequence, sequence.Name, list) }
			column.Sequence = sequence
		}
		table.Columns = append(table.Columns, column)
	}
	return table, nil
}

// spares lists the temporary values that the column can have while rows exchange its values.
func (c catalogColumn) spares() (spares []existing.Spare) {
	if !c.NotNull && !c.Referenced { // A null would cascade into the rows that refer to the value, and cut them off.
		spares = append(spares, func(_, _, _ string) string { return "null" })
	}
	if c.IsArray {
		return spares
	}
	if family(c.Type) == typeText || c.Element == "citext" { // It keeps the value's form, which a check may ask for.
		return append(spares, func(held, _, _ string) string {
			return fmt.Sprintf("(left(md5(random()::text), 12) || %s)::%s", held, c.Type)
		})
	}
	if spareOfType(c.Type, "", "") != "null" {
		spares = append(spares, func(_, highest, number string) string { return spareOfType(c.Type, highest, number) })
	}
	return spares
}

func textDiffers(held, given string) string { return asText(held) + " <> " + asText(given) }

// element says how the column's type, or that of its elements, takes values.
func (c catalogColumn) element() existing.Column {
	const lengthOffset, microseconds = 4, 6
	size := max(c.Modifier-lengthOffset, 0)
	sized := func(holds value.Type, t columnType) existing.Column {
		return existing.Column{Holds: holds, Keyable: true, Differs: existing.Unequal, Input: func(text string) (string, bool) { return t.input(text), t.fits(text) }}
	}
	switch c.Element {
	case "text", "varchar", "bpchar", "citext":
		column := sized(value.Text, columnType{base: typeVarchar, size: size})
		column.Differs = textDiffers
		return column
	case "int2", "int4", "int8":
		return sized(value.Integer, columnType{base: typeAliases[c.Element]})
	case "numeric":
		const scaleBits, negativeScale = 0x7ff, 0x400
		return sized(value.Number, columnType{base: typeNumeric, size: size >> 16, scale: (size&scaleBits ^ negativeScale) - negativeScale})
	case "float4":
		return existing.Column{Holds: value.Number, Differs: existing.Unequal, Input: existing.Float(32)}
	case "float8":
		return existing.Column{Holds: value.Number, Differs: existing.Unequal, Input: existing.Float(64)}
	case "bool":
		return sized(value.Boolean, columnType{})
	case "date":
		return sized(value.Date, columnType{})
	case "uuid":
		return sized(value.UUID, columnType{})
	case "timestamp", "timestamptz":
		decimals := c.Modifier
		if decimals < 0 {
			decimals = microseconds
		}
		return existing.Column{Holds: value.DateTime, Keyable: true, Differs: existing.Unequal, Input: func(text string) (string, bool) {
			return columnType{base: typeTimestampTZ}.input(text), existing.FitsTime(text, decimals)
		}}
	case "jsonb":
		column := sized(value.JSON, columnType{base: "jsonb"})
		column.Keyable = false
		return column
	case "json":
		return existing.Column{Holds: value.JSON, Differs: textDiffers, Input: existing.Unchanged}
	}
	return c.otherElement()
}

// otherElement is element for the types that Sluice has no counterpart of. The server reads them from text.
func (c catalogColumn) otherElement() existing.Column {
	switch {
	case c.Labels != nil:
		return existing.Column{Holds: value.Text, Keyable: true, Differs: existing.Unequal, Input: func(text string) (string, bool) {
			return text, slices.Contains(c.Labels, text)
		}}
	case c.Modifier >= 0 || slices.Contains([]string{"money", "name", "char"}, c.Element): // These round or cut without an error.
		return existing.Column{}
	}
	return existing.Column{Holds: value.Text, Differs: textDiffers, Input: existing.Unchanged}
}

// arrayOf turns a JSON array into the literal of an array.
func arrayOf(element *existing.Column, text string) (literal string, fits bool) {
	var items []any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&items) != nil {
		return "", false
	}
	values := make([]value.Value, len(items))
	for i, item := range items {
		input := value.FromJSON(item)
		if input.IsNull() {
			continue
		}
		values[i].Text, values[i].Present = element.Convert(input.Type, input.Text)
		if !values[i].Present {
			return "", false
		}
	}
	return string(appendArray(nil, len(values), func(i int) value.Value { return values[i] })), true
}
