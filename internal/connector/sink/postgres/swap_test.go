package postgres_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// holding returns the records a, b, c and so on, each with its key as its name and one of the numbers as its value.
func (f *fixture) holding(numbers ...int) (rows []connector.Row) {
	for i, number := range numbers {
		key := string(rune('a' + i))
		rows = append(rows, f.Row(key, key, strconv.Itoa(number)))
	}
	return rows
}

func TestRowsExchangeUniqueValues(t *testing.T) {
	t.Parallel()
	const required = "alter table customers alter v set not null;"
	for test, c := range map[string]struct {
		valueType value.Type
		made      string
	}{
		"constraint":       {value.Integer, "alter table customers add unique (v)"},
		"deferrable":       {value.Integer, "alter table customers add unique (v) deferrable"},
		"required number":  {value.Integer, required + "create unique index on customers (v)"},
		"required text":    {value.Text, required + "create unique index on customers (lower(v)) where name <> ''"},
		"two indexes":      {value.Text, "create unique index on customers (v, kind); create unique index on customers ((v || 'x'))"},
		"no spare value":   {value.Integer, required + "alter table customers add check (v between 1 and 9), add constraint one unique (v)"},
		"generated column": {value.Integer, "alter table customers add twice bigint generated always as (2 * v) stored unique"},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, name, connector.Column{Name: "v", Type: c.valueType})
			f.Reload(f.holding(1, 2, 3, 4)...)
			f.exec(`alter table customers add note text, add kind integer; update customers set note = name, kind = 1;
				create table orders (customer uuid references customers on delete cascade); insert into orders select "Id" from customers;` + c.made)
			const indexes = "select indexdef from pg_indexes where tablename = 'customers' order by 1"
			before := f.texts(indexes)
			requireValues := func(want string) {
				t.Helper()
				require.Equal(t, []string{want}, f.texts("select string_agg(note || v, ' ' order by name) from customers"))
			}

			require.NoError(t, f.Write(f.holding(2, 1)...))
			requireValues("a2 b1 c3 d4")
			require.NoError(t, f.Write(f.holding(1, 3, 2)...))
			requireValues("a1 b3 c2 d4")
			require.NoError(t, f.Write(f.holding(2, 4, 3, 5)...))
			requireValues("a2 b4 c3 d5")

			// The first row wants a value that the swap hands on, and the last one the value of a row that stays.
			swap := f.holding(4, 2)
			batch := []connector.Row{f.Row("c", "c", "4"), swap[0], swap[1], f.Row("d", "d", "3")}
			require.Equal(t, []int{0, 3}, slices.Sorted(maps.Keys(refusals(t, f.Write(batch...)))))
			require.NoError(t, f.Write(swap...))
			requireValues("a4 b2 c3 d5")

			f.Reload(f.holding(5, 3, 2, 4)...)
			requireValues("a5 b3 c2 d4")
			require.Len(t, f.rows("orders"), 4)
			require.Equal(t, before, f.texts(indexes))
		})
	}
}

func TestRowsThatReferToAUniqueValueFollowItsRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, connector.Column{Name: "v", Type: value.Integer})
	f.Reload(f.holding(1, 2)...)
	f.exec(`alter table customers add unique (v); create table orders (name text, v bigint references customers (v) on update cascade on delete cascade);
		insert into orders select name, v from customers`)
	require.NoError(t, f.Write(f.holding(2, 1)...))
	require.Equal(t, []string{"a2", "b1"}, f.texts("select name || v from orders order by 1"))
}

func TestALongBatchShiftsAndReversesUniqueValues(t *testing.T) {
	t.Parallel()
	const size = 1200
	f := newFixture(t, connector.Synchronized, connector.Column{Name: "v", Type: value.Integer})
	numbered := func(valueOf func(int) int) (rows []connector.Row) {
		for i := range size {
			rows = append(rows, f.Row(strconv.Itoa(i), strconv.Itoa(valueOf(i))))
		}
		return rows
	}
	f.Reload(numbered(func(i int) int { return i })...)
	f.exec("alter table customers add unique (v)")
	require.NoError(t, f.Write(numbered(func(i int) int { return i + 1 })...))
	require.NoError(t, f.Write(numbered(func(i int) int { return size - i })...))
	require.Equal(t, []string{"1200"}, f.texts(`select count(*)::text from customers where v + split_part("OriginEntityCode", ':', 2)::integer = 1200`))
}

func TestASwapIsRefusedAsAWholeIfOneOfItsRowsIs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, connector.Column{Name: "v", Type: value.Integer})
	f.Reload(f.holding(1, 2, 3)...)
	f.exec("alter table customers add unique (v), add constraint picky check (name <> 'b' or v <> 1)")
	reasons := refusals(t, f.Write(f.holding(2, 1, 4)...))
	require.Len(t, reasons, 2)
	require.Contains(t, reasons[0], "picky")
}
