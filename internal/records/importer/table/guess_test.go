package table_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/sluice/sluice/internal/records/importer/table"
)

func TestGuessPassesOverACoverSheetAndATitle(t *testing.T) {
	t.Parallel()
	file := workbook(t, func(book *excelize.File) {
		_, err := book.NewSheet("Data")
		require.NoError(t, err)
		for cell, row := range map[string][]any{"A1": {"Customers"}, "A3": {"id", "name"}, "A4": {1, "Ada"}, "A5": {2, "Bob"}} {
			require.NoError(t, book.SetSheetRow("Data", cell, &row))
		}
	})
	guess := func(sheet string) table.Options {
		return table.GuessHeader(strings.NewReader(file), int64(len(file)), table.Options{Format: table.XLSX, Sheet: sheet})
	}
	require.Equal(t, table.Options{Format: table.XLSX, Sheet: "Data", HeaderRow: 3}, guess(""))
	require.Equal(t, table.Options{Format: table.XLSX, Sheet: "Sheet1", HeaderRow: 1}, guess("sheet1"))
}
