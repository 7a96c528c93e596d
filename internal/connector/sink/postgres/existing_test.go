package postgres_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational/relationaltest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

var record = relationaltest.Record

// newSchema returns a session and a target in a new schema of a database.
func newSchema(t *testing.T, database string) (session, connector.BatchTarget) {
	t.Helper()
	db, schema := connect(t, database), `Odd "schema".%s `+rand.Text()
	db.exec("create schema " + quote(schema) + "; set search_path = " + quote(schema))
	return db, open(t, connector.Settings{"url": database, "schema": schema})
}

func TestExistingTables(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)
	relationaltest.RunExisting(t, func(t *testing.T) relationaltest.Schema {
		db, target := newSchema(t, database)
		db.exec("create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
		return relationaltest.Schema{
			Target: target,
			Exec:   func(statement string) { db.exec(strings.ReplaceAll(statement, "~.", "")) },
			Texts: func(query string) []string {
				return append([]string(nil), db.texts(strings.ReplaceAll(query, "~.", ""))...)
			},
			Serial: "int generated always as identity", Caseless: "text collate caseless", Seconds: "timestamptz(0)", Computed: "int generated always as (n * 2) stored",
		}
	})
}

func TestExistingTablesWithWhatOnlyPostgreSQLHas(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)

	t.Run("Triggers", func(t *testing.T) {
		t.Parallel()
		db, target := newSchema(t, database)
		db.exec(`create table accounts (code text primary key, label text, writes int not null);
			create function tidy() returns trigger language plpgsql as $$ begin
				new.writes := coalesce(old.writes, 0) + 1; new.label := btrim(new.label);
				return case when new.label <> 'ignored' then new end; end $$;
			create trigger tidy before insert or update or delete on accounts for each row execute function tidy()`)
		m := relationaltest.NewMatching(t, target, "code", "label")
		rows := []connector.Row{record("a", "1", "Ada"), record("b", "2", " Bob"), record("c", "3", "Cy")}
		m.LoadAll(rows...)
		m.LoadAll(rows...)
		m.Send(record("a", "1", "ignored"), record("c"), record("d", "4", "ignored"))
		m.RequireParked("no effect", "a", "c", "d")
		require.Equal(t, []string{"Ada 1", "Bob 2", "Cy 1"}, db.texts("select label || ' ' || writes from accounts order by code"))
	})

	t.Run("PartitionsAndDeferredKeys", func(t *testing.T) {
		t.Parallel()
		db, target := newSchema(t, database)
		db.exec(`create table accounts (n int, region text, email text, unique (n, region) deferrable initially deferred, unique (email, region) deferrable initially deferred)
				partition by list (region);
			create table north partition of accounts for values in ('N'); create unique index on accounts (lower(email), region, n)`)
		m := relationaltest.NewMatching(t, target, "n", "region", "email")
		m.Container.Match.On = []string{"region", "n"}
		m.LoadAll(record("a", "1", "N", "ada"), record("b", "2", "N", "bob"))
		m.Send(record("a", "1", "N", "bob"), record("b", "2", "N", "ada"))
		m.RequireParked("")
		var many []connector.Row
		for n := 3; n < 1100; n++ {
			many = append(many, record(fmt.Sprint(n), fmt.Sprint(n), "N", ""))
		}
		m.Send(append(many, record("south", "1", "S", ""), record("twice", "0", "N", "ada"))...)
		m.RequireParked("SQLSTATE", "south", "twice")
		require.Equal(t, []string{"1099"}, db.texts("select count(*)::text from accounts"))

		db.exec("create table plain (email text); create unique index lowered on plain (lower(email))")
		m = relationaltest.NewMatching(t, target, "email")
		m.Container.Name = "plain"
		require.Contains(t, m.Refusal(), `index "lowered" is on an expression`)
	})

	t.Run("ListsEnumsAndDomains", func(t *testing.T) {
		t.Parallel()
		db, target := newSchema(t, database)
		db.exec(`create type tier as enum ('gold'); create domain short as varchar(3) check (value <> 'no');
			create table accounts (tier tier primary key, code short, host inet, totals numeric(5,2)[], as_json jsonb, as_text text)`)
		m := relationaltest.NewMatching(t, target, "tier", "code", "host", "totals", "as_json", "as_text")
		for i := 3; i < 6; i++ {
			m.Container.Columns[i].Type = value.List
		}
		m.LoadAll(record("a", "gold", "abc", "10.0.0.1", `["1.98",null,3]`, `["1.98"]`, `["1.98"]`))
		require.Equal(t, []string{`(gold,abc,10.0.0.1,"{1.98,NULL,3.00}","[""1.98""]","[""1.98""]")`}, db.texts("select accounts::text from accounts"))
		require.Empty(t, m.Differences("a"))
		for _, texts := range [][]string{
			{"iron", "", "", "", "", ""}, {"gold", "abcd", "", "", "", ""}, {"gold", "no", "", "", "", ""},
			{"gold", "", "nowhere", "", "", ""}, {"gold", "", "", `["1.985"]`, "", ""},
		} {
			clear(m.Parked)
			m.Send(record("a", texts...))
			m.RequireParked("", "a")
			require.Len(t, m.Differences("a"), 1)
		}
	})

	t.Run("KeyThatGetsAnotherType", func(t *testing.T) {
		t.Parallel()
		db, target := newSchema(t, database)
		db.exec("create table accounts (n int primary key); insert into accounts values (1)")
		m := relationaltest.NewMatching(t, target, "n")
		m.LoadAll(record("a", "1"), record("b", "2"))
		db.exec("alter table accounts alter n type text")
		require.ErrorIs(t, m.Write(record("c", "x")), connector.ErrLost)
		m.Token = ""
		m.LoadAll(record("c", "x"))
		require.Equal(t, []string{"1", "x"}, db.texts("select n from accounts order by n"))
	})

	t.Run("RightsAndRowSecurity", func(t *testing.T) {
		t.Parallel()
		db, user := connect(t, database), "writer_"+strings.ToLower(rand.Text())
		db.exec(fmt.Sprintf(`create role %[1]s login password 'secret'; grant usage, create on schema public to %[1]s;
			create table accounts (code text primary key, label text, salary int); grant select (code, label), insert (code, label) on accounts to %[1]s`, user))
		defer db.exec(fmt.Sprintf("drop owned by %[1]s; drop role %[1]s", user))
		address, err := url.Parse(database)
		require.NoError(t, err)
		address.User = url.UserPassword(user, "secret")
		m := relationaltest.NewMatching(t, open(t, connector.Settings{"url": address.String()}), "code", "label")
		require.Contains(t, m.Refusal(), "grant update on")
		db.exec("grant update (label) on accounts to " + user)
		require.Contains(t, m.Refusal(), "grant delete on")
		m.Container.Match.OnLeave = connector.LeaveKeep
		m.LoadAll(record("a", "1", "Ada"))

		db.exec("alter table accounts enable row level security")
		require.ErrorContains(t, m.Write(record("a", "1", "Al")), "row security may hide rows")
		db.exec("create policy sluice on accounts using (true) with check (label <> 'Eve')")
		m.Send(record("a", "1", "Al"), record("e", "2", "Eve"))
		m.RequireParked("row-level security", "e")
		require.Equal(t, []string{"Al"}, db.texts("select label from accounts"))
	})
}
