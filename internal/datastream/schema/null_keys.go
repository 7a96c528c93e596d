package schema

import "slices"

// WithNullableKeys returns the schema with some fields of its primary key taking null. Null is then a key value like any other.
// A Spec cannot ask for that. It is for the output of a pipeline that groups by a column which may be null.
func (s Schema) WithNullableKeys(names []string) Schema {
	s.Fields = slices.Clone(s.Fields)
	for _, name := range names {
		s.Fields[s.index(name)].Type.NotNull = false
	}
	return s
}

// keepNullableKeys lets the fields of the primary key take null that did so in old, which may be nil. They have their slots.
func (s *Schema) keepNullableKeys(old *Schema) {
	if old == nil {
		return
	}
	for _, was := range old.KeyFields() {
		i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Kind == Physical && f.Slot == was.Slot })
		if i >= 0 && !was.Type.NotNull && slices.Contains(s.PrimaryKey, s.Fields[i].Name) {
			s.Fields[i].Type.NotNull = false
		}
	}
}
