package flinksql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

var order = record{
	{"zero", "INT NOT NULL", "0"},
	{"none", "INT", null},
	{"word", "STRING", "n/a"},
	{"price", "DECIMAL(20, 2)", "12345678901234567.8"}, // Stored before the scale grew.
	{"ratio", "FLOAT", "0.1"},
	{"at", "TIMESTAMP_LTZ(9)", "2026-12-31 23:59:59.999999999Z"},
	{"items", "ARRAY<ROW<sku STRING, at TIMESTAMP(9), price DECIMAL(5, 2)>>", `[{"sku": "a", "at": "2026-03-01 00:00:00.000000001", "price": 1.5}, null]`},
	{"buyer", "ROW<address ROW<`the city` STRING, `from` INT>>", `{"address": {"the city": "Oslo"}}`},
	{"sizes", "MAP<SMALLINT, DOUBLE>", `{"1": 1e+30}`},
}

func TestExpressionsOverColumns(t *testing.T) {
	t.Parallel()
	order.expect(t, pgtest.NewPool(t), map[string]string{
		"at":                          "2026-12-31 23:59:59.999999999Z",
		"YEAR(at)":                    "2026",
		"CAST(at AS TIMESTAMP(9))":    "2026-12-31 23:59:59.999999999",
		"CAST(at AS TIMESTAMP(0))":    "2026-12-31 23:59:59",
		"CAST(at AS STRING)":          "2026-12-31 23:59:59.999999000",
		"items[1].at":                 "2026-03-01 00:00:00.000000001",
		"ARRAY[at][1]":                "2026-12-31 23:59:59.999999999Z",
		"items[2].sku":                null,
		"items[2] IS NULL":            "true",
		"items[zero - 1]":             null,
		"buyer.address.`the city`":    "Oslo",
		"buyer.address.from":          null,
		"sizes[1]":                    "1e+30",
		"sizes[100000]":               null,
		"JSON_STRING(buyer)":          `{"address":{"from":null,"the city":"Oslo"}}`,
		"price + 0.01":                "12345678901234567.81",
		"CAST(price AS STRING)":       "12345678901234567.80",
		"price / 3":                   "4115226300411522.6000000000000",
		"price * price * price":       failed,
		"CAST(ratio AS STRING)":       "0.1",
		"ratio + 1":                   "1.1",
		"ratio * 1.0":                 "0.10000000149011612",
		"CAST(-1.2E-4 AS STRING)":     "-1.2E-4",
		"ROUND(2.5E0)":                "3",
		"-2147483648":                 "-2147483648",
		"1 + 2 * 3 - 4":               "3",
		"NOT zero = 1 AND TRUE":       "true",
		"none BETWEEN 1 AND 2":        null,
		"CASE none WHEN 1 THEN 1 END": null,
		`'\''; select 1 --$1'`:        `\'; select 1 --$1`,

		`'a\b' LIKE 'a\_'`:  "false",
		`'a_b' LIKE 'a\_b'`: "true",
		`'5%' LIKE '_\%'`:   "true",
		`'a\b' LIKE 'a\b'`:  "true",
		`'a\' LIKE '_\'`:    "true",
		`'a\b' LIKE 'a\\_'`: "true",

		"STR_TO_MAP('token=YWJj==')['token']":                    "YWJj==",
		"CARDINALITY(STR_TO_MAP('a=1,,b=,,'))":                   "3",
		`JSON_EXISTS('{"other":1}', '$.items[*].sku')`:           "false",
		`JSON_EXISTS('{"items":[{"sku":1}]}', '$.items[*].sku')`: "true",
		`JSON_QUERY('{"other":1}', '$.items[*].sku')`:            null,

		"SUBSTRING('abc', 0, 2)":          "ab",
		"SUBSTRING('abc', -4)":            "",
		"SUBSTRING('abc', 1, -1)":         null,
		"LEFT('abc', -1)":                 "",
		"LPAD('a', 3, '')":                null,
		"SPLIT_INDEX('a,b', ',', -1)":     null,
		"REPEAT('ab', 2000000000)":        failed,
		"CONCAT_WS(NULL, 'a')":            null,
		"URL_DECODE('%zz')":               null,
		"SHA1(REPEAT('a', 100))":          "7f9000257a4918d7072655ea468540cdcbd42e0c",
		"JSON_VALUE(word, '$.a')":         null,
		"JSON_EXISTS('[1]', '$[0]')":      "true",
		"JSON_VALUE('{\"0\":1}', '$[0]')": null,
		"MAP[none, 1]":                    failed,

		"TO_TIMESTAMP('20260301123', 'yyyyMMddHHmm')":                            null,
		"TO_TIMESTAMP('2026-3-1 8:30:00', 'dd.MM.yyyy')":                         "2026-03-01 08:30:00",
		"TO_TIMESTAMP('30.02.26 12:15 AM', 'dd.MM.yy hh:mm a')":                  "2026-02-28 00:15:00",
		"TO_TIMESTAMP('1 March 2026', 'd MMMM yyyy[ HH:mm]')":                    "2026-03-01 00:00:00",
		"UNIX_TIMESTAMP('1970-01-01 00:00 -05:30', 'yyyy-MM-dd HH:mm XXX')":      "19800",
		"TO_TIMESTAMP_LTZ('2026-01-01 12:00', 'yyyy-MM-dd HH:mm', 'Asia/Tokyo')": "2026-01-01 03:00:00Z",
		"TO_TIMESTAMP_LTZ(-1, 3)":                                                "1969-12-31 23:59:59.999Z",
		`DATE_FORMAT(at, 'ssSSS''"\YYYY''''''D')`:                                `59999"\YYYY'365`,
		"CONVERT_TZ('2026-01-01 00:00:00', 'PST', 'UTC')":                        failed,
		"TIMESTAMPDIFF(YEAR, DATE '2026-03-01', DATE '2024-03-02')":              "-1",
		"CEIL(TIMESTAMP '2026-03-01 00:00:00' TO MONTH)":                         "2026-03-01 00:00:00",
		"FLOOR(at + INTERVAL '1' HOUR TO DAY)":                                   "2027-01-01 00:00:00Z",
		"TIMESTAMP '2026-03-01 00:00:00' - INTERVAL '0.001' SECOND":              "2026-02-28 23:59:59.999",
		"DATE '9999-12-31' + INTERVAL '1' DAY":                                   failed,
	})
}

func TestFailuresSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for source, want := range map[string]string{
		"CAST(word AS INT)":          `"n/a" cannot be read as INT`,
		"CAST(word AS TIMESTAMP(3))": `"n/a" cannot be read as TIMESTAMP(3)`,
		"CAST(price AS INT)":         "12345678901234567 is out of range for INT",
		"1 / zero":                   "division by zero",
	} {
		_, message := order.evaluate(t, pool, order.compile(t, source))
		require.Equal(t, want, message)
	}
}

func TestOnlyARowThatReachesAFailureFails(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, failing := range []string{
		"1 / 0", "CAST('x' AS INT)", "1 / COALESCE(0, zero)", "1 / IF(TRUE, 0, zero)", "1 / COALESCE(zero + NULL, 0)", "ABS(-2147483648)",
		"1 / CAST(FALSE AND zero = 0 AS INT)", "CAST(ARRAY['x'] AS ARRAY<INT>)[1]", "JSON_VALUE('', '$' RETURNING INT ERROR ON ERROR)",
		"CAST(LOG(-1, zero) AS INT)", "MAP[CAST(NULL AS INT), 1][1]", "1 / CHAR_LENGTH(COALESCE(SUBSTRING(word, 1, -1), ''))",
		"1 / CAST(COALESCE(1 IN (1, zero), FALSE) IS FALSE AS INT)", "1 / COALESCE(items[-zero - 1 + NULL].price, 0)",
	} {
		t.Run(failing, func(t *testing.T) {
			order.expect(t, pool, map[string]string{failing: failed, "IF(zero = 0, 1, " + failing + ") = 1": "true"})
			count := func(condition string, rows int) (n int, err error) {
				node, err := syntax.ParseExpr(condition)
				require.NoError(t, err)
				e, err := flinksql.Condition(node, order)
				require.NoError(t, err)
				return n, pool.QueryRow(t.Context(), "select count(*)"+order.from(rows)+" where "+e.SQL).Scan(&n)
			}
			for condition, rows := range map[string]int{failing + " > 0": 0, "zero > " + failing: 0, "SHA1(word) = '' AND " + failing + " > 0": 1} {
				_, err := count(condition, rows)
				require.NoError(t, err, condition)
			}
		})
	}
}

