package database_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestDatabaseOfANewerReleaseIsRefused(t *testing.T) {
	t.Parallel()
	url := pgtest.NewDatabase(t)
	pool, err := database.Open(t.Context(), url)
	require.NoError(t, err)
	pool.Close()
	pgtest.Exec(t, url, "insert into sluice.goose_db_version (version_id, is_applied) values (99999, true)")
	_, err = database.Open(t.Context(), url)
	require.ErrorContains(t, err, "run the newer Sluice")
}
