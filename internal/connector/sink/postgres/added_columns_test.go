package postgres_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

var note = connector.Column{Name: "note", Type: value.Text}

func (f *fixture) columns() []string {
	return f.texts("select attname::text from pg_attribute where attrelid = 'customers'::regclass and attnum > 0 and not attisdropped order by attnum")
}

// forgetNotes leaves the checkpoint table as version 0.1.0 made it.
func (f *fixture) forgetNotes() { f.exec("alter table sluice_checkpoint drop column notes") }

func dataRow(change connector.Change, texts ...string) connector.Row {
	row := connector.Row{Change: change}
	for _, text := range texts {
		row.Values = append(row.Values, value.Of(text))
	}
	return row
}

func TestAReprocessKeepsColumnsThatWereAddedByHand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city, connector.Column{Name: "age", Type: value.Integer})
	f.Reload(f.Row("a", "Ada", "Leeds", "36"), f.Row("b", "Bob", "York", "7"))
	f.exec(`alter table customers add note text, add rank integer not null default 9, add n integer generated always as identity,
			add loud text generated always as (upper(name)) stored, alter age set not null;
		update customers set note = 'on ' || name, rank = 1`)

	f.MapTo(name, connector.Column{Name: "age", Type: value.Text})
	require.Equal(t, connector.Survey{Rows: 2, KeptColumns: []string{"note", "rank", "n", "loud"}}, f.Survey(true))
	f.Reload(f.Row("a", "Ada L.", "**"), f.Row("c", "Cy", "**"))
	require.NoError(t, f.Write(f.Row("a", "Ada K.", "**")))

	require.Equal(t, []string{"ADA K. ** on Ada 1 1", "CY ** 9 3"}, f.texts("select concat_ws(' ', loud, age, note, rank, n) from customers order by 1"))
	require.NotContains(t, f.columns(), "city")
	require.Contains(t, refusals(t, f.Write(f.Row("e", "Eve")))[0], "not-null")
}

func TestAnAddedColumnWithoutADefaultRefusesOnlyNewRecords(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("alter table customers add note text not null default 'mine'; alter table customers alter note drop default")
	require.NoError(t, f.Write(f.Row("a", "Ada L.")))

	require.NoError(t, f.Begin(true))
	reasons := refusals(t, f.Stage(f.Row("a", "Ada K."), f.Row("b", "Bob")))
	require.Len(t, reasons, 1)
	require.Contains(t, reasons[1], `column "note"`)
	require.NoError(t, f.Stage(f.Row("a", "Ada K.")))
	require.NoError(t, f.Publish())
	require.Equal(t, []string{"Ada K. mine"}, f.texts("select name || ' ' || note from customers"))
}

func TestSideRowsKeepAddedColumnsAndChildren(t *testing.T) {
	t.Parallel()
	for test, made := range map[string]string{
		"column": `alter table "customersCodes" add note text; update "customersCodes" set note = "Code"; create view notes as table "customersCodes"`,
		"child": `create table notes (id uuid, note text, foreign key (id, note) references "customersCodes" on delete cascade);
			insert into notes select "EntityId", "Code" from "customersCodes"`,
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, name)
			f.Container.Codes = true
			withCodes := func(codes ...string) connector.Row {
				row := f.Row("a", "Ada")
				row.Codes = codes
				return row
			}
			f.Reload(withCodes("x", "y", "z"))
			f.exec(made)
			require.NoError(t, f.Write(withCodes("y", "x", "new")))
			require.Equal(t, []string{"x", "y"}, f.texts("select note from notes where note is not null order by 1"))
			f.Reload(withCodes("y", "newer"))
			require.Equal(t, []string{"y"}, f.texts("select note from notes where note is not null"))
			require.Equal(t, []string{"newer", "y"}, f.texts(`select "Code" from "customersCodes" order by 1`))

			f.Container.Codes = false
			f.RequireObstacle(true, "customersCodes")
		})
	}
}

func TestAnEventLogKeepsAddedColumnsAndDropsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name, city)
	first := f.Row("a", "Ada", "Leeds")
	f.Reload(first)
	f.exec("alter table customers add note text not null default 'new'; update customers set note = 'seen'")
	f.MapTo(name)
	f.Append(f.Row("a", "Ada L."))
	require.Equal(t, []string{"Ada Leeds seen", "Ada L. new"}, f.texts(`select concat_ws(' ', name, city, note) from customers order by "Sequence"`))

	first.Values = append(first.Values[:len(first.Values)-2], value.Of("********"))
	f.Reload(first)
	require.Equal(t, []string{"******** seen"}, f.texts("select name || ' ' || note from customers"))
	require.NotContains(t, f.columns(), "city")
}

