package action

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
)

// Effect is what one action did to a row.
type Effect struct {
	// Ran is false if its condition did not hold, or an earlier action failed.
	Ran     bool
	Changes []Change
	// Failure is the error that Run would return.
	Failure error
}

// Change is the value in a slot (a field's index in a row) before and after an action.
type Change struct {
	Slot          int
	Before, After value.Value
}

// Trace is Run with an effect for each action.
func (p *Program) Trace(row []value.Value) []Effect {
	effects := make([]Effect, len(p.steps))
	for i, s := range p.steps {
		before, effect := slices.Clone(row), &effects[i]
		effect.Ran, effect.Failure = s.apply(row)
		if effect.Failure != nil {
			break
		}
		for slot := range row {
			if row[slot] != before[slot] {
				effect.Changes = append(effect.Changes, Change{slot, before[slot], row[slot]})
			}
		}
	}
	return effects
}
