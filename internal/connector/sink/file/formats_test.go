package file_test

import (
	"encoding/hex"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file"
	"github.com/sluice/sluice/internal/connector/sink/file/format"
)

var asParquet = connector.Settings{"format": "parquet"}

func number(name, native string) connector.Column {
	return connector.Column{Name: name, Type: value.Number, Native: native}
}

func TestNullStaysApartFromZeroValues(t *testing.T) {
	t.Parallel()
	c := containerOf(connector.Column{Name: "closed", Type: value.DateTime}, text("note"))
	rows := []connector.Row{row(null, null), row("1970-01-01T00:00:00Z", "")}
	const a, b = `{"closed":null,"note":null}`, `{"closed":"1970-01-01T00:00:00Z","note":""}`
	for format, want := range map[string]string{
		"csv":   "closed,note\n,\n1970-01-01T00:00:00Z,\"\"\n",
		"json":  "[\n" + a + ",\n" + b + "\n]\n",
		"jsonl": a + "\n" + b + "\n",
	} {
		require.Equal(t, want, string(encode(t, connector.Settings{"format": format}, c, rows...)))
	}
	require.Equal(t, [][]string{{null, null}, {"1970-01-01T00:00:00Z", ""}}, readParquet(t, encode(t, asParquet, c, rows...)).rows)
}

func TestAnEmptyExportStillHasItsColumns(t *testing.T) {
	t.Parallel()
	c := containerOf(text("z"), text("a"))
	c.Codes, c.Incoming = true, true
	want := table{names: []string{"z", "a", "Codes", "IncomingEdges", "IncomingEdgesTruncated"}, rows: [][]string{}}
	require.Equal(t, want, readCSV(t, encode(t, nil, c)))
	require.Equal(t, want, readParquet(t, encode(t, asParquet, c)))
}

func TestCSVNeutralisesFormulasAndNothingElse(t *testing.T) {
	t.Parallel()
	formulas := []string{"=1+1", "+1+1", "+A1", "+44 20 x 7", "+1|cmd", "+1 (2)\n=3", "＋44 20", "-2+3", "-", "-1.2.3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", `="a,b"`}
	harmless := []string{"a=1", "'quoted", "-12.5", "-7", " ", "a;=1", "1+1", "+44 20 7946 0000", "+1 (555) 010-0.1", " +49301"}
	c := containerOf(text("=name"), number("amount", ""))
	var rows []connector.Row
	exact, safe := table{names: []string{"=name", "amount"}}, table{names: []string{"'=name", "amount"}}
	for prefix, texts := range map[string][]string{"'": formulas, "": harmless} {
		for _, text := range texts {
			rows = append(rows, row(text, "-12.5"))
			exact.rows, safe.rows = append(exact.rows, []string{text, "-12.5"}), append(safe.rows, []string{prefix + text, "-12.5"})
		}
	}
	require.Equal(t, safe, readCSV(t, encode(t, nil, c, rows...)))
	require.Equal(t, exact, readCSV(t, encode(t, connector.Settings{"spreadsheet_safe": "false"}, c, rows...)))
}

func TestParquetDeclaresTypesInTheContainersOrder(t *testing.T) {
	t.Parallel()
	c := containerOf(number("z", ""), number("y", " DECIMAL( 18 , 2 )"), number("x", "numeric(4)"), number("w", "string"),
		connector.Column{Name: "v", Type: value.Integer, Native: "decimal(19,0)"})
	data := encode(t, asParquet, c, row("12345678901234567.89", "1.15", "-9999", "0.10", "-9223372036854775808"))
	var types []string
	for _, column := range openParquet(t, data).MetaData().Schema.Columns() {
		types = append(types, fmt.Sprint(column.Name(), " ", column.LogicalType()))
	}
	require.Equal(t, []string{
		"z Decimal(precision=38, scale=10)", "y Decimal(precision=18, scale=2)", "x Decimal(precision=4, scale=0)",
		"w String", "v Decimal(precision=19, scale=0)",
	}, types)
	require.Equal(t, [][]string{{"12345678901234567.8900000000", "1.15", "-9999", "0.10", "-9223372036854775808"}}, readParquet(t, data).rows)
}

