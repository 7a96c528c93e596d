package run

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/pipeline/plan"
	"github.com/sluice/sluice/internal/delivery"
)

// A REST source stores records in the order in which they were sent. Every other writer has an order of Sluice's choosing:
// a pipeline takes a batch of one input and then of the next, and a source does so with partitions or with a table's keys.
// No record may be late for that. So the watermark of such a stream moves only at a cut, which is
// a position at which its writers had caught up, and only once all records before the cut have been applied.

// unordered is the watermark's progress in such a stream.
type unordered struct {
	// Seen is the greatest event time so far, which the watermark takes up at the next cut.
	Seen string `json:"seen"`
	// Cut is the position of the next cut, or 0.
	Cut int64 `json:"cut,omitempty"`
}

// writers describes the writers of an input at one moment.
type writers struct {
	head int64
	// reorder is set if a writer chooses the order of its records. areBehind is set if one has a backlog.
	reorder, areBehind bool
}

func (c *commit) writersOf(ctx context.Context, logID string) (w writers, err error) {
	err = c.tx.QueryRow(ctx, "select head, exists (select from "+delivery.WritersOf("l.id")+" w where role <> 'receiver'), "+
		delivery.WritersAreBehind("l.id")+" from data_log l where id = $1", logID).Scan(&w.head, &w.reorder, &w.areBehind)
	return w, fault.Wrap(err, "look at the writers of an input")
}

// horizon returns the position up to which to read an input. That is its next cut, or else its head.
func (c *commit) horizon(in *plan.Input, w writers, position int64) int64 {
	at := c.state.Unordered[in.Log.ID]
	if at == nil && in.Timed && w.reorder {
		at = &unordered{Seen: "-infinity"}
		if c.state.Unordered == nil {
			c.state.Unordered = map[string]*unordered{}
		}
		c.state.Unordered[in.Log.ID] = at
	}
	if at == nil {
		return w.head
	}
	if at.Cut == 0 && !w.areBehind {
		at.Cut = w.head
	}
	if at.Cut == 0 {
		return w.head
	}
	return max(at.Cut, position)
}

// passCut moves an input's watermark if a position is at its cut.
func (c *commit) passCut(logID string, position int64) {
	at := c.state.Unordered[logID]
	if at == nil || at.Cut == 0 || position < at.Cut {
		return
	}
	delete(c.state.Unordered, logID)
	if at.Seen != "-infinity" {
		c.state.setLatest(logID, at.Seen)
	}
}
