package flinksql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/datastream/schema"
)

const (
	storedAt = "timestamptz '2026-03-01 08:30:15.123456Z'"
	// These stand for results that have no text.
	null   = "*null*"
	failed = "*error*"
)

// column is a field of a record with its stored text.
type column struct{ name, typ, text string }

// record is a scope over one row, whose values the planner cannot see.
type record []column

func (r record) Resolve(name *syntax.Name) (flinksql.Expr, int, error) {
	var names []string
	for _, c := range r {
		names = append(names, c.name)
	}
	i := slices.Index(names, name.Parts[0].Name)
	if i < 0 {
		return flinksql.Expr{}, 0, flinksql.UnknownColumn(name.Parts[0], names)
	}
	t, err := schema.ParseType(r[i].typ)
	return flinksql.FromText(fmt.Sprintf("(r.texts[%d])", i+1), t), 1, err
}

func (record) Intercept(syntax.Expr) (flinksql.Expr, bool) { return flinksql.Expr{}, false }

func (record) ProcessingTime() string { return storedAt }

// from returns a FROM clause that has the record, some number of times.
func (r record) from(rows int) string {
	var texts []string
	for _, c := range r {
		if c.text == null {
			texts = append(texts, "null")
		} else {
			texts = append(texts, flinksql.Quote(c.text))
		}
	}
	return fmt.Sprintf(" from (select array[%s]::text[] as texts from generate_series(1, %d) offset 0) r", strings.Join(texts, ", "), rows)
}

func (r record) tryCompile(source string) (flinksql.Expr, error) {
	node, err := syntax.ParseExpr(source)
	if err != nil {
		return flinksql.Expr{}, err
	}
	return flinksql.Compile(node, r)
}

func (r record) compile(t *testing.T, source string) flinksql.Expr {
	t.Helper()
	e, err := r.tryCompile(source)
	require.NoError(t, err, source)
	return e
}

// evaluate returns an expression's text, or failed with the message. It also checks all that an Expr promises.
func (r record) evaluate(t *testing.T, pool *pgxpool.Pool, e flinksql.Expr) (result, message string) {
	t.Helper()
	query := "select " + e.Text() + ", pg_typeof(" + e.SQL + ") = '" + flinksql.PostgresType(e.Type) + "'::regtype"
	_, err := pool.Exec(t.Context(), query+r.from(0))
	require.NoError(t, err, "failed without a row: %s", query)

	var text *string
	var rightType bool
	if err = pool.QueryRow(t.Context(), query+r.from(1)).Scan(&text, &rightType); err != nil {
		var refusal *pgconn.PgError
		require.ErrorAs(t, err, &refusal)
		require.Equal(t, "22", refusal.Code[:2], "%v: %s", err, query)
		require.True(t, e.Fallible, "not Fallible, but %v: %s", err, query)
		return failed, refusal.Message
	}
	require.True(t, rightType, "not held as %s: %s", e.Type, query)
	if text == nil {
		require.False(t, e.Type.NotNull, "null, but %s: %s", e.Type, query)
		return null, ""
	}
	canonical, err := e.Type.Parse(*text)
	require.NoError(t, err, "%s is not a %s: %s", *text, e.Type, query)
	if !e.Type.IsNested() && e.Stored == "" {
		require.Equal(t, canonical, *text, "not canonical: %s", query)
	}
	return *text, ""
}

// expect checks the result of each expression.
func (r record) expect(t *testing.T, pool *pgxpool.Pool, results map[string]string) {
	t.Helper()
	for source, want := range results {
		t.Run(source, func(t *testing.T) {
			got, message := r.evaluate(t, pool, r.compile(t, source))
			require.Equal(t, want, got, message)
		})
	}
}

func parseType(t *testing.T, text string) schema.Type {
	t.Helper()
	typ, err := schema.ParseType(text)
	require.NoError(t, err)
	return typ
}
