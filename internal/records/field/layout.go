package field

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
)

// Layout gives each field that a stream touches a slot in a []value.Value. Names
// are resolved once, on save, and the store reads only the fields that have a slot.
type Layout struct {
	catalog *Catalog
	slots   []Slot
	byName  map[string]int
}

// Slot is a field's index in a row.
type Slot struct {
	// Field has the type that the slot holds after the actions compiled so far.
	Field
	Index int
	// Stored is the type in the store, or "" for a key that an action makes.
	Stored value.Type
	// Initial is the type before the first action. A made key is read from the
	// record too, since records may come to have it.
	Initial value.Type
}

// NewLayout returns a layout without slots.
func NewLayout(catalog *Catalog) *Layout {
	return &Layout{catalog: catalog, byName: map[string]int{}}
}

// Slot returns the named field's slot, adding one on first use. An unknown name is a fault.
func (l *Layout) Slot(name string) (Slot, error) {
	if index, ok := l.byName[Fold(name)]; ok {
		return l.slots[index], nil
	}
	f, err := l.catalog.Lookup(name)
	if err != nil {
		return Slot{}, err
	}
	return l.add(f, f.Type), nil
}

// Define is Slot for a field that is written to: an unknown name makes a new
// key of type t, without registering it.
func (l *Layout) Define(name string, t value.Type) (Slot, error) {
	slot, err := l.Slot(name)
	_, _, isRelated := cutHop(name)
	if err == nil || isRelated || CheckKeyName(name) != nil {
		return slot, err
	}
	return l.add(Field{Name: name, Type: t}, ""), nil
}

// Clock returns the slot of Now, adding one on first use. No name leads to it.
func (l *Layout) Clock() Slot {
	index := slices.IndexFunc(l.slots, func(slot Slot) bool { return slot.Field == Now })
	if index < 0 {
		index = len(l.slots)
		l.slots = append(l.slots, Slot{Field: Now, Index: index, Initial: Now.Type})
	}
	return l.slots[index]
}

// Retype records that a slot holds type t from here on, as a masked number is text.
func (l *Layout) Retype(index int, t value.Type) { l.slots[index].Type = t }

// Slots returns the slots in row order. The caller must not change them.
func (l *Layout) Slots() []Slot { return l.slots }

func (l *Layout) add(f Field, stored value.Type) Slot {
	slot := Slot{Field: f, Index: len(l.slots), Stored: stored, Initial: f.Type}
	l.slots = append(l.slots, slot)
	l.byName[Fold(f.Name)] = slot.Index
	return slot
}
