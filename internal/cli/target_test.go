package cli_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestUpdateChangesOnlyTheNamedProperties(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	database := pgtest.NewDatabase(t)
	pgtest.Exec(t, database, "create schema sales")
	address, err := url.Parse(database)
	require.NoError(t, err)
	password := pgtest.Password(t, database)
	address.User = url.UserPassword(address.User.Username(), password)
	created := sh.get("target", "create", "--name", "warehouse", "--connector", "postgres", "--auto-resume",
		"--prop", "url="+address.String(), "--prop", "password="+password)
	require.Contains(t, created.At("secrets").Value, "password")

	updated := sh.get("target", "update", "warehouse", "--prop", "schema=sales")
	require.Equal(t, "sales", updated.At("properties.schema").String())
	for _, kept := range []string{"properties.url", "secrets", "auto_resume"} {
		require.Equal(t, created.At(kept), updated.At(kept), kept)
	}
	require.NotContains(t, sh.ok("target", "get", "warehouse"), ":"+password)

	updated = sh.get("target", "update", "warehouse", "--auto-resume=false", "--description", "Nightly")
	require.Equal(t, false, updated.At("auto_resume").Value)
	require.Equal(t, "sales", updated.At("properties.schema").String())

	updated = sh.get("target", "update", "warehouse", "--prop", "schema=", "--prop", "password=")
	require.Equal(t, created.At("properties"), updated.At("properties"))
	require.NotContains(t, updated.At("secrets").Value, "password")
	require.Regexp(t, `^Error: --prop: .*"shcema"`, sh.fails(1, "target", "update", "warehouse", "--prop", "shcema=sales"))
	require.NotContains(t, sh.fails(2, "target", "update", "warehouse", "--prop", "a-stray-secret"), "a-stray-secret")
}

func TestTargetsAreTestedAndChecked(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	database := sh.addWarehouse()
	missing, err := url.Parse(database)
	require.NoError(t, err)
	missing.Path = "/no_such_database"

	sh.ok("target", "test", "--connector", "postgres", "--prop", "url="+database)
	require.Equal(t, true, sh.get("target", "test", "warehouse").At("passed").Value)
	require.Contains(t, sh.fails(1, "target", "test", "warehouse", "--prop", "url="+missing.String()), "no_such_database")
	require.Regexp(t, `^Error: --connector: `, sh.fails(1, "target", "test", "--connector", "postgress"))
	require.Regexp(t, `\n\w{8} +warehouse +postgres +HEALTHY +0 `, sh.ok("target", "list"))

	require.Equal(t, "Target warehouse is HEALTHY\n", sh.ok("target", "check", "warehouse"))
	pgtest.Exec(t, database, "drop schema public cascade")
	require.Contains(t, sh.exits(1, "target", "check", "warehouse").stderr, "the check failed")
	require.Equal(t, []string{"false", "true"}, sh.list("target", "checks", "warehouse", "--limit", "2").Each("passed"))

	require.Contains(t, sh.list("connector", "list").Each("name"), "postgres")
	require.Regexp(t, `\n    password +.*\(secret\)\n`, sh.ok("connector", "get", "postgres"))
}
