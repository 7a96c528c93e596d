package kafkasource

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/connector/source/identity"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// decoder converts messages to changes. It is for one goroutine.
type decoder struct {
	topic string
	// schema has only physical fields, so a member with the name of a computed field is ignored.
	schema               schema.Schema
	primaryKey           []schema.Field
	keyFields            []string
	debezium             bool
	rawKey, exceptKey    bool
	whole, partial       *schema.Decoder
	keyShape, valueShape shapeCache
	// deleted has, by partition, the offset and the key of Debezium's last delete event.
	deleted map[int32]message
}

// object is a JSON object whose values are not read yet.
type object map[string]json.RawMessage

func newDecoder(c config, s schema.Schema, keyFields []string) *decoder {
	s.Fields = s.Physical()
	d := &decoder{
		topic: c.topic, schema: s, primaryKey: s.KeyFields(), keyFields: keyFields,
		debezium: c.settings[settingValueFormat] == formatDebezium,
		rawKey:   c.settings[settingKeyFormat] == formatRaw, exceptKey: c.settings[settingInclude] == includeExceptKey,
		whole: schema.NewDecoder(s), partial: schema.NewDecoder(s), deleted: map[int32]message{},
	}
	d.whole.IgnoreUnknown, d.partial.IgnoreUnknown, d.partial.KeyOnly = true, true, true
	return d
}

// appendChange appends what a message stands for, which is a Reject if it does not fit.
func (d *decoder) appendChange(changes []source.Change, m message) []source.Change {
	change, err := d.decode(m)
	if err != nil {
		payload, _ := json.Marshal(m) // It has only numbers and blobs.
		change = &source.Change{Action: source.Reject, Identity: d.identifyReject(m), Reason: reasonOf(err), Payload: payload}
	}
	if change == nil {
		return changes
	}
	return append(changes, *change)
}

// reasonOf leaves a fault's path out, as its message names the field.
func reasonOf(err error) string {
	if faults := fault.List(err); len(faults) == 1 {
		return faults[0].Message
	}
	return err.Error()
}

// decode returns nil for a message that changes nothing.
func (d *decoder) decode(m message) (*source.Change, error) {
	read := d.decodePlain
	if d.debezium {
		read = d.decodeDebezium
	}
	change, err := read(m)
	if err != nil || change == nil {
		return nil, err
	}
	if d.schema.IsChange() && change.Row != nil {
		change.Identity = d.identify(change.Row)
	}
	return change, nil
}

func (d *decoder) decodePlain(m message) (*source.Change, error) {
	switch {
	case m.Value == nil && !d.schema.IsChange():
		return nil, fault.Invalid("the message is a tombstone, and an append stream takes no deletes")
	case m.Value == nil:
		return d.deleteByKey(m)
	case !d.exceptKey:
		row, err := d.whole.Decode(m.Value)
		return &source.Change{Action: source.Put, Row: row}, err
	}
	fields, err := objectOf(m.Value, "value")
	if err == nil {
		err = d.addKey(fields, m)
	}
	if err != nil {
		return nil, err
	}
	row, err := d.whole.Decode(fields.encode())
	return &source.Change{Action: source.Put, Row: row}, err
}

func (d *decoder) deleteByKey(m message) (*source.Change, error) {
	key, err := d.keyOf(m)
	if err != nil {
		return nil, err
	}
	row, err := d.primaryKeyOf(key, nil)
	return &source.Change{Action: source.Delete, Row: row}, fault.About(err, "the message's key")
}

// addKey adds the key fields to those of a value that lacks them.
func (d *decoder) addKey(fields object, m message) error {
	if !d.exceptKey || m.Key == nil {
		return nil
	}
	key, err := d.keyOf(m)
	maps.Copy(fields, key)
	return err
}

// keyOf returns the key fields that a message's key has.
func (d *decoder) keyOf(m message) (object, error) {
	switch {
	case m.Key == nil:
		return nil, fault.Invalid("the message has no key to say which row it is of")
	case d.rawKey:
		if err := value.CheckText(string(m.Key)); err != nil {
			return nil, fault.Invalid("the message's key %v", err)
		}
		return object{d.keyFields[0]: value.AppendJSONString(nil, string(m.Key))}, nil
	case !json.Valid(m.Key):
		return nil, fault.Invalid("the message's key is not JSON; if it is a field's text, set key_format to raw")
	case len(d.keyFields) == 1 && !strings.HasPrefix(strings.TrimSpace(string(m.Key)), "{"):
		return object{d.keyFields[0]: json.RawMessage(m.Key)}, nil
	case !d.debezium:
		key, err := objectOf(m.Key, "key")
		return key.only(d.keyFields), err
	}
	key, shape, err := d.keyShape.unwrap(m.Key, "key")
	if err != nil {
		return nil, err
	}
	key = key.only(d.keyFields)
	return key, d.translate(key, shape)
}

// primaryKeyOf reads only that, so other fields need not fit. shape is given for Debezium's encodings.
func (d *decoder) primaryKeyOf(fields object, shape *shape) (schema.Row, error) {
	key := fields.only(d.schema.PrimaryKey)
	if shape != nil {
		if err := d.translate(key, shape); err != nil {
			return nil, err
		}
	}
	return d.partial.Decode(key.encode())
}

func (d *decoder) identify(row schema.Row) string {
	key := make([]value.Value, len(d.primaryKey))
	for i, field := range d.primaryKey {
		key[i] = row[field.Slot]
	}
	return identity.Of(d.topic, key)
}

// identifyReject names the row if its key can be made out, and else the message.
func (d *decoder) identifyReject(m message) string {
	if d.schema.IsChange() {
		var shape *shape
		fields, _ := objectOf(m.Value, "value")
		if d.debezium {
			fields, shape = d.subjectOf(m)
		}
		if fields != nil && d.addKey(fields, m) == nil {
			if row, err := d.primaryKeyOf(fields, shape); err == nil {
				return d.identify(row)
			}
		}
		if change, err := d.deleteByKey(m); err == nil {
			return d.identify(change.Row)
		}
		if fields == nil {
			fields, _ = d.keyOf(m)
		}
		if key := d.keyAsWritten(fields); key != nil {
			return identity.Of(d.topic, key)
		}
	}
	return fmt.Sprintf("%s, partition %d, offset %d", d.topic, m.Partition, m.Offset)
}

// keyAsWritten returns a key that is too large for its fields, or nil if a part is missing. Once they
// are widened, a later message for that row has the same identity, so a retry cannot undo it.
func (d *decoder) keyAsWritten(fields object) []value.Value {
	key := make([]value.Value, len(d.primaryKey))
	for i, field := range d.primaryKey {
		var text string
		var number json.Number
		if json.Unmarshal(fields[field.Name], &text) != nil && json.Unmarshal(fields[field.Name], &number) == nil {
			text = number.String()
		}
		if text == "" {
			return nil
		}
		if canonical, err := field.Type.Parse(text); err == nil {
			text = canonical
		}
		key[i] = value.Of(text)
	}
	return key
}

func objectOf(data []byte, part string) (object, error) {
	var fields object
	if json.Unmarshal(data, &fields) != nil || fields == nil {
		return nil, fault.Invalid("the message's %s is not a JSON object", part)
	}
	return fields, nil
}

func (o object) only(names []string) object {
	o = maps.Clone(o)
	maps.DeleteFunc(o, func(name string, _ json.RawMessage) bool { return !slices.Contains(names, name) })
	return o
}

func (o object) encode() []byte {
	encoded, _ := json.Marshal(o) // Its values are JSON already.
	return encoded
}
