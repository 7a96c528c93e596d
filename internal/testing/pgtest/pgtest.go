// Package pgtest gives each test a database of its own on a real PostgreSQL.
package pgtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// URLVariable names the server, by a superuser's URL. `make test` sets it.
const URLVariable = "SLUICE_TEST_DATABASE_URL"

// Missing skips a test that lacks a server or data, or fails it in CI.
func Missing(tb testing.TB, reason string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(reason)
	}
	tb.Skip(reason)
}

// NewDatabase creates an empty database, to be dropped when the test ends, and returns its URL.
func NewDatabase(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv(URLVariable)
	if server == "" {
		Missing(tb, "no PostgreSQL: run `make test`, or set "+URLVariable)
	}
	name := "test_" + strings.ToLower(rand.Text())
	Exec(tb, server, "create database "+name+" template template0")
	tb.Cleanup(func() { Exec(tb, server, "drop database "+name+" with (force)") })

	database, err := url.Parse(server)
	require.NoError(tb, err)
	database.Path = "/" + name
	return database.String()
}

// Exec runs statements on a connection of their own.
func Exec(tb testing.TB, databaseURL, sql string) {
	tb.Helper()
	ctx := context.Background() // The test's own has ended by the time of its clean-up.
	conn, err := pgx.Connect(ctx, databaseURL)
	require.NoError(tb, err)
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, sql)
	require.NoError(tb, err)
}

// Password returns one that the database takes: its own or, where it trusts everyone, a made-up one.
func Password(tb testing.TB, databaseURL string) string {
	tb.Helper()
	address, err := url.Parse(databaseURL)
	require.NoError(tb, err)
	if password, has := address.User.Password(); has {
		return password
	}
	return "an-unchecked-password"
}

// PublicData returns the path of a file of public data, which is not part of the project.
// SLUICE_TEST_DATA names its folder. Without that, it is looked for beside the checkout.
func PublicData(tb testing.TB, name string) string {
	tb.Helper()
	_, thisFile, _, _ := runtime.Caller(0)
	besideCheckout := filepath.Join(thisFile, "../../../../../shared/data")
	path := filepath.Join(cmp.Or(os.Getenv("SLUICE_TEST_DATA"), besideCheckout), name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "the public data is missing; set SLUICE_TEST_DATA to a folder that has "+name)
	}
	return path
}
