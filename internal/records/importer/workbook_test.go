package importer_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

func TestAWorkbookIsStoredAsItIsShown(t *testing.T) {
	t.Parallel()
	book := excelize.NewFile()
	for cell, row := range map[string][]any{"A1": {"id", "region", "day"}, "A2": {1, "North", 45323.4375}, "A3": {2}, "A4": {"Total"}} {
		require.NoError(t, book.SetSheetRow("Sheet1", cell, &row))
	}
	dayOnly, err := book.NewStyle(&excelize.Style{NumFmt: 14})
	require.NoError(t, err)
	require.NoError(t, book.SetCellStyle("Sheet1", "C2", "C2", dayOnly))
	require.NoError(t, book.MergeCell("Sheet1", "B2", "B3"))
	file, err := book.WriteToBuffer()
	require.NoError(t, err)

	s := newServer(t)
	require.EqualValues(t, 2, s.load("c.xlsx", file.String(), options{ColumnTypes: []string{"day=date"}}).Created)
	require.Equal(t, map[string]string{"c.id": "1", "c.region": "North", "c.day": "2024-02-01"}, s.values("1"))
	require.Equal(t, map[string]string{"c.id": "2", "c.region": "North"}, s.values("2"))
}
