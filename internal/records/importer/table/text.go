package table

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

const readAhead = 64 << 10

var errRowTooLong = fmt.Errorf("the row is longer than the %d MiB that a row can have", MaxRowBytes>>20)

// ParseEncoding finds an encoding by one of the names that browsers know. UTF-8
// and "" give nil, as the UTF-8 decoder would hide invalid bytes.
func ParseEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		found, err = htmlindex.Get(strings.ReplaceAll(name, "-", "")) // latin-1, utf-16-le
	}
	if err != nil || found == encoding.Replacement {
		return nil, fault.Invalid("unknown encoding %s; use a name such as windows-1252, iso-8859-2, shift_jis or utf-16le", fault.Quote(name))
	}
	if found == unicode.UTF8 {
		return nil, nil
	}
	return found, nil
}

// CheckText is value.CheckText with the fix for a file in another encoding.
func CheckText(text string) error {
	err := value.CheckText(text)
	switch {
	case err == nil:
		return nil
	case strings.Contains(text, "\x00"):
		return fmt.Errorf("%w; remove it or, if the file is UTF-16, pass --encoding utf-16le", err)
	}
	return fmt.Errorf("%w; name the file's encoding, as in --encoding windows-1252", err)
}

func decode(file io.ReaderAt, size int64, from encoding.Encoding) io.Reader {
	if from == nil {
		from = encoding.Nop
	}
	return transform.NewReader(io.NewSectionReader(file, 0, size), unicode.BOMOverride(from.NewDecoder()))
}

// window holds what a parser has read of its present row, and fails when that
// is too much: the parsers themselves would buffer a row of any length.
type window struct {
	source io.Reader
	held   []byte
	start  int64
}

func (w *window) Read(p []byte) (int, error) {
	if len(w.held) > MaxRowBytes+readAhead {
		return 0, errRowTooLong
	}
	n, err := w.source.Read(p[:min(len(p), readAhead)])
	w.held = append(w.held, p[:n]...)
	return n, err
}

// take returns, and lets go of, the bytes before an offset in the source.
func (w *window) take(offset int64) []byte {
	taken := w.held[:offset-w.start]
	w.held, w.start = w.held[len(taken):], offset
	return taken
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }
