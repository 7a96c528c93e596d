package table_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/importer/table"
)

func TestStrayQuotesSwallowNoRows(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"same column":   "id\tsize\tn\n1\t\"big\t10\n2\tsmall\t20\n3\t3/4\"\t30\n",
		"other column":  "id\tsize\tn\n1\t\"big\t10\n2\tsmall\t20\n3\t30\t3/4\"\n",
		"last column":   "id,size\r\n1,\"big\r\n2,small\r\n3,3/4\"\r\n",
		"empty cells":   "id;size;n\n1;\"big;\n2;;\n3;3/4\";\n",
		"with spaces":   "id, size\n1, \"big\n2, small\n3, 3/4\"\n",
		"one column":    "id\n\"1\n2\n3\"\n",
		"in the header": "id\t\"size\n1\tbig\n2\tsmall\n3\t3/4\"\n",
	} {
		_, err := read(file, table.Options{})
		require.ErrorContains(t, err, "pass --quotes text", name)
		rows, err := read(file, table.Options{Quotes: table.QuotesText})
		require.NoError(t, err, name)
		require.Len(t, rows, 3, name)
		require.Contains(t, rows[2], `"`, name)
	}
	rows, err := read("id,csv\n1,\"a,b\nc,d\"\n", table.Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"2 id=1 csv=a,b\nc,d"}, rows, "only one of its lines would be a whole row")
	rows, err = read("id,csv\n1,\"a\nc,d\"\n", table.Options{Quotes: table.QuotesEnclose})
	require.NoError(t, err)
	require.Equal(t, []string{"2 id=1 csv=a\nc,d"}, rows)
}

func TestLineBreaksInsideQuotesStayAsWritten(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
		const address = "1 High St\r\nLeeds, UK\n\nEurope\rEarth"
		rows, err := read(strings.Join([]string{"id,at", `1,"` + address + `"`, "2,x", ""}, end), table.Options{})
		require.NoError(t, err)
		require.Equal(t, []string{"2 id=1 at=" + address, "7 id=2 at=x"}, rows, "%q", end)
	}
}

func TestDigitsGuardedForASpreadsheetAreReadAsItShowsThem(t *testing.T) {
	t.Parallel()
	rows, err := read(`id,a,b`+"\n"+`="007","=""0171""",=A1`, table.Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"2 id=007 a=0171 b==A1"}, rows)
}

func TestTotalsUnitsAndFootnotesAreNoRecords(t *testing.T) {
	t.Parallel()
	const leftOut, refused, stored = "left out", "refused", "stored"
	// Each file has two rows of data, and one more at the *.
	const numbered, named, wide = "id,n\n1,10\n2,20\n*\n", "id,n\nShell,10\nBP,20\n*\n", "id,name,n\n1,a,10\n2,b,20\n*\n"
	const top, namedTop = "id,name,mass,price\n*\n1,a,10,5\n2,b,20,6\n", "id,mass,price\n*\nbolt,10,5\nnut,20,6\n"
	for _, c := range []struct{ file, row, want string }{
		{numbered, "Total,30", leftOut},
		{numbered, " GRAND TOTAL: ,30", leftOut},
		{numbered, "合計,30", leftOut},
		{wide, "Summe,,30", leftOut},
		{wide, ",Total,30", leftOut},
		{wide, "Total,30", leftOut},
		{"id,n\n1,10\n*\n2,20\n", "Subtotal,10", leftOut},
		{named, "Total,30", refused},
		{"id,n\n3M,10\n7UP,20\n*\n", "Total,30", refused},
		{"name,id\na,1\nb,2\n*\n", "Total,3", refused},
		{numbered, "Total 2024,30", refused},
		{wide, "Jumla,,30", refused},
		{wide, "2 rows selected,,", refused},
		{named, "Source: ERP,", refused},
		{named, "Total Energies,30", stored},
		{"id,city,n\nShell,London,1\nBP,London,2\n*\n", "Total,Paris,3", stored},
		{numbered, "X,31", stored},
		{numbered, "Jumla,30", refused},
		{wide, "Jumla,all shops,30", refused},
		{"id;n\n1;1.000,50\n2;-0,25\n*\n", "Jumla;1.000,25", refused},
		{"id,n\n1,$600\n2,$700\n*\n", `Jumla,"$1,300"`, refused},
		{numbered, "3,30", stored},
		{wide, "3,Total,", stored},
		{top, "-,,,-", leftOut},
		{wide, "-,,-", leftOut},
		{top, "-,,kg,€", leftOut},
		{top, ",,[kg],(EUR)", leftOut},
		{top, "int,text,decimal,decimal", refused},
		{top, "-,Unknown,,", refused},
		{namedTop, "part,kg,%", refused},
		{namedTop, "washer,n/a,-", stored},
		{top, "0,(none),(5),$6", stored},
	} {
		file := strings.Replace(c.file, "*", c.row, 1)
		count := func(choice table.Choice) (good, doubtful int) {
			rows, err := read(file, table.Options{SummaryRows: choice})
			require.NoError(t, err)
			text := strings.Join(rows, "\n")
			return len(rows) - strings.Count(text, "! "), strings.Count(text, "pass --summary-rows skip")
		}
		good, doubtful := count("")
		require.Equal(t, map[string][2]int{leftOut: {2, 0}, refused: {2, 1}, stored: {3, 0}}[c.want], [2]int{good, doubtful}, file)
		if c.want == refused {
			skipped, _ := count(table.Skip)
			kept, _ := count(table.Keep)
			require.Equal(t, []int{2, 3}, []int{skipped, kept}, file)
		}
	}
}

func TestARowThatSumsTheOthersIsDoubtedWhateverItsLabel(t *testing.T) {
	t.Parallel()
	for file, records := range map[string]int{
		"id,n\nShell,10\nBP,25\nEni,7\nJumla,42\n":                    3,
		"id,n\nShell,10\nBP,25\nEni,7\nJumla,42\nSource: ERP,\n":      3,
		"id,n\nShell,10\nBP,25\nEni,7\nAramco,42\nOMV,5\n":            5,
		"id,n\n1,10\n2,25\nNorth,35\n3,1\n4,2\nSouth,3\nOverall,38\n": 4,
	} {
		rows, err := read(file, table.Options{SummaryRows: table.Skip})
		require.NoError(t, err)
		require.Len(t, rows, records, file)
		require.NotRegexp(t, "Jumla|North|South|Overall", strings.Join(rows, " "))
	}
}
