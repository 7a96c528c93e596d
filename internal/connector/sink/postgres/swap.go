package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// PostgreSQL checks a unique index after each row, so rows that exchange values cannot simply be updated. Deleting and
// reinserting them would lose added columns, and could cascade. So they get temporary values first.

// uniqueIndex is a unique index or constraint that a user has added.
type uniqueIndex struct {
	Name string
	// Expressions give its values, for the rows that meet Condition. Columns are all that they read.
	Expressions, Columns []string
	Condition            string
	NullsAreEqual        bool
	// Drop and Create are the statements that rebuild it. They are empty for a partitioned index, whose parts would be lost.
	Drop   string
	Create []string
}

// selectUniques selects the unique indexes of the table c as JSON, apart from its key k.
const selectUniques = `(
	select json_agg(json_build_object('name', x.relname, 'condition', coalesce(pg_get_expr(indpred, indrelid), 'true'),
		'nullsareequal', to_jsonb(i) -> 'indnullsnotdistinct',
		'expressions', array(select pg_get_indexdef(x.oid, n, false) from generate_series(1, indnkeyatts) n),
		'columns', array(select attname from pg_attribute where attrelid = c.oid and (attnum = any(indkey) or attnum in (
			select refobjsubid from pg_depend where classid = 'pg_class'::regclass and objid = x.oid and refobjid = c.oid))),
		'drop', case when x.relkind <> 'i' then '' when u.oid is null then format('drop index %s', x.oid::regclass)
			else format('alter table %s drop constraint %I', c.oid::regclass, u.conname) end,
		'create', array_remove(array[
			case when u.oid is null then pg_get_indexdef(x.oid)
				else format('alter table %s add constraint %I %s', c.oid::regclass, u.conname, pg_get_constraintdef(u.oid)) end,
			format('comment on index %s is %L', x.oid::regclass, obj_description(x.oid, 'pg_class')),
			case when u.oid is not null then format('comment on constraint %I on %s is %L', u.conname, c.oid::regclass, obj_description(u.oid, 'pg_constraint')) end,
			case when indisreplident then format('alter table %s replica identity using index %I', c.oid::regclass, x.relname) end,
			case when indisclustered then format('alter table %s cluster on %I', c.oid::regclass, x.relname) end], null)) order by x.relname)
	from pg_index i join pg_class x on x.oid = indexrelid
	left join pg_constraint u on u.conrelid = c.oid and u.conindid = x.oid and u.contype = 'u'
	where indrelid = c.oid and indisunique and indexrelid is distinct from k.conindid)`

// readClaims asks which unique values the rows hold and want. Only the server knows which values an index takes for equal.
func readClaims(ctx context.Context, tx *transaction, t table, s *shape, rows []connector.Row) (claims []relational.Claim, err error) {
	if len(s.Uniques) == 0 || len(rows) < 2 {
		return nil, nil
	}
	given, indexColumn := t.numberedSource(rows)
	var plain, generated []string
	for _, column := range s.Columns {
		switch name := quote(column.Name); {
		case column.Generated != "":
			generated = append(generated, fmt.Sprintf(", (%s)::%s as %s", column.Generated, column.Type, name))
		case slices.Contains(t.columnNames(), column.Name):
			plain = append(plain, "given."+name)
		default:
			plain = append(plain, "existing."+name)
		}
	}
	wanted := fmt.Sprintf("select *%s from (select %s) next", strings.Join(generated, ""), strings.Join(plain, ", "))
	for i, index := range s.Uniques {
		err := tx.try(ctx, func() error {
			tx.queue(index.claimsSQL(t, given, indexColumn, wanted), given.args...).Query(func(found pgx.Rows) error {
				claim := relational.Claim{Index: i}
				_, err := pgx.ForEachRow(found, []any{&claim.Row, &claim.Wanted, &claim.Value}, func() error {
					claims = append(claims, claim)
					return nil
				})
				return err
			})
			return tx.flush(ctx)
		})
		// A value on which an expression fails is refused when it is written, and the batch comes again without it.
		if err != nil && refusal(err) == "" {
			return nil, fmt.Errorf("look for rows that exchange the values of index %q: %w", index.Name, err)
		}
	}
	return claims, nil
}

func (u uniqueIndex) claimsSQL(t table, given source, indexColumn, wanted string) string {
	values := strings.Join(u.Expressions, ", ")
	condition := u.Condition
	if !u.NullsAreEqual {
		condition = fmt.Sprintf("(%s) and num_nulls(%s) = 0", condition, values)
	}
	names := make([]string, len(u.Expressions))
	for i := range names {
		names[i] = fmt.Sprint("value", i)
	}
	return fmt.Sprintf(`select %[1]s, claim.wanted, dense_rank() over (order by %[2]s)
		from %[3]s left join %[4]s existing on %[5]s cross join lateral (
			select false, %[6]s from (select existing.*) held where existing.%[7]s is not null and %[8]s
			union all select true, %[6]s from (%[9]s) wanted where %[8]s) claim (wanted, %[10]s)`,
		indexColumn, each(names, "claim.%s", ", "), given.from, t.identifier(), t.sameKey(), values, quote(t.Table.Key[0]), condition, wanted, quoteAll(names))
}

// detour is a way to keep a unique index from blocking a write: SQL to run before the write, and after it.
type detour struct {
	before string
	args   arguments
	after  []string
}

// runMakingRoom is like run, but lets the moving rows exchange unique values.
func (w rowWrite) runMakingRoom(ctx context.Context, moving source) error {
	return w.runPast(ctx, moving, w.shape.Uniques)
}

// runPast tries the write. If one of the indexes blocks it, it tries again with the first detour that the table allows.
func (w rowWrite) runPast(ctx context.Context, moving source, indexes []uniqueIndex) error {
	err := w.tx.try(ctx, func() error { return w.run(ctx) })
	pgErr := serverError(err)
	i := slices.IndexFunc(indexes, func(u uniqueIndex) bool { return u.Name == pgErr.ConstraintName })
	if i < 0 && len(indexes) > 0 && pgErr.TableName != w.table.Name { // A partition has an index of its own.
		i = 0
	}
	if pgErr.Code != codeNotUnique || i < 0 || !w.updates {
		return err
	}
	for _, way := range w.detours(indexes[i], moving) {
		var open bool
		detourErr := w.tx.try(ctx, func() error {
			if _, err := w.tx.exec(ctx, way.before, way.args...); err != nil {
				return err
			}
			open = true
			err := w.runPast(ctx, moving, slices.Delete(slices.Clone(indexes), i, i+1))
			for _, statement := range way.after {
				w.tx.queue(statement)
			}
			return err
		})
		if code := serverError(detourErr).Code; open || refusal(detourErr) == "" && code != codeDependentObjects && code != codeNoPrivilege {
			return detourErr
		}
	}
	return err
}

// detours lists the ways past an index, least disruptive first: a null, a value that no row has, and rebuilding the index.
func (w rowWrite) detours(index uniqueIndex, moving source) (ways []detour) {
	t := w.table
	columns := slices.DeleteFunc(slices.Clone(index.Columns), func(name string) bool {
		return !slices.Contains(t.columnNames(), name) || slices.Contains(t.Key, name)
	})
	isGenerated := func(name string) bool { return w.shape.column(name).Generated != "" }
	if len(columns) > 0 && !slices.ContainsFunc(index.Columns, isGenerated) {
		if !w.shape.ValuesReferenced { // A null would cascade into the rows that refer to the value, and cut them off.
			ways = append(ways, t.setSpareValues(columns, moving, func(string) string { return "null" }))
		}
		ways = append(ways, t.setSpareValues(columns, moving, func(name string) string { return t.spareValue(name, moving) }))
	}
	if index.Drop != "" {
		ways = append(ways, detour{before: index.Drop, after: append([]string{"set constraints all immediate"}, index.Create...)})
	}
	return ways
}

// setSpareValues returns the detour that gives temporary values to the columns that the moving rows are about to change.
func (t table) setSpareValues(columns []string, moving source, spare func(column string) string) detour {
	const changes = "existing.%[1]s::text is distinct from given.%[1]s::text"
	assignments := make([]string, len(columns))
	for i, name := range columns {
		assignments[i] = fmt.Sprintf("%[1]s = case when "+changes+" then %[2]s else existing.%[1]s end", quote(name), spare(name))
	}
	return detour{args: moving.args, before: fmt.Sprintf(
		"update %s existing set %s from (select %s, row_number() over ()::integer as ctid from %s) given where %s and (%s)",
		t.identifier(), strings.Join(assignments, ", "), quoteAll(slices.Concat(t.Key, columns)), moving.from, t.sameKey(), each(columns, changes, " or "))}
}

// spareValue returns the SQL for a value that no row has or wants. The rows are numbered under the name ctid, which no column can have.
func (t table) spareValue(column string, moving source) string {
	highest := fmt.Sprintf("greatest((select max(%[1]s) from %[2]s), (select max(%[1]s) from %[3]s))", quote(column), t.identifier(), moving.from)
	return spareOfType(t.typeOf(column).String(), highest, "given.ctid")
}

// spareOfType is given SQL for the highest value that any row has or wants, and for the row's number. It gives null if it knows no other.
func spareOfType(columnType, highest, number string) string {
	switch family(columnType) {
	case typeText, "uuid":
		return fmt.Sprintf("md5(random()::text)::%s", columnType)
	case typeNumeric, "date":
		return highest + " + " + number
	case typeTimestampTZ:
		return highest + " + " + number + " * interval '1 second'"
	}
	return "null"
}
