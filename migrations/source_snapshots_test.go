package migrations_test

import (
	"database/sql"
	"os"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestSourcesKeepTheirPositionsAndTheOrderOfTheirStreams(t *testing.T) {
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

	const position = `{"position": 42, "appended": true, "tables": {"public.orders": {"member": 7, "width": 2}}}`
	_, err = db.ExecContext(t.Context(), `
		insert into reader (id) values ('a'), ('b');
		insert into stream (id, name, type, description, definition) select id, id, 'CHANGE', '', '{}' from reader;
		insert into reader (id, role, state, served_at) values
			('served', 'source', '{"source": `+position+`, "rejects": 3}', '2026-01-02 03:04:05Z'),
			('activated', 'source', '{"latest": true}', default), ('new', 'source', null, default);
		insert into connection (id, name, description, type, connector, settings, place)
			select id, id, '', 'SOURCE', 'postgres-cdc', '', gen_random_uuid() from reader where role = 'source';
		insert into connection_stream select id, ordinal, stream from connection, (values (1, 'a'), (0, 'b')) s (ordinal, stream)`)
	require.NoError(t, err)
	_, err = provider.Up(t.Context())
	require.NoError(t, err)

	for id, want := range map[string]string{
		"served":    `{"source": ` + position + `, "rejects": 3, "streams": ["b", "a"], "read_at": "2026-01-02T03:04:05+00:00"}`,
		"activated": `{"latest": true, "streams": ["b", "a"], "read_at": null}`,
		"new":       "null",
	} {
		var got string
		require.NoError(t, db.QueryRowContext(t.Context(), "select coalesce(state, 'null')::text from reader where id = $1", id).Scan(&got))
		require.JSONEq(t, want, got, id)
	}
}
