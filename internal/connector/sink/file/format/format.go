// Package format encodes rows as CSV, JSON, JSON Lines or Parquet, in memory that does not grow with the file.
package format

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// The names of the formats, which are also their files' extensions.
const (
	CSV       = "csv"
	JSON      = "json"
	JSONLines = "jsonl"
	Parquet   = "parquet"
)

// Names lists the formats.
var Names = []string{CSV, JSON, JSONLines, Parquet}

var contentTypes = map[string]string{
	CSV:       "text/csv; charset=utf-8",
	JSON:      "application/json",
	JSONLines: "application/x-ndjson",
	Parquet:   "application/vnd.apache.parquet",
}

// Format is one of Names, with its options.
type Format struct {
	Name string
	// SpreadsheetSafe neutralises CSV text that a spreadsheet would run.
	SpreadsheetSafe bool
}

// encoder writes one file.
type encoder interface {
	// add encodes a row. It must not retain the row.
	add(row *connector.Row) error
	finish() error
}

// ContentType returns the format's media type.
func (f Format) ContentType() string { return contentTypes[f.Name] }

// Validate refuses columns that the format cannot hold, as connector.Connector's does.
func (f Format) Validate(container connector.Container) error {
	if len(container.Columns) == 0 {
		return fault.At(fault.Invalid("a file needs at least one column; add a mapping or keep a built-in column"), "columns")
	}
	faults := []error{connector.CheckMembers(container)}
	seen := map[string]bool{}
	for i, column := range container.Columns {
		faults = append(faults, fault.At(f.validateColumn(column, seen), "columns", i))
		seen[column.Name] = true
	}
	return errors.Join(faults...)
}

func (f Format) validateColumn(column connector.Column, seen map[string]bool) error {
	if err := value.CheckText(column.Name); err != nil {
		return fault.Invalid("the column name %s %v", fault.Quote(column.Name), err)
	}
	switch {
	case column.Name == "":
		return fault.Invalid("a column needs a name")
	case seen[column.Name]:
		return fault.Invalid("two columns are named %q; rename one", column.Name)
	case f.Name != Parquet && column.Native != "":
		return fault.Invalid("column %q cannot have the type %s, as %s files have no column types; remove it", column.Name, fault.Quote(column.Native), f.Name)
	}
	_, err := parquetTypeOf(column)
	return err
}

// Refuse returns why the format cannot hold a row, or "". The reason repeats no value.
func (f Format) Refuse(container connector.Container, row *connector.Row) string {
	if f.Name != Parquet {
		return ""
	}
	for i, column := range container.Columns {
		if !row.Values[i].Present || column.Type != value.Number && column.Native == "" {
			continue
		}
		// A type that is not valid is the stream's fault, not the row's. Write reports it.
		if t, err := parquetTypeOf(column); err == nil && t.base == value.Number {
			if reason := t.refuse(column.Name, row.Values[i].Text); reason != "" {
				return reason
			}
		}
	}
	return ""
}

// Write encodes the batches as one file. After an error, what out has been given is not a whole file.
func (f Format) Write(ctx context.Context, out io.Writer, container connector.Container, batches iter.Seq2[[]connector.Row, error]) error {
	file, err := f.newEncoder(out, container)
	if err != nil {
		return err
	}
	for rows, err := range batches {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range rows {
			if err := file.add(&rows[i]); err != nil {
				return err
			}
		}
	}
	// Batches may end early, and without an error, when the context does.
	if err := ctx.Err(); err != nil {
		return err
	}
	return file.finish()
}

func (f Format) newEncoder(out io.Writer, container connector.Container) (encoder, error) {
	switch f.Name {
	case CSV:
		return newCSV(out, container, f.SpreadsheetSafe), nil
	case Parquet:
		return newParquet(out, container)
	}
	return newJSON(out, container, f.Name == JSON), nil
}

// textBuffer collects a text format's rows, which are appended to it in place.
type textBuffer struct {
	out   io.Writer
	bytes []byte
}

func (b *textBuffer) flushIfFull() error {
	if len(b.bytes) < 256<<10 {
		return nil
	}
	return b.flush()
}

func (b *textBuffer) flush() error {
	if len(b.bytes) == 0 {
		return nil
	}
	_, err := b.out.Write(b.bytes)
	b.bytes = b.bytes[:0]
	return err
}
