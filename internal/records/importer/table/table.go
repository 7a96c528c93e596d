// Package table reads CSV, TSV, JSON, JSON Lines and xlsx files as rows of
// cells, one row at a time.
package table

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// The limits of a file.
const (
	MaxColumns  = 2000
	MaxRowBytes = 4 << 20
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV   Format = "csv"
	TSV   Format = "tsv"
	JSON  Format = "json"
	JSONL Format = "jsonl"
	XLSX  Format = "xlsx"
)

var formatsByName = map[string]Format{
	"csv": CSV, "txt": CSV, "tsv": TSV, "tab": TSV, "json": JSON, "jsonl": JSONL, "ndjson": JSONL, "xlsx": XLSX, "xlsm": XLSX,
}

// ParseFormat returns the format with the given name or, without one, that of the file's extension.
func ParseFormat(name, fileName string) (Format, error) {
	format, known := formatsByName[strings.ToLower(cmp.Or(name, strings.TrimPrefix(path.Ext(fileName), ".")))]
	switch {
	case known:
		return format, nil
	case name != "":
		return "", fault.Invalid("unknown format %s; use csv, tsv, json, jsonl or xlsx", fault.Quote(name))
	}
	return "", fault.Invalid("the name %s shows no format that Sluice reads; save the file as csv, tsv, json, jsonl or xlsx, or pass --format", fault.Quote(fileName))
}

// IsJSON reports whether rows are objects that name their own columns.
func (f Format) IsJSON() bool { return f == JSON || f == JSONL }

// Quotes says what a quote at the start of a cell does in CSV and TSV. By default
// it encloses a value, and a file is refused where such a value seems to swallow rows.
type Quotes string

// The meanings of a quote.
const (
	QuotesEnclose Quotes = "enclose"
	QuotesText    Quotes = "text"
)

// Choice says what becomes of rows or columns that may be no data. By default the doubtful ones are refused.
type Choice string

// The choices.
const (
	Skip Choice = "skip"
	Keep Choice = "keep"
)

// Options say how to read a file.
type Options struct {
	Format Format
	// Encoding applies to a file without a byte order mark. Nil is UTF-8.
	Encoding encoding.Encoding
	// Key has the columns by which the header, the delimiter and the sheet are found, where they are not given.
	Key       []string
	HeaderRow int64
	Delimiter rune
	Sheet     string
	Quotes    Quotes
	// SummaryRows is for rows of totals, rows of units and footnotes. Hidden is for a sheet's hidden rows and columns.
	SummaryRows, Hidden Choice
	// SavedValues takes a workbook's saved values even where a cell may show something else.
	SavedValues bool
	// Cache, if not nil, saves work when one file is opened several times with the same options, one reading after the other.
	Cache *Cache
}

// mark is a set of facts that a workbook gives about a cell.
type mark uint8

const (
	markHiddenColumn mark = 1 << iota
	markTableTotal        // It is in the totals row of a table.
	markColumnSum         // Its formula adds up the cells above it.
	markPercent
	markShortened // Its format shows a part of the value.
)

// Cell is a value with the type that the file gives it: always text in CSV. An empty cell is null.
type Cell struct {
	value.Input
	// Column is an index into the reader's Columns.
	Column int
	// Fault, if the cell has no usable value, completes a sentence that starts with its Text.
	Fault string
	marks mark
}

// ShownDate returns the day of a workbook's date and time, if its cell shows no time.
func (c Cell) ShownDate() (day string, found bool) {
	day, _, _ = strings.Cut(c.Text, "T")
	return day, c.Type == value.DateTime && c.marks&markShortened != 0
}

// Row is a row of data. It has no cell for a member that a JSON object lacks.
type Row struct {
	Line int64
	// Object counts JSON objects from 1. It is set where the line alone does not identify one.
	Object int64
	Cells  []Cell
	// Bytes is the length of the text that the cells share, and so keep in memory.
	Bytes int
	// Fault says why the row is malformed. Only the first cell can then be trusted, if there is one.
	Fault string

	// lineWidths is set if a quoted value spans lines. It has the number of cells that each line would have as a row.
	lineWidths []int
	// isHidden is about the row itself, and hasHidden about the row or any of its cells.
	isHidden, hasHidden bool
}

// Error is a problem after which the file cannot be read on.
type Error struct {
	Line            int64
	Column, Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(line int64, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Layout is what a reader has found out about its file.
type Layout struct {
	// Columns are trimmed, and differ in more than letter case. JSON adds to them as it is read.
	Columns    []string
	HeaderLine int64
	Delimiter  rune
	Notices    []string
}

// Reader reads the rows of one file.
type Reader interface {
	// Next returns a row, whose Cells last until the next call, or io.EOF.
	Next() (Row, error)
	Layout() *Layout
}

// Open reads a file up to its first row of data. What is wrong with the file
// comes, here and from Next, as an *Error or a fault.
func Open(file io.ReaderAt, size int64, opts Options) (Reader, error) {
	switch {
	case size == 0 && opts.Format != JSONL:
		return nil, fault.Invalid("the file is empty")
	case opts.Format == XLSX:
		return openWorkbook(file, size, opts)
	case opts.Format.IsJSON():
		return openJSON(decode(file, size, opts.Encoding), opts.Format)
	}
	return openDelimited(func() io.Reader { return decode(file, size, opts.Encoding) }, opts)
}

// Fold returns the form in which two spellings of a column's name are equal.
func Fold(column string) string { return field.Fold(strings.TrimSpace(column)) }
