package schema

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
)

// Field returns the field with the given name.
func (s Schema) Field(name string) (Field, bool) {
	if i := s.index(name); i >= 0 {
		return s.Fields[i], true
	}
	return Field{}, false
}

// Physical returns the stored fields, in order.
func (s Schema) Physical() []Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f Field) bool { return f.Kind != Physical })
}

// KeyFields returns the fields of the primary key, in the key's order.
func (s Schema) KeyFields() []Field {
	var fields []Field
	for _, name := range s.PrimaryKey {
		f, _ := s.Field(name)
		fields = append(fields, f)
	}
	return fields
}

// IsChange reports whether the schema is a change stream's.
func (s Schema) IsChange() bool { return len(s.PrimaryKey) > 0 }

func (s Schema) index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

func (s Schema) names() []string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return names
}

// At returns the value in a slot, which is null past the row's end.
func (r Row) At(slot int) value.Value {
	if slot >= len(r) {
		return value.Value{}
	}
	return r[slot]
}
