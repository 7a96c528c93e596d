package action

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action/expression"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

const (
	// MaxActions is the most actions of one stream.
	MaxActions = 200
	// MaxValueSize is the size in bytes beyond which no action grows a value.
	MaxValueSize = expression.MaxValueSize
)

var errTooLarge = expression.ErrTooLarge

// operation changes a row. Its error completes a sentence that starts with
// "the value" and never repeats one, as a later action may be there to mask it.
type operation func(row []value.Value) error

type step struct {
	name string // For errors: "actions[2] (mask of customer.Email)".
	when func(row []value.Value) bool
	run  operation
	// hides is the slot that the step masks, hashes or deletes, or -1.
	hides int
}

// Program is a compiled list of actions. It is immutable and safe for concurrent use.
type Program struct {
	steps   []step
	hidden  []field.Slot
	hidings []Hiding
	windows []filter.Window
}

// Compile checks actions and gives each field that they touch a slot in layout,
// whose types are afterwards those that Run leaves. It returns every fault, with
// a path that starts at the action's index. A program without a hashKey can be
// checked, but fails to hash.
func Compile(actions []Action, layout *field.Layout, hashKey []byte) (*Program, error) {
	if len(actions) > MaxActions {
		return nil, fault.Limit("a stream has at most %d actions, not %d", MaxActions, len(actions))
	}
	c := compiler{layout: layout, hashKey: slices.Clone(hashKey), sources: map[int]slotSet{}}
	p := &Program{}
	var faults []error
	for i := range actions {
		c.earlier = actions[:i]
		s, err := c.step(i, &actions[i])
		p.steps, faults = append(p.steps, s), append(faults, fault.At(err, i))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	p.hidings, p.windows = c.hidings, c.windows
	for _, slot := range layout.Slots() {
		if slot.Stored != "" && slices.ContainsFunc(c.hidings, func(h Hiding) bool { return h.Source.Index == slot.Index }) {
			p.hidden = append(p.hidden, slot)
		}
	}
	return p, nil
}

// Run applies the actions in place to row, which is indexed by the layout's
// slots, may be longer, and holds canonical text of their initial types.
//
// An error is a fault that names the action and no value. The row is then only
// partly masked, and must be neither sent nor kept.
func (p *Program) Run(row []value.Value) error {
	for i := range p.steps {
		if _, err := p.steps[i].apply(row); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) apply(row []value.Value) (ran bool, _ error) {
	if s.when != nil && !s.when(row) {
		return false, nil
	}
	return true, s.force(row)
}

// force runs the step whatever its condition says.
func (s *step) force(row []value.Value) error {
	if err := s.run(row); err != nil {
		return fault.Invalid("%s: the value %v", s.name, err)
	}
	return nil
}

// Hidden returns the slots whose stored value a mask, a hash or a deletion is meant to hide,
// also where it was first copied or moved. The caller must not change them.
func (p *Program) Hidden() []field.Slot { return p.hidden }

// Windows returns the rules in the actions' conditions whose verdicts change as time passes. Each reads a stored value.
func (p *Program) Windows() []filter.Window { return p.windows }

type slotSet map[int]bool

type compiler struct {
	layout  *field.Layout
	hashKey []byte

	current     *step           // The step being compiled.
	index       int             // Its index among the actions.
	conditional bool            // Whether the action being compiled can be skipped.
	sources     map[int]slotSet // For a slot, the others whose stored value it may hold by now.
	hidings     []Hiding
	windows     []filter.Window
	patterns    filter.PatternBudget
	earlier     []Action // The actions before the one being compiled.
}

func (c *compiler) step(index int, a *Action) (step, error) {
	// The condition comes first, as it sees the types that the action has yet to change.
	when, whenErr := c.condition(a.When)
	c.conditional = when != nil
	s := step{name: fmt.Sprintf("actions[%d] (%s)", index, a.Type), when: when, hides: -1}
	c.current, c.index = &s, index
	if a.Field != "" {
		s.name = fmt.Sprintf("actions[%d] (%s of %s)", index, a.Type, a.Field)
	}
	err := a.check()
	if err == nil {
		s.run, err = kinds[a.Type].build(c, a)
	}
	return s, errors.Join(err, fault.At(whenErr, "when"))
}

// condition compiles an action's condition. It returns nil if the condition always holds.
func (c *compiler) condition(n *filter.Node) (func([]value.Value) bool, error) {
	indexes := map[string]int{}
	compiled, err := filter.CompileWithin(&c.patterns, n, func(name string) (field.Field, error) {
		slot, err := c.layout.Slot(name)
		indexes[slot.Name] = slot.Index
		return slot.Field, err
	})
	if err != nil || compiled.IsEmpty() {
		return nil, err
	}
	for _, window := range compiled.Windows() {
		// The store finds the records whose time has come by their stored values.
		if slices.ContainsFunc(c.earlier, func(a Action) bool { return a.Writes(window.Field.Name) }) {
			return nil, fault.Invalid("an earlier action changes %s, so this condition cannot follow the time; put this action before that one", window.Field.Name)
		}
		c.windows, indexes[field.Now.Name] = append(c.windows, window), c.layout.Clock().Index
	}
	return func(row []value.Value) bool {
		return compiled.Match(func(f field.Field) value.Value { return row[indexes[f.Name]] })
	}, nil
}

// subject returns the slot of the field that a acts on, which must exist.
func (c *compiler) subject(a *Action) (field.Slot, error) {
	slot, err := c.layout.Slot(a.Field)
	return slot, fault.At(err, "field")
}

// destination returns the slot of a field to write to. A new key gets type t, or JSON for a list.
func (c *compiler) destination(name string, t value.Type) (field.Slot, error) {
	if t == value.List {
		t = value.JSON
	}
	return c.layout.Define(name, cmp.Or(t, value.Text))
}

func (c *compiler) noteCopy(from, to int) {
	if c.sources[to] == nil {
		c.sources[to] = slotSet{}
	}
	c.sources[to][from] = true
	maps.Copy(c.sources[to], c.sources[from])
}
