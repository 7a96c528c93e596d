package action

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
)

// Hiding is a mask, a hash or a deletion, with one field whose value it hides.
type Hiding struct {
	Type Type
	// Step is the action's index, and Subject the index of the slot that it acts on.
	Step, Subject int
	// Source is the stored field that the value came from: the subject, or one that was copied or
	// moved there. A key that an action made of nothing stored, as an expression does, is its own source.
	Source field.Slot
	// Cover does to any text what the action does to its subject. It is nil for a deletion.
	Cover func(string) string
}

// Hidings returns what the program hides, in the order of its actions. The caller must not change them.
func (p *Program) Hidings() []Hiding { return p.hidings }

func (c *compiler) noteHiding(t Type, subject field.Slot, cover func(string) string) {
	c.current.hides = subject.Index
	var sources []field.Slot
	for _, slot := range c.layout.Slots() {
		if slot.Stored != "" && (slot.Index == subject.Index || c.sources[subject.Index][slot.Index]) {
			sources = append(sources, slot)
		}
	}
	if sources == nil {
		sources = []field.Slot{subject}
	}
	for _, source := range sources {
		c.hidings = append(c.hidings, Hiding{Type: t, Step: c.index, Subject: subject.Index, Source: source, Cover: cover})
	}
}

// Course records what a program did to one row. Both lists have an element for each action.
type Course struct {
	// Ran says whether the action's condition held.
	Ran []bool
	// Hid is the value that a mask, a hash or a deletion found in its subject.
	Hid []value.Value
}

// Follow is Run that also fills in a course. It reuses the course's memory.
func (p *Program) Follow(row []value.Value, course *Course) (err error) {
	count := len(p.steps)
	course.Ran, course.Hid = slices.Grow(course.Ran[:0], count)[:count], slices.Grow(course.Hid[:0], count)[:count]
	clear(course.Ran)
	clear(course.Hid)
	for i := 0; i < count && err == nil; i++ {
		s := &p.steps[i]
		if s.hides >= 0 {
			course.Hid[i] = row[s.hides]
		}
		course.Ran[i], err = s.apply(row)
	}
	return err
}

// Repeat runs the actions that ran in a course on another row, without asking their conditions again.
func (p *Program) Repeat(row []value.Value, course *Course) error {
	for i, ran := range course.Ran {
		if !ran {
			continue
		}
		if err := p.steps[i].force(row); err != nil {
			return err
		}
	}
	return nil
}
