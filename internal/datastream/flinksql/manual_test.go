package flinksql_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

type example struct{ source, result, typ string }

func manual(tb testing.TB) string {
	tb.Helper()
	page, err := os.ReadFile("../../../docs/pipeline-functions.md")
	require.NoError(tb, err)
	return string(page)
}

func examples(tb testing.TB) []example {
	tb.Helper()
	plain := func(cell string) string {
		return strings.TrimSpace(strings.Trim(strings.ReplaceAll(cell, `\|`, "|"), "`"))
	}
	var all []example
	for _, section := range strings.Split(manual(tb), "| Example | Result | Type | Notes |\n|---|---|---|---|\n")[1:] {
		table, _, _ := strings.Cut(section, "\n\n")
		for row := range strings.Lines(table) {
			cells := strings.Split(strings.TrimPrefix(row, "| "), " | ")
			all = append(all, example{plain(cells[0]), plain(cells[1]), plain(cells[2])})
		}
	}
	return all
}

func TestManualsExamplesGiveTheirResults(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, example := range examples(t) {
		t.Run(example.source, func(t *testing.T) {
			e := record{}.compile(t, example.source)
			result, message := record{}.evaluate(t, pool, e)
			require.Equal(t, example.result, result, message)
			require.Equal(t, example.typ, e.Type.Nullable().String())
		})
	}
}

func TestManualShowsEveryFunction(t *testing.T) {
	t.Parallel()
	shown := map[string]bool{}
	for _, example := range examples(t) {
		node, err := syntax.ParseExpr(example.source)
		require.NoError(t, err, example.source)
		syntax.Walk(node, func(e syntax.Expr) bool {
			switch e := e.(type) {
			case *syntax.Call:
				shown[e.Name] = true
			case *syntax.Binary:
				shown[e.Op] = true
			}
			return true
		})
	}
	for _, name := range flinksql.Functions() {
		require.True(t, shown[name], "no example of %s", name)
	}
	for _, name := range pattern.GrokPatterns() {
		require.True(t, strings.Contains(manual(t), "`"+name+"`"), "the grok pattern %s is not listed", name)
	}
}
