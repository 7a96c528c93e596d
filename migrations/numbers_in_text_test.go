package migrations_test

import (
	"database/sql"
	"os"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestOnlyStreamsThatComparedNumbersAsTextsLoadAgain(t *testing.T) {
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

	const (
		onText   = `{"field": "INVOICE.total", "op": "greater", "value": ["10"]}`
		onNumber = `{"field": "invoice.Tax", "op": "greater", "value": ["10"]}`
		keys     = `"keys": [{"name": "invoice.Total", "type": "text"}, {"name": "invoice.Tax", "type": "number"}]`
		tagIf    = `{"type": "add_tag", "value": "large", "when": `
	)
	loadsAgain := map[string]bool{
		`"filter": ` + onText: true,
		`"filter": {"all": [` + onNumber + `, {"any": [` + onText + `]}]}`:                                    true,
		`"filter": {"field": "Name", "op": "not_between", "value": ["1", "2.5"]}`:                             true,
		`"actions": [{"type": "remove_all_tags"}, ` + tagIf + `{"any": [` + onText + `]}}]`:                   true,
		`"actions": [{"type": "trim", "field": "invoice.Tax"}, ` + tagIf + onNumber + `}]`:                    true,
		`"actions": [{"type": "set_value", "field": "invoice.Tax", "value": "1"}, ` + tagIf + onNumber + `}]`: false,
		`"filter": ` + onNumber + `, "actions": [{"type": "mask", "field": "invoice.Tax"}]`:                   false,
		`"filter": {"field": "invoice.Total", "op": "between", "value": ["1", "z"]}`:                          false,
		`"filter": {"all": [{"field": "invoice.Total", "op": "equals", "value": ["10"]}, ` + onNumber + `]}`:  false,
		`"filter": {"field": "invoice.Total", "op": "exists"}`:                                                false,
		`"owner": "no filter"`: false,
	}
	for members := range loadsAgain {
		_, err := db.ExecContext(t.Context(), "insert into reader (id, definition, position) values ($1, $2, 0)", members, "{"+members+", "+keys+"}")
		require.NoError(t, err)
	}
	_, err = provider.Up(t.Context())
	require.NoError(t, err)
	for members, want := range loadsAgain {
		var got bool
		require.NoError(t, db.QueryRowContext(t.Context(), "select doubt is not distinct from 'upgrade' from reader where id = $1", members).Scan(&got))
		require.Equal(t, want, got, members)
	}
}
