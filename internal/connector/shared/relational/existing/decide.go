package existing

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/connector"
)

// These rules decide what a batch does. They use only what lookUp has read.
//
// A record may write a row only if no other record wants its key. A record wants the key of its row in the batch. If it is not in
// the batch, it wants that of its claim, and without a claim that of its entry in the ledger.

// otherClaims counts the claims on a key by records outside the batch.
func (at *spot) otherClaims() int { return at.claims - at.batchClaims }

// holderStays reports whether the record that holds a key is outside the batch, and still wants the key.
// During a load, an entry counts only once the load has sent its record.
func (b *batch) holderStays(at *spot) bool {
	e := at.entry
	return e != nil && (e.state == active || e.state == waiting) && !e.hasClaim && !b.ids[e.id] && (b.mark == liveMark || e.mark == b.mark)
}

func (b *batch) isContested(at *spot) bool {
	return at.wanted > 1 || at.otherClaims() > 0 || b.holderStays(at)
}

func (b *batch) refuseClashes() {
	reason := fmt.Sprintf("another record has the same %s, so neither can have the row; both go on once one changes or leaves",
		strings.Join(b.container.Match.On, " and "))
	for i := range b.records {
		if r := &b.records[i]; r.refusal == "" && r.wants != nil && b.isContested(r.wants) {
			r.refusal = reason
		}
	}
}

func (b *batch) refusals() (refusals []connector.Refusal) {
	for i := range b.records {
		if reason := b.records[i].refusal; reason != "" {
			refusals = append(refusals, connector.Refusal{Index: i, Reason: reason})
		}
	}
	return refusals
}

// departures returns the spots whose rows a record leaves now, and those whose rows are spared for a parked record.
// A row that another record of the batch takes over is in neither, so records can exchange keys and lose no row.
func (b *batch) departures(r *record) (left, toSpare []*spot) {
	for _, at := range r.holds {
		switch {
		case at.wanted > 0:
		case at.otherClaims() > 0 && at.entry.state != waiting:
			toSpare = append(toSpare, at)
		default:
			left = append(left, at)
		}
	}
	return left, toSpare
}

// stateAfter returns the state of a key's entry once its record is written.
func (b *batch) stateAfter(at *spot) state {
	if at.hasRow || b.container.Match.Insert {
		return active
	}
	return waiting
}

// isEntered reports whether the ledger already has a record's entry as it should be.
func (b *batch) isEntered(r *record) bool {
	e := r.wants.entry
	return e != nil && e.id == r.id && e.state == b.stateAfter(r.wants) && (b.mark == liveMark || e.mark == b.mark) && !b.inserts(r)
}

func (b *batch) inserts(r *record) bool { return !r.wants.hasRow && b.container.Match.Insert }

// recalls are the records outside a batch that it concerns.
type recalls struct {
	// rivalsOf has ids of the batch's records. Each gives up a claim on a key that just one other record still claims.
	rivalsOf []string
	// holders has entries, by the id of their record.
	holders map[string]*entry
}

// recallsAfter works out whom to recall once some of the batch's records have been written or refused.
func (b *batch) recallsAfter(records []*record) recalls {
	found := recalls{holders: map[string]*entry{}}
	recallHolder := func(at *spot) {
		if !b.ids[at.entry.id] {
			found.holders[at.entry.id] = at.entry
		}
	}
	released, releasedBy := map[*spot]int{}, map[*spot]string{}
	for _, r := range records {
		if r.claims != nil && r.claims != r.wants {
			released[r.claims]++
			releasedBy[r.claims] = r.id
		}
		switch at := r.wants; {
		case at == nil || at.entry == nil:
		case r.refusal != "" && b.holderStays(at): // It is to be parked too.
			recallHolder(at)
		case r.refusal == "" && at.entry.hasClaim && at.entry.state != gone: // It may be parked for a row that is no longer its concern.
			recallHolder(at)
		}
	}
	for at, count := range released {
		switch remaining := at.claims - count; {
		case remaining == 1:
			found.rivalsOf = append(found.rivalsOf, releasedBy[at])
		case remaining == 0 && at.wanted == 0 && at.entry != nil && at.entry.state == spared:
			recallHolder(at)
		}
	}
	return found
}
