package postgrescdc_test

import (
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/postgrescdc"
	"github.com/sluice/sluice/internal/connector/source/sourcetest"
	"github.com/sluice/sluice/internal/server/localdb"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestLocatesATableByEitherSetOfSettings(t *testing.T) {
	t.Parallel()
	const address = "postgres://app:secret@db.example.com/my%20shop"
	locate := func(given connector.Settings, resources ...map[string]string) (string, error) {
		settings, err := postgrescdc.Source{}.Spec().Resolve(given)
		if err != nil {
			return "", err
		}
		bindings := make([]source.Binding, max(len(resources), 1))
		for i := range bindings {
			if bindings[i] = sourcetest.Bind(t, "id int"); resources != nil {
				bindings[i].Resource = resources[i]
			}
		}
		return postgrescdc.Source{}.Locate(settings, bindings)
	}
	for _, settings := range []connector.Settings{
		{"url": address, "table": "sales.orders"},
		{"url": address, "table": "orders", "schema": "sales"},
		{"host": "db.example.com", "database_name": "my shop", "username": "app", "schema_name": "sales", "table_name": "orders", "decoding_plugin_name": "pgoutput"},
	} {
		location, err := locate(settings)
		require.NoError(t, err)
		require.Equal(t, "db.example.com:5432/my%20shop/sales.orders", location)
	}

	for _, c := range []struct {
		settings   connector.Settings
		resources  []map[string]string
		path, says string
	}{
		{connector.Settings{"table": "t"}, nil, "properties.url", "give a URL"},
		{connector.Settings{"url": address}, nil, "properties.table", "name the table"},
		{connector.Settings{"url": address, "port": "1"}, nil, "properties.port", "says this already"},
		{connector.Settings{"hostname": "db.example.com", "username": "app"}, nil, "properties.database_name", "required"},
		{connector.Settings{"url": address, "table": "a.t", "schema": "b"}, nil, "properties.table", "name its schema once"},
		{connector.Settings{"url": address, "table": strings.Repeat("x", 64)}, nil, "properties.table", "63 bytes"},
		{connector.Settings{"url": address, "decoding_plugin_name": "wal2json"}, nil, "decoding_plugin_name", `"wal2json"`},
		{connector.Settings{"url": address}, []map[string]string{{"table-name": "t", "database-name": "other"}}, "stream_mappings.0", "another connection"},
		{connector.Settings{"url": address}, []map[string]string{{"tabel": "t"}}, "stream_mappings.0", `"tabel"`},
		{connector.Settings{"url": address}, []map[string]string{{"table-name": "t"}, {"table-name": "t"}}, "stream_mappings.1", "another stream"},
	} {
		_, err := locate(c.settings, c.resources...)
		connectortest.RequireFault(t, err, c.path, c.says)
	}
}

func TestRefusesATableThatCannotFillItsStreamAndLeavesItWritable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, "")
	for table, says := range map[string]string{
		`create table t (id int not null unique, n int)`:                                                                          `run: alter table "public"."t" replica identity full`,
		`create table t (id int, n int primary key); alter table t replica identity full`:                                         `alter "id" set not null, add unique ("id")`,
		`create table t (id int, n int, primary key (id, n))`:                                                                     "nothing makes the stream's primary key (id) unique",
		`create table t (id int unique, n int); alter table t replica identity full`:                                              "unique and not null",
		`create table t (id int not null, n int); create unique index on t (id) where n > 0; alter table t replica identity full`: "unique and not null",
		`create table t (id text primary key, n int)`:                                                                             "can be the same INT",
		`create table t (id int primary key, n regclass)`:                                                                         "names of database objects",
		`create table t (id int primary key, nn int)`:                                                                             `no column for the stream's field "n"`,
		`create unlogged table t (id int, n int)`:                                                                                 "set logged",
		`create table "T" (id int primary key, n int)`:                                                                            "no table public.t",

		`create table t (id int primary key, n int); alter table t replica identity nothing`:         "does not cover",
		`create table t (id int primary key deferrable, n int); alter table t replica identity full`: "not deferrable",
		`create table t (id int primary key, n int generated always as (id) stored)`:                 "is generated",

		`create table t (id int, n int) partition by list (id); create table p partition of t default;
			alter table t replica identity full; alter table p replica identity full`: "partitioned table",
		`create table t (id int primary key, n int) partition by list (id); create table p partition of t default;
			alter table p replica identity nothing`: "partitioned table",
	} {
		d.exec(`drop table if exists t, "T"`, table)
		e := d.engine("id int primary key", "n int")
		require.ErrorContains(t, e.Start().Wait(), says)
		require.Zero(t, e.Batches())
		require.Empty(t, query[string](d, "select pubname from pg_publication"))
	}
}

