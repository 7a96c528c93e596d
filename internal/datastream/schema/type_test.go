package schema_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
)

var typeTexts = map[string]string{
	"string": "STRING", " varchar ": "STRING", "VarChar(2147483647)": "STRING", "varchar( 20 )": "VARCHAR(20)", "char": "CHAR(1)",
	"bytes": "BYTES", "varbinary(8)": "VARBINARY(8)", "binary(16)": "BINARY(16)", "boolean null": "BOOLEAN",
	"tinyint": "TINYINT", "smallint": "SMALLINT", "integer not\n null": "INT NOT NULL", "bigint": "BIGINT",
	"dec": "DECIMAL(10, 0)", "numeric(38)": "DECIMAL(38, 0)", "decimal(10,2)": "DECIMAL(10, 2)", "float": "FLOAT", "double precision": "DOUBLE",
	"date": "DATE", "time": "TIME(0)", "time(9) without time zone": "TIME(9)", "timestamp": "TIMESTAMP(6)", "timestamp_ltz": "TIMESTAMP_LTZ(6)",
	"timestamp(3) without time zone": "TIMESTAMP(3)", "timestamp(0) with local time zone not null": "TIMESTAMP_LTZ(0) NOT NULL",
	"interval": "INTERVAL", "interval day(2) to second(3) not null": "INTERVAL NOT NULL", "interval minute": "INTERVAL",
	"array<array<int>>": "ARRAY<ARRAY<INT>>", "int not null array multiset not null": "MULTISET<ARRAY<INT NOT NULL>> NOT NULL",
	"map<date,decimal(5,1) array>":                             "MAP<DATE, ARRAY<DECIMAL(5, 1)>>",
	"row(1d int, timestamp date, größe int)":                   "ROW<1d INT, timestamp DATE, größe INT>",
	"row<`a``b c` int not null 'it''s, >', `b` row(c string)>": "ROW<`a``b c` INT NOT NULL 'it''s, >', b ROW<c STRING>>",
}

func TestReadsEverySpellingOfAType(t *testing.T) {
	t.Parallel()
	for text, want := range typeTexts {
		parsed := typeOf(t, text)
		require.Equal(t, want, parsed.String())
		require.Equal(t, parsed, typeOf(t, want))
	}
}

func TestSaysWhatIsWrongWithAType(t *testing.T) {
	t.Parallel()
	members := make([]string, schema.MaxFields+1)
	for i := range members {
		members[i] = fmt.Sprintf("f%d int", i)
	}
	for text, says := range map[string]string{
		"": "found nothing", "strng": `did you mean "STRING"`, "text": "use one such as STRING", "string(5)": "the end of the type", "int not": `found "not"`,
		"decimal(39)": "from 1 to 38", "decimal(5,6)": "from 0 to 5", "varchar(0)": "from 1 to", "varchar(99999999999999999999)": "from 1 to",
		"timestamp(10)": "from 0 to 9", "timestamp with time zone": "TIMESTAMP_LTZ", "interval year to month": "days to seconds",
		"interval second to day": "smaller unit", "array<int": `expected ">"`, "array": `expected "<"`, "map<int>": `expected ","`,
		"row<>": "the name of a field", "row(a int>": `expected ")"`, "row<a int, a int>": "two fields", "row<`a int>": "not closed",
		"row<`a\n` int>": "control", "row<a int '\x00'>": "NUL",
		strings.Repeat("array<", 100_000):                 "16 levels",
		"array<int" + strings.Repeat(" array", 16) + ">":  "16 levels",
		"row<" + strings.Join(members, ",") + ">":         "1000 fields",
		"row<a int '" + strings.Repeat("x", 1<<20) + "'>": "65536 bytes",
	} {
		_, err := schema.ParseType(text)
		requireFault(t, err, "", says)
		require.Less(t, len(err.Error()), 300)
	}
	typeOf(t, "int"+strings.Repeat(" array", schema.MaxTypeDepth))
}

func TestStoresOnlyTypesThatItCanReadBack(t *testing.T) {
	t.Parallel()
	types := []schema.Type{{}, typeOf(t, "map<string, int not null>")}
	stored, err := json.Marshal(types)
	require.NoError(t, err)
	var read []schema.Type
	require.NoError(t, json.Unmarshal(stored, &read))
	require.Equal(t, types, read)

	_, err = json.Marshal(schema.Type{Kind: schema.Decimal, Precision: 40})
	require.ErrorContains(t, err, "from 1 to 38")
}

func TestEqualIgnoresOnlyComments(t *testing.T) {
	t.Parallel()
	row := typeOf(t, "row<a map<int, date>, b int>")
	require.True(t, row.Equal(typeOf(t, "row<a map<int, date> 'note', b int> not null").Nullable()))
	for _, other := range []string{"row<b int, a map<int, date>>", "row<a map<bigint, date>, b int>", "row<a map<int, date not null>, b int>", "int"} {
		require.False(t, row.Equal(typeOf(t, other)), other)
	}
}

func TestHoldsOnlyWidenings(t *testing.T) {
	t.Parallel()
	for _, chain := range []string{
		"tinyint not null; tinyint; smallint; int; bigint; decimal(19); decimal(21, 2); decimal(38, 2)",
		"smallint; float; double", "int; double", "char(2); varchar(3); string", "binary(2); bytes", "time; time(3)", "timestamp(3); timestamp(9)",
		"array<int not null>; array<int>; array<bigint>", "map<int, int>; map<bigint, int>; map<bigint, double>", "multiset<int>; multiset<bigint>",
		"row<a int>; row<b date, a int>; row<a bigint, b date>", "array<row<a int>>; array<row<a int, b int>>",
	} {
		types := strings.Split(chain, ";")
		for i, narrow := range types {
			for j, wide := range types {
				require.Equal(t, i <= j, typeOf(t, wide).Holds(typeOf(t, narrow)), "%s holds %s", wide, narrow)
			}
		}
	}
	for _, pair := range []string{
		"bigint; double", "int; float", "bigint; decimal(18)", "decimal(5, 2); decimal(5, 3)", "int; string", "date; timestamp", "timestamp; timestamp_ltz",
		"string; bytes", "row<a int>; row<a int, b int not null>", "row<a int>; row<b int>", "map<int, int>; map<decimal(12, 2), int>",
		"multiset<float>; multiset<double>", "array<int>; multiset<int>",
	} {
		from, to, _ := strings.Cut(pair, ";")
		require.False(t, typeOf(t, to).Holds(typeOf(t, from)), pair)
	}
}

func FuzzParseType(f *testing.F) {
	for _, text := range slices.Sorted(maps.Keys(typeTexts)) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := schema.ParseType(text)
		if err != nil {
			require.NotEmpty(t, fault.List(err))
			return
		}
		require.Equal(t, parsed, typeOf(t, parsed.String()))
		require.True(t, parsed.Holds(parsed))
	})
}
