package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
)

// Decoder turns JSON records into rows. It is for one goroutine. Rows are the
// caller's to keep; their texts share one copy of the input.
type Decoder struct {
	// IgnoreUnknown skips fields, and members of a ROW, that the schema lacks.
	IgnoreUnknown bool
	// KeyOnly lets NOT NULL fields outside the primary key be missing or null, as in a delete.
	KeyOnly bool

	schema  Schema
	names   []string
	indexes map[string]int
	// notNull and keys are the indexes of the fields that need a value, and of those that do with KeyOnly.
	notNull, keys []int

	reader  reader
	seen    []bool
	scratch []byte
}

// NewDecoder returns a decoder for records of s.
func NewDecoder(s Schema) *Decoder {
	d := &Decoder{schema: s, names: s.names(), indexes: make(map[string]int, len(s.Fields)), seen: make([]bool, len(s.Fields))}
	for i, f := range s.Fields {
		d.indexes[f.Name] = i
		if slices.Contains(s.PrimaryKey, f.Name) {
			d.keys = append(d.keys, i)
		}
		if f.Kind == Physical && f.Type.NotNull {
			d.notNull = append(d.notNull, i)
		}
	}
	return d
}

// Decode reads one JSON object. A fault's path and message name the field that does not fit.
func (d *Decoder) Decode(json []byte) (Row, error) {
	d.start(json)
	row, err := d.record()
	if err == nil {
		err = d.reader.finish()
	}
	if err == nil {
		return row, nil
	}
	if m, ok := errors.AsType[*misfit](err); ok {
		return nil, m.fault()
	}
	return nil, fault.Invalid("the record %s", d.reader.malformed(err))
}

// DecodeEvents reads {"events": [...]}, and calls each with every record's row or fault.
// It returns the first error of each, or a fault if the body is malformed. That
// may show only after some calls, so nothing should be stored before it returns.
func (d *Decoder) DecodeEvents(body []byte, each func(index int, row Row, err error) error) error {
	d.start(body)
	r := &d.reader
	if err := d.openEvents(); err != nil {
		return d.badBody(err)
	}
	depth := r.tokens.StackDepth()
	for index := 0; r.tokens.PeekKind() != ']'; index++ {
		row, err := d.record()
		if err != nil {
			m, isMisfit := errors.AsType[*misfit](err)
			if isMisfit {
				err = r.leave(depth)
			}
			if err != nil {
				return d.badBody(err)
			}
			err = each(index, nil, m.fault())
		} else {
			err = each(index, row, nil)
		}
		if err != nil {
			return err
		}
	}
	return d.badBody(d.closeEvents())
}

func (d *Decoder) start(data []byte) {
	const byteOrderMark = "\ufeff"
	text := string(data)
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		// Spaces in its place keep the offsets in errors true.
		text = strings.Repeat(" ", len(byteOrderMark)) + rest
		data = []byte(text)
	}
	d.reader.reset(data, text)
	d.reader.ignoreUnknown = d.IgnoreUnknown
}

func (d *Decoder) openEvents() error {
	r := &d.reader
	if err := r.open('{'); err != nil {
		return err
	}
	if r.tokens.PeekKind() == '}' {
		return misfitf("is an empty object")
	}
	name, err := r.name()
	if err != nil {
		return err
	}
	if name != "events" {
		return misfitf("has the unknown member %s", fault.Quote(name))
	}
	return within(r.open('['), name)
}

func (d *Decoder) closeEvents() error {
	r := &d.reader
	if err := r.skipToken(); err != nil {
		return err
	}
	if r.tokens.PeekKind() == '"' {
		name, err := r.name()
		if err != nil {
			return err
		}
		return misfitf("has the member %s after its events", fault.Quote(name))
	}
	if err := r.skipToken(); err != nil {
		return err
	}
	return r.finish()
}

func (d *Decoder) badBody(err error) error {
	if err == nil {
		return nil
	}
	if m, ok := errors.AsType[*misfit](err); ok {
		return fault.Invalid(`the body %v; send {"events": [...]} with an object for each record`, m)
	}
	return fault.Invalid("the body %s", d.reader.malformed(err))
}

func (d *Decoder) record() (Row, error) {
	r, fields := &d.reader, d.schema.Fields
	if err := r.open('{'); err != nil {
		return nil, err
	}
	row := make(Row, d.schema.Width)
	clear(d.seen)
	for next := 0; r.tokens.PeekKind() != '}'; {
		name, err := r.name()
		if err != nil {
			return nil, err
		}
		i, known := next, true
		if i >= len(fields) || d.names[i] != name { // Records mostly come in the schema's order.
			i, known = d.indexes[name]
		}
		switch {
		case known && d.seen[i]:
			err = &misfit{problem: problemRepeated}
		case known:
			d.seen[i], next = true, i+1
			err = d.field(&fields[i], row)
		case d.IgnoreUnknown:
			err = r.tokens.SkipValue()
		default:
			err = &misfit{problem: problemUnknown + fault.Suggest(name, d.names)}
		}
		if err != nil {
			return nil, within(err, name)
		}
	}
	if err := r.skipToken(); err != nil {
		return nil, err
	}
	if err := d.checkNulls(row); err != nil {
		return nil, err
	}
	return row, nil
}

func (d *Decoder) field(f *Field, row Row) error {
	r := &d.reader
	switch {
	case r.tokens.PeekKind() == 'n':
		return r.skipToken()
	case f.Kind != Physical:
		if err := r.tokens.SkipValue(); err != nil {
			return err
		}
		return misfitf("is a %s field, which takes no value; leave it out", f.Kind)
	case f.Type.IsNested():
		json, err := r.nested(d.scratch[:0], &f.Type)
		d.scratch, row[f.Slot] = json, value.Of(string(json))
		return err
	}
	text, err := r.scalar(&f.Type)
	row[f.Slot] = value.Of(text)
	return err
}

func (d *Decoder) checkNulls(row Row) error {
	needed := d.notNull
	if d.KeyOnly {
		needed = d.keys
	}
	for _, i := range needed {
		if f := &d.schema.Fields[i]; !row[f.Slot].Present {
			problem := problemMissing
			if d.seen[i] {
				problem = problemNull
			}
			return within(&misfit{problem: problem}, f.Name)
		}
	}
	return nil
}
