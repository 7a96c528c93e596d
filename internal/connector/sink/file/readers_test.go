package file_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"
)

// table is a file as a reader other than the connector's writer finds it. A cell may be null.
type table struct {
	names []string
	rows  [][]string
}

func readCSV(t *testing.T, data []byte) (found table) {
	t.Helper()
	// encoding/csv drops a carriage return before a line feed even within quotes, so it is given a stand-in.
	const carriageReturn = "\ue000"
	text := strings.ReplaceAll(string(data), "\r", carriageReturn)
	lines, reader := strings.Split(text, "\n"), csv.NewReader(strings.NewReader(text))
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return table{found.rows[0], found.rows[1:]}
		}
		require.NoError(t, err)
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, carriageReturn, "\r")
			if line, column := reader.FieldPos(i); cell == "" && !strings.HasPrefix(lines[line-1][column-1:], `"`) {
				cells[i] = null
			}
		}
		found.rows = append(found.rows, cells)
	}
}

func openParquet(t *testing.T, data []byte) *parquetfile.Reader {
	t.Helper()
	reader, err := parquetfile.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	return reader
}

// readParquet uses Apache Arrow's implementation, and reads each value by the type that the file declares.
func readParquet(t *testing.T, data []byte) (found table) {
	t.Helper()
	reader := openParquet(t, data)
	found.rows = make([][]string, reader.NumRows())
	for i, column := range reader.MetaData().Schema.Columns() {
		found.names = append(found.names, column.ColumnPath()[0])
		var cells []string
		for group := range reader.NumRowGroups() {
			chunk, err := reader.RowGroup(group).Column(i)
			require.NoError(t, err)
			cells = append(cells, readChunk(t, chunk)...)
		}
		require.Len(t, cells, len(found.rows))
		for j, cell := range cells {
			found.rows[j] = append(found.rows[j], cell)
		}
	}
	return found
}

func readChunk(t *testing.T, chunk parquetfile.ColumnChunkReader) []string {
	t.Helper()
	logical := chunk.Descriptor().LogicalType()
	decimal := func(unscaled *big.Int) string {
		scale := logical.(schema.DecimalLogicalType).Scale()
		return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(int(scale))
	}
	integer := func(n int64) string {
		switch logical := logical.(type) {
		case schema.DecimalLogicalType:
			return decimal(big.NewInt(n))
		case schema.DateLogicalType:
			return time.Unix(0, 0).UTC().AddDate(0, 0, int(n)).Format(time.DateOnly)
		case schema.TimestampLogicalType:
			require.True(t, logical.IsAdjustedToUTC() && logical.TimeUnit() == schema.TimeUnitMicros)
			return time.UnixMicro(n).UTC().Format(time.RFC3339Nano)
		}
		return fmt.Sprint(n)
	}
	switch chunk := chunk.(type) {
	case *parquetfile.BooleanColumnChunkReader:
		return readCells(t, chunk, chunk.ReadBatch, func(b bool) string { return fmt.Sprint(b) })
	case *parquetfile.Int32ColumnChunkReader:
		return readCells(t, chunk, chunk.ReadBatch, func(n int32) string { return integer(int64(n)) })
	case *parquetfile.Int64ColumnChunkReader:
		return readCells(t, chunk, chunk.ReadBatch, integer)
	case *parquetfile.Float64ColumnChunkReader:
		return readCells(t, chunk, chunk.ReadBatch, func(f float64) string { return fmt.Sprint(f) })
	case *parquetfile.FixedLenByteArrayColumnChunkReader:
		return readCells(t, chunk, chunk.ReadBatch, func(b parquet.FixedLenByteArray) string {
			n := new(big.Int).SetBytes(b)
			return decimal(n.Sub(n, new(big.Int).Lsh(big.NewInt(int64(b[0]>>7)), uint(8*len(b)))))
		})
	}
	return readCells(t, chunk, chunk.(*parquetfile.ByteArrayColumnChunkReader).ReadBatch, func(b parquet.ByteArray) string { return string(b) })
}

// readCells returns a list as JSON.
func readCells[T any](t *testing.T, chunk parquetfile.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), spell func(T) string) (cells []string) {
	t.Helper()
	values, definition, repetition := make([]T, 1), make([]int16, 1), make([]int16, 1)
	for chunk.HasNext() {
		_, present, err := read(1, values, definition, repetition)
		require.NoError(t, err)
		switch {
		case definition[0] == 0:
			cells = append(cells, null)
		case chunk.Descriptor().MaxRepetitionLevel() == 0:
			cells = append(cells, spell(values[0]))
		case present == 0:
			cells = append(cells, "[]")
		case repetition[0] == 0:
			cells = append(cells, "["+quoteJSON(t, spell(values[0]))+"]")
		default:
			last := &cells[len(cells)-1]
			*last = strings.TrimSuffix(*last, "]") + "," + quoteJSON(t, spell(values[0])) + "]"
		}
	}
	require.NoError(t, chunk.Err())
	return cells
}

func quoteJSON(t *testing.T, text string) string {
	t.Helper()
	quoted, err := json.Marshal(text)
	require.NoError(t, err)
	return string(quoted)
}
