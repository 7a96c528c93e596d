package pattern_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/flinksql/pattern"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// translator returns the queries that use what a pattern has become, each with that as its argument.
type translator func(source string) (uses map[string]string, err error)

// fuzz checks that a pattern is either refused with a reason, or becomes one that PostgreSQL takes.
func fuzz(f *testing.F, translate translator, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	pool, err := pgxpool.New(f.Context(), pgtest.NewDatabase(f))
	require.NoError(f, err)
	f.Cleanup(pool.Close)
	f.Fuzz(func(t *testing.T, source string) {
		if value.CheckText(source) != nil {
			t.Skip("no statement holds this")
		}
		uses, err := translate(source)
		if err != nil {
			require.NotEmpty(t, fault.List(err), err)
			return
		}
		for argument, query := range uses {
			_, err := pool.Exec(t.Context(), query, argument)
			require.NoError(t, err, "%q became %q", source, argument)
		}
	})
}

const matching = `select regexp_match('GET /cart 2026-03-01' collate "C", $1)`

func FuzzRegexp(f *testing.F) {
	fuzz(f, func(source string) (map[string]string, error) {
		r, err := pattern.ParseRegexp(source)
		if err != nil {
			return nil, err
		}
		uses := map[string]string{r.Test(): matching}
		for group := range 3 {
			if every, err := r.Every(group); err == nil {
				uses[every] = matching
			}
			if first, _, err := r.First(group); err == nil {
				uses[first] = matching
			}
		}
		return uses, nil
	}, "", `(?i)^order \d+$`, `(\w+)=(.*?);`, `(?<=a)b(?!c)`, `[^\p{L}\]-]{2,}\Q*\E`, `(?ms)^.$\b\B\A\z`, `(a|)*\u00e9\x00`, `(?<n>a){0}`, `[^\s\S]`, `^*$+`, `(a`, `\`, `a{256}`, `***=a`)
}

func FuzzGrok(f *testing.F) {
	fuzz(f, func(source string) (map[string]string, error) {
		translated, _, err := pattern.Grok(source)
		return map[string]string{translated: matching}, err
	}, "%{WORD:method} %{DATA:path} %{INT:status:int}", "%{COMBINEDAPACHELOG}", `(?<_field7>\d+)(?:%{IP:a}|-)`, "%{WORD}", "%{NONE:x}", "%{", "(?=%{INT:n})")
}

func FuzzDate(f *testing.F) {
	fuzz(f, func(source string) (map[string]string, error) {
		format, err := pattern.DateWriter(source)
		uses := map[string]string{format: "select to_char(timestamp '2026-03-01', $1)"}
		for _, reading := range []pattern.Reading{{}, {Lenient: true, Offset: true}} {
			if translated, _, err := pattern.DateReader(source, reading); err == nil {
				uses[translated] = matching
			}
		}
		return uses, err
	}, "", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "EEE d MMMM yy, h:mm a", `yyyyMMdd[ HH[:mm]]'o''clock "\'`, "[[", "]", "'", "YYYY", "SSSSSSSSSS", "yyyy年MM月")
}

func FuzzJSONPath(f *testing.F) {
	fuzz(f, func(source string) (map[string]string, error) {
		path, err := pattern.ParseJSONPath(source)
		return map[string]string{path.Postgres: `select jsonb_path_query_array('{"a": [1]}', $1::text::jsonpath, silent => true)`}, err
	}, "$", "lax $.items[007]['unit price']", `strict $.*[*].["a"].é"\`, "$..a", "$[1000000000]", "$ ? (@ > 1)", "a")
}

func FuzzXPath(f *testing.F) {
	fuzz(f, func(source string) (map[string]string, error) {
		path, err := pattern.XPath(source)
		return map[string]string{path: `select * from xmltable('/' passing ('<a b="1"><c>x</c></a>'::xml) columns v text path $1::text)`}, err
	}, "a", "//x:a/@b", `/a[@b = '1'][c="x"][last()]/*/text()`, "/a/../.", "/a/.[1]", "", "/", "/child::a", "document('x')", "/a[b", "/é[1]//@*")
}