func TestAMappingDoesNotTakeAnAddedColumnUnasked(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("alter table customers add note integer, add note_before_sluice text; update customers set note = 7")
	f.MapTo(name, note)
	f.RequireObstacle(true, `column "note" of table "customers" was added by hand`)
	requireFault(t, f.Target.(connector.Extender).Extend(t.Context(), f.Container), "added by hand")

	f.Container.TakeOver = true
	require.Equal(t, connector.Survey{Rows: 1, KeptColumns: []string{"note (renamed to note_before_sluice_2)", "note_before_sluice"}}, f.Survey(true))
	f.Reload(f.Row("a", "Ada", "exported"))
	require.Equal(t, []string{"exported"}, f.texts("select note from customers"))
	f.MapTo(name)
	f.Reload(f.Row("a", "Ada"))
	require.Equal(t, []string{"7"}, f.texts("select note_before_sluice_2::text from customers"))
}

func TestAColumnThatASinkHasGainedIsItsOwn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	key := connector.Column{Name: "k", Type: value.Integer, Key: true}
	f.Container.Columns = []connector.Column{key}
	f.Reload(dataRow(connector.Insert, "1"), dataRow(connector.Insert, "2"))
	f.Container.Columns = []connector.Column{key, city}
	require.NoError(t, f.Target.(connector.Extender).Extend(t.Context(), f.Container))
	f.exec("alter table customers add note text; update customers set note = 'on ' || k")

	key.Type = value.Text
	f.Container.Columns = []connector.Column{key}
	f.Reload(dataRow(connector.Insert, "2"), dataRow(connector.Insert, "x"))
	require.Equal(t, []string{"k", "note"}, f.columns())
	require.Equal(t, []string{"2 on 2", "x"}, f.texts("select concat_ws(' ', k, note) from customers order by 1"))
}

func TestAKeyDoesNotChangeUnderAnAddedColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "Ada"))
	f.exec("alter table customers add note text default 'mine'")
	f.Container.Mode = connector.EventLog
	f.MapTo(name)
	f.RequireObstacle(false, "added by hand (note)")
}

func TestAnUnfinishedFirstLoadKeepsAnAddedColumn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	require.NoError(t, f.Begin(true))
	require.NoError(t, f.Stage(f.Row("a", "Ada"), f.Row("b", "Bob")))
	f.exec("alter table customers add note text; update customers set note = name")
	f.Reload(f.Row("a", "Ada L."))
	require.NoError(t, f.Write(f.Row("a", "Ada K.")))
	require.Equal(t, []string{"Ada K. Ada"}, f.texts("select name || ' ' || note from customers"))
}

func TestAGeneratedColumnHoldsOnToItsSource(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city)
	f.Reload(f.Row("a", "Ada", "Leeds"))
	f.exec("alter table customers add loud text generated always as (upper(city)) stored; create index on customers (city)")
	f.MapTo(name)
	f.RequireObstacle(true, "column loud")
}

func TestACheckpointWithoutNotesGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city)
	f.Container.Outgoing = true
	f.Reload(f.Row("a", "Ada", "Leeds"))
	f.forgetNotes()
	f.exec("alter table customers add note text; update customers set note = 'mine'")
	require.NoError(t, f.Write(f.Row("a", "Ada L.", "York")))
	require.NoError(t, f.Target.(connector.Extender).Extend(t.Context(), f.Container))

	f.FormerColumns = []string{"name", "city"}
	f.MapTo(name, note)
	f.RequireObstacle(true, "added by hand")
	f.MapTo(name)
	f.Container.Outgoing = false
	require.Equal(t, connector.Survey{Rows: 1, KeptColumns: []string{"note"}}, f.Survey(true))
	require.NoError(t, f.Begin(true))
	require.NoError(t, f.Stage(f.Row("a", "Ada")))
	f.forgetNotes()
	require.NoError(t, f.Publish())
	require.NotContains(t, f.columns(), "city")
	require.Equal(t, []string{"customers"}, f.tables())

	f.exec("alter table customers add city text default 'mine too'")
	f.Reload(f.Row("a", "Ada"))
	require.Equal(t, []string{"mine, mine too"}, f.texts("select note || ', ' || city from customers"))
}

func TestARecordThatAReprocessRefusesKeepsItsRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, city)
	f.Reload(f.Row("a", "Ada", "Leeds"), f.Row("b", "Bob", "Ely"))
	f.exec(`alter table customers add note text, alter name set not null; update customers set note = 'on ' || name;
		create table orders (customer uuid references customers on delete cascade); insert into orders select "Id" from customers`)
	f.MapTo(name, connector.Column{Name: "city", Type: value.Text, Native: "varchar(3)"})
	require.NoError(t, f.Begin(true))
	for range 2 {
		require.Len(t, refusals(t, f.Stage(f.Row("a", "***", "Leeds"), f.Row("b", "***", "Ely"), f.Row("c", "***", "York"))), 2)
	}
	require.NoError(t, f.Stage(f.Row("b", "***", "Ely")))
	require.NoError(t, f.Publish())
	require.Equal(t, []string{"*** on Ada", "*** Ely on Bob"}, f.texts("select concat_ws(' ', name, city, note) from customers order by note"))
	require.Len(t, f.rows("orders"), 2)

	require.NoError(t, f.Begin(true))
	requireFault(t, f.Stage(f.Row("a")), "would lose what you have added")
}