func TestParquetKeepsADecimalExactlyOrRefusesIt(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	digits := func(n int) (text string) {
		for range n {
			text += string("0099123456789"[random.IntN(13)])
		}
		return text
	}
	target := newFolder(t).connect(t, asParquet)
	for precision := 1; precision <= 38; precision++ {
		scale := random.IntN(precision + 1)
		c := containerOf(number("amount", fmt.Sprintf("decimal(%d,%d)", precision, scale)))
		power := func(n int) *big.Rat { r, _ := new(big.Rat).SetString(fmt.Sprint("1e", n)); return r }
		var held []connector.Row
		want := [][]string{}
		for range 60 {
			text, err := value.Parse(value.Number, []string{"0", "-0"}[random.IntN(2)]+digits(precision-scale+random.IntN(2))+"."+digits(scale+random.IntN(2))+"0")
			require.NoError(t, err)
			exact, _ := new(big.Rat).SetString(text)
			unscaled := new(big.Rat).Mul(exact, power(scale))
			fits := unscaled.IsInt() && unscaled.Abs(unscaled).Cmp(power(precision)) < 0
			r := row(text)
			reason := target.Refuse(c, &r)
			require.Equal(t, reason, file.Connector{}.Screen(asParquet, c)(&r))
			require.Equal(t, fits, reason == "", "%s as %s", text, c.Columns[0].Native)
			if fits {
				held, want = append(held, r), append(want, []string{exact.FloatString(scale)})
			} else {
				require.Contains(t, reason, `"amount" does not fit `+c.Columns[0].Native)
			}
		}
		require.NotEmpty(t, held)
		require.Equal(t, want, readParquet(t, encode(t, asParquet, c, held...)).rows)
	}
}

// Readers skip row groups by these, so an unsigned order would hide rows.
func TestParquetBoundsOrderNegativeDecimalsFirst(t *testing.T) {
	t.Parallel()
	data := encode(t, asParquet, containerOf(number("amount", "decimal(38,0)")), row("2"), row("-1"), row(null), row("1"))
	chunk, err := openParquet(t, data).MetaData().RowGroup(0).ColumnChunk(0)
	require.NoError(t, err)
	statistics, err := chunk.Statistics()
	require.NoError(t, err)
	bounds := statistics.(*metadata.FixedLenByteArrayStatistics)
	require.Equal(t, strings.Repeat("\xff", 16), string(bounds.Min()))
	require.Equal(t, strings.Repeat("\x00", 15)+"\x02", string(bounds.Max()))
}

func TestParquetBoundsRowGroupsByBytes(t *testing.T) {
	t.Parallel()
	var rows []connector.Row
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 1<<19)
	for i := range 24 {
		_, _ = random.Read(noise) // It cannot fail.
		rows = append(rows, row(fmt.Sprint(i), hex.EncodeToString(noise), `["a","b"]`))
	}
	data := encode(t, asParquet, containerOf(text("n"), text("long"), connector.Column{Name: "tags", Type: value.List}), rows...)
	require.Equal(t, 2, openParquet(t, data).NumRowGroups())
	found := readParquet(t, data).rows
	require.Len(t, found, len(rows))
	for i, cells := range found {
		require.True(t, cells[0] == fmt.Sprint(i) && cells[1] == rows[i].Values[1].Text && cells[2] == `["a","b"]`, "row %d", i)
	}
}

func TestTextFormatsDoNotAllocateForEachRow(t *testing.T) {
	c, rows := sampleRows(1000)
	for _, name := range []string{format.CSV, format.JSON, format.JSONLines} {
		allocations := func(batches int) float64 {
			return testing.AllocsPerRun(2, func() {
				f := format.Format{Name: name, SpreadsheetSafe: true}
				require.NoError(t, f.Write(t.Context(), io.Discard, c, repeat(batches, rows, func() error { return nil })))
			})
		}
		require.Less(t, allocations(3)-allocations(1), 100.0, "%s, for 2,000 more rows", name)
	}
}

func TestValidateNamesTheColumnAtFault(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format  string
		column  connector.Column
		message string
	}{
		{"csv", text("first"), "two columns"},
		{"json", text(""), "needs a name"},
		{"csv", text("Codes"), "taken"},
		{"csv", number("n", "decimal(18,2)"), "no column types"},
		{"parquet", number("n", "decimal(39,2)"), "from 1 to 38"},
		{"parquet", number("n", "decimal(2,3)"), "s at most p"},
		{"parquet", number("n", "double"), "use string, or decimal(p,s)"},
		{"parquet", connector.Column{Name: "n", Type: value.Date, Native: "decimal(8)"}, "holds date values"},
	} {
		container := containerOf(text("first"), c.column)
		container.Codes = true
		err := file.Connector{}.Validate(newFolder(t).resolve(t, connector.Settings{"format": c.format}), container)
		requireFault(t, err, c.message, "columns", "1")
	}
	requireFault(t, file.Connector{}.Validate(newFolder(t).resolve(t, nil), containerOf()), "at least one column", "columns")
}
