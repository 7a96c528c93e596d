package postgres

import (
	"context"
	"fmt"
	"io"

	"github.com/sluice/sluice/internal/base/value"
)

// copyFrom sends what is queued, and then rows by COPY.
func (tx *transaction) copyFrom(ctx context.Context, t table, rows [][]value.Value) error {
	if len(rows) == 0 {
		return nil
	}
	if err := tx.flush(ctx); err != nil {
		return err
	}
	sql := fmt.Sprintf("copy %s (%s) from stdin", t.identifier(), quoteAll(t.columnNames()))
	_, err := tx.conn.PgConn().CopyFrom(ctx, &copyReader{types: t.types, rows: rows}, sql)
	return err
}

// copyReader encodes rows in COPY's text format as they are read, so that the
// server works on the first ones meanwhile.
type copyReader struct {
	types  []columnType
	rows   [][]value.Value
	line   []byte // Reused for each row.
	unread []byte // The end of line.
}

func (r *copyReader) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		if len(r.unread) == 0 {
			if len(r.rows) == 0 {
				return n, io.EOF
			}
			r.line = appendCopyRow(r.line[:0], r.types, r.rows[0])
			r.rows, r.unread = r.rows[1:], r.line
		}
		copied := copy(p[n:], r.unread)
		r.unread = r.unread[copied:]
		n += copied
	}
	return n, nil
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendCopyRow(dst []byte, types []columnType, row []value.Value) []byte {
	for i, v := range row {
		if !v.Present {
			dst = append(dst, "\\N\t"...)
			continue
		}
		text, start := types[i].input(v.Text), 0
		for j := range len(text) {
			if escape := copyEscapes[text[j]]; escape != 0 {
				dst = append(append(dst, text[start:j]...), '\\', escape)
				start = j + 1
			}
		}
		dst = append(append(dst, text[start:]...), '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}
