package transform

import (
	"slices"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/export/action"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/record"
)

// Explanation is what a feed makes of a record.
type Explanation struct {
	Matches bool
	Rules   []filter.Verdict
	// Effects and Row are empty if the record does not match.
	Effects []Effect
	Row     []Cell
	// Failure says why no row can be made. It quotes none of the record's values.
	Failure string
}

// Effect is what an action did.
type Effect struct {
	action.Action
	Ran     bool
	Changes []ValueChange
	Failure string
}

// ValueChange is a column's or a field's value before and after.
type ValueChange struct {
	Name          string
	Before, After value.Value
}

// Cell is a column's value in a row.
type Cell struct {
	Name  string
	Value value.Value
}

// Explain takes a record through the filter, the actions and the mappings. With withhold
// it leaves out all of the record's values but those that go out masked or hashed.
func (f *Feed) Explain(r *record.Record, withhold bool) *Explanation {
	x := &Explanation{Matches: f.selection.Filter.Match(r.Value), Rules: f.selection.Filter.Explain(f.filter, r.Value)}
	for i := 0; withhold && i < len(x.Rules); i++ {
		x.Rules[i].Value = value.Value{}
	}
	if !x.Matches {
		return x
	}
	entry := f.entryOf(r)
	effects := f.program.Trace(slices.Clone(entry.Values))
	row := connector.Row{Change: connector.Insert}
	if err := f.newRowMaker().fill(&row, entry); err != nil {
		row.Values, x.Failure = nil, err.Error()
	}

	masked, sentMasked := f.maskedSlots(effects), map[int]bool{}
	for i, v := range row.Values {
		column, slot := f.container.Columns[i], f.slotOf(i)
		sentMasked[slot] = masked[slot]
		// An encrypted Id is withheld too, as it would tie a guessed code to its row in the target.
		telling := slot >= 0 || column.Name == connector.ColumnPersistHash || column.Name == connector.ColumnID && f.container.IDForm != ""
		if withhold && !masked[slot] && telling {
			v = value.Value{}
		}
		x.Row = append(x.Row, Cell{column.Name, v})
	}
	for i, effect := range effects {
		explained := Effect{Action: f.actions[i], Ran: effect.Ran}
		if effect.Failure != nil {
			explained.Failure = effect.Failure.Error()
		}
		for _, change := range effect.Changes {
			if withhold {
				change.Before = (value.Value{})
				if !sentMasked[change.Slot] || change.After != entry.Values[change.Slot] {
					change.After = value.Value{}
				}
			}
			explained.Changes = append(explained.Changes, ValueChange{f.selection.Fields[change.Slot].Name, change.Before, change.After})
		}
		x.Effects = append(x.Effects, explained)
	}
	return x
}

// maskedSlots returns those that are left with the result of a mask or a hash, or with a copy of one.
func (f *Feed) maskedSlots(effects []action.Effect) map[int]bool {
	masked := map[int]bool{}
	for i, effect := range effects {
		hides := f.hides(f.actions[i], masked)
		for _, change := range effect.Changes {
			masked[change.Slot] = hides
		}
	}
	return masked
}

// hides reports whether an action writes the result of a mask or a hash, given the slots that hold one before it.
func (f *Feed) hides(a action.Action, masked map[int]bool) bool {
	if a.Type == action.CopyValue || a.Type == action.MoveValue {
		return masked[f.slotNamed(a.Field)]
	}
	return a.Type == action.Mask || a.Type == action.Hash
}
