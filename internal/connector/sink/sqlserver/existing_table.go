package sqlserver

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/shared/relational/existing"
)

// selectExistingTable has the same fields for a column as selectShape, and then its code page. An alias type counts as its base type.
const selectExistingTable = `set lock_timeout 5000;
declare @id int = object_id(@table);
if @id is not null select 'table', @id, object_id(@table, 'U'), object_id(@checkpoint), quotename(user_name()),
  (select count(*) from sys.triggers where parent_id = @id and is_disabled = 0 and is_instead_of_trigger = 1)
    + (select count(*) from sys.indexes where object_id = @id and ignore_dup_key = 1),
  (select count(*) from sys.security_predicates where target_object_id = @id and predicate_type = 0),
  has_perms_by_name(@table, 'OBJECT', 'DELETE'), has_perms_by_name(@table, 'OBJECT', 'SELECT'),
  has_perms_by_name(@table, 'OBJECT', 'INSERT'), has_perms_by_name(@table, 'OBJECT', 'UPDATE');
select 'column', c.name, type_name(case when t.is_user_defined = 1 then c.system_type_id else c.user_type_id end),
  c.max_length, c.precision, c.scale, c.is_nullable, c.collation_name, c.is_identity, c.is_computed, c.generated_always_type,
  nullif(c.default_object_id, 0), case when c.collation_name is not null then convert(int, collationproperty(c.collation_name, 'CodePage')) end
from sys.columns c left join sys.types t on t.user_type_id = c.user_type_id where c.object_id = @id order by c.column_id;
select 'index', i.name, i.is_primary_key, i.filter_definition, c.name
from sys.indexes i
join sys.index_columns k on k.object_id = i.object_id and k.index_id = i.index_id and k.key_ordinal > 0
join sys.columns c on c.object_id = k.object_id and c.column_id = k.column_id
where i.object_id = @id and i.is_unique = 1 and i.is_disabled = 0 order by i.is_primary_key desc, i.index_id, k.key_ordinal;
select 'cascade', constraint_id, child, has_perms_by_name(child, 'OBJECT', 'SELECT'), child_column, referenced_column from (
  select f.object_id as constraint_id, k.constraint_column_id as place,
    quotename(schema_name(f.schema_id)) + '.' + quotename(o.name) as child,
    col_name(k.parent_object_id, k.parent_column_id) as child_column, col_name(@id, k.referenced_column_id) as referenced_column
  from sys.foreign_keys f join sys.objects o on o.object_id = f.parent_object_id
  join sys.foreign_key_columns k on k.constraint_object_id = f.object_id
  where f.referenced_object_id = @id and f.delete_referential_action <> 0 and f.is_disabled = 0) as cascades
order by constraint_id, place;`

func (s *session) Table(ctx context.Context, name string) (*existing.Table, error) {
	t := s.target
	rows, err := request(ctx, t.pool, selectExistingTable, text("table", quote(t.schema, name)), text("checkpoint", quote(t.schema, relational.CheckpointTable)))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	table, denied := parseTable(rows[0])
	var lastName string
	for _, row := range rows[1:] {
		continues := row[1] == lastName
		lastName = row[1]
		switch row[0] {
		case "column":
			column := parseExistingColumn(row)
			column.Denied, lastName = denied, ""
			table.Columns = append(table.Columns, column)
		case "index":
			if !continues {
				table.Uniques = append(table.Uniques, existing.Unique{Name: row[1], Primary: isSet(row[2]), Condition: row[3]})
			}
			unique := &table.Uniques[len(table.Uniques)-1]
			unique.Columns = append(unique.Columns, row[4])
		case "cascade":
			if !continues {
				table.Cascades = append(table.Cascades, existing.Cascade{Table: row[2], MayRead: isSet(row[3])})
			}
			cascade := &table.Cascades[len(table.Cascades)-1]
			cascade.Columns, cascade.Referenced = append(cascade.Columns, row[4]), append(cascade.Referenced, row[5])
		}
	}
	return table, nil
}

// parseTable also returns what Sluice's user may not do with the columns.
func parseTable(row []string) (table *existing.Table, denied []string) {
	table = &existing.Table{ID: row[1], HomeID: row[3], User: row[4], Intercepts: isSet(row[5]), RowSecurity: isSet(row[6]), MayDelete: row[7] != "0"}
	if row[2] == "" {
		table.Flaw = "is a view or the like"
	}
	for i, privilege := range []string{"select", "insert", "update"} {
		if row[8+i] == "0" {
			denied = append(denied, privilege)
		}
	}
	return table, denied
}