func TestAConstantFromASubqueryDoesNotFailEarly(t *testing.T) {
	t.Parallel()
	inner := record{}.compile(t, "300")
	assigned, err := flinksql.Assign(inner.At("s.n"), "n", parseType(t, "TINYINT"))
	require.NoError(t, err)
	_, err = pgtest.NewPool(t).Exec(t.Context(), "select "+assigned.Text()+" from (select "+inner.SQL+" as n"+order.from(0)+") s")
	require.NoError(t, err)
}

func TestTextIgnoresTheCollationOfItsSource(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	r := record{{"a", "STRING", "a"}, {"i", "STRING", "I"}}
	e := r.compile(t, "a > i AND a BETWEEN i AND 'b' AND GREATEST(a, i) = 'a' AND LOWER(i) = 'i' AND ARRAY_MIN(ARRAY[a, i]) = 'I' AND NOT REGEXP(a || 'ı', '^\\w+$')")
	var holds bool
	from := strings.Replace(r.from(1), "::text[]", `::text[] collate "tr-x-icu"`, 1)
	require.NoError(t, pool.QueryRow(t.Context(), "select "+e.SQL+from).Scan(&holds))
	require.True(t, holds)
}

func TestNestingGrowsTheSQLLinearlyAndStillRuns(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, template := range []string{
		"%s + 1", "GREATEST(%s, 1)", "IF(%s BETWEEN 0 AND 1, 1, 0)", "NULLIF(%s, 7)", "IF(%s IN (zero, 1), 1, 0)", "CASE %s WHEN 0 THEN 1 WHEN 1 THEN 0 END",
		"TRY_CAST(SUBSTRING('0123', %s, 1) AS INT)", "CAST(ROW(%s, 1) AS ROW<a INT, b INT>).a", "ARRAY[1][%s]", "CHAR_LENGTH(LEFT(word, %s))",
	} {
		nested := func(depth int) flinksql.Expr {
			source := "zero"
			for range depth {
				source = fmt.Sprintf(template, source)
			}
			return order.compile(t, source)
		}
		require.Less(t, len(nested(100).SQL), 11*len(nested(10).SQL), template)
		result, message := order.evaluate(t, pool, nested(100))
		require.NotEqual(t, failed, result, message)
	}
	wide := "CONCAT(" + strings.Repeat("word, ", 5000) + "word) || JSON_STRING(ROW(" + strings.Repeat("zero, ", 120) + "1))"
	result, message := order.evaluate(t, pool, order.compile(t, wide))
	require.Contains(t, result, `"EXPR$120":1`, message)
}

func TestRandomValuesAreFlaggedAndDifferByRow(t *testing.T) {
	t.Parallel()
	e := order.compile(t, "UPPER(GREATEST(UUID(), ''))")
	require.Equal(t, "UUID", e.Unrepeatable)
	var distinct int
	require.NoError(t, pgtest.NewPool(t).QueryRow(t.Context(), "select count(distinct "+e.SQL+")"+order.from(3)).Scan(&distinct))
	require.Equal(t, 3, distinct)
	require.Empty(t, order.compile(t, "NOW()").Unrepeatable)
}

func TestLetterCaseOfAFieldCoversAllScripts(t *testing.T) {
	t.Parallel()
	record{{"plain", "STRING", "Quay 7"}, {"other", "STRING", "Straße Ł"}}.expect(t, pgtest.NewPool(t), map[string]string{
		"UPPER(plain) || LOWER(plain)": "QUAY 7quay 7", "UPPER(other) || LOWER(other)": "STRASSE Łstraße ł",
	})
}
