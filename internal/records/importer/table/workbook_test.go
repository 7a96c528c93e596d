package table_test

import (
	"archive/zip"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/importer/table"
)

const firstSheet = "xl/worksheets/sheet1.xml"

var xlsx = table.Options{Format: table.XLSX, Key: []string{"id"}}

// workbook saves a workbook with the header id in A1, after build has added to it.
func workbook(t *testing.T, build func(*excelize.File)) string {
	t.Helper()
	book := excelize.NewFile()
	require.NoError(t, book.SetCellStr("Sheet1", "A1", "id"))
	build(book)
	saved, err := book.WriteToBuffer()
	require.NoError(t, err)
	return saved.String()
}

// withSheet gives a workbook's first sheet other XML and, unless it is 0, a false size.
func withSheet(t *testing.T, file, content string, claimedSize uint64) string {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, part := range archive.File {
		if part.Name != firstSheet {
			require.NoError(t, writer.Copy(part))
		}
	}
	if claimedSize > 0 {
		_, err = writer.CreateRaw(&zip.FileHeader{Name: firstSheet, UncompressedSize64: claimedSize})
	} else {
		var sheet io.Writer
		sheet, err = writer.Create(firstSheet)
		require.NoError(t, err)
		_, err = io.WriteString(sheet, content)
	}
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.String()
}

func firstCell(t *testing.T, file string) table.Cell {
	t.Helper()
	reader, err := table.Open(strings.NewReader(file), int64(len(file)), xlsx)
	require.NoError(t, err)
	row, err := reader.Next()
	require.NoError(t, err)
	return row.Cells[0]
}

func TestStoredNumbersAreReadByTheirFormat(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		raw, format string
		is1904      bool
		text        string
		dataType    value.Type
	}{
		{"19.989999999999998", "#,##0.00", false, "19.99", value.Number},
		{"7.0000000000000007E-2", "0%", false, "0.07", value.Number},
		{"9007199254740993", "General", false, "9007199254740993", value.Number},
		{"12345678901234567.89", "General", false, "12345678901234567.89", value.Number},
		{"42.0", `0" days"`, false, "42", value.Number},
		{"-5", `[Red]0.0\h`, false, "-5", value.Number},
		{"171", "0000", false, "0171", value.Text},
		{"21341234", `00000\-0000`, false, "02134-1234", value.Text},
		{"42", `"INV-"0000`, false, "INV-0042", value.Text},
		{"42", `"INV-"0`, false, "INV-42", value.Text},
		{"1234567890", `000\.000\.000\-00`, false, "012.345.678-90", value.Text},
		{"5551234", `[<=9999999]###\-####;\(###\)\ ###\-####`, false, "555-1234", value.Text},
		{"2125551234", `[<=9999999]###\-####;\(###\)\ ###\-####`, false, "(212) 555-1234", value.Text},
		{"1234567", `#\ ###\ ##0`, false, "1234567", value.Number},
		{"1234567", `#\.###\.##0`, false, "1234567", value.Number},
		{"12", `"CHF "0`, false, "12", value.Number},
		{"5", `00" kg"`, false, "5", value.Number},
		{"0", `_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`, false, "0", value.Number},
		{"0", `0;-0;;@`, false, "0", value.Number},
		{"7", `@`, false, "7", value.Number},
		{"1.2345678901234499E+18", "0", false, "1234567890123450000", value.Number},
		{"45323", "[$-409]d-mmm-yy;@", false, "2024-02-01", value.Date},
		{"43861", "dd/mm/yyyy", true, "2024-02-01", value.Date},
		{"59", "yyyy-mm-dd", false, "1900-02-28", value.Date},
		{"61", "yyyy-mm-dd", false, "1900-03-01", value.Date},
		{"45323.999988425923", "yyyy-mm-dd", false, "2024-02-01T23:59:59Z", value.DateTime},
		{"45323", "yyyy-mm-dd hh:mm", false, "2024-02-01T00:00:00Z", value.DateTime},
		{"0.4375", "h:mm AM/PM", false, "10:30:00", value.Text},
		{"1.5", "[h]:mm", false, "36:00:00", value.Text},
	} {
		file := workbook(t, func(book *excelize.File) {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &c.format})
			require.NoError(t, err)
			require.NoError(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &c.is1904}))
			require.NoError(t, book.SetCellDefault("Sheet1", "A2", c.raw))
			require.NoError(t, book.SetCellStyle("Sheet1", "A2", "A2", style))
		})
		cell := firstCell(t, file)
		require.Empty(t, cell.Fault, "%s as %s", c.raw, c.format)
		require.Equal(t, value.Input{Text: c.text, Type: c.dataType}, cell.Input, "%s as %s", c.raw, c.format)
	}
}

