package existing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// PostgreSQL checks a unique index after each row, so rows that exchange values get temporary ones first.
// The owner's index is never rebuilt for that, as it would be in a table of Sluice's own.

// maxBlocked is the number of blocked records up to which they are recalled together. The engine sends that many in one batch.
const maxBlocked = 100

// exchangeable returns the unique indexes whose values the records could exchange, and the indexes of the columns that they would change.
func (s *site) exchangeable() (uniques []Unique, columnsAt []int) {
	for _, u := range s.table.Uniques {
		read := s.columnsNamed(u.Columns)
		changing := slices.DeleteFunc(slices.Clone(s.valueAt), func(at int) bool {
			return s.columns[at].Spares == nil || !slices.Contains(read, s.columns[at])
		})
		if len(changing) > 0 && !slices.ContainsFunc(read, func(c *Column) bool { return slices.Contains(c.Denied, "select") }) {
			uniques, columnsAt = append(uniques, u), append(columnsAt, changing...)
		}
	}
	slices.Sort(columnsAt)
	return uniques, slices.Compact(columnsAt)
}

// numberedList is a list of the container's columns followed by a number.
func (s *site) numberedList() List { return List{Forms: append(formsOf(s.columns), intForm)} }

// uniqueValues asks which unique values the records' rows hold and want.
func (b *batch) uniqueValues(ctx context.Context) (values []relational.Claim, err error) {
	uniques, _ := b.exchangeable()
	if uniques == nil {
		return nil, nil
	}
	list := b.numberedList()
	for i := range b.records {
		if r := &b.records[i]; r.wants != nil && (r.wants.hasRow || b.inserts(r)) {
			list.add(append(slices.Clip(r.values), number(i))...)
		}
	}
	for i, u := range uniques {
		query := Statement{List: list, SQL: func(list string) string { return b.uniqueValuesSQL(u, list) }}
		err := b.session.Query(ctx, query, func(fields []string) {
			values = append(values, relational.Claim{Row: parseNumber(fields[0]), Wanted: fields[1] == "1", Index: i, Value: parseNumber(fields[2])})
		})
		if err != nil && b.Refusal(err) == "" { // A value that cannot be read is refused when it is written.
			return nil, fmt.Errorf("look for rows that exchange the values of index %q: %w", u.Name, err)
		}
	}
	return values, nil
}

// uniqueValuesSQL selects the number in the list as ctid, and whether the value is wanted as xmin. No column can have those names.
func (s *site) uniqueValuesSQL(u Unique, list string) string {
	read := s.columnsNamed(u.Columns)
	held := join(read, ", ", func(_ int, column *Column) string { return s.held(column) })
	wanted := join(read, ", ", func(_ int, column *Column) string {
		if at := slices.Index(s.columns, column); at >= 0 {
			return fmt.Sprint("b.c", at)
		}
		return s.held(column)
	})
	return fmt.Sprintf(`select ctid, xmin, dense_rank() over (order by %[1]s) from (
  select b.c%[2]d as ctid, 0 as xmin, %[3]s from %[5]s b join %[6]s e on %[7]s
  union all select b.c%[2]d, 1, %[4]s from %[5]s b left join %[6]s e on %[7]s) claim
where (%[1]s) is not null`, strings.Join(u.Expressions, ", "), len(s.columns), held, wanted, list, s.tableName(), s.matchesValues())
}

// detours returns the ways to run a write in which some records exchange values, the least disruptive first.
func (b *batch) detours(swapping []*record, write []Statement) (ways [][]Statement) {
	if len(swapping) == 0 {
		return nil
	}
	list := b.numberedList()
	for i, r := range swapping {
		list.add(append(slices.Clip(r.values), number(i+1))...)
	}
	var confirm []Statement
	if b.table.Intercepts { // A trigger must not leave a row with its temporary value.
		confirm = refusing(b.withoutEffect("update"), list, b.compareSQL)
	}
	_, columnsAt := b.exchangeable()
	for way := 0; slices.ContainsFunc(columnsAt, func(at int) bool { return way < len(b.columns[at].Spares) }); way++ {
		stepAside := over(list, func(list string) string { return b.setSparesSQL(columnsAt, way, list) })
		ways = append(ways, slices.Concat(stepAside, write, confirm))
	}
	return ways
}

// setSparesSQL gives temporary values to the columns that the listed records are about to change.
func (s *site) setSparesSQL(columnsAt []int, way int, list string) string {
	assignments := join(columnsAt, ", ", func(_, at int) string {
		column := s.columns[at]
		highest := fmt.Sprintf("greatest((select max(%s) from %s), (select max(c%d) from %s given))", s.Quote(column.Name), s.tableName(), at, list)
		spare := column.Spares[min(way, len(column.Spares)-1)](s.held(column), highest, fmt.Sprint("b.c", len(s.columns)))
		return fmt.Sprintf("%s = case when %s <> %d then %s else %s end", s.Quote(column.Name), s.comparison(at), sameValue, spare, s.held(column))
	})
	return s.Update(s.tableName(), "e", assignments, list+" b", s.matchesValues())
}

// recallBlocked recalls the records that may be waiting for each other's unique values. They can only be written together.
func (s *site) recallBlocked() Statement {
	return plain("update %[1]s set urgency = %[2]d where urgency = %[3]d and (select count(*) from %[1]s o where o.urgency = %[3]d) < %[4]d",
		s.claimsName(), recalled, blocked, maxBlocked)
}
