package postgres_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestLocateNamesOnlyThePlace(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"postgres://ada:secret@db.example:5433/crm?sslmode=require": "db.example:5433/crm/sales",
		"postgresql://bob@[::1]:5432/crm?password=secret":           "[::1]:5432/crm/sales",
		"postgres://ada@/crm?host=/run/postgresql&port=5432":        "/run/postgresql:5432/crm/sales",
	} {
		location, err := postgres.Connector{}.Locate(connector.Settings{"url": address, "schema": "sales"})
		require.NoError(t, err)
		require.Equal(t, want, location)
	}
}

func TestLocateRefusesAnUnusableURL(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"host=db password=secret":                    "write the URL as",
		"mysql://ada:secret@db/crm":                  "write the URL as",
		"postgres://ada:1/secret@db/crm":             "percent-encode",
		"postgres://ada:secret@/crm":                 "no host",
		"postgres://ada:secret@db":                   "no database",
		"postgres://ada:secret@db/crm?sslmode=maybe": "sslmode",
		"postgres://ada:secret@db/crm?service=own":   "unknown parameter",
	} {
		_, err := postgres.Connector{}.Locate(connector.Settings{"url": address, "schema": "public"})
		requireFault(t, err, want, "url")
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestValidateRefusesWhatATableCannotHold(t *testing.T) {
	t.Parallel()
	validate := func(table string, columns ...connector.Column) error {
		container := containerOf(table, connector.Synchronized, columns...)
		container.Outgoing = true
		return postgres.Connector{}.Validate(nil, container)
	}
	require.NoError(t, validate(strings.Repeat("x", 41), name, connector.Column{Name: "Name", Type: value.Text}))
	requireFault(t, validate(strings.Repeat("x", 42)), "OutgoingEdgeProperties", "name")
	requireFault(t, validate("sluice_checkpoint"), "Sluice's own", "name")
	requireFault(t, validate(""), "needs a name", "name")

	for _, bad := range []string{strings.Repeat("x", 63) + "1", strings.Repeat("é", 32), "name", "Id", "xmin"} {
		requireFault(t, validate("t", name, connector.Column{Name: bad, Type: value.Text}), bad, "columns", "7")
	}
	for _, native := range []string{
		"integer", "double precision", "numeric(0)", "numeric(2,3)", "numeric(1001)", "varchar(3,1)", "text(3)", "text; drop table t", "text not null",
	} {
		requireFault(t, validate("t", connector.Column{Name: "n", Type: value.Number, Native: native}), native, "columns", "6")
	}
	var columns []connector.Column
	for i := range 1595 {
		columns = append(columns, connector.Column{Name: fmt.Sprint(i), Type: value.Text})
	}
	require.NoError(t, validate("t", columns[1:]...))
	requireFault(t, validate("t", columns...), "at most 1600", "columns", "1600")
}

func TestCheckNamesTheSettingAtFault(t *testing.T) {
	t.Parallel()
	database := pgtest.NewDatabase(t)
	role := "role_" + strings.ToLower(rand.Text())
	db := connect(t, database)
	db.exec("create schema sales; create role " + role + " login password 'right-secret'")
	t.Cleanup(func() { pgtest.Exec(t, database, "drop owned by "+role+"; drop role "+role) })

	address := func(user, path string) string {
		parsed, err := url.Parse(database)
		require.NoError(t, err)
		parsed.User, parsed.Path = url.UserPassword(user, "wrong-secret"), parsed.Path+path
		return parsed.String()
	}
	check := func(address, password, schema string) error {
		err := open(t, connector.Settings{"url": address, "password": password, "schema": schema}).Check(t.Context())
		require.NotContains(t, fmt.Sprint(err), "secret")
		return err
	}

	requireFault(t, check(address(role, "_not"), "right-secret", "sales"), "does not exist", "url")
	requireFault(t, check(address(role, ""), "right-secret", "absent"), `create schema "absent"`, "schema")
	requireFault(t, check(address(role, ""), "right-secret", "sales"), `grant usage, create on schema "sales"`, "schema")
	db.exec("grant usage, create on schema sales to " + role)
	require.NoError(t, check(address(role, ""), "right-secret", "sales"))

	if conn, err := pgx.Connect(t.Context(), address(role, "")); err == nil { // The server asks for no password.
		require.NoError(t, conn.Close(context.Background()))
		requireFault(t, check(address(role+"_not", ""), "", "sales"), "does not exist", "url")
	} else {
		requireFault(t, check(address(role, ""), "", "sales"), "correct the password", "password")
	}

	db.exec("revoke temporary on database " + quote(db.conn.Config().Database) + " from public")
	requireFault(t, check(address(role, ""), "right-secret", "sales"), "grant temporary", "url")
	db.exec("alter role " + role + " set default_transaction_read_only = on")
	requireFault(t, check(address(role, ""), "right-secret", "sales"), "read-only", "url")
}
