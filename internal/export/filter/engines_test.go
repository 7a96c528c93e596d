package filter_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// catalog has a key of each type, named after it: k.text, k.integer and so on.
var catalog = func() *field.Catalog {
	var keys []field.Field
	for _, t := range value.KeyTypes {
		keys = append(keys, field.Field{Name: "k." + string(t), Type: t})
	}
	return field.NewCatalog(keys...)
}()

type record map[string]string

func parse(t *testing.T, source string) *filter.Node {
	t.Helper()
	var n filter.Node
	require.NoError(t, yaml.Unmarshal([]byte(source), &n), source)
	return &n
}

func connect(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), "set jit = off")
	require.NoError(t, err)
	return conn
}

// verdicts returns whether each record matches, having checked that PostgreSQL and Go agree.
func verdicts(t *testing.T, conn *pgx.Conn, n *filter.Node, records []record) []bool {
	t.Helper()
	f, err := filter.Compile(n, catalog.Lookup)
	require.NoError(t, err, "%+v", n)

	args := []any{records}
	column := func(f field.Field) string {
		if f.Type == value.List {
			return fmt.Sprintf("(doc ->> '%s')::jsonb", f.Name)
		}
		// Turkish stands for a database whose locale would give other answers.
		return fmt.Sprintf(`(doc ->> '%s') collate "tr-x-icu"`, f.Name)
	}
	bind := func(arg any) string {
		args = append(args, arg)
		return fmt.Sprintf("$%d", len(args))
	}
	sql, forms := f.SQL(column, bind), "n, doc"
	if f.IsWorthSharing() {
		// A verdict on which the two disagree is null.
		sql = fmt.Sprintf("nullif(%s, not %s)", sql, f.SharedSQL(column, bind, func(form string) string {
			name := fmt.Sprint("form", len(forms))
			forms += ", " + form + " as " + name
			return name
		}))
	}
	rows, _ := conn.Query(t.Context(), "select "+sql+" from (select "+forms+" from jsonb_array_elements($1) with ordinality as r(doc, n) offset 0) r order by n", args...)
	inSQL, err := pgx.CollectRows(rows, pgx.RowTo[bool]) // A null would fail here.
	require.NoError(t, err, "%+v", n)

	for i, r := range records {
		inGo := f.Match(func(f field.Field) value.Value {
			text, present := r[f.Name]
			return value.Value{Text: text, Present: present}
		})
		if inGo != inSQL[i] {
			t.Fatalf("Go says %t and SQL %t\nfilter: %+v\nrecord: %+q", inGo, inSQL[i], n, r)
		}
	}
	return inSQL
}
