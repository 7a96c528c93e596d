// Package progress lets a target that takes rows one by one finish a batch over several calls. The engine repeats a failed batch
// from its start. Without this package, a target that is too slow to take a batch in one call would get the same first rows for
// ever.
package progress

import (
	"errors"
	"sync"

	"github.com/sluice/sluice/internal/connector"
)

// Memo remembers which rows were delivered or refused in each stream's last batch, if that batch failed. If it is lost, those
// rows are only sent again. The zero Memo is ready, and safe for concurrent use.
type Memo struct {
	failed sync.Map // From owner to failedBatch.
}

type failedBatch struct {
	destination string
	outcomes    map[rowID]outcome
}

type rowID struct {
	key, eventID string
	position     int64
}

func idOf(row *connector.Row) rowID { return rowID{row.Key, row.EventID, row.Position} }

type outcome struct {
	settled bool
	refusal string
}

// Batch tracks rows by their index. Calls about different rows may be concurrent.
type Batch struct {
	Rows     []connector.Row
	outcomes []outcome
}

// Pending returns the indexes in [from, to) of the rows that are neither delivered nor refused.
func (b *Batch) Pending(from, to int) (indexes []int) {
	for i := from; i < to; i++ {
		if !b.outcomes[i].settled {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Land notes that the target holds a row.
func (b *Batch) Land(index int) { b.outcomes[index] = outcome{settled: true} }

// Refuse notes that the target will not take a row. The reason is not empty.
func (b *Batch) Refuse(index int, reason string) {
	b.outcomes[index] = outcome{settled: true, refusal: reason}
}

// Send calls send, which must deliver or refuse every pending row, or fail. It returns the result for Stage or Write. destination
// must change whenever the rows that were sent earlier are no longer in the target.
func (m *Memo) Send(owner, destination string, rows []connector.Row, send func(*Batch) error) error {
	batch := &Batch{Rows: rows, outcomes: make([]outcome, len(rows))}
	remembered, _ := m.failed.LoadAndDelete(owner)
	if earlier, ok := remembered.(failedBatch); ok && earlier.destination == destination {
		for i := range rows {
			batch.outcomes[i] = earlier.outcomes[idOf(&rows[i])]
		}
	}
	if err := send(batch); err != nil {
		if !errors.Is(err, connector.ErrLost) {
			m.failed.Store(owner, failedBatch{destination, batch.settled()})
		}
		return err
	}
	var refused []connector.Refusal
	for i, outcome := range batch.outcomes {
		if outcome.refusal != "" {
			refused = append(refused, connector.Refusal{Index: i, Reason: outcome.refusal})
		}
	}
	if refused != nil {
		return &connector.RefusedError{Rows: refused}
	}
	return nil
}

func (b *Batch) settled() map[rowID]outcome {
	outcomes := map[rowID]outcome{}
	for i, outcome := range b.outcomes {
		if outcome.settled {
			outcomes[idOf(&b.Rows[i])] = outcome
		}
	}
	return outcomes
}
