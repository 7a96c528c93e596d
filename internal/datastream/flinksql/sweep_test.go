package flinksql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/flinksql/syntax"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// awkward has values at the edges of each type.
var awkward = map[string][]string{
	"STRING":                             {"", " ", `'\"%_$1`, "Łódź 🏭", "-12.5", "1e999", "2026-02-31", "9999-12-31 23:59:59.9999999", `{"a":[1e400,"\u0000"]}`, "%ff", "UTC"},
	"CHAR(2)":                            {"a"},
	"BYTES":                              {"", "AP8="},
	"BOOLEAN":                            {"true"},
	"TINYINT":                            {"-128", "127"},
	"SMALLINT":                           {"-32768"},
	"INT":                                {"0", "-1", "3", "-2147483648", "2147483647"},
	"BIGINT":                             {"-9223372036854775808", "9223372036854775807"},
	"DECIMAL(3, 3)":                      {"-0.999", "0.5"},
	"DECIMAL(38, 0)":                     {strings.Repeat("9", 38)},
	"DECIMAL(38, 37)":                    {"9." + strings.Repeat("9", 37)},
	"FLOAT":                              {"3.4028235e+38", "1e-45"},
	"DOUBLE":                             {"-1.7976931348623157e+308", "5e-324", "0.1", "0"},
	"DATE":                               {"0001-01-01", "9999-12-31"},
	"TIME(9)":                            {"23:59:59.999999999"},
	"TIMESTAMP(0)":                       {"0001-01-01 00:00:00"},
	"TIMESTAMP_LTZ(9)":                   {"9999-12-31 23:59:59.999999999Z"},
	"INTERVAL":                           {"-0.000000001", "999999999999"},
	"ARRAY<STRING>":                      {"[]", `["b",null]`},
	"ARRAY<DOUBLE>":                      {"[1e+300,null]"},
	"ARRAY<ROW<n DECIMAL(4, 2)>>":        {`[{"n":1.5},{},null]`},
	"MAP<INT, TIMESTAMP(3)>":             {"{}", `{"-1":"2026-03-01 00:00:00","2":null}`},
	"MAP<STRING, ARRAY<BYTES>>":          {`{"":["AP8="],"a":null}`},
	"MULTISET<STRING>":                   {`{"a":2}`},
	"ROW<a BOOLEAN NOT NULL, b TIME(0)>": {`{"a":true}`},
}

// awkwardRecord returns a column for each awkward value, and a null one for each type.
func awkwardRecord() record {
	var r record
	for typ, texts := range awkward {
		r = append(r, column{typ: typ, text: null})
		for _, text := range texts {
			r = append(r, column{typ: typ + " NOT NULL", text: text})
		}
	}
	slices.SortFunc(r, func(a, b column) int { return strings.Compare(a.typ+a.text, b.typ+b.text) })
	for i := range r {
		r[i].name = fmt.Sprint("c", i)
	}
	return r
}

// Whatever compiles must run: evaluate checks the type, NOT NULL, the canonical text and the class of any error.
func TestFunctionsKeepTheirPromisesForAwkwardArguments(t *testing.T) {
	t.Parallel()
	pool, r := pgtest.NewPool(t), awkwardRecord()
	random := rand.New(rand.NewPCG(sweepSeed, 2))
	constants := []string{"NULL", "0", "-1", "1.5", "2147483647", "'x'", "''", "TRUE", "INTERVAL '1' YEAR", "INTERVAL '0.5' SECOND"}

	// vary replaces some of the leaves of an example.
	var vary func(e syntax.Expr) syntax.Expr
	vary = func(e syntax.Expr) syntax.Expr {
		switch e := e.(type) {
		case *syntax.Keyword:
			return e
		case *syntax.Binary:
			return &syntax.Binary{Pos: e.Pos, Op: e.Op, Left: vary(e.Left), Right: vary(e.Right)}
		case *syntax.Cast:
			return &syntax.Cast{Pos: e.Pos, Value: vary(e.Value), Type: e.Type, Try: e.Try}
		case *syntax.Call:
			if (e.Name != "ARRAY" && e.Name != "MAP") || random.IntN(3) == 0 {
				varied := &syntax.Call{Pos: e.Pos, Name: e.Name}
				for _, arg := range e.Args {
					varied.Args = append(varied.Args, vary(arg))
				}
				return varied
			}
		}
		source := r[random.IntN(len(r))].name
		if roll := random.IntN(5); roll == 0 {
			return e
		} else if roll == 1 {
			source = constants[random.IntN(len(constants))]
		}
		replacement, err := syntax.ParseExpr(source)
		require.NoError(t, err)
		return replacement
	}

	for _, example := range examples(t) {
		node, err := syntax.ParseExpr(example.source)
		require.NoError(t, err)
		t.Run(example.source, func(t *testing.T) {
			for tries, runs := 0, 0; tries < 40*sweepRuns && runs < sweepRuns; tries++ {
				if e, err := flinksql.Compile(vary(node), r); err == nil {
					r.evaluate(t, pool, e)
					runs++
				}
			}
		})
	}
}

const sweepSeed, sweepRuns = 1, 60

func TestCastsKeepTheirPromisesForAwkwardValues(t *testing.T) {
	t.Parallel()
	pool := pgtest.NewPool(t)
	for _, c := range awkwardRecord() {
		r := record{c}
		t.Run(c.typ+" "+c.text, func(t *testing.T) {
			for typ := range awkward {
				cast, err := r.tryCompile(fmt.Sprintf("CAST(%s AS %s)", c.name, typ))
				if err != nil {
					continue
				}
				want, _ := r.evaluate(t, pool, cast)
				if want == failed {
					want = null
				}
				if tried, err := r.tryCompile(fmt.Sprintf("TRY_CAST(%s AS %s)", c.name, typ)); err == nil {
					got, _ := r.evaluate(t, pool, tried)
					require.Equal(t, want, got, "TRY_CAST to %s", typ)
				}
			}
		})
	}
}
