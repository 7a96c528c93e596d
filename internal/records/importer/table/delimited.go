package table

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/base/fault"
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
		rows := newDelimited(text(), delimiter, opts.Quotes)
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
