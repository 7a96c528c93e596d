package schema

import (
	"cmp"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
)

// A field's values are stored under its slot, and no edit rewrites them. So a field
// keeps its values by keeping its slot, and gets them back by returning to it.

// History is the physical fields that a stream has had, under each of their names, newest first.
type History []Field

// InSlot returns the newest field that has had a slot. Its type holds all values that are stored there.
func (h History) InSlot(slot int) (Field, bool) { return Schema{Fields: h}.InSlot(slot) }

// InSlot returns the physical field that has a slot.
func (s Schema) InSlot(slot int) (Field, bool) {
	i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Kind == Physical && f.Slot == slot })
	if i < 0 {
		return Field{}, false
	}
	return s.Fields[i], true
}

// Without returns the physical fields whose slots other does not have.
func (s Schema) Without(other Schema) []Field {
	return slices.DeleteFunc(s.Physical(), func(f Field) bool {
		_, shared := other.InSlot(f.Slot)
		return shared
	})
}

// RestoringSpec is Spec for an earlier schema of a stream. Its fields return to their slots, whatever those are called now.
func (s Schema) RestoringSpec() Spec {
	spec := s.Spec()
	for i, f := range s.Fields {
		if f.Kind == Physical {
			spec.Fields[i].slot = new(f.Slot)
		}
	}
	return spec
}

// giveSlots gives each physical field the slot that it has now, else the one that it last had, else a new one.
func (s *Schema) giveSlots(spec Spec, old *Schema, history History) error {
	s.Width = old.Width
	taken := map[int]bool{}
	var added []*Field
	for i, typed := range spec.Fields {
		f := &s.Fields[i]
		if f.Kind != Physical {
			continue
		}
		slot, err := spec.presentSlot(typed, old)
		switch {
		case err != nil:
			return fault.At(err, "fields", i, "renamed_from")
		case slot == nil:
			added = append(added, f)
		default:
			f.Slot, taken[*slot] = *slot, true
		}
	}
	for _, f := range added {
		slot, returns := history.slotFor(*f)
		if !returns || taken[slot] {
			slot = s.Width
			s.Width++
		}
		f.Slot, taken[slot] = slot, true
	}
	s.keepFirstNames(slices.Concat(old.Fields, history))
	return nil
}

func (s *Schema) keepFirstNames(history History) {
	for i, f := range s.Fields {
		was, _ := history.InSlot(f.Slot)
		if first := cmp.Or(was.FirstName, was.Name); f.Kind == Physical && first != f.Name {
			s.Fields[i].FirstName = first
		}
	}
}

// KeyIdentity is PrimaryKey with the names that its fields were created under, so a rename leaves it as it is.
func (s Schema) KeyIdentity() (names []string) {
	for _, f := range s.KeyFields() {
		names = append(names, cmp.Or(f.FirstName, f.Name))
	}
	return names
}

// presentSlot returns the slot that a field has in old, or nil if it is added.
func (spec Spec) presentSlot(typed FieldSpec, old *Schema) (*int, error) {
	if typed.slot != nil {
		return typed.slot, nil
	}
	namesake, _ := old.Field(typed.Name)
	source, _ := old.Field(typed.RenamedFrom)
	switch {
	case source.Kind != Physical || source.Name == typed.Name:
	case namesake.Kind != Physical:
		if spec.has(func(f FieldSpec) bool { return f.RenamedFrom == source.Name && f.Name != typed.Name }) {
			return nil, fault.Invalid("two fields are renamed from %s", fault.Quote(source.Name))
		}
		return &source.Slot, nil
	// A file that renames a field, and gives its old name to a new one, can be applied a second time.
	case !spec.has(func(f FieldSpec) bool { return f.Name == source.Name && f.RenamedFrom == "" }):
		return nil, fault.Conflict("field %s cannot be renamed to %s, as another field has that name; rename or remove that one in an edit of its own",
			fault.Quote(source.Name), fault.Quote(typed.Name))
	}
	// The values under this name go to the field that is renamed from it.
	givesWay := spec.has(func(f FieldSpec) bool {
		existing, _ := old.Field(f.Name)
		return f.RenamedFrom == typed.Name && f.isPhysical() && existing.Kind != Physical
	})
	if namesake.Kind != Physical || givesWay {
		return nil, nil
	}
	return &namesake.Slot, nil
}

func (spec Spec) has(test func(FieldSpec) bool) bool { return slices.ContainsFunc(spec.Fields, test) }

func (typed FieldSpec) isPhysical() bool { return typed.Expression == "" && typed.Key == "" }

// slotFor returns the slot that last had an added field's name, if the field's type holds its values.
func (h History) slotFor(f Field) (slot int, found bool) {
	namesake, found := Schema{Fields: h}.Field(f.Name)
	if !found {
		return 0, false
	}
	last, _ := h.InSlot(namesake.Slot)
	return last.Slot, f.Type.Nullable().Holds(last.Type.Nullable())
}
