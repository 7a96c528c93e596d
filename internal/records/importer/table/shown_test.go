package table_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/sluice/sluice/internal/records/importer/table"
)

// edited replaces texts in all parts of a workbook. It takes pairs of an old text, which must occur, and a new one.
func edited(t *testing.T, file string, pairs ...string) string {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	var out bytes.Buffer
	var all string
	writer := zip.NewWriter(&out)
	for _, part := range archive.File {
		from, err := part.Open()
		require.NoError(t, err)
		content, err := io.ReadAll(from)
		require.NoError(t, err)
		to, err := writer.Create(part.Name)
		require.NoError(t, err)
		_, err = strings.NewReplacer(pairs...).WriteString(to, string(content))
		require.NoError(t, err)
		all += string(content)
	}
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, all, pairs[i])
	}
	require.NoError(t, writer.Close())
	return out.String()
}

// sheetOf saves a workbook with the rows, from A1 on, after build has added to it.
func sheetOf(t *testing.T, rows [][]any, build func(*excelize.File)) string {
	t.Helper()
	return workbook(t, func(book *excelize.File) {
		for i, row := range rows {
			cell, err := excelize.CoordinatesToCellName(1, i+1)
			require.NoError(t, err)
			require.NoError(t, book.SetSheetRow("Sheet1", cell, &row))
		}
		build(book)
	})
}

// lastCells returns the last cell of each row, and the notices.
func lastCells(t *testing.T, file string, opts table.Options) (cells []table.Cell, notices string) {
	t.Helper()
	reader, err := table.Open(strings.NewReader(file), int64(len(file)), opts)
	require.NoError(t, err)
	for row, err := reader.Next(); err == nil; row, err = reader.Next() {
		cells = append(cells, row.Cells[len(row.Cells)-1])
	}
	return cells, strings.Join(reader.Layout().Notices, "\n")
}

var savedValues = table.Options{Format: table.XLSX, Key: xlsx.Key, SavedValues: true}

func TestUncalculatedFormulasAreBadCells(t *testing.T) {
	t.Parallel()
	const calculation, library = `<calcPr calcId="122211"></calcPr>`, "Go Excelize"
	const formula = `<c r="B2"><v>0</v></c>`
	plain := sheetOf(t, [][]any{{"id", "total"}, {1, 0}, {2, 0}}, func(*excelize.File) {})
	byLibrary := edited(t, plain, formula, `<c r="B2"><f t="array" ref="B2:B3">C2:C3*D2:D3</f><v>0</v></c>`)
	calculated := edited(t, byLibrary, library, "Microsoft Excel")
	cells, _ := lastCells(t, calculated, xlsx)
	require.Equal(t, []string{"0", ""}, []string{cells[0].Text, cells[0].Fault}, "a result may be 0")

	for name, file := range map[string]string{
		"saved by a library":      byLibrary,
		"without settings":        edited(t, calculated, calculation, ""),
		"to calculate on opening": edited(t, calculated, calculation, `<calcPr calcId="124519" fullCalcOnLoad="1"/>`),
		"with an outdated result": edited(t, calculated, calculation, `<calcPr fullCalcOnLoad="true"/>`, "</f><v>0</v>", "</f><v>12</v>"),
		"interrupted":             edited(t, calculated, calculation, `<calcPr calcCompleted="0"/>`),
		"a sheet to calculate":    edited(t, calculated, "</sheetData>", `</sheetData><sheetCalcPr fullCalcOnLoad="1"/>`),
	} {
		doubted, _ := lastCells(t, file, xlsx)
		taken, _ := lastCells(t, file, savedValues)
		for row := range 2 {
			require.Contains(t, doubted[row].Fault, "--saved-values", name)
			require.Empty(t, taken[row].Fault, name)
		}
	}
	cells, _ = lastCells(t, edited(t, plain, formula, `<c r="B2" t="str"><f>C2*D2</f></c>`), savedValues)
	require.Contains(t, cells[0].Fault, "no saved result")
}

