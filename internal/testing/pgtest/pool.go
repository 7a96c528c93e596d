package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
)

// NewPool opens a new database with Sluice's schema.
func NewPool(tb testing.TB) *pgxpool.Pool {
	tb.Helper()
	pool, err := database.Open(tb.Context(), NewDatabase(tb))
	require.NoError(tb, err)
	tb.Cleanup(pool.Close)
	return pool
}
