package format

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// csvEncoder writes null as nothing and the empty string as "", which encoding/csv cannot.
type csvEncoder struct {
	textBuffer
	columns         []connector.Column
	members         []member
	spreadsheetSafe bool
	scratch         []byte
}

func newCSV(out io.Writer, container connector.Container, spreadsheetSafe bool) *csvEncoder {
	e := &csvEncoder{textBuffer: textBuffer{out: out}, columns: container.Columns, members: membersOf(container), spreadsheetSafe: spreadsheetSafe}
	for _, column := range e.columns {
		e.bytes = append(e.appendText(e.bytes, column.Name), ',')
	}
	for _, member := range e.members {
		e.bytes = append(e.appendText(e.bytes, member.Name), ',')
	}
	e.bytes[len(e.bytes)-1] = '\n'
	return e
}

func (e *csvEncoder) add(row *connector.Row) error {
	line := e.bytes
	for i, v := range row.Values {
		if v.Present {
			switch e.columns[i].Type {
			case value.Text:
				line = e.appendText(line, v.Text)
			case value.JSON, value.List:
				line = appendField(line, v.Text)
			default:
				line = append(line, v.Text...)
			}
		}
		line = append(line, ',')
	}
	for _, member := range e.members {
		e.scratch = member.appendText(e.scratch[:0], row)
		line = append(appendField(line, string(e.scratch)), ',')
	}
	line[len(line)-1] = '\n'
	e.bytes = line
	return e.flushIfFull()
}

func (e *csvEncoder) finish() error { return e.flush() }

func (e *csvEncoder) appendText(dst []byte, text string) []byte {
	switch {
	case e.spreadsheetSafe && isFormula(text):
		return appendQuoted(append(dst, `"'`...), text)
	case text == "" || text == `\.`: // Alone on a line, the second ends the data for PostgreSQL's COPY.
		return appendQuoted(append(dst, '"'), text)
	}
	return appendField(dst, text)
}

// quoted are the bytes that a field is quoted for. They include the separators that spreadsheets assume in other locales.
const quoted = ",\"\n\r;\t"

var isQuoted = func() (table [256]bool) {
	for i := range len(quoted) {
		table[quoted[i]] = true
	}
	return table
}()

func needsQuotes(text string) bool {
	if len(text) < 64 {
		for i := range len(text) {
			if isQuoted[text[i]] {
				return true
			}
		}
		return false
	}
	// A search for one byte is vectorised, and six of them beat one loop over a long text.
	for i := range len(quoted) {
		if strings.IndexByte(text, quoted[i]) >= 0 {
			return true
		}
	}
	return false
}

func appendField(dst []byte, text string) []byte {
	if needsQuotes(text) {
		return appendQuoted(append(dst, '"'), text)
	}
	return append(dst, text...)
}

// appendQuoted appends the rest of a field whose quote is open.
func appendQuoted(dst []byte, text string) []byte {
	start := 0
	for i := range len(text) {
		if text[i] == '"' {
			dst, start = append(dst, text[start:i+1]...), i // The quote is written again with the next piece.
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// telephoneCharacters may follow the + of a telephone number.
const telephoneCharacters = "0123456789 .-()"

// isFormula looks past spaces, which an import may trim, and knows the full-width signs of East Asian spreadsheets.
func isFormula(text string) bool {
	text = strings.TrimLeft(text, " ")
	switch first, _ := utf8.DecodeRuneInString(text); first {
	case '+': // A telephone number has no letters, so it can name no function, cell or program.
		return strings.Trim(text[1:], telephoneCharacters) != ""
	case '=', '@', '\t', '\r', '\n', '＝', '＋', '－', '＠':
		return true
	case '-': // A negative number is harmless, also in a text column.
		whole, fraction, _ := strings.Cut(text[1:], ".")
		return whole == "" || !onlyDigits(whole) || !onlyDigits(fraction)
	}
	return false
}

func onlyDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}
