package streamlog

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// MaxKeyBytes bounds a primary key as JSON. An index entry holds 2,704 bytes.
const MaxKeyBytes = 2000

// Change is a row to write. Its Op is schema.Create, Read or, in a change stream, Delete.
type Change struct {
	Op  schema.Op
	Row schema.Row
}

// KeyOf returns a text that is equal for rows with equal primary keys.
func (l *Log) KeyOf(row schema.Row) string {
	var key []byte
	for _, field := range l.Schema.KeyFields() {
		if v := row.At(field.Slot); v.Present {
			key = value.AppendJSONString(key, v.Text)
		} else {
			key = append(key, "null"...)
		}
	}
	return string(key)
}

// CheckKey refuses a row whose primary key is too long.
func (l *Log) CheckKey(row schema.Row) error {
	if l.Schema.IsChange() && len(l.KeyOf(row)) > MaxKeyBytes {
		return fault.Limit("the primary key (%s) has more than %d bytes", strings.Join(l.Schema.PrimaryKey, ", "), MaxKeyBytes)
	}
	return nil
}

// Append writes changes, whose rows fit the schema and have passed CheckKey. Each makes one entry.
func (w *Writer) Append(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	if w.log.Schema.IsChange() {
		var args database.Args
		given := w.log.relation(&args, changes)
		_, err := w.AppendQuery(ctx, Query{Select: given, Args: args})
		return err
	}
	_, err := w.tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(w.copyData(changes)),
		"copy data_entry (log_id, written_at, op, position, after) from stdin binary")
	if err != nil {
		return fmt.Errorf("copy rows to the log: %w", err)
	}
	return w.advance(ctx, int64(len(changes)))
}

// LastRows returns the present row, or nil, for the key of each of the given ones.
func (w *Writer) LastRows(ctx context.Context, keys []Change) ([]schema.Row, error) {
	var args database.Args
	sql := fmt.Sprintf("select %s from (%s) given order by ordinal", w.log.lastRow(w.log.Key("fields")), w.log.relation(&args, keys))
	return database.Collect(ctx, w.tx, func(row pgx.CollectableRow) (schema.Row, error) {
		var texts []pgtype.Text
		err := row.Scan(&texts)
		return RowOf(texts), err
	}, sql, args...)
}

// relation returns changes as a Query.Select, with one parameter for each field.
func (l *Log) relation(args *database.Args, changes []Change) string {
	ops := make([]string, len(changes))
	for i := range changes {
		ops[i] = string(changes[i].Op)
	}
	arrays, names := []string{args.Bind(ops) + "::text[]"}, []string{"op"}
	slots := slices.Repeat([]string{"null"}, l.Schema.Width)
	for _, field := range l.Schema.Physical() {
		texts := make(pgtype.FlatArray[pgtype.Text], len(changes))
		for i := range changes {
			v := changes[i].Row.At(field.Slot)
			texts[i] = pgtype.Text{String: v.Text, Valid: v.Present}
		}
		slots[field.Slot] = fmt.Sprintf("f%d", field.Slot)
		arrays, names = append(arrays, args.Bind(texts)+"::text[]"), append(names, slots[field.Slot])
	}
	return fmt.Sprintf("select ordinal, op, array[%s]::text[] as fields from unnest(%s) with ordinality as t (%s, ordinal)",
		strings.Join(slots, ", "), strings.Join(arrays, ", "), strings.Join(names, ", "))
}

// copyData writes COPY's binary format itself: through pgx's codecs, the arrays cost more than the server's whole work.
func (w *Writer) copyData(changes []Change) []byte {
	const header, columns, null = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00", 5, ^uint32(0)
	order := binary.BigEndian
	sized := func(dst []byte, text string) []byte {
		return append(order.AppendUint32(dst, uint32(len(text))), text...)
	}
	number := func(dst []byte, n int64) []byte { return order.AppendUint64(order.AppendUint32(dst, 8), uint64(n)) }
	since2000 := w.now.Sub(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).Microseconds()
	common := sized(number(sized(order.AppendUint16(nil, columns), w.log.ID), since2000), string(schema.Create))

	size := 0
	for i := range changes {
		size += len(common) + 36 + rowBytes(changes[i].Row)
	}
	data := append(make([]byte, 0, len(header)+size+2), header...)
	for i := range changes {
		row := changes[i].Row
		data = number(append(data, common...), w.head+int64(i)+1)
		// The array's size, its one dimension, that it may have nulls, its type, its length and its first index.
		for _, n := range [...]int{20 + rowBytes(row), 1, 1, pgtype.TextOID, len(row), 1} {
			data = order.AppendUint32(data, uint32(n))
		}
		for _, v := range row {
			if v.Present {
				data = sized(data, v.Text)
			} else {
				data = order.AppendUint32(data, null)
			}
		}
	}
	return order.AppendUint16(data, uint16(null&0xffff))
}

func rowBytes(row schema.Row) (size int) {
	for _, v := range row {
		size += 4
		if v.Present {
			size += len(v.Text)
		}
	}
	return size
}
