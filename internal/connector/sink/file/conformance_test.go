package file_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/file"
)

// Formats and places know nothing of each other, so each is there once.
func TestConformance(t *testing.T) {
	t.Parallel()
	for _, pair := range []string{"folder/csv", "folder/json", "folder/jsonl", "folder/parquet", "s3/parquet", "azure/csv"} {
		t.Run(pair, func(t *testing.T) {
			t.Parallel()
			kind, format, _ := strings.Cut(pair, "/")
			exportDir := t.TempDir()
			harness := connectortest.Harness{Connector: file.Connector{ExportDir: exportDir}, Start: func(t *testing.T) connectortest.System {
				p := folderUnder(exportDir)
				if kind != "folder" {
					p = places[kind](t)
				}
				p.settings["format"], p.settings["spreadsheet_safe"] = format, "false"
				return connectortest.System{
					Settings: p.settings,
					Outage:   p.outage,
					List:     func(t *testing.T) []string { return p.list(t) },
					ReadFile: func(t *testing.T, c connector.Container, name string) (records []connectortest.Record) {
						for _, document := range documents(t, format, c, p.read(t, name)) {
							records = append(records, connectortest.ParseDocument(t, c, document))
						}
						return records
					},
				}
			}}
			if format == "parquet" {
				harness.TimePrecision = time.Microsecond
			}
			connectortest.Run(t, harness)
		})
	}
}

// documents returns the rows of a file of any format as JSON objects.
func documents(t *testing.T, format string, c connector.Container, data []byte) (found []json.RawMessage) {
	t.Helper()
	var rows table
	switch format {
	case "json":
		require.NoError(t, json.Unmarshal(data, &found))
	case "jsonl":
		for line := range bytes.Lines(data) {
			found = append(found, line)
		}
	case "csv":
		rows = readCSV(t, data)
	case "parquet":
		rows = readParquet(t, data)
	}
	for _, cells := range rows.rows {
		var members []string
		for i, cell := range cells {
			if cell == null {
				continue
			}
			if i < len(c.Columns) && !slices.Contains([]value.Type{value.JSON, value.List}, c.Columns[i].Type) {
				cell = quoteJSON(t, cell)
			}
			members = append(members, quoteJSON(t, rows.names[i])+":"+cell)
		}
		found = append(found, json.RawMessage("{"+strings.Join(members, ",")+"}"))
	}
	return found
}
