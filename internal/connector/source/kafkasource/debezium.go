package kafkasource

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector/source"
)

// placeholder stands for a large value that an update did not change.
const placeholder = "__debezium_unavailable_value"

// placeholders has it as text, as bytes, and in an array of text.
var placeholders = []string{`"` + placeholder + `"`, `"` + base64.StdEncoding.EncodeToString([]byte(placeholder)) + `"`, `["` + placeholder + `"]`}

// envelope is one of Debezium's change events.
type envelope struct {
	op            string
	before, after object
	// shape is that of before and after. It is empty if the message has no schema.
	shape *shape
}

// envelopeOf returns nil for a tombstone.
func (d *decoder) envelopeOf(m message) (*envelope, error) {
	if m.Value == nil {
		return nil, nil
	}
	members, whole, err := d.valueShape.unwrap(m.Value, "value")
	if err != nil || members == nil {
		return nil, err
	}
	e := &envelope{shape: whole.member("after")}
	if json.Unmarshal(members["op"], &e.op) != nil {
		return nil, fault.Invalid("the message has no op, so it is not a Debezium event; for plain records, set value_format to json")
	}
	// A missing or malformed part stays empty. The code that needs it reports the error.
	_, _ = json.Unmarshal(members["before"], &e.before), json.Unmarshal(members["after"], &e.after)
	return e, nil
}

// subjectOf returns the row that an event is about, if it has one.
func (d *decoder) subjectOf(m message) (object, *shape) {
	switch e, _ := d.envelopeOf(m); {
	case e == nil:
		return nil, nil
	case e.after != nil:
		return e.after, e.shape
	default:
		return e.before, e.shape
	}
}

func (d *decoder) decodeDebezium(m message) (*source.Change, error) {
	e, err := d.envelopeOf(m)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return d.tombstone(m)
	}
	var change *source.Change
	switch {
	case !slices.Contains([]string{"c", "r", "u", "d", "t"}, e.op):
		err = fault.Invalid("the event's op is %s, and not one of c, r, u, d and t", fault.Quote(e.op))
	case e.op != "c" && e.op != "r" && !d.schema.IsChange():
		err = fault.Invalid("the event's op is %q, and an append stream takes only c and r; fill a stream with a primary key", e.op)
	case e.op == "t" && m.Partitions > 1:
		err = fault.Invalid("the table was truncated, and the topic's other partitions do not say which of their events came before that")
	case e.op == "t":
		change = &source.Change{Action: source.Truncate}
	case e.op == "d":
		d.deleted[m.Partition] = message{Offset: m.Offset, Key: bytes.Clone(m.Key)}
		change, err = d.delete(e, m)
	default:
		change, err = d.put(e, m)
	}
	if err != nil {
		return nil, err
	}
	return change, nil
}

// tombstone stands in for the delete event before it, if compaction has removed that.
// It is ignored if its key does not identify a row.
func (d *decoder) tombstone(m message) (*source.Change, error) {
	last := d.deleted[m.Partition]
	if !d.schema.IsChange() || m.Key == nil || last.Offset == m.Offset-1 && bytes.Equal(last.Key, m.Key) {
		return nil, nil
	}
	if key, err := d.keyOf(m); err == nil && len(key.only(d.schema.PrimaryKey)) < len(d.primaryKey) {
		return nil, nil
	}
	return d.deleteByKey(m)
}

func (d *decoder) delete(e *envelope, m message) (*source.Change, error) {
	if len(e.before.only(d.schema.PrimaryKey)) < len(d.primaryKey) {
		return d.deleteByKey(m)
	}
	row, err := d.primaryKeyOf(e.before, e.shape)
	return &source.Change{Action: source.Delete, Row: row}, err
}

func (d *decoder) put(e *envelope, m message) (*source.Change, error) {
	if e.after == nil {
		return nil, fault.Invalid("the event's op is %q, but its after is not a row", e.op)
	}
	change := &source.Change{Action: source.Put}
	if e.op == "r" {
		change.Action = source.Snapshot
	}
	for _, field := range d.schema.Fields {
		if e.op == "u" && slices.Contains(placeholders, string(e.after[field.Name])) {
			change.Unchanged = append(change.Unchanged, field.Slot)
			delete(e.after, field.Name)
		}
	}
	err := d.translate(e.after, e.shape)
	if err == nil {
		err = d.addKey(e.after, m)
	}
	if err == nil {
		change.Row, err = d.partial.Decode(e.after.encode())
	}
	if err != nil {
		return nil, err
	}
	for _, field := range d.schema.Fields {
		if field.Type.NotNull && !change.Row[field.Slot].Present && !slices.Contains(change.Unchanged, field.Slot) {
			return nil, fault.Invalid("field %q is missing or null, but its type is NOT NULL", field.Name)
		}
	}
	// Many databases give no before, or only part of one.
	if e.op == "u" && e.before != nil {
		if was, err := d.primaryKeyOf(e.before, e.shape); err == nil && d.identify(was) != d.identify(change.Row) {
			change.Was = was
		}
	}
	return change, nil
}

// shape is a Kafka Connect schema.
type shape struct {
	Field, Name string
	Parameters  struct{ Scale string }
	Fields      []*shape
	Items       *shape
}

// member returns an empty shape for what s does not describe.
func (s *shape) member(name string) *shape {
	for _, field := range s.Fields {
		if field != nil && field.Field == name {
			return field
		}
	}
	return &shape{}
}

// shapeCache keeps the last schema, as every message repeats it.
type shapeCache struct {
	text  []byte
	shape *shape
}

// unwrap returns the members of a key or a value, which may come as a schema and a payload. They are nil if the payload is null.
func (c *shapeCache) unwrap(data []byte, part string) (object, *shape, error) {
	members, err := objectOf(data, part)
	text, payload := members["schema"], members["payload"]
	if err != nil || len(members) != 2 || text == nil || payload == nil {
		return members, &shape{}, err
	}
	if !bytes.Equal(text, c.text) {
		parsed := &shape{}
		if json.Unmarshal(text, parsed) != nil {
			return nil, nil, fault.Invalid("the schema of the message's %s is not one of Kafka Connect's", part)
		}
		c.text, c.shape = text, parsed
	}
	if string(payload) == "null" {
		return nil, c.shape, nil
	}
	members, err = objectOf(payload, part)
	return members, c.shape, err
}
