package postgres_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
)

func TestATakeOverKeepsACopyThatOnlyTheSamePeopleCanRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.exec(`create table customers (n serial primary key, name integer generated always as identity, salary numeric not null);
		insert into customers (salary) values (10), (20); create table customers_before_sluice ();
		alter default privileges grant select on tables to public`)
	want := connector.Survey{Foreign: []connector.Foreign{{Name: "customers", Rows: 2, Columns: []string{"n", "name", "salary"}, Copy: "customers_before_sluice_2"}}}
	require.Equal(t, want, f.Survey(true))
	f.Container.TakeOver = true
	require.Equal(t, want, f.Survey(true))

	f.Reload(f.Row("a", "Ada"))
	require.Equal(t, []string{"Ada"}, f.names())
	require.NoError(t, f.Begin(true))
	require.Equal(t, []string{"false"}, f.texts(`select bool_or(has_table_privilege('public', oid, 'select'))::text from pg_class
		where relkind = 'r' and (relname like 'customers%' or relname like 'sluice_load%')`))

	require.NoError(t, f.Target.Drop(t.Context(), f.Container))
	require.Equal(t, []string{"(1,1,10)", "(2,2,20)"}, f.texts("select kept::text from customers_before_sluice_2 kept order by 1"))
}

func TestATakeOverKeepsAnotherStreamsEventsAndSideTables(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	f.Container.Name, f.Container.Codes = strings.Repeat("é", 29), true
	f.Reload(f.coded("a", "Ada"))

	f.Container.Owner, f.Container.TakeOver, f.Container.Codes, f.Token = "rival", true, false, ""
	foreign := f.Survey(false).Foreign
	require.Len(t, foreign, 2)
	f.Append(f.Row("b", "Bob"))
	require.ElementsMatch(t, []string{f.Container.Name, foreign[0].Copy, foreign[1].Copy}, f.tables())
	require.Equal(t, []string{"Bob"}, f.texts("select name from "+quote(f.Container.Name)))
	require.Equal(t, []string{"Ada"}, f.texts("select name from "+quote(foreign[0].Copy)))
	require.Equal(t, []string{"Ada"}, f.texts(`select "Code" from `+quote(foreign[1].Copy)))
}

func TestATakeOverDoesNotCascade(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.exec(`create table customers ("Id" uuid primary key); insert into customers values (gen_random_uuid());
		create table orders (customer uuid references customers on delete cascade); insert into orders table customers`)
	f.Container.TakeOver = true
	f.RequireObstacle(true, "the rows of orders")
	require.Len(t, f.rows("orders"), 1)
}

func TestASurveyOfNothingIsEmptyAndMakesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	require.Zero(t, f.Survey(true))
	require.Empty(t, f.texts("select tablename from pg_tables where schemaname = 'public'"))
	f.exec("create view customers as select 1")
	require.Contains(t, f.Survey(true).Obstacles[0], "a view")
}
