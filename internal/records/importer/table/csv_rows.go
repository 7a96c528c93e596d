package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/base/value"
)

const unbalancedQuote = `a quoted value is not closed, or text follows its closing quote; write a quote inside quotes as "" or, ` +
	`if quotes are ordinary characters in this file, pass --quotes text`

// delimited splits text into rows and cells. It does not use encoding/csv, which
// drops the CR of a CRLF inside quotes and cannot take quotes as ordinary characters.
type delimited struct {
	lines     *bufio.Scanner
	delimiter string
	quotes    Quotes
	// trimsSpaces drops the spaces at the start of each cell.
	trimsSpaces bool

	// line counts the lines so far, and firstLine is the text of the last row's first one.
	line      int64
	firstLine string
	// rest is what is left of the present line, and lineEnd the break after it.
	rest, lineEnd string
	row           Row
}

func newDelimited(text io.Reader, delimiter rune, quotes Quotes) *delimited {
	return &delimited{lines: newLineScanner(text), delimiter: string(delimiter), quotes: quotes, trimsSpaces: !unicode.IsSpace(delimiter)}
}

// keepSpacesUnlessSeparating makes leading spaces part of the values, unless the
// header, which was the last row read, has one after every delimiter and nowhere else.
func (d *delimited) keepSpacesUnlessSeparating(columns int) {
	separating := columns > 1 && strings.Count(d.firstLine, d.delimiter+" ") >= columns-1 && !strings.Contains(d.firstLine, " "+d.delimiter)
	d.trimsSpaces = d.trimsSpaces && separating
}

func (d *delimited) next() (Row, int, error) {
	d.row = Row{Line: d.line + 1, Cells: d.row.Cells[:0]}
	if err := d.readLine(); err != nil {
		return d.row, 0, err
	}
	d.firstLine = d.rest
	width := 0
	for more := true; more; width++ {
		var text string
		var err error
		text, more, err = d.readCell()
		if err != nil {
			return d.row, 0, err
		}
		if text != "" && width >= MaxColumns {
			d.row.Fault = tooManyCells
		}
		if text != "" && d.row.Fault == "" {
			d.row.Cells = append(d.row.Cells, make([]Cell, width-len(d.row.Cells))...)
			d.row.Cells = append(d.row.Cells, typedCell(value.Text, d.withoutGuard(text)))
		}
	}
	if d.row.Fault != "" {
		d.row.Cells = d.row.Cells[:0]
	}
	if d.line > d.row.Line && d.quotes == "" {
		d.row.lineWidths = d.lineWidths(width)
	}
	return d.row, width, nil
}

var guardedNumber = regexp.MustCompile(`^="\+?[0-9][^"]*"$`)

// withoutGuard reads ="0171" as 0171. Programs write that so that a spreadsheet shows the digits as they are.
func (d *delimited) withoutGuard(text string) string {
	if text[0] == '=' && d.quotes != QuotesText && guardedNumber.MatchString(text) {
		return text[2 : len(text)-1]
	}
	return text
}

func (d *delimited) readLine() error {
	if d.lines.Scan() {
		line := d.lines.Text()
		d.rest = strings.TrimRight(line, "\r\n")
		d.lineEnd = line[len(d.rest):]
		d.line++
		d.row.Bytes += len(line)
		if d.row.Bytes <= MaxRowBytes {
			return nil
		}
	}
	switch err := d.lines.Err(); {
	case d.row.Bytes > MaxRowBytes, errors.Is(err, bufio.ErrTooLong):
		return errorAt(d.row.Line, "%v; is a quote not closed?", errRowTooLong)
	case err != nil:
		return err
	}
	return io.EOF
}

// readCell also reports whether another cell follows. A quote that is not a cell's first character, as in 5" disk, is text.
func (d *delimited) readCell() (text string, more bool, err error) {
	if d.trimsSpaces {
		d.rest = strings.TrimLeftFunc(d.rest, unicode.IsSpace)
	}
	if d.quotes == QuotesText || !strings.HasPrefix(d.rest, `"`) {
		text, d.rest, more = strings.Cut(d.rest, d.delimiter)
		return text, more, nil
	}
	text, err = d.readQuoted()
	if err != nil {
		return "", false, err
	}
	d.rest, more = strings.CutPrefix(d.rest, d.delimiter)
	switch {
	case more || d.rest == "":
	case d.line > d.row.Line:
		return "", false, errorAt(d.row.Line, "%s", unbalancedQuote)
	default:
		d.row.Fault = unbalancedQuote
	}
	return text, more, nil
}

// readQuoted reads from an opening quote to its closing one, with each line break as it is written.
func (d *delimited) readQuoted() (string, error) {
	var text strings.Builder
	d.rest = d.rest[1:]
	for {
		before, after, hasQuote := strings.Cut(d.rest, `"`)
		d.rest = after
		switch {
		case !hasQuote:
			text.WriteString(before)
			text.WriteString(d.lineEnd)
			err := d.readLine()
			if errors.Is(err, io.EOF) {
				return "", errorAt(d.row.Line, "%s", unbalancedQuote)
			}
			if err != nil {
				return "", err
			}
		case strings.HasPrefix(after, `"`):
			text.WriteString(before)
			text.WriteByte('"')
			d.rest = after[1:]
		case text.Len() == 0:
			return before, nil
		default:
			text.WriteString(before)
			return text.String(), nil
		}
	}
}

// lineWidths returns how many cells each line of the row would have, if the quotes that span lines were stray ones.
// It returns nil for prose, where a space follows each delimiter inside those quotes.
func (d *delimited) lineWidths(width int) []int {
	widths := []int{0}
	var inside, beforeSpace int
	for _, cell := range d.row.Cells {
		widths[len(widths)-1]++
		if !strings.ContainsAny(cell.Text, "\r\n") {
			continue
		}
		for rest := cell.Text; ; {
			end := strings.IndexAny(rest, "\r\n")
			if end < 0 {
				widths[len(widths)-1] += strings.Count(rest, d.delimiter)
				break
			}
			widths[len(widths)-1] += strings.Count(rest[:end], d.delimiter)
			widths, rest = append(widths, 1), strings.TrimLeft(rest[end:], "\r\n")
		}
		inside += strings.Count(cell.Text, d.delimiter)
		beforeSpace += strings.Count(cell.Text, d.delimiter+" ")
	}
	if inside > 0 && inside == beforeSpace && !d.trimsSpaces && d.delimiter != "\t" {
		return nil
	}
	widths[len(widths)-1] += width - len(d.row.Cells)
	return widths
}

// newLineScanner gives each line with its end: LF, CR, CRLF or the CR CR LF of a file that was converted twice.
func newLineScanner(text io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, readAhead), MaxRowBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexAny(data, "\r\n")
		switch {
		case len(data) == 0, !atEOF && (end < 0 || data[end] == '\r' && end+3 > len(data)):
			return 0, nil, nil
		case end < 0:
			end = len(data)
		case bytes.HasPrefix(data[end:], []byte("\r\n")):
			end += 2
		case bytes.HasPrefix(data[end:], []byte("\r\r\n")):
			end += 3
		default:
			end++
		}
		return end, data[:end], nil
	})
	return lines
}