func TestCellsOfEveryKind(t *testing.T) {
	t.Parallel()
	blank := workbook(t, func(*excelize.File) {})
	const start = `<worksheet><sheetData><row><c t="s"><v>0</v></c></row><row>`
	for cell, want := range map[string]struct {
		text     string
		dataType value.Type
		fault    string
	}{
		`<c><f>1+1</f><v>2</v></c>`:                              {"2", value.Number, ""},
		`<c t="str"><f>B1</f><v>a_x000D__xD83C__xDFED_b</v></c>`: {"a\r🏭b", value.Text, ""},
		`<c t="b"><v>0</v></c>`:                                  {"false", value.Boolean, ""},
		`<c t="d"><v>2024-02-01T00:00:00</v></c>`:                {"2024-02-01", value.Date, ""},
		`<c t="e"><v>#N/A</v></c>`:                               {"#N/A", value.Text, "is a formula's error"},
		`<c><f>1+1</f></c>`:                                      {"=…", value.Text, "is a formula with no saved result"},
		`<c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></is></c>`: {"東京", value.Text, ""},
	} {
		got := firstCell(t, withSheet(t, blank, start+cell+"</row></sheetData></worksheet>", 0))
		require.Equal(t, value.Input{Text: want.text, Type: want.dataType}, got.Input)
		reason, _, _ := strings.Cut(got.Fault, ";")
		require.Equal(t, want.fault, reason)
	}

	_, err := read(withSheet(t, blank, start+"<c><v>1</v></c></row>", 0), xlsx)
	require.ErrorContains(t, err, "not a readable xlsx workbook", "a sheet that is cut short")
	_, err = read(withSheet(t, blank, "", table.MaxUnzippedBytes+1), xlsx)
	require.True(t, fault.Has(err, fault.CodeLimit))
}

func TestTheSheetIsTheOneWithTheKey(t *testing.T) {
	t.Parallel()
	build := func(firstHeader string) string {
		return workbook(t, func(book *excelize.File) {
			_, err := book.NewSheet("Data")
			require.NoError(t, err)
			require.NoError(t, book.SetCellStr("Sheet1", "A1", firstHeader))
			require.NoError(t, book.SetCellStr("Data", "A1", "Title"))
			require.NoError(t, book.SetSheetRow("Data", "B3", &[]any{"id", "gap", "at"}))
			require.NoError(t, book.SetSheetRow("Data", "B5", &[]any{42, nil, time.Date(2024, 2, 1, 10, 30, 0, 0, time.UTC)}))
		})
	}
	want := []string{"5 id=42 gap= at=2024-02-01T10:30:00Z"}
	rows, err := read(build("Notes"), xlsx)
	require.NoError(t, err)
	require.Equal(t, want, rows)

	_, err = read(build("id"), xlsx)
	require.ErrorContains(t, err, "choose one with --sheet")
	rows, err = read(build("id"), table.Options{Format: table.XLSX, Sheet: "data"})
	require.NoError(t, err)
	require.Equal(t, want, rows)
	_, err = read(build("id"), table.Options{Format: table.XLSX, Sheet: "Other"})
	require.ErrorContains(t, err, `one of "Sheet1", "Data"`)
}
