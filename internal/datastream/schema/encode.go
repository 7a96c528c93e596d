package schema

import "github.com/sluice/sluice/internal/base/value"

// AppendJSON appends a stored value as compact JSON. A ROW has all its members, in their order.
func (t Type) AppendJSON(dst []byte, v value.Value) []byte {
	switch {
	case !v.Present:
		return append(dst, "null"...)
	case t.IsNested():
		if tidy, err := t.rewrite(dst, v.Text, shown); err == nil {
			return tidy
		}
		return append(dst, v.Text...) // It is JSON, though not of this type, or too large to fill up.
	}
	return t.Kind.appendScalar(dst, v.Text)
}

func (k Kind) appendScalar(dst []byte, text string) []byte {
	if k == Boolean || k.isNumber() {
		return append(dst, text...)
	}
	return value.AppendJSONString(dst, text)
}

// AppendJSON appends a row as an object with every field in order. Computed and metadata fields are null.
func (s Schema) AppendJSON(dst []byte, row Row) []byte {
	dst = append(dst, '{')
	for i := range s.Fields {
		f := &s.Fields[i]
		var v value.Value
		if f.Kind == Physical {
			v = row.At(f.Slot)
		}
		dst = f.Type.AppendJSON(appendName(dst, f.Name, i == 0), v)
	}
	return append(dst, '}')
}

// appendName starts a member of an object.
func appendName(dst []byte, name string, isFirst bool) []byte {
	if !isFirst {
		dst = append(dst, ',')
	}
	return append(value.AppendJSONString(dst, name), ':')
}
