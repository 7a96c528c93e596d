package migrations_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestStoredEdgesGetTheIdsOfFarEndsThatDoNotExistYet(t *testing.T) {
	t.Parallel()
	db, err := sql.Open("pgx", pgtest.NewDatabase(t)+"&search_path=sluice")
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.ExecContext(t.Context(), "create schema sluice")
	require.NoError(t, err)
	provider, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("."))
	require.NoError(t, err)
	const released = 10
	_, err = provider.UpTo(t.Context(), released)
	require.NoError(t, err)

	// The codes have every length around the ends of SHA-1's first two blocks.
	var codes, ids []string
	for length := range 130 {
		code := field.Code("/É#o:" + strings.Repeat("k", length+1))
		codes, ids = append(codes, string(code)), append(ids, code.ID().String())
	}
	_, err = db.ExecContext(t.Context(), `insert into record_version (position, version, written_at, record_id, kind, code, edges)
		select 1, 1, now(), gen_random_uuid(), 'p', '/A#o:1', jsonb_agg(jsonb_build_object('type', '/To', 'to', code)) from unnest($1::text[]) code`, codes)
	require.NoError(t, err)
	_, err = provider.Up(t.Context())
	require.NoError(t, err)
	var stored string
	require.NoError(t, db.QueryRowContext(t.Context(), "select string_agg(edge ->> 'id', ' ') from record_version, jsonb_array_elements(edges) edge").Scan(&stored))
	require.Equal(t, ids, strings.Fields(stored))
}