func TestStopsPublishingATableThatLosesItsKey(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, documents+`insert into t values (1)`)
	e := d.scanned()
	run := d.follow(e)
	d.exec(`alter table t drop constraint t_pkey`)
	require.ErrorContains(t, run.Wait(), "nothing makes")
	d.exec(`update t set n = 2`, `alter table t add primary key (id)`)
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

func TestSaysWhatToRunUntilAPlainUserCanRead(t *testing.T) {
	t.Parallel()
	user, password := "reader_"+strings.ToLower(rand.Text()), "p+ss &word"
	t.Cleanup(func() {
		if server := os.Getenv(pgtest.URLVariable); server != "" {
			pgtest.Exec(t, server, "drop role if exists "+user)
		}
	})
	d := newDatabase(t, documents+`insert into t values (1); alter table t enable row level security; create role `+user+` login password '`+password+`'`)
	server := d.pool.Config().ConnConfig
	e := sourcetest.New(t, postgrescdc.Source{}, connector.Settings{
		"hostname": server.Host, "port": strconv.Itoa(int(server.Port)), "database_name": server.Database,
		"username": user, "password": password, "table_name": "t",
	}, sourcetest.Bind(t, "id int primary key"))
	for _, says := range []string{"grant select", "bypassrls", " replication", "create publication"} {
		err := e.Start().Wait()
		require.ErrorContains(t, err, says)
		require.NotContains(t, err.Error(), password)
		_, statements, _ := strings.Cut(err.Error(), "run: ")
		d.exec(statements)
	}
	d.follow(e)
	d.exec(`insert into t values (2)`)
	e.AwaitRows(0, `{"id":1}`, `{"id":2}`)
}

// ownServer starts one for a test that needs other settings than the rest.
func ownServer(t *testing.T, settings map[string]string) string {
	t.Helper()
	if os.Getenv(pgtest.URLVariable) == "" {
		pgtest.Missing(t, "no PostgreSQL: run `make test`")
	}
	dir, err := os.MkdirTemp("", "cdc-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	settings["fsync"] = "off"
	server, err := localdb.Start(t.Context(), localdb.Config{Dir: dir, Settings: settings})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return server.URL()
}

func TestSaysHowToSetTheWALLevel(t *testing.T) {
	t.Parallel()
	d := open(t, ownServer(t, map[string]string{"wal_level": "replica"}), documents)
	require.ErrorContains(t, d.scanned().Start().Wait(), "alter system set wal_level = logical")
}

func TestTakesANewSnapshotAfterTheServerGivesUpTheSlot(t *testing.T) {
	t.Parallel()
	d := open(t, ownServer(t, map[string]string{"max_slot_wal_keep_size": "16MB", "max_replication_slots": "1"}), documents)
	e := d.scanned()
	d.stop(e, d.follow(e))
	require.ErrorContains(t, d.scanned().Start().Wait(), "raise max_replication_slots")
	for id := 0; !d.slot(e, "wal_status = 'lost'"); id++ {
		require.Less(t, id, 10)
		d.exec("insert into t values ("+strconv.Itoa(id)+")", "select pg_switch_wal()", "checkpoint")
	}
	e.Start()
	e.AwaitRows(0, d.rows("t")...)
}

// Until a synchronous standby has a commit, the log shows it and queries do not.
func TestWaitsForACommitToBeVisibleBeforeReadingItsRow(t *testing.T) {
	t.Parallel()
	d := open(t, ownServer(t, map[string]string{"synchronous_standby_names": "absent", "synchronous_commit": "local"}),
		documents+`insert into t values (1, 1, repeat('a', 3000))`)
	e := d.scanned()
	e.Job.Latest = true
	d.follow(e)
	committed := make(chan error)
	go func() {
		_, err := d.pool.Exec(t.Context(), `set local synchronous_commit = on; update t set id = 2`)
		committed <- err
	}()
	e.Await("the source has asked", func() bool {
		return len(e.Changes(0))+len(query[bool](d, `select true from pg_stat_activity where query like '%pg\_visible\_in%' and pid <> pg_backend_pid()`)) > 0
	})
	d.exec(`select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'`)
	require.NoError(t, <-committed)
	e.AwaitRows(0, d.rows("t")...)
}

// From version 18 on, to publish such a table's updates would make them fail.
func TestLeavesATableWithGeneratedColumnsWritable(t *testing.T) {
	t.Parallel()
	d := newDatabase(t, `create table t (n int, twice int generated always as (2 * n) stored); alter table t replica identity full; insert into t values (1)`)
	e := d.scanned()
	if query[int](d, "select current_setting('server_version_num')::int")[0] >= 180000 {
		require.ErrorContains(t, e.Start().Wait(), "give it a primary key")
	} else {
		d.follow(e)
	}
	d.exec(`update t set n = 2`)
}
