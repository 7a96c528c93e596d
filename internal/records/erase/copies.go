package erase

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
)

// patience is how long Erase waits for targets that have not failed.
const patience = 10 * time.Second

// State is what becomes of a copy.
type State string

// The states.
const (
	Deleted     State = "DELETED"
	Pending     State = "PENDING"
	Unreachable State = "UNREACHABLE"
	Absent      State = "ABSENT"
)

// Copy is a place that has, or may have, an erased record.
type Copy struct {
	// Through names the stream or connection.
	Through, Place string
	State          State
	// Reason is "" for a copy that is deleted or absent.
	Reason string

	// soon marks a pending copy that is worth waiting for. holdsLift marks one that must be deleted before the erasure can be lifted.
	soon, holdsLift bool
}

// storedCopy is a copy as it was found. It has at most one of Unreachable, Container, Sink, Awaits and Defines.
type storedCopy struct {
	Through     string `json:"through"`
	Place       string `json:"place"`
	Unreachable string `json:"unreachable,omitempty"`
	// Container and Sink are those from which the record is deleted, and Awaits is the stream that must get past the erasure.
	Container int64  `json:"container,omitempty"`
	Sink      string `json:"sink,omitempty"`
	Awaits    string `json:"awaits,omitempty"`
	// Borrowers are the keys of the rows in an existing table that may have the record's values, unless there are ManyBorrowers.
	// Such a row stays as it is while its record is parked.
	Borrowers     []string `json:"borrowers,omitempty"`
	ManyBorrowers bool     `json:"many_borrowers,omitempty"`
	// Defines marks a definition that names a value.
	Defines bool `json:"defines,omitempty"`
	// Absent is set until the record has been found there. With EdgesOnly, the container can only have other records' edges to it.
	Absent    bool `json:"absent,omitempty"`
	EdgesOnly bool `json:"edges_only,omitempty"`
}

// summaries are the copies for the audit log.
func summaries(copies []storedCopy) []map[string]any {
	listed := make([]map[string]any, len(copies))
	for i, c := range copies {
		listed[i] = map[string]any{"through": c.Through, "place": c.Place, "reachable": c.Unreachable == "" && !c.Defines}
	}
	return listed
}

// retry tries an erasure's pending deletions now, and returns once none is worth waiting for.
func (s *Service) retry(ctx context.Context, erasureID int64) error {
	if err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.enqueue(ctx, tx, "erasure_id = $1", erasureID) }); err != nil {
		return err
	}
	s.purger.Wake()
	deadline := time.Now().Add(patience)
	return delivery.Poll(ctx, func() (bool, error) {
		if err := s.settle(ctx); err != nil {
			return false, err
		}
		copies, err := copiesOf(ctx, s.pool, erasureID)
		return time.Now().After(deadline) || !slices.ContainsFunc(copies, func(c Copy) bool { return c.soon }), err
	})
}

// standing is what the database says of a stored copy now.
type standing struct {
	Stored storedCopy
	// Pending says that a deletion is waiting. CanBeDone says that the copy can still be reached, and InTurn that only the sink's queue can reach it.
	Pending, CanBeDone, InTurn bool
	Failure                    *string
	// Past says that the awaited stream has got past the erasure, and is nil if it has gone. Moving says that it, or the sink, is sending.
	Past   *bool
	Moving bool
	// BorrowerParked says that a record is parked which may be one of the Borrowers.
	BorrowerParked bool
	// Named says that a definition still names a value.
	Named bool
}

func copiesOf(ctx context.Context, q database.Querier, erasureID int64) ([]Copy, error) {
	// A target's error may name its hosts.
	showsErrors := access.MayReadStreams(ctx) == nil
	found, err := database.Collect(ctx, q, func(row pgx.CollectableRow) (Copy, error) {
		now, err := pgx.RowToStructByName[standing](row)
		return now.copy(showsErrors), err
	}, `select stored, p.id is not null as pending, coalesce(p.can_be_done, false) as can_be_done,
			coalesce(p.retry_at = 'infinity', false) as in_turn, p.last_error as failure,
			case when r.id is not null then r.phase = 'live' and coalesce(r.position >= e.position, false) end as past,
			coalesce(r.sending and r.last_error = '' and r.next_run_at is null, false) as moving, e.named is not null as named,
			stored ?| '{borrowers,many_borrowers}' and exists (select from parked
				where reader_id = r.id and coalesce(stored -> 'borrowers' ? key, true)) as borrower_parked
		from erasure e cross join jsonb_array_elements(e.copies) with ordinality listed (stored, n)
			left join lateral (select p.*, `+canBeDone+` or claimed_until > now() as can_be_done from erasure_pending p
				where erasure_id = e.id and (copy_id = (stored ->> 'container')::bigint or sink_id = stored ->> 'sink')
				order by can_be_done desc, id limit 1) p on true
			left join reader r on r.id = coalesce(stored ->> 'awaits', stored ->> 'sink')
		where e.id = $1 order by n`, erasureID)
	return found, fault.Wrap(err, "read an erasure's copies")
}

func (now standing) copy(showsErrors bool) Copy {
	stored := now.Stored
	c := Copy{Through: stored.Through, Place: stored.Place, State: Deleted, holdsLift: now.Pending && now.CanBeDone}
	switch {
	case stored.Unreachable != "":
		c.State, c.Reason = Unreachable, stored.Unreachable
	case stored.Defines && now.Named:
		c.State, c.Reason = Unreachable, inDefinition
	case c.holdsLift:
		c.State = Pending
		c.Reason, c.soon = now.whyPending(showsErrors)
	case now.InTurn: // The key has gone with the sink.
	case now.Pending && stored.Sink != "":
		c.State, c.Reason = Unreachable, sinkGone
	case now.Pending:
		c.State, c.Reason = Unreachable, targetGone
	case stored.Awaits != "" && now.Past == nil:
		c.State, c.Reason = Unreachable, leftBehind
	case stored.Awaits != "" && !*now.Past:
		c.State, c.Reason, c.soon = Pending, "They go when the stream runs and has caught up.", now.Moving
	case now.BorrowerParked:
		c.State, c.Reason = Pending, "A parked record's row may still have them. Mend what parks it, and retry it."
	case stored.Absent:
		c.State = Absent
	}
	return c
}

func (now standing) whyPending(showsErrors bool) (reason string, soon bool) {
	switch {
	case now.InTurn:
		return "It goes once the sink is active and has sent its Delete event.", now.Moving
	case now.Failure == nil:
		return "The target has not answered yet.", true
	case showsErrors:
		return "Sluice keeps trying. The last attempt failed: " + *now.Failure, false
	}
	return "Sluice keeps trying. The last attempt failed.", false
}
