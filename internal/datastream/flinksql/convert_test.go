package flinksql_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestAssignConvertsOrNamesTheField(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, c := range []struct{ source, typ, want, message string }{
		{"NULL", "ARRAY<INT>", null, ""},
		{"zero", "DECIMAL(12, 2)", "0.00", ""},
		{"at", "TIMESTAMP_LTZ(9) NOT NULL", "2026-12-31 23:59:59.999999999Z", ""},
		{"at", "TIMESTAMP(3)", "2026-12-31 23:59:59.999", ""},
		{"word", "CHAR(5)", "n/a", ""},
		{"CAST(ROW(1, 2) AS ROW<a INT, b INT>)", "ROW<b INT, a INT>", `{"a": 2, "b": 1}`, ""},
		{"none", "INT NOT NULL", failed, `field "out" gets a null where its type has NOT NULL`},
		{"NULL", "BYTES NOT NULL", failed, `field "out" gets a null where its type has NOT NULL`},
		{"ARRAY[none]", "ARRAY<INT NOT NULL>", failed, `field "out" gets a null where its type has NOT NULL`},
		{"word", "VARCHAR(2)", failed, `text of 3 characters is too long for VARCHAR(2) in field "out"`},
		{"MAP['k', 128]", "MAP<STRING, TINYINT>", failed, `128 is out of range for TINYINT in field "out"`},
		{"99.95", "DECIMAL(3, 1)", failed, `100.0 is out of range for DECIMAL(3, 1) in field "out"`},
	} {
		e, err := flinksql.Assign(order.compile(t, c.source), "out", parseType(t, c.typ))
		require.NoError(t, err, c)
		result, message := order.evaluate(t, pool, e)
		require.Equal(t, [2]string{c.want, c.message}, [2]string{result, message}, c)
	}
}

func TestAssignRefusesWhatNeedsACast(t *testing.T) {
	t.Parallel()
	for source, typ := range map[string]string{"word": "INT", "zero": "STRING", "price": "BIGINT", "ARRAY[word]": "ARRAY<DATE>"} {
		_, err := flinksql.Assign(order.compile(t, source), "out", parseType(t, typ))
		require.ErrorContains(t, err, "; write CAST(… AS "+typ+")")
	}
	_, err := flinksql.Assign(order.compile(t, "ROW(1)"), "out", parseType(t, "ROW<a INT, b INT>"))
	require.ErrorContains(t, err, `field "out" is ROW<a INT, b INT>, and the query gives it ROW<`)
}

func TestAColumnThatPassesThroughCostsNothing(t *testing.T) {
	t.Parallel()
	for _, c := range order {
		column := flinksql.FromText("stored", parseType(t, c.typ))
		e, err := flinksql.Assign(flinksql.Convert(column, column.Type), c.name, column.Type)
		require.NoError(t, err)
		require.Equal(t, "stored", e.Text())
	}
}

func TestCommonHoldsBothTypes(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"INT NOT NULL", "BIGINT NOT NULL", "BIGINT NOT NULL"},
		{"INT NOT NULL", "DECIMAL(5, 2)", "DECIMAL(12, 2)"},
		{"FLOAT", "DECIMAL(5, 2)", "DOUBLE"},
		{"CHAR(2)", "CHAR(3)", "VARCHAR(3)"},
		{"DATE", "TIMESTAMP(3)", "TIMESTAMP(3)"},
		{"TIMESTAMP(6)", "TIMESTAMP_LTZ(3)", "TIMESTAMP_LTZ(6)"},
		{"MAP<INT, ROW<a INT>>", "MAP<BIGINT, ROW<a DOUBLE>>", "MAP<BIGINT, ROW<a DOUBLE>>"},
		{"INT", "STRING", ""},
		{"ARRAY<INT>", "ARRAY<DATE>", ""},
	} {
		for _, pair := range [][2]string{{c[0], c[1]}, {c[1], c[0]}} {
			common, ok := flinksql.Common(parseType(t, pair[0]), parseType(t, pair[1]))
			if require.Equal(t, c[2] != "", ok, pair); ok {
				require.Equal(t, c[2], common.String())
			}
		}
	}
}

func TestEqualValuesHaveOneKey(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, r := range []record{
		{{"a", "DECIMAL(5, 2)", "1.5"}, {"b", "DECIMAL(5, 2)", "1.50"}},
		{{"a", "INT", "7"}, {"b", "DECIMAL(38, 37)", "7"}},
		{{"a", "DOUBLE", "-0"}, {"b", "FLOAT", "0"}},
		{{"a", "DATE", "2026-03-01"}, {"b", "TIMESTAMP_LTZ(3)", "2026-03-01 00:00:00Z"}},
		{{"a", "ROW<x DECIMAL(5, 2), y INT>", `{"x":1.5}`}, {"b", "ROW<p DECIMAL(5, 2), q INT>", `{"q": null, "p": 1.50}`}},
	} {
		a, b, err := flinksql.Comparable(r.compile(t, "a"), r.compile(t, "b"))
		require.NoError(t, err)
		var keys [2]string
		require.NoError(t, pool.QueryRow(t.Context(), "select "+a.Key()+", "+b.Key()+r.from(1)).Scan(&keys[0], &keys[1]))
		require.Equal(t, keys[0], keys[1], r)
	}
}

func TestAggregatesHaveFlinksTypesAndResults(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, c := range []struct{ source, typ, want string }{
		{"COUNT(*)", "BIGINT NOT NULL", "3"},
		{"COUNT(*) FILTER (WHERE zero > 0)", "BIGINT NOT NULL", "0"},
		{"COUNT(none)", "BIGINT NOT NULL", "0"},
		{"SUM(none)", "INT", null},
		{"SUM(zero + 1000000000)", "INT", failed},
		{"SUM(price)", "DECIMAL(38, 2)", "37037036703703703.40"},
		{"SUM(ratio)", "FLOAT", "0.3"},
		{"AVG(price)", "DECIMAL(38, 6)", "12345678901234567.800000"},
		{"AVG(1E-100)", "DOUBLE", "1e-100"},
		{"AVG(none)", "INT", null},
	} {
		node, err := syntax.ParseExpr(c.source)
		require.NoError(t, err)
		a, err := flinksql.CompileAggregate(flinksql.AsAggregate(node), order)
		require.NoError(t, err)
		require.Equal(t, c.typ, a.Type.String(), c.source)
		sum := ""
		if a.Func != flinksql.Count {
			sum = "3 * " + flinksql.Summand(a.Arg)
		}
		total := a.Total(sum, "3 * num_nonnulls("+a.Arg.SQL+")")
		result, message := order.evaluate(t, pool, total)
		require.Equal(t, c.want, result, "%s: %s", c.source, message)
	}
	whole := flinksql.Aggregate{Func: flinksql.Avg, Type: parseType(t, "INT")}.Total("-7", "2")
	result, _ := order.evaluate(t, pool, whole)
	require.Equal(t, "-3", result)
}

func TestDurationMeasuresAnIntervalLiteral(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]time.Duration{
		"INTERVAL '10' MINUTES":                       10 * time.Minute,
		"INTERVAL -'0.001' SECOND":                    -time.Millisecond,
		"INTERVAL '1 02:03:04.5' DAY(2) TO SECOND(3)": 26*time.Hour + 3*time.Minute + 4500*time.Millisecond,
	} {
		node, err := syntax.ParseExpr(source)
		require.NoError(t, err)
		got, err := flinksql.Duration(node)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
