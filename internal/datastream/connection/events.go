package connection

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// maxHeldValues bounds the fields of the rows that are in memory together. A row has each field, however few its event has.
const maxHeldValues = 1 << 20

// events is a posted batch that has been read.
type events struct {
	log     *streamlog.Log
	ignores bool
	body    []byte
	// changes is nil if they have more than maxHeldValues.
	changes        []streamlog.Change
	count, ignored int
	// rowErrors are the first faults of records.
	rowErrors []error
}

// readEvents reads a body. Unless it ignores them, records that do not fit are its error.
func readEvents(log *streamlog.Log, body []byte, ignores bool) (*events, error) {
	batch := &events{log: log, body: body, ignores: ignores}
	err := decodeEvents(log, body, batch.add)
	if err == nil && !ignores {
		err = errors.Join(batch.rowErrors...)
	}
	return batch, err
}

// write appends the batch. A batch that was too large to hold is read again, in parts.
func (b *events) write(ctx context.Context, writer *streamlog.Writer) error {
	if len(b.changes) == b.count {
		return writer.Append(ctx, b.changes)
	}
	var part []streamlog.Change
	err := decodeEvents(b.log, b.body, func(_ int, change streamlog.Change, rowErr error) (err error) {
		if rowErr == nil {
			part = append(part, change)
		}
		if len(part)*b.log.Schema.Width >= maxHeldValues {
			err, part = writer.Append(ctx, part), part[:0]
		}
		return err
	})
	if err != nil {
		return err
	}
	return writer.Append(ctx, part)
}

func decodeEvents(log *streamlog.Log, body []byte, each func(index int, change streamlog.Change, rowErr error) error) error {
	var raw []json.RawMessage
	_, hasOp := log.Schema.Field("op")
	return schema.NewDecoder(log.Schema).DecodeEvents(body, func(index int, row schema.Row, err error) error {
		if index >= MaxEvents {
			return fault.Limit("a batch has at most %d events; send several", MaxEvents)
		}
		change := streamlog.Change{Op: schema.Create, Row: row}
		if err != nil && log.Schema.IsChange() && !hasOp {
			if raw == nil {
				raw = rawEvents(body)
			}
			if index < len(raw) {
				change, err = readEnvelope(log.Schema, raw[index], err)
			}
		}
		if err == nil {
			err = log.CheckKey(change.Row)
		}
		return each(index, change, err)
	})
}

func (b *events) add(index int, change streamlog.Change, err error) error {
	if err == nil {
		b.count++
		if b.count*b.log.Schema.Width <= maxHeldValues {
			b.changes = append(b.changes, change)
		} else {
			b.changes = nil
		}
		return nil
	}
	b.ignored++
	if len(b.rowErrors) < maxRowErrors {
		b.rowErrors = append(b.rowErrors, fault.At(fault.About(err, "event %d", index), "events", index))
	} else if !b.ignores {
		return errors.Join(b.rowErrors...)
	}
	return nil
}

// rawEvents returns none for a malformed body, which the decoder then reports.
func rawEvents(body []byte) []json.RawMessage {
	parsed := struct{ Events []json.RawMessage }{[]json.RawMessage{}}
	_ = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &parsed)
	return parsed.Events
}

// readEnvelope reads a change in the form that a preview shows. For a record without an op, it returns asRow.
func readEnvelope(s schema.Schema, event json.RawMessage, asRow error) (change streamlog.Change, err error) {
	var envelope struct {
		Op            schema.Op
		Before, After json.RawMessage
	}
	if json.Unmarshal(event, &envelope) != nil || envelope.Op == "" {
		return change, asRow
	}
	decoder := schema.NewDecoder(s)
	side, row := "after", envelope.After
	change.Op = schema.Create
	switch envelope.Op {
	case schema.Delete:
		change.Op, decoder.KeyOnly, side, row = schema.Delete, true, "before", envelope.Before
	case schema.Read:
		change.Op = schema.Read
	case schema.Create, schema.Update:
	default:
		return change, fault.At(fault.Invalid("op is c, u, d or r, not %s", fault.Quote(string(envelope.Op))), "op")
	}
	if len(row) == 0 || string(row) == "null" {
		return change, fault.At(fault.Invalid("a change with op %s has its row in %s", envelope.Op, side), side)
	}
	change.Row, err = decoder.Decode(row)
	if err != nil || envelope.Op != schema.Update {
		return change, fault.At(err, side)
	}
	decoder.KeyOnly = true
	if before, err := decoder.Decode(envelope.Before); err == nil && slices.ContainsFunc(s.KeyFields(), func(f schema.Field) bool {
		return before.At(f.Slot) != change.Row.At(f.Slot)
	}) {
		return change, fault.At(fault.Invalid("an update keeps its primary key; send a delete and an insert"), "before")
	}
	return change, nil
}
