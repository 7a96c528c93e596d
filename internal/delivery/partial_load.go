package delivery

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// An event log cannot take back what a difference load has sent. If another edit cuts that load short, the log has the first records
// under the load's definition, and the rest under the base. The next load reads at the same position, and compares each record with
// the definition under which the log has it.

// partialLoad is a difference load that was cut short. Its JSON form is stored.
type partialLoad struct {
	Definition json.RawMessage `json:"definition"`
	// Through is the position of the last record that it has dealt with.
	Through int64 `json:"through"`
}

// splice is the difference from a partial load up to through, and rest after that. The container has the partial load's columns.
type splice struct {
	Difference
	through int64
	rest    Difference
}

func (s *splice) Snapshot(ctx context.Context, at, after int64, limit int) (Page, error) {
	if after >= s.through {
		return s.rest.Snapshot(ctx, at, after, limit)
	}
	page, err := s.Difference.Snapshot(ctx, at, after, limit)
	if page.Next > s.through {
		page = Page{Items: slices.DeleteFunc(page.Items, func(item Item) bool { return item.Source > s.through }), Next: s.through}
	}
	return page, err
}

// CountSnapshot is an estimate, as each part counts the whole log.
func (s *splice) CountSnapshot(args *database.Args, at int64) string {
	return "greatest(" + s.Difference.CountSnapshot(args, at) + ", " + s.rest.CountSnapshot(args, at) + ")"
}

func (s *splice) IsObscured(ctx context.Context, at int64) (bool, error) {
	obscured, err := s.Difference.IsObscured(ctx, at)
	if obscured || err != nil {
		return obscured, err
	}
	return s.rest.IsObscured(ctx, at)
}

// cutLoadShort puts an event log that is in a difference load before a load again, and notes how far it has come.
// Its writes must be settled. load_after stays, for carryParked.
func (w *worker) cutLoadShort(ctx context.Context, tx pgx.Tx) error {
	if w.difference == nil || w.cursor.Phase != phaseLoad && w.cursor.Phase != phasePublish {
		return nil
	}
	batch := &pgx.Batch{}
	queueAbandon(batch, w.ID)
	partial, through := w.PartialLoads, int64(0)
	// An index shows a load's events only once they are published, and drops those of an abandoned load.
	if w.destination.Spec.Transactional || !w.destination.Spec.CanEmpty() {
		through = w.cursor.LoadAfter
		partial = slices.DeleteFunc(slices.Clone(partial), func(earlier partialLoad) bool { return earlier.Through <= through })
		partial = append(partial, partialLoad{Definition: w.Definition, Through: through})
		batch.Queue("delete from reader_sent where leaves_with = $1", w.Generation)
	}
	batch.Queue("update reader set phase = 'begin', partial_loads = $2, load_after = $3 where id = $1", w.ID, partial, through)
	batch.Queue("delete from reader_step where reader_id = $1", w.ID)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "cut a load short")
}
