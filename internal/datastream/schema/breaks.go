package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
)

// Breaks returns a fault for each change from old to next that would not suit
// the records stored under old. Fields are matched by slot. Paths lead into next.
func Breaks(old, next Schema) error {
	var faults []error
	if !slices.EqualFunc(old.KeyFields(), next.KeyFields(), func(a, b Field) bool { return a.Slot == b.Slot }) {
		err := fault.Conflict("the primary key would change from %s to %s", describeKey(old.PrimaryKey), describeKey(next.PrimaryKey))
		faults = append(faults, fault.At(err, "primary_key"))
	}
	for i, f := range next.Fields {
		if f.Kind == Physical {
			faults = append(faults, fault.At(fieldBreaks(old, f), "fields", i, "type"))
		}
	}
	return errors.Join(faults...)
}

func fieldBreaks(old Schema, f Field) error {
	was, _ := old.InSlot(f.Slot)
	name := fault.Quote(f.Name)
	switch {
	case was.Kind != Physical:
		if f.Type.NotNull {
			return fault.Conflict("the new field %s is NOT NULL, but stored records have no value for it", name)
		}
	case !f.Type.Holds(was.Type):
		return fault.Conflict("field %s would change from %s to %s, which does not hold all of its values", name, was.Type, f.Type)
	case slices.Contains(old.PrimaryKey, was.Name) && !f.Type.holdsAsKey(was.Type):
		return fault.Conflict("the key field %s would change from %s to %s, so new keys would not match stored ones", name, was.Type, f.Type)
	}
	return nil
}

func describeKey(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return "(" + strings.Join(names, ", ") + ")"
}
