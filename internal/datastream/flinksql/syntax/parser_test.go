package syntax_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

const everything = "\ufeff-- Totals.\r\n" + `insert into ` + "`order-totals`" + ` (id, total)
WITH paid (id) AS (SELECT * FROM TABLE(to_change(Orders)) /* newest */ WHERE paid)
SELECT DISTINCT p.*, COUNT(DISTINCT value) FILTER (WHERE n > 1) total
FROM paid p LEFT OUTER JOIN (SELECT * FROM customers) ON p.id = id, UNNEST(p.lines) WITH ORDINALITY AS l(line, n)
GROUP BY p.id, 2 HAVING TRUE
UNION ALL
(SELECT timestamp FROM TABLE(HOP(TABLE clicks, DESCRIPTOR(at), INTERVAL '1' MINUTE, INTERVAL '5' MINUTES)) AS w);`

func TestParseReadsEveryClause(t *testing.T) {
	t.Parallel()
	s, err := syntax.Parse(everything)
	require.NoError(t, err)
	require.Equal(t, syntax.Ident{Pos: syntax.Pos{Line: 2, Column: 13}, Name: "order-totals"}, s.Into)
	require.Len(t, s.Columns, 2)

	with := s.Query.With[0]
	conversion := with.Query.Terms[0].(*syntax.Select).From.(*syntax.Conversion)
	require.Equal(t, []string{"paid", "id", "to_change", "Orders"}, []string{with.Name.Name, with.Columns[0].Name, string(conversion.Kind), conversion.Stream.Name})

	first := s.Query.Terms[0].(*syntax.Select)
	require.True(t, first.Distinct && first.Items[0].Star && first.Having != nil)
	require.Equal(t, []string{"p", "total"}, []string{first.Items[0].Qualifier[0].Name, first.Items[1].Alias.Name})
	count := first.Items[1].Expr.(*syntax.Call)
	require.True(t, count.Distinct && count.Filter != nil)
	require.Len(t, first.GroupBy, 2)

	comma := first.From.(*syntax.Join)
	left, unnest := comma.Left.(*syntax.Join), comma.Right.(*syntax.Unnest)
	require.Equal(t, []syntax.JoinKind{syntax.CrossJoin, syntax.LeftJoin}, []syntax.JoinKind{comma.Kind, left.Kind})
	require.Equal(t, "p", left.Left.(*syntax.Table).Alias.Name)
	require.Empty(t, left.Right.(*syntax.Subquery).Alias.Name)
	require.True(t, unnest.Ordinality)
	require.Len(t, unnest.Alias.Columns, 2)

	window := s.Query.Terms[1].(*syntax.Query).Terms[0].(*syntax.Select).From.(*syntax.Window)
	require.Equal(t, []string{"clicks", "at", "1", "5", "w"}, []string{
		window.Input.(*syntax.Table).Name, window.Time.Name, window.Slide.(*syntax.Interval).Text, window.Size.(*syntax.Interval).Text, window.Alias.Name,
	})
}

func TestFingerprintsFollowStructure(t *testing.T) {
	t.Parallel()
	fingerprint := func(source string) string {
		e, err := syntax.ParseExpr(source)
		require.NoError(t, err)
		return syntax.Fingerprint(e, func(n *syntax.Name) string {
			return strings.ReplaceAll(n.String(), ".", "\x00") + fmt.Sprint(len(n.Parts))
		})
	}
	for a, b := range map[string]string{
		"a OR b AND NOT c = d + e * -f": "a or (b and (not (c = (d + (e * (-f))))))",
		"a - b - c != d || e * f":       "((a - b) - c) <> ((`d` || e) * f)",
		"a = b IS NOT NULL":             "NOT ((a = b) IS NULL)",
		"a NOT BETWEEN b AND c AND d":   "(NOT (a BETWEEN b AND c)) AND d",
		"substring(a from 1 for 2)":     "SUBSTRING(a, 1, 2)",
		"cast(a as integer)":            "CAST(a AS INT)",
	} {
		require.Equal(t, fingerprint(a), fingerprint(b))
	}
	for a, b := range map[string]string{
		"a": "A", "a.b": "`a.b`", "1": "'1'", "f(g(a), b)": "f(g(a, b))", "COUNT(a)": "COUNT(DISTINCT a)", "CAST(a AS INT)": "TRY_CAST(a AS INT)",
	} {
		require.NotEqual(t, fingerprint(a), fingerprint(b))
	}
}

