package pgtest

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
)

// Meter is a new database with Sluice's schema that counts the rows which its statements read.
// Its tables have no statistics until the test runs ANALYZE.
type Meter struct {
	Pool *pgxpool.Pool
	tb   testing.TB
}

// NewMeter opens the database with a single connection, because each session reports its own counts.
func NewMeter(tb testing.TB) Meter {
	tb.Helper()
	address, err := url.Parse(NewDatabase(tb))
	require.NoError(tb, err)
	parameters := address.Query()
	parameters.Set("pool_max_conns", "1")
	address.RawQuery = parameters.Encode()
	pool, err := database.Open(tb.Context(), address.String())
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	m := Meter{Pool: pool, tb: tb}
	m.Exec(`do $$ declare name regclass; begin
		for name in select relid from pg_stat_user_tables loop
			execute format('alter table %s set (autovacuum_enabled = false)', name);
		end loop; end $$`)
	return m
}

// Exec runs a statement, which has to succeed.
func (m Meter) Exec(sql string) {
	m.tb.Helper()
	_, err := m.Pool.Exec(m.tb.Context(), sql)
	require.NoError(m.tb, err)
}

// RowsRead returns how many rows of tables and entries of indexes PostgreSQL read during work.
func (m Meter) RowsRead(work func()) int {
	m.tb.Helper()
	before := m.total()
	work()
	return m.total() - before
}

func (m Meter) total() (rows int) {
	m.tb.Helper()
	m.Exec("select pg_stat_force_next_flush()")
	require.NoError(m.tb, m.Pool.QueryRow(m.tb.Context(),
		"select (select sum(seq_tup_read) from pg_stat_user_tables) + (select sum(idx_tup_read) from pg_stat_user_indexes)").Scan(&rows))
	return rows
}
