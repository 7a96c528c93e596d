package run

import (
	"context"
	"fmt"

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

// writers is how an input's writers stand at one moment.
type writers struct {
	head int64
	// reorder is set if one chooses the order of its records, and areBehind if one has more to write of what it has been given.
	reorder, areBehind bool
}

func (s *step) writersOf(ctx context.Context, logID string) (w writers, err error) {
	err = s.tx.QueryRow(ctx, "select head, exists (select from "+delivery.WritersOf("l.id")+" w where role <> 'receiver'), "+
		delivery.WritersAreBehind("l.id")+" from data_log l where id = $1", logID).Scan(&w.head, &w.reorder, &w.areBehind)
	if err != nil {
		return w, fmt.Errorf("look at the writers of an input: %w", err)
	}
	return w, nil
}

// horizon returns how far to read an input, which is at a position.
func (s *step) horizon(in *plan.Input, w writers, position int64) int64 {
	at := s.state.Unordered[in.Log.ID]
	if at == nil && in.IsTimed() && w.reorder {
		at = &unordered{Seen: "-infinity"}
		if s.state.Unordered == nil {
			s.state.Unordered = map[string]*unordered{}
		}
		s.state.Unordered[in.Log.ID] = at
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
func (s *step) passCut(logID string, position int64) {
	at := s.state.Unordered[logID]
	if at == nil || at.Cut == 0 || position < at.Cut {
		return
	}
	delete(s.state.Unordered, logID)
	if at.Seen != "-infinity" {
		s.state.setLatest(logID, at.Seen)
	}
}
