package importer

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/importer/table"
)

// previewRows is how many rows a preview has.
const previewRows = 20

// Preview is the start of a file.
type Preview struct {
	Columns []string
	// Rows have a text, or nil, for each column.
	Rows [][]*string
}

// PreviewFile reads the start of a file as an import would. Of the options it takes only those that say how to read it.
func PreviewFile(ctx context.Context, fileName string, upload io.Reader, opts Options) (*Preview, error) {
	p := &plan{Options: opts}
	if err := p.readFormat(fileName); err != nil {
		return nil, err
	}
	// Only the import itself is told what to do in these cases, so the preview must get past them.
	p.reading.Quotes, p.reading.Hidden = cmp.Or(p.reading.Quotes, table.QuotesEnclose), table.Keep
	file, err := newSpool(upload)
	if err != nil {
		return nil, err
	}
	defer file.discard()
	watched := watchedFile{file, ctx, func(int64) {}}
	preview, err := readPreview(watched, file.size, table.GuessHeader(watched, file.size, p.reading))
	if fatal, ok := errors.AsType[*table.Error](err); ok {
		return nil, fault.Invalid("%s", value.Storable(fatal.Error()))
	}
	return preview, err
}

func readPreview(file io.ReaderAt, size int64, opts table.Options) (*Preview, error) {
	reader, err := table.Open(file, size, opts)
	if err != nil {
		return nil, err
	}
	var rows []map[int]*string
	for len(rows) < previewRows {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		texts := map[int]*string{}
		for _, cell := range row.Cells {
			if !cell.IsNull() {
				texts[cell.Column] = new(value.Storable(cell.Text))
			}
		}
		rows = append(rows, texts)
	}
	// JSON has shown all of these rows' columns only now.
	preview := &Preview{Columns: reader.Layout().Columns}
	for _, texts := range rows {
		row := make([]*string, len(preview.Columns))
		for column, text := range texts {
			row[column] = text
		}
		preview.Rows = append(preview.Rows, row)
	}
	return preview, nil
}
