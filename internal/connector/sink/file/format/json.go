package format

import (
	"io"

	"github.com/sluice/sluice/internal/connector"
)

// jsonEncoder writes one document a line, bare or as the elements of an array.
type jsonEncoder struct {
	textBuffer
	documents      *connector.Documents
	array, started bool
}

func newJSON(out io.Writer, container connector.Container, array bool) *jsonEncoder {
	e := &jsonEncoder{textBuffer: textBuffer{out: out}, documents: connector.NewDocuments(container), array: array}
	if array {
		e.bytes = append(e.bytes, '[')
	}
	return e
}

func (e *jsonEncoder) add(row *connector.Row) error {
	if !e.array {
		e.bytes = append(e.documents.Append(e.bytes, row), '\n')
		return e.flushIfFull()
	}
	if e.started {
		e.bytes = append(e.bytes, ',')
	}
	e.bytes, e.started = e.documents.Append(append(e.bytes, '\n'), row), true
	return e.flushIfFull()
}

func (e *jsonEncoder) finish() error {
	if e.array {
		e.bytes = append(e.bytes, "\n]\n"...)
	}
	return e.flush()
}
