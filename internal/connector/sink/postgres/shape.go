package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// shape is a relation as the catalog has it.
type shape struct {
	IsTable       bool
	Columns       []foundColumn
	Key           []string
	KeyConstraint string
	// KeyTakesNull says that the key is a unique constraint under which nulls are equal, as there is no primary key.
	KeyTakesNull bool
	// Referenced says that a foreign key points to the table, and ValuesReferenced that one points to other columns than its key.
	Referenced, ValuesReferenced bool
	// Children names the other tables whose rows refer to its rows, or that inherit from it.
	Children []string
	// HasTriggers counts all of a user's. Only those that HasBeforeTriggers counts can leave a row unwritten.
	HasTriggers, HasBeforeTriggers bool
	HasRules                       bool
	// RowSecurity says that policies apply to Sluice's user.
	RowSecurity bool
	Dependents  []dependent
	Uniques     []uniqueIndex
}

type foundColumn struct {
	Name, Type string
	// Generated is the expression of a generated column.
	Generated                       string
	NotNull, HasDefault, IsIdentity bool
}

// hasBeforeTrigger is true if the table c, or a partition of it, has a trigger that runs before each row.
const hasBeforeTrigger = `exists (select from pg_trigger where tgtype & 3 = 3 and tgenabled <> 'D'
	and tgrelid = any(c.oid || array(select relid::oid from pg_partition_tree(c.oid))))`

const selectShape = `
	select row_to_json(shape) from (
	select c.relkind in ('r', 'p') as istable, k.conname as keyconstraint, k.contype = 'u' as keytakesnull,
		(select json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'notnull', attnotnull,
				'hasdefault', atthasdef, 'isidentity', attidentity <> '',
				'generated', case when attgenerated <> '' then pg_get_expr(adbin, adrelid) end) order by attnum)
			from pg_attribute left join pg_attrdef on adrelid = attrelid and adnum = attnum
			where attrelid = c.oid and attnum > 0 and not attisdropped) as columns,
		array(select attname::text from unnest(k.conkey) with ordinality u(number, place)
			join pg_attribute on attrelid = c.oid and attnum = u.number order by place) as key,
		exists (select from pg_constraint where confrelid = c.oid) as referenced,
		exists (select from pg_constraint where confrelid = c.oid and conindid is distinct from k.conindid) as valuesreferenced,
		array(select conrelid::regclass::text from pg_constraint where confrelid = c.oid and conrelid <> c.oid
			union select inhrelid::regclass::text from pg_inherits where inhparent = c.oid and c.relkind = 'r' order by 1) as children,
		exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal) as hastriggers, ` + hasBeforeTrigger + ` as hasbeforetriggers,
		c.relhasrules as hasrules, row_security_active(c.oid) as rowsecurity,
		` + selectDependents + ` as dependents, ` + selectUniques + ` as uniques
	from pg_class c
	left join lateral (select * from pg_constraint where conrelid = c.oid
		and (contype = 'p' or contype = 'u' and starts_with(pg_get_constraintdef(oid), 'UNIQUE NULLS NOT DISTINCT')) order by contype, oid limit 1) k on true
	where c.oid = to_regclass($1)) shape`

// readShapes reads the current shape of each table. An entry is nil if nothing has that name.
func readShapes(ctx context.Context, tx *transaction, tables ...table) ([]*shape, error) {
	shapes := make([]*shape, len(tables))
	for i, table := range tables {
		tx.queue(selectShape, table.identifier()).Query(func(rows pgx.Rows) error {
			if !rows.Next() {
				return rows.Err()
			}
			shapes[i] = &shape{}
			return rows.Scan(shapes[i])
		})
	}
	return shapes, tx.flush(ctx)
}

func (s *shape) hasKeyOf(t table) bool { return slices.Equal(s.Key, t.Key) }

// column returns the zero value if there is no such column.
func (s *shape) column(name string) foundColumn {
	if i := slices.IndexFunc(s.Columns, func(c foundColumn) bool { return c.Name == name }); i >= 0 {
		return s.Columns[i]
	}
	return foundColumn{}
}

// intercepts reports whether a trigger, a rule or a policy could silently suppress a write to the table.
func (s *shape) intercepts() bool { return s.HasBeforeTriggers || s.HasRules || s.RowSecurity }

func (s *shape) found(t table) *relational.Found {
	found := &relational.Found{
		IsTable: s.IsTable, Key: s.Key, HasKey: s.hasKeyOf(t), Referenced: s.Referenced, HasTriggers: s.HasTriggers || s.intercepts(),
	}
	for _, c := range s.Columns {
		found.Columns = append(found.Columns,
			relational.FoundColumn{Name: c.Name, Generated: c.Generated != "", Required: c.NotNull && !c.HasDefault && !c.IsIdentity})
	}
	return found
}

// comparableKey returns SQL expressions for the key's columns. A column whose type is changing is cast to text, so that old and
// new rows can be compared.
func (s *shape) comparableKey(t table) []string {
	expressions := make([]string, len(t.Table.Key))
	for i, name := range t.Table.Key {
		expressions[i] = quote(name)
		if family(s.column(name).Type) != family(t.typeOf(name).base) {
			expressions[i] += "::text"
		}
	}
	return expressions
}
