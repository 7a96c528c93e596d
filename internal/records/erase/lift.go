package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/record"
)

// Lift lets the record with an Id or origin code be written again, and returns its Id. It first tries the pending deletions
// again, and refuses while any remains. Giving one up would leave a copy, and doing it later would delete the new record.
func (s *Service) Lift(ctx context.Context, reference string) (uuid.UUID, error) {
	if err := mayErase(ctx); err != nil {
		return uuid.Nil, err
	}
	id, err := record.ParseID(reference)
	if err != nil {
		return id, fault.At(err, "id")
	}
	erasure, err := find(ctx, s.pool, id)
	if err != nil {
		return id, err
	}
	if erasure == nil {
		return id, fault.At(fault.NotFound("no erased record has the origin code or Id %s", fault.Quote(reference)), "id")
	}
	if err := s.retry(ctx, erasure.ID); err != nil {
		return id, err
	}
	return id, s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		// With these locked, no job can claim one.
		if _, err := tx.Exec(ctx, "select from erasure where id = $1 for update", erasure.ID); err != nil {
			return fault.Wrap(err, "lift an erasure")
		}
		if _, err := tx.Exec(ctx, "select from erasure_pending where erasure_id = $1 for update", erasure.ID); err != nil {
			return fault.Wrap(err, "lift an erasure")
		}
		copies, err := copiesOf(ctx, tx, erasure.ID)
		if err != nil {
			return err
		}
		if err := refusePending(copies); err != nil {
			return fault.At(err, "id")
		}
		if _, err := tx.Exec(ctx, "delete from erasure where id = $1", erasure.ID); err != nil {
			return fault.Wrap(err, "lift an erasure")
		}
		// The report is deleted with the erasure, so the audit log keeps the list of copies that someone must delete by hand.
		var left []map[string]any
		for _, c := range copies {
			if c.State == Unreachable {
				left = append(left, map[string]any{"through": c.Through, "place": c.Place})
			}
		}
		return access.Audit(ctx, tx, resourceOf(id), "lift-erasure", nil, map[string]any{"unreachable": left})
	})
}

func refusePending(copies []Copy) error {
	var places []string
	for _, c := range slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return !c.holdsLift }) {
		places = append(places, fmt.Sprintf("%s, through %s (%s)", c.Place, c.Through, strings.TrimSuffix(c.Reason, ".")))
	}
	if places == nil {
		return nil
	}
	return fault.Conflict("the erasure cannot be lifted while a deletion is pending: %s; mend that, or delete the target or sink, and lift it again",
		strings.Join(places, "; "))
}
