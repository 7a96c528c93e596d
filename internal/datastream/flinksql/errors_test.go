package flinksql_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
)

// mistakes have a » where the error must point.
var mistakes = map[string]string{
	"1 + »Price":                                    `unknown column "Price"; did you mean "price"?`,
	"buyer.»addresz":                                `the ROW has no field "addresz"; did you mean "address"?`,
	"sizes.»small":                                  "a MAP whose keys are SMALLINT has no fields",
	"items[1].sku.»x":                               `only a ROW has fields, and what comes before "x" is STRING`,
	"items[»0]":                                     "the first element of an array is number 1",
	"sizes[»'1']":                                   "the keys here are SMALLINT, and this is STRING",
	"»pg_sleep(1)":                                  `unknown function "PG_SLEEP"`,
	"»sql_fail('x')":                                `unknown function "SQL_FAIL"`,
	"»uper(word)":                                   `did you mean "UPPER"?`,
	"UPPER(»zero)":                                  "UPPER needs text here, and this is INT; write CAST(… AS STRING)",
	"»UPPER(word, word)":                            "UPPER takes 1 argument, not 2",
	"»UPPER(DISTINCT word)":                         "UPPER is not an aggregate",
	"1 + »SUM(zero)":                                "SUM is an aggregate",
	"»LISTAGG(word)":                                "LISTAGG is not supported",
	"xpaths(word, 'a', »'/a|/b')":                   `"|/b" is not supported in an XPath`,
	"»xpaths(word, 'a', '/a', 'b')":                 "pairs of a name and a path",
	"»LAG(word) OVER (ORDER BY at)":                 "belongs in a pipeline's select list",
	"»TUMBLE(at, INTERVAL '1' DAY)":                 "TUMBLE is not supported; select FROM TABLE(TUMBLE(",
	"word »SIMILAR TO 'a'":                          "SIMILAR TO is not supported",
	"word »= 1":                                     "STRING cannot be compared with INT",
	"word »+ word":                                  "join text with ||",
	"at »- at":                                      "use TIMESTAMPDIFF",
	"at > »'yesterday'":                             `"yesterday" is not`,
	"items »< items":                                "ARRAY has none",
	"»CASE WHEN TRUE THEN 1 ELSE word END":          "CASE mixes INT and STRING",
	"»CAST(zero AS TIMESTAMP)":                      "use TO_TIMESTAMP_LTZ",
	"»TRY_CAST(ARRAY[word] AS ARRAY<INT>)":          "TRY_CAST to ARRAY is not supported",
	"»CAST(ARRAY[RAND()] AS ARRAY<FLOAT>)":          "RAND() cannot be used here; select it in a subquery",
	"»ARRAY[NULL]":                                  "give a NULL its type",
	"»DATE '2026-02-30'":                            `"2026-02-30"`,
	"»INTERVAL '1' MONTH":                           "can only be added to or taken from",
	"»INTERVAL '1:70' HOUR TO MINUTE":               "does not fit this interval's unit",
	"»1E999":                                        `"1E999"`,
	"YEAR(»TIME '08:00:00')":                        "a TIME has no date",
	"word LIKE »'a!' ESCAPE '!'":                    "! must come before %, _ or itself",
	"REGEXP(word, »word)":                           "a computed one is not supported",
	"REGEXP(word, »'(a')":                           "missing closing )",
	`REGEXP(word, »'(a)\1')`:                        "a back reference",
	"REGEXP(word, »'a*+')":                          "a possessive quantifier",
	"REGEXP(word, »'[a-z&&[^b]]')":                  "a union or intersection of classes",
	"REGEXP(word, »'(?x)a')":                        "a flag other than",
	"REGEXP(word, »'a{256}')":                       "at most 255",
	"REGEXP_EXTRACT(word, »'a', 1)":                 "has no group 1",
	"REGEXP_EXTRACT(word, »'a.*?b|c')":              "a reluctant quantifier",
	"REGEXP_REPLACE(word, »'a+.*?b', '')":           "a reluctant quantifier",
	"grok(word, »'%{NUMBR:n}')":                     `unknown grok pattern "NUMBR"; did you mean "NUMBER"?`,
	"DATE_FORMAT(at, »'YYYY-MM')":                   "the calendar's year is yyyy",
	"TO_TIMESTAMP(word, »'yyyy-MM-ddTHH')":          "T is not supported in a date pattern",
	"TO_TIMESTAMP(word, »'yyyy-mm-dd HH:mm')":       "MM is the month, and mm the minute",
	"JSON_VALUE(word, »'$..a')":                     `"..a" is not supported in a JSON path`,
	"JSON_VALUE(word, '$.a' »EMPTY ARRAY ON EMPTY)": "does not support the option EMPTY ARRAY ON EMPTY",
}

func TestMistakesAreRefusedWhereTheyAre(t *testing.T) {
	t.Parallel()
	for marked, cause := range mistakes {
		before, after, _ := strings.Cut(marked, "»")
		_, err := order.tryCompile("\n" + before + after)
		var located *syntax.Error
		require.ErrorAs(t, err, &located, marked)
		require.Equal(t, syntax.Pos{Line: 2, Column: len(before) + 1}, located.Pos, "%s: %v", marked, err)
		require.Contains(t, located.Cause, cause)
	}
}

func TestAnExpressionThatWouldCompileTooLargeIsRefused(t *testing.T) {
	t.Parallel()
	r := record{{"r", "ROW<" + strings.Repeat("a ROW<", 15) + "a INT" + strings.Repeat(">", 16), null}}
	_, err := r.tryCompile("COALESCE(" + strings.Repeat("r = r, ", 5000) + "TRUE)")
	require.True(t, fault.Has(err, fault.CodeLimit), err)
}

func FuzzCompile(f *testing.F) {
	for _, example := range examples(f) {
		f.Add(example.source)
	}
	for marked := range mistakes {
		f.Add(strings.Replace(marked, "»", "", 1))
	}
	for _, name := range flinksql.Functions() {
		for _, args := range []string{"()", "(NULL)", "(NULL, NULL)", "(zero, at, word)", "(TRUE, 1, 2, 3)"} {
			f.Add("`" + name + "`" + args)
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		e, err := order.tryCompile(source)
		if err != nil {
			require.NotEmpty(t, fault.List(err))
			require.Regexp(t, `^line [1-9]\d*, column [1-9]\d*: `, err.Error())
			return
		}
		require.NotEmpty(t, flinksql.PostgresType(e.Type))
		// Outside its literals the SQL is balanced, and holds nothing that ends a statement, hides text or is a parameter.
		var code string
		pieces := strings.Split(e.Text(), "'")
		for i := 0; i < len(pieces); i += 2 {
			code += pieces[i] + " "
		}
		require.Equal(t, 1, len(pieces)%2)
		require.Equal(t, strings.Count(code, "("), strings.Count(code, ")"))
		require.NotRegexp(t, `[;$\\]|--|/\*`, code)
	})
}
