package sqlserver

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// identity follows the type of an IDENTITY column.
const identity = " identity"

// shape is a table as the catalog has it.
type shape struct {
	columns []foundColumn
	key     index
	// keyTakesNull says that the key is a unique constraint, as there is no primary key.
	keyTakesNull bool
	uniques      []index
	// checks are the conditions of its enabled CHECK constraints.
	checks []string
	// referenced says that a foreign key points to the table.
	referenced  bool
	hasTriggers bool
	dependents  []dependent
}

// dependent is an index, a constraint or a computed column. It keeps the columns that it uses from being dropped or altered.
type dependent struct {
	// name is "index by_name", say. Its expression has each of those columns between brackets.
	name, expression string
}

type foundColumn struct {
	column
	// generated columns need no values, and theirs marks all that Sluice must leave as they are.
	generated, theirs bool
	defaultConstraint string
	// newName is set if an edit renames the column.
	newName string
}

type index struct {
	name, filter string
	columns      []string
}

const selectShape = `set lock_timeout 5000;
declare @id int = object_id(@table);
select 'column', c.name, type_name(c.user_type_id), c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name,
  c.is_identity, c.is_computed, c.generated_always_type, object_name(c.default_object_id)
from sys.columns c where c.object_id = @id order by c.column_id;
select 'index', i.name, i.is_primary_key, i.filter_definition, c.name
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_unique = 1 and i.is_disabled = 0 order by i.index_id, k.key_ordinal;
select 'check', definition from sys.check_constraints where parent_object_id = @id and is_disabled = 0 order by name;
select 'referenced' from (select @id as id) as named where ` + isReferenced + ` = 1;
select top (1) 'trigger' from sys.triggers where parent_id = @id and is_disabled = 0;
select 'dependent', concat('index ', i.name), quotename(c.name)
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_primary_key = 0 and i.type not in (0, 5);
select 'dependent', concat('foreign key ', object_name(constraint_object_id)), quotename(col_name(@id, parent_column_id))
from sys.foreign_key_columns where parent_object_id = @id;
select 'dependent', concat('constraint ', name), definition from sys.check_constraints where parent_object_id = @id;
select 'dependent', concat('computed column ', name), definition from sys.computed_columns where object_id = @id;`

func (t *target) readShape(ctx context.Context, table table) (*shape, error) {
	rows, err := request(ctx, t.pool, selectShape, text("table", table.identifier()))
	s := &shape{}
	for _, row := range rows {
		switch row[0] {
		case "column":
			s.columns = append(s.columns, parseColumn(row))
		case "index":
			into := &s.key
			if !isSet(row[2]) {
				if len(s.uniques) == 0 || s.uniques[len(s.uniques)-1].name != row[1] {
					s.uniques = append(s.uniques, index{})
				}
				into = &s.uniques[len(s.uniques)-1]
			}
			*into = index{name: row[1], filter: row[3], columns: append(into.columns, row[4])}
		case "check":
			s.checks = append(s.checks, row[1])
		case "referenced":
			s.referenced = true
		case "trigger":
			s.hasTriggers = true
		case "dependent":
			s.dependents = append(s.dependents, dependent{name: row[1], expression: row[2]})
		}
	}
	s.findNullKey(table)
	for i, c := range s.columns {
		s.columns[i].inKey = slices.Contains(s.key.columns, c.name)
	}
	return s, err
}

func isSet(field string) bool { return field != "" && field != "0" && field != "false" }

func parseColumn(row []string) foundColumn {
	bytes, _ := strconv.Atoi(row[3])
	precision, _ := strconv.Atoi(row[4])
	scale, _ := strconv.Atoi(row[5])
	t := columnType{base: cmp.Or(typeAliases[row[2]], row[2])}
	switch t.base {
	case typeNVarchar, "nchar":
		t.size = bytes
		if bytes != unlimited {
			t.size /= 2
		}
	case typeVarchar, typeChar, "varbinary", "binary":
		t.size = bytes
	case typeDecimal:
		t.size, t.scale = precision, scale
	case typeDateTimeOffset, typeDateTime2:
		t.scale = scale
	}
	if isSet(row[8]) {
		t.base += identity // No type of Sluice's holds it, so the column is made anew.
	}
	return foundColumn{
		column:            column{name: row[1], columnType: t, notNull: !isSet(row[6]), collation: row[7]},
		generated:         isSet(row[9]) || isSet(row[10]) || t.base == "timestamp",
		defaultConstraint: row[11],
	}
}

// counterparts maps the name of each of t's columns to the existing column for it, if there is one. The names may differ in
// letter case.
func (s *shape) counterparts(t table) map[string]foundColumn {
	wanted := map[string]string{}
	for _, column := range t.columns {
		wanted[fold(column.name)] = column.name
	}
	found := map[string]foundColumn{}
	for _, column := range s.columns {
		if name, ok := wanted[fold(cmp.Or(column.newName, column.name))]; ok && !column.generated && !column.theirs && found[name].name != name {
			found[name] = column
		}
	}
	return found
}

// hasKeyOf compares the key's names, types and collations.
func (s *shape) hasKeyOf(t table) bool {
	found := s.counterparts(t)
	return slices.Equal(s.key.columns, t.key) && !slices.ContainsFunc(t.columns, func(c column) bool {
		return c.inKey && (found[c.name].columnType != c.columnType || !found[c.name].collatesAs(c))
	})
}

func (s *shape) found(t table) *relational.Found {
	found := &relational.Found{IsTable: true, Key: s.key.columns, HasKey: s.hasKeyOf(t), Referenced: s.referenced, HasTriggers: s.hasTriggers}
	for _, c := range s.columns {
		found.Columns = append(found.Columns, relational.FoundColumn{Name: c.name, Generated: c.generated, Required: c.required()})
	}
	counterparts := s.counterparts(t)
	for _, wanted := range t.named(t.described.Key) {
		if _, kept := counterparts[wanted.name].keeps(wanted); !kept {
			found.LosesKey = true
		}
	}
	return found
}

func (c foundColumn) required() bool {
	return c.notNull && !c.generated && c.defaultConstraint == "" && !strings.HasSuffix(c.columnType.base, identity)
}