// mistakes have a » where the error must point.
var mistakes = map[string]string{
	"»":                                                           "expected SELECT, but the SQL ends here",
	"SELECT 'é🏭',\n\t1 + »FROM s":                                 "expected an expression, but found the keyword FROM",
	"SELECT a AS »order FROM s":                                   "as a name it is written `order`",
	"SELECT »\"a\" FROM s":                                        "put a name in `backticks` and text in 'single quotes'",
	"SELECT »‘a’ FROM s":                                          "typographic quote; type '",
	"SELECT »'a FROM s":                                           "this text is not closed",
	"SELECT »`` FROM s":                                           "a name cannot be empty",
	"SELECT 1 »/* FROM s":                                         "this comment is not closed",
	"SELECT 'a»\x00' FROM s":                                      "without NUL",
	"SELECT '»\xff' FROM s":                                       "must be UTF-8",
	`SELECT »U&'\0000' FROM s`:                                    "other than NUL",
	"SELECT »1d FROM s":                                           "put a name that starts with a digit in `backticks`",
	"SELECT a»::int FROM s":                                       "write CAST(value AS type)",
	"SELECT CAST(a AS »TEXT) FROM s":                              `unknown type "TEXT"`,
	"SELECT * FROM »my-stream":                                    "put it in `backticks`",
	"SELECT * FROM »pg_catalog.pg_class":                          "a stream's name has one part",
	"SELECT * FROM s; »SELECT * FROM s":                           "a pipeline is one statement",
	"»DELETE FROM s":                                              "DELETE is not supported",
	"»INSERT OVERWRITE t SELECT * FROM s":                         "INSERT OVERWRITE is not supported",
	"INSERT INTO t »VALUES (1)":                                   "VALUES is not supported",
	"SELECT »/*+ STATE_TTL() */ * FROM s":                         "a hint",
	"WITH »RECURSIVE r AS (SELECT 1)":                             "WITH RECURSIVE is not supported",
	"SELECT * FROM s »ORDER BY a":                                 "ORDER BY is not supported",
	"SELECT * FROM (SELECT * FROM s »LIMIT 1)":                    "LIMIT is not supported",
	"SELECT SUM(a) »OVER (ORDER BY t) FROM s":                     "SUM(…) OVER is not supported",
	"SELECT »ROW_NUMBER() OVER (ORDER BY t) FROM s":               "to_change",
	"SELECT LAG(a) OVER (PARTITION BY b ORDER BY t »DESC) FROM s": "ascending",
	"SELECT LAG(a) OVER »w FROM s":                                "named windows",
	"SELECT * FROM s »RIGHT JOIN t ON TRUE":                       "RIGHT JOIN is not supported",
	"SELECT * FROM s »FULL JOIN t ON TRUE":                        "FULL JOIN is not supported",
	"SELECT * FROM s »NATURAL JOIN t":                             "NATURAL JOIN is not supported",
	"SELECT * FROM s JOIN t »USING (id)":                          "USING is not supported",
	"SELECT * FROM s JOIN t »FOR SYSTEM_TIME AS OF s.at ON TRUE":  "temporal joins",
	"SELECT * FROM s, »LATERAL TABLE(f(a))":                       "LATERAL is not supported",
	"SELECT * FROM s »UNION SELECT * FROM t":                      "UNION without ALL is not supported",
	"SELECT * FROM s »EXCEPT SELECT * FROM t":                     "EXCEPT is not supported",
	"SELECT * FROM s WHERE a IN (»SELECT a FROM t)":               "a subquery in an expression is not supported",
	"SELECT * FROM s WHERE EXISTS (»SELECT a FROM t)":             "a subquery in an expression is not supported",
	"SELECT * FROM s »MATCH_RECOGNIZE (PARTITION BY a)":           "MATCH_RECOGNIZE is not supported",
	"SELECT * FROM TABLE(»SESSION(TABLE s, DESCRIPTOR(t)))":       "SESSION windows are not supported",
	"SELECT * FROM TABLE(TUMBLE(DATA »=> TABLE s))":               "named arguments",
	"SELECT a FROM s GROUP BY »ROLLUP(a)":                         "ROLLUP is not supported",
}

func TestMistakesAreRefusedWhereTheyAre(t *testing.T) {
	t.Parallel()
	for marked, cause := range mistakes {
		before, after, _ := strings.Cut(marked, "»")
		lines := strings.Split(before, "\n")
		_, err := syntax.Parse(before + after)
		var located *syntax.Error
		require.ErrorAs(t, err, &located, marked)
		require.Equal(t, syntax.Pos{Line: len(lines), Column: utf8.RuneCountInString(lines[len(lines)-1]) + 1}, located.Pos, "%s: %v", marked, err)
		require.Contains(t, located.Cause, cause)
	}
}

func TestAnErrorIsAFaultThatStartsWithItsPlace(t *testing.T) {
	t.Parallel()
	_, err := syntax.Parse("SELECT a\nFROM s\nWHERE )")
	require.Equal(t, []*fault.Error{{Code: fault.CodeInvalid, Message: `line 3, column 7: expected an expression, but found ")"`}}, fault.List(err))
}

func TestLongAndDeepStatementsAreRefused(t *testing.T) {
	t.Parallel()
	const n = syntax.MaxDepth + 1
	for _, sql := range []string{
		"SELECT * FROM s" + strings.Repeat(" ", syntax.MaxLength),
		strings.Repeat("(", syntax.MaxLength),
		"SELECT " + strings.Repeat("(", n),
		"SELECT " + strings.Repeat("NOT ", n),
		"SELECT " + strings.Repeat("- ", n),
		"SELECT 1" + strings.Repeat(" + 1", n) + " FROM s",
		"SELECT a" + strings.Repeat("[1]", n) + " FROM s",
		"SELECT a" + strings.Repeat(".a", n) + " FROM s",
		"SELECT * FROM s" + strings.Repeat(", s", n),
		"SELECT * FROM s" + strings.Repeat(" CROSS JOIN s", n),
	} {
		_, err := syntax.Parse(sql)
		require.True(t, fault.Has(err, fault.CodeLimit), "%.30s: %v", sql, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	for marked := range mistakes {
		f.Add(strings.Replace(marked, "»", "", 1))
	}
	f.Fuzz(func(t *testing.T, sql string) {
		s, err := syntax.Parse(sql)
		if err == nil {
			require.NotEmpty(t, s.Query.Terms)
			return
		}
		var located *syntax.Error
		require.ErrorAs(t, err, &located)
		require.True(t, 1 <= located.Line && located.Line <= strings.Count(sql, "\n")+1 && 1 <= located.Column && located.Column <= len(sql)+1, err)
	})
}
