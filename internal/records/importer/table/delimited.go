package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// sepLine is how a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n"])"?[\r\n]`)

// ParseDelimiter reads one character, or "tab". It returns 0 for "".
func ParseDelimiter(text string) (rune, error) {
	if text == "" {
		return 0, nil
	}
	if text == `\t` || strings.EqualFold(text, "tab") {
		return '\t', nil
	}
	delimiter, size := utf8.DecodeRuneInString(text)
	if size != len(text) || strings.ContainsAny(text, "\"\r\n\x00\ufffd") {
		return 0, fault.Invalid("%s is not a delimiter; use one character other than a quote, or tab", fault.Quote(text))
	}
	return delimiter, nil
}

// openDelimited takes the delimiter that splits the header into the most columns, the key's among them.
func openDelimited(text func() io.Reader, opts Options) (Reader, error) {
	start, _ := bufio.NewReaderSize(text(), readAhead).Peek(readAhead) // An error recurs when the rows are read.
	if bytes.HasPrefix(start, []byte("PK\x03\x04")) {
		return nil, fault.Invalid("the file is a workbook or a zip archive, not text; pass --format xlsx, or unpack it")
	}
	var best, likeliest *grid
	var failure error
	for _, delimiter := range delimiters(start, opts) {
		rows := newDelimited(withLineFeeds(text(), start), delimiter)
		g, found, err := findHeader(rows, opts)
		g.layout.Delimiter = delimiter
		switch {
		case found && (best == nil || len(g.header) > len(best.header)):
			best = g
			rows.keepSpacesUnlessSeparating(len(g.header))
		case likeliest == nil || g.headerWidth > likeliest.headerWidth:
			likeliest, failure = g, err
		}
	}
	switch {
	case best != nil:
		return best.start()
	case failure != nil:
		return nil, failure
	}
	return nil, likeliest.noHeader(opts, "--key, --delimiter and --header-row")
}

func delimiters(start []byte, opts Options) []rune {
	if opts.Delimiter != 0 {
		return []rune{opts.Delimiter}
	}
	if match := sepLine.FindSubmatch(start); match != nil {
		if declared, err := ParseDelimiter(string(match[1])); err == nil {
			return []rune{declared}
		}
	}
	if opts.Format == TSV {
		return []rune("\t,;|")
	}
	return []rune(",;\t|")
}

type delimited struct {
	window window
	parser *csv.Reader
	// raw is the last row as written, and lines counts the lines up to its end.
	raw   []byte
	lines int64
	cells []Cell
}

func newDelimited(text io.Reader, delimiter rune) *delimited {
	d := &delimited{window: window{source: text}}
	d.parser = csv.NewReader(&d.window)
	d.parser.Comma, d.parser.FieldsPerRecord, d.parser.ReuseRecord = delimiter, -1, true
	d.parser.TrimLeadingSpace = !unicode.IsSpace(delimiter)
	return d
}

// keepSpacesUnlessSeparating makes leading spaces part of the values, unless the
// header, which was the last row read, has one after every delimiter and nowhere else.
func (d *delimited) keepSpacesUnlessSeparating(columns int) {
	header, delimiter := string(d.raw), string(d.parser.Comma)
	separating := columns > 1 && strings.Count(header, delimiter+" ") >= columns-1 && !strings.Contains(header, " "+delimiter)
	d.parser.TrimLeadingSpace = d.parser.TrimLeadingSpace && separating
}

func (d *delimited) next() (Row, int, error) {
	fields, err := d.parser.Read()
	d.raw = d.window.take(d.parser.InputOffset())
	emptyLines := d.raw[:len(d.raw)-len(bytes.TrimLeft(d.raw, "\r\n"))]
	row := Row{Line: d.lines + countLines(emptyLines) + 1, Bytes: len(d.raw)}
	d.lines += countLines(d.raw)
	if err != nil {
		if fields, err = d.salvage(row.Line, err); err != nil {
			return row, 0, err
		}
		if fields == nil {
			row.Fault = unbalancedQuote
		}
	}
	width := len(fields)
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	if len(fields) > MaxColumns {
		row.Fault, fields = tooManyCells, nil
	}
	d.cells = d.cells[:0]
	for _, text := range fields {
		var cell Cell
		if text != "" {
			cell.Input = value.Input{Text: text, Type: value.Text}
		}
		d.cells = append(d.cells, cell)
	}
	row.Cells = d.cells
	return row, width, nil
}

const unbalancedQuote = `a quoted value is not closed, or text follows its closing quote; write a quote inside quotes as ""`

// salvage returns the fields of a row that the parser refused, nil if just this row is lost, or an error.
func (d *delimited) salvage(line int64, cause error) ([]string, error) {
	var syntax *csv.ParseError
	switch {
	case errors.Is(cause, errRowTooLong):
		return nil, errorAt(line, "%v; is a quote not closed?", cause)
	case !errors.As(cause, &syntax):
		return nil, cause
	case errors.Is(cause, csv.ErrBareQuote):
		// The quote of 5" disk is text. Lazy quotes for the whole file would let an unclosed one swallow rows.
		lazy := csv.NewReader(bytes.NewReader(d.raw))
		lazy.Comma, lazy.TrimLeadingSpace, lazy.LazyQuotes = d.parser.Comma, d.parser.TrimLeadingSpace, true
		if fields, err := lazy.Read(); err == nil && !strings.HasSuffix(fields[len(fields)-1], "\n") {
			return fields, nil
		}
	case syntax.Line == syntax.StartLine:
		return nil, nil
	}
	return nil, errorAt(line, "%s", unbalancedQuote)
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }
