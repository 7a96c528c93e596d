package postgres_test

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
)

// asPlainUser has the stream write as a user to whom policies apply, which they never do to a superuser.
func (f *fixture) asPlainUser(t *testing.T) (user string) {
	t.Helper()
	user, password := "plain_"+strings.ToLower(rand.Text()), rand.Text()
	f.exec("create user " + user + " password '" + password + "'; grant all on schema public to " + user)
	t.Cleanup(func() {
		_, err := f.conn.Exec(context.Background(), "drop owned by "+user+" cascade; drop user "+user)
		require.NoError(t, err)
	})
	address, err := url.Parse(f.database)
	require.NoError(t, err)
	address.User = url.UserPassword(user, password)
	f.Target = open(t, connector.Settings{"url": address.String()})
	return user
}

const forceRowSecurity = "alter table customers enable row level security, force row level security;"

func (f *fixture) erase(key string) error {
	return f.Target.(connector.Eraser).Erase(f.TB.Context(), f.Container, connector.Erasure{Key: f.Row(key).Key})
}

func TestEverythingWorksWherePoliciesAllowIt(t *testing.T) {
	t.Parallel()
	for _, mode := range []connector.Mode{connector.Synchronized, connector.EventLog} {
		f := newFixture(t, mode, name)
		user := f.asPlainUser(t)
		f.Container.Codes = true
		f.Reload()
		f.exec(forceRowSecurity + `alter table "customersCodes" enable row level security, force row level security;
			create policy theirs on customers using (name = ') OR (' or current_user = '` + user + `'); create policy theirs on "customersCodes" using (true)`)
		rows := f.numbered(1500, "Ada")
		for i := range rows {
			rows[i].Codes = []string{"code"}
		}
		require.NoError(t, f.Write(rows...))
		require.Len(t, f.rows("customersCodes"), 1500)
		if mode == connector.EventLog {
			f.Append(f.Row("b", "Bob"), rows[0])
			require.Len(t, f.names(), 1501)
		} else {
			require.NoError(t, f.Write(rows[0], f.Deleted("1"), f.Deleted("absent")))
			require.NoError(t, f.erase("2"))
			require.Len(t, f.names(), 1498)
		}
		f.Reload(f.coded("0", "Cy"), f.coded("new", "Di"))
		require.Equal(t, []string{"Cy", "Di"}, f.names())
	}
}

func TestAWriteThatHasNoEffectIsRefused(t *testing.T) {
	t.Parallel()
	const readable = forceRowSecurity + "create policy r on customers for select using (true); create policy i on customers for insert with check (true);"
	trigger := func(event, result string) string {
		return "create function skip() returns trigger language plpgsql as 'begin return " + result + "; end';" +
			"create trigger skip before " + event + " on customers for each row execute function skip()"
	}
	const deletion, update, insertion = 0, 1, 2
	for test, c := range map[string]struct {
		made    string
		refused int
	}{
		"no delete policy":    {readable + "create policy u on customers for update using (true)", deletion},
		"delete trigger":      {trigger("delete", "null"), deletion},
		"delete rule":         {"create rule soft as on delete to customers do instead nothing", deletion},
		"no update policy":    {readable + "create policy d on customers for delete using (true)", update},
		"update trigger":      {trigger("update", "null"), update},
		"trigger keeps old":   {trigger("update", "old"), update},
		"update rule":         {"create rule frozen as on update to customers do instead nothing", update},
		"insert trigger":      {trigger("insert", "null"), insertion},
		"insert rule":         {"create table other (n text); create rule away as on insert to customers do instead insert into other values (new.name)", insertion},
		"policy with a check": {forceRowSecurity + "create policy p on customers using (true) with check (name <> 'Cy')", insertion},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, connector.Synchronized, name)
			user := f.asPlainUser(t)
			f.Reload(f.Row("a", "Ada"), f.Row("b", "Bob"))
			f.exec("set role " + user + ";" + c.made + "; reset role")
			rows := []connector.Row{f.Deleted("a"), f.Row("b", "Bob K."), f.Row("c", "Cy")}
			rows[update].Values[1].Text = "2"
			reasons := refusals(t, f.Write(rows...))
			require.Len(t, reasons, 1)
			require.Contains(t, reasons[c.refused], "policy")

			require.NoError(t, f.Begin(true))
			require.NoError(t, f.Stage(rows[update:]...))
			require.ErrorContains(t, f.Publish(), "policy")
			if c.refused == deletion {
				requireFault(t, f.erase("a"), "no effect")
			}
			require.Equal(t, []string{"Ada", "Bob"}, f.names())
		})
	}
}

func TestARowThatSluiceCannotSeeIsNotTakenForAbsent(t *testing.T) {
	t.Parallel()
	for _, policies := range []string{
		"create policy p on customers using (name <> 'Ada' or name is null)",
		"create policy p on customers using (true); create policy q on customers as restrictive using (name <> 'Ada')",
	} {
		f := newFixture(t, connector.Synchronized, name)
		f.asPlainUser(t)
		f.Reload(f.Row("a", "Ada"), f.Row("b", "Bob"))
		f.exec(forceRowSecurity + policies)

		require.Len(t, refusals(t, f.Write(f.Row("a", "Ada L."))), 1)
		require.Contains(t, refusals(t, f.Write(f.Deleted("a")))[0], "may hide rows")
		require.NoError(t, f.Write(f.Deleted("b"), f.Row("c", "Cy")))
		requireFault(t, f.erase("a"), "may hide rows")
		_, _, err := f.Target.(connector.Comparer).Keys(t.Context(), f.Container, "", 10)
		requireFault(t, err, "may hide rows")
		f.RequireObstacle(true, "may hide rows")
		f.Container.Owner, f.Container.TakeOver, f.Token = "rival", true, ""
		f.RequireObstacle(true, "may hide rows")
		require.Equal(t, []string{"Ada", "Cy"}, f.names())
	}
}

func TestTriggersThatLetAWriteThroughRefuseNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name)
	f.Reload(f.Row("a", "ADA"))
	f.exec(`create function loud() returns trigger language plpgsql as 'begin new.name = upper(new.name); return new; end';
		create trigger loud before insert on customers for each row execute function loud();
		create trigger quiet before update on customers for each row execute function suppress_redundant_updates_trigger()`)
	require.NoError(t, f.Write(f.Row("a", "ADA"), f.Row("b", "Bob")))
	require.Equal(t, []string{"ADA", "BOB"}, f.names())
}