func parseExistingColumn(row []string) existing.Column {
	found := parseColumn(row)
	t := found.columnType
	var isIdentity bool
	t.base, isIdentity = strings.CutSuffix(t.base, identity)
	column := holderOf(t, row[12])
	column.Name, column.Form = found.name, existing.Form{Type: t.String(), Collation: found.collation}
	column.NotNull, column.Filled, column.Generated = found.notNull, found.defaultConstraint != "", found.generated || isIdentity
	return column
}

// holderOf says how a type takes values.
func holderOf(t columnType, codePage string) existing.Column {
	holding := func(holds value.Type, input func(string) (string, bool)) existing.Column {
		return existing.Column{Holds: holds, Keyable: true, Differs: existing.Unequal, Input: input}
	}
	as := func(t columnType) func(string) (string, bool) {
		return func(text string) (string, bool) { return t.input(text), t.fits(text) }
	}
	switch t.base {
	case typeNVarchar, "nchar":
		return textHolder(t, as(columnType{base: typeNVarchar, size: t.size}))
	case typeVarchar, typeChar:
		return textHolder(t, func(text string) (string, bool) { return text, fitsCodePage(text, codePage, t.size) })
	case typeBigint, typeInt, typeSmallint, typeTinyint:
		return holding(value.Integer, as(t))
	case typeDecimal:
		return holding(value.Number, as(t))
	case "money": // It also holds some numbers with one more digit.
		return holding(value.Number, as(columnType{base: typeDecimal, size: 18, scale: 4}))
	case typeFloat:
		return existing.Column{Holds: value.Number, Differs: existing.Unequal, Input: existing.Float(64)}
	case "real":
		return existing.Column{Holds: value.Number, Differs: existing.Unequal, Input: existing.Float(32)}
	case typeBit:
		return holding(value.Boolean, existing.Unchanged)
	case typeDate:
		return holding(value.Date, existing.Unchanged)
	case typeGUID:
		return holding(value.UUID, existing.Unchanged)
	case typeDateTime2, typeDateTimeOffset:
		return holding(value.DateTime, func(text string) (string, bool) { return t.input(text), existing.FitsTime(text, t.scale) })
	case "datetime":
		return holding(value.DateTime, oldDateTime)
	}
	return existing.Column{}
}

// textHolder compares by code points, and by length since a comparison ignores trailing spaces.
func textHolder(t columnType, input func(string) (string, bool)) existing.Column {
	return existing.Column{Holds: value.Text, Keyable: t.size != unlimited, Input: input, Differs: func(held, given string) string {
		return fmt.Sprintf("%s <> %s or datalength(%s) <> datalength(%s)", asText(held), asText(given), held, given)
	}}
}

// codePages has the code pages with one byte for each character.
var codePages = map[string]*charmap.Charmap{
	"437": charmap.CodePage437, "850": charmap.CodePage850, "874": charmap.Windows874, "1250": charmap.Windows1250,
	"1251": charmap.Windows1251, "1252": charmap.Windows1252, "1253": charmap.Windows1253, "1254": charmap.Windows1254,
	"1255": charmap.Windows1255, "1256": charmap.Windows1256, "1257": charmap.Windows1257, "1258": charmap.Windows1258,
}

// fitsCodePage reports whether a varchar of that many bytes holds a text. SQL Server would put "?" for a character that it lacks.
func fitsCodePage(text, codePage string, size int) bool {
	const utf8CodePage = "65001"
	if codePage != utf8CodePage && !isASCII(text) {
		characters := codePages[codePage]
		if characters == nil {
			return false
		}
		var err error
		text, err = characters.NewEncoder().String(text)
		if err != nil {
			return false
		}
	}
	return size == unlimited || len(text) <= size
}

// oldDateTime is the input of the type datetime. It starts in 1753, and counts in steps that end in 0, 3 or 7 milliseconds.
func oldDateTime(text string) (string, bool) {
	const milliseconds = 3
	input := columnType{base: typeDateTime2, scale: milliseconds}.input(text)
	_, fraction, _ := strings.Cut(input, ".")
	onStep := len(fraction) < milliseconds || strings.ContainsAny(fraction[milliseconds-1:], "37")
	return input, text >= "1753" && existing.FitsTime(text, milliseconds) && onStep
}
