package monitor

import (
	"maps"
	"slices"
	"time"
)

// A row that commits late is still found, until a row with a higher id has been known for lateness, or lateRows such rows are
// known.
const (
	lateness = time.Minute
	lateRows = 1000
)

// tail is a position in a table whose rows may commit out of id order. A row is new if its id is above floor and not yet known.
// floor trails the newest id, so that a row that commits late is still found.
type tail struct {
	floor int64
	since map[int64]time.Time // When each id above the floor became known.
}

// newTail returns the position after a table's newest ids.
func newTail(newest ...int64) *tail {
	t := &tail{since: map[int64]time.Time{}}
	for _, id := range newest {
		t.add(id)
	}
	if len(newest) == lateRows {
		t.floor = slices.Min(newest)
	}
	return t
}

func (t *tail) add(id int64) { t.since[id] = time.Now() }

func (t *tail) has(id int64) bool {
	_, known := t.since[id]
	return known || id <= t.floor
}

func (t *tail) newest() int64 {
	known := t.known()
	return slices.Max(append(known, t.floor))
}

// known raises the floor as far as it may, and returns the ids that are known above it.
func (t *tail) known() []int64 {
	ids := slices.Sorted(maps.Keys(t.since))
	for len(ids) > lateRows || len(ids) > 0 && time.Since(t.since[ids[0]]) > lateness {
		t.floor = max(t.floor, ids[0])
		delete(t.since, ids[0])
		ids = ids[1:]
	}
	return ids
}