func TestAFormatThatShowsAnotherValueIsToldOf(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		value                 any
		format, fault, notice string
	}{
		{1234567, `#,##0,`, "in thousands or millions", ""},
		{1234567, `0.0,,"M"`, "in thousands or millions", ""},
		{1, `"Yes";;"No"`, `shows "Yes"`, ""},
		{0, `0;-0;"n/a"`, `shows "n/a"`, ""},
		{5, `;;;`, "shows nothing", ""},
		{"secret", `;;;`, "another text", ""},
		{"42", `"INV-"@`, "another text", ""},
		{45323.4375, `h:mm`, "only the time of day", ""},
		{0.15, `0%`, "", "15% is 0.15"},
		{2.345, `0.00`, "", "rounded or shortened"},
		{45323.4375, `yyyy-mm-dd`, "", "rounded or shortened"},
		{45323, `mmm yyyy`, "", "rounded or shortened"},
	} {
		file := sheetOf(t, [][]any{{"id", "v"}, {1, c.value}}, func(book *excelize.File) {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
			require.NoError(t, err)
			require.NoError(t, book.SetCellStyle("Sheet1", "B2", "B2", style))
		})
		cells, notices := lastCells(t, file, xlsx)
		require.Contains(t, cells[0].Fault, c.fault, c.format)
		require.Equal(t, c.fault == "", cells[0].Fault == "", c.format)
		require.Contains(t, notices, c.notice, c.format)
		cells, _ = lastCells(t, file, savedValues)
		require.Empty(t, cells[0].Fault, c.format)
	}
}

func TestAMergedCellIsInEachOfItsRows(t *testing.T) {
	t.Parallel()
	rows := [][]any{{"id", "region"}, {}, {1, "North"}, {2}, {}, {3}}
	for id := 4; id < 3000; id++ { // The merged ranges come after more than one buffer of rows.
		rows = append(rows, []any{id, "South"})
	}
	got, err := read(sheetOf(t, rows, func(book *excelize.File) {
		require.NoError(t, book.MergeCell("Sheet1", "B3", "B5"))
		require.NoError(t, book.MergeCell("Sheet1", "A1", "A2"))
	}), xlsx)
	require.NoError(t, err)
	require.Equal(t, []string{"3 id=1 region=North", "4 id=2 region=North", "6 id=3 region="}, got[:3])
}

func TestHiddenRowsAndColumnsNeedAChoice(t *testing.T) {
	t.Parallel()
	rows := [][]any{{"id", "cost", "name"}, {1, 5, "a"}, {2, 6, "b"}}
	all := []string{"2 id=1 cost=5 name=a", "3 id=2 cost=6 name=b"}
	for refusal, c := range map[string]struct {
		hide    func(*excelize.File) error
		visible []string
	}{
		"line 3: the row is hidden": {func(book *excelize.File) error { return book.SetRowVisible("Sheet1", 3, false) }, all[:1]},
		`column "cost" is hidden`:   {func(book *excelize.File) error { return book.SetColVisible("Sheet1", "A:B", false) }, []string{"2 id=1 name=a", "3 id=2 name=b"}},
	} {
		file := sheetOf(t, rows, func(book *excelize.File) { require.NoError(t, c.hide(book)) })
		_, err := read(file, xlsx)
		require.ErrorContains(t, err, refusal)
		for choice, want := range map[table.Choice][]string{table.Keep: all, table.Skip: c.visible} {
			got, err := read(file, table.Options{Format: table.XLSX, Hidden: choice})
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestAWorkbooksTotalsRowIsLeftOutWhateverItsLabel(t *testing.T) {
	t.Parallel()
	withTable := sheetOf(t, [][]any{{"id", "n"}, {"a", 10}, {"b", 20}, {"Jumla", 30}}, func(book *excelize.File) {
		require.NoError(t, book.AddTable("Sheet1", &excelize.Table{Range: "A1:B4"}))
	})
	cells, _ := lastCells(t, withTable, xlsx)
	require.Len(t, cells, 3, "a table without a totals row")
	withFormula := sheetOf(t, [][]any{{"id", "n"}, {1, 10}, {2, 20}, {"Jumla", 30}}, func(*excelize.File) {})
	for _, file := range []string{
		edited(t, withTable, "<table ", `<table totalsRowCount="1" `),
		edited(t, withFormula, "<v>30</v>", "<f>SUM(B2:B3)</f><v>30</v>"),
	} {
		cells, notices := lastCells(t, file, xlsx)
		require.Len(t, cells, 2)
		require.Contains(t, notices, "Line 4 is a row of totals")
	}
}
