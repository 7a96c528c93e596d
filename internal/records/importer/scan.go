package importer

import (
	"context"
	"errors"
	"io"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/importer/table"
)

// errEnough ends a scan early.
var errEnough = errors.New("enough rows were read")

// watchedFile stops a reading when its context ends, and tells how far it is.
type watchedFile struct {
	file   io.ReaderAt
	ctx    context.Context
	onRead func(offset int64)
}

func (f watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	f.onRead(offset)
	return f.file.ReadAt(p, offset)
}

// scan reads the file from its start, and calls visit with each row. The next row
// overwrites the write's Properties, unless visit sets them to nil.
func (j *job) scan(ctx context.Context, visit func(table.Row, *mapped) error) (*table.Layout, error) {
	reader, err := table.Open(watchedFile{j.file, ctx, j.reportOffset}, j.file.size, j.reading)
	if err != nil {
		return nil, err
	}
	layout := reader.Layout()
	j.addColumns(layout)
	if !j.reading.Format.IsJSON() {
		if err := j.checkHeader(layout); err != nil {
			return nil, err
		}
	}
	var out mapped
	for {
		row, err := reader.Next()
		if err == nil {
			j.addColumns(layout)
			out = j.mapRow(row, out.write.Properties)
			j.checkErased(&out)
			err = visit(row, &out)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, errEnough) {
			return layout, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (j *job) reportOffset(offset int64) {
	j.update(func(i *Import) {
		if i.State == StateChecking {
			i.Done = offset
		}
	})
}

func (m *mapper) checkHeader(layout *table.Layout) error {
	for _, c := range m.columns {
		if c.unusable != nil {
			return &table.Error{Line: layout.HeaderLine, Column: c.column, Message: c.unusable.Error() + "; rename the column"}
		}
	}
	if missing := m.missingColumns(); len(missing) > 0 {
		return &table.Error{Line: layout.HeaderLine, Column: missing[0],
			Message: "the header has no column " + fault.Quote(missing[0]) + ": it has " + table.QuoteAll(layout.Columns) + fault.Suggest(missing[0], layout.Columns)}
	}
	return nil
}

// missingColumns returns those that an option names and the file has not shown.
func (m *mapper) missingColumns() (missing []string) {
	present := map[string]bool{}
	for _, c := range m.columns {
		present[table.Fold(c.column)] = true
	}
	for _, r := range m.named {
		if !present[table.Fold(r.column)] {
			missing = append(missing, r.column)
		}
	}
	return missing
}
