package erase

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/verify"
	"github.com/sluice/sluice/internal/records/record"
)

// lookTimeout is how long an erasure waits to learn which targets have the record.
const lookTimeout = 3 * time.Second

// deletion is a pending deletion of a record from one container.
type deletion struct {
	erasedAt time.Time
	connector.Erasure
	erasureID, copyID  int64
	container          connector.Container
	streamID, targetID string
	epoch              int64
	// witnesses are the Ids of the records whose presence shows that there is something to delete.
	witnesses []string
}

func (s *Service) attempt(ctx context.Context, pendingID int64, owed owedEntries) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if owed.sinkID != "" {
		err := s.purger.Resend(ctx, owed.sinkID, owed.after, owed.until)
		if errors.Is(err, delivery.ErrInterrupted) {
			return errors.New("the sink has yet to finish its load, so it must be active")
		}
		return err
	}
	var d deletion
	var kind string
	err := s.pool.QueryRow(ctx, `select e.id, erased_at, c.id, record_id::text, position, edges::text[], container, connector, stream_id, target_id,
			coalesce(lease_epoch, -1), case when copies @> jsonb_build_array(jsonb_build_object('container', c.id, 'edges_only', true))
				then array(select link ->> 'id' from jsonb_array_elements(linked) link) else array[record_id::text] end
		from erasure_pending p join erasure e on e.id = erasure_id join stream_copy c on c.id = copy_id where p.id = $1`, pendingID).
		Scan(&d.erasureID, &d.erasedAt, &d.copyID, &d.Key, &d.Position, &d.Edges, &d.container, &kind, &d.streamID, &d.targetID, &d.epoch, &d.witnesses)
	if err != nil {
		return fault.Wrap(err, "read a pending deletion")
	}
	// A write that began before the erasure may bring the record.
	if err := delivery.Poll(ctx, func() (bool, error) { return s.purger.LeaseOver(ctx, d.streamID, d.epoch) }); err != nil {
		return errors.New("the stream is in the middle of a write")
	}
	if kind != sluicedb.StreamConnector {
		if err := s.deleteFromTarget(ctx, &d); err != nil {
			return err
		}
		return s.forgetErrorsSince(ctx, d.streamID, d.erasedAt)
	}
	return s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		return s.purgeAgain(ctx, tx, d.erasureID, func(p *streamPurge) error {
			err := p.everyExport(ctx)
			p.exports = slices.DeleteFunc(p.exports, func(c *container) bool { return c.id != d.copyID })
			return err
		})
	})
}

func (s *Service) deleteFromTarget(ctx context.Context, d *deletion) error {
	destination, err := s.targets.Open(ctx, d.targetID)
	if err != nil {
		return err
	}
	defer destination.Release()
	destination.Target = connector.For(destination.Target, d.container)
	// If the target cannot tell whether it had the record, assume that it did, once it has taken the deletion.
	found, unsure := holds(ctx, destination.Target, d.container, s.keysOf(d.witnesses...))
	if found {
		if err := s.noteFound(ctx, d); err != nil {
			return err
		}
	}
	keys := s.keysOf(d.Key)
	eraser, ok := destination.Target.(connector.Eraser)
	if !ok {
		// A topic takes a deletion like any change.
		keys, err = s.purger.SentAmong(ctx, s.pool, d.streamID, keys)
		if err != nil || len(keys) == 0 {
			return err
		}
		rows := deletionsOf(d.container, keys, d.Position)
		return delivery.WriteBeside(ctx, destination.Target.(connector.BatchTarget), destination.Spec, d.container, rows)
	}
	for _, key := range keys {
		if err := eraser.Erase(ctx, d.container, connector.Erasure{Key: key, Position: d.Position, Edges: s.keysOf(d.Edges...)}); err != nil {
			return err
		}
	}
	if unsure == nil {
		return nil
	}
	return s.noteFound(ctx, d)
}

func (s *Service) noteFound(ctx context.Context, d *deletion) error {
	_, err := s.pool.Exec(ctx, `update erasure set copies = (
			select jsonb_agg(case when (copy ->> 'container')::bigint = $2 then copy - 'absent' else copy end order by n)
			from jsonb_array_elements(copies) with ordinality listed (copy, n))
		where id = $1`, d.erasureID, d.copyID)
	return fault.Wrap(err, "update an erasure's copies")
}

func deletionsOf(container connector.Container, keys []string, position int64) []connector.Row {
	rows := make([]connector.Row, len(keys))
	for i, key := range keys {
		rows[i] = connector.Erasure{Key: key, Position: position}.Row(container)
	}
	return rows
}

// holds reports whether a container has any of the keys.
func holds(ctx context.Context, target connector.Target, container connector.Container, keys []string) (bool, error) {
	comparer, ok := target.(connector.Comparer)
	if !ok {
		return false, errors.ErrUnsupported
	}
	differences, err := comparer.Compare(ctx, container, deletionsOf(container, keys, 0))
	if errors.Is(err, connector.ErrLost) {
		return false, nil
	}
	return len(differences) > 0, err
}

// holders returns the ids of the containers that have a record now. They are asked before the erasure,
// as a running stream may delete the record before the erasure's own job does. One that does not answer is asked again by that job.
func (s *Service) holders(ctx context.Context, id uuid.UUID) (found []int64, err error) {
	all, err := s.containers(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	versions, err := record.TraceVersions(ctx, s.pool, id, all.see)
	if err != nil || versions.Code == "" {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	byTarget := map[string]containers{}
	for _, c := range all {
		if c.spec.Verifiable && c.outOfReach() == "" && c.mayHold(versions) {
			byTarget[c.targetID] = append(byTarget[c.targetID], c)
		}
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for targetID, some := range byTarget {
		asking.Go(func() {
			destination, err := s.targets.Open(ctx, targetID)
			if err != nil {
				return
			}
			defer destination.Release()
			for _, c := range some {
				if has, _ := holds(ctx, connector.For(destination.Target, c.Container), c.Container, s.keysOf(id.String())); has {
					mu.Lock()
					found = append(found, c.id)
					mu.Unlock()
				}
			}
		})
	}
	asking.Wait()
	return found, nil
}

// withheldError replaces the errors that forgetErrorsSince removes.
const withheldError = "An error has been removed, as the target still had an erased record and may have quoted it."

// forgetErrorsSince removes the errors that a stream has had between an erasure and the deletion from its target.
// A target's error can quote its own copy, such as a staged row, and by then the record's values are no longer known.
func (s *Service) forgetErrorsSince(ctx context.Context, streamID string, erasedAt time.Time) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if err := s.purger.ReplaceErrorsSince(ctx, tx, streamID, erasedAt, withheldError); err != nil {
			return err
		}
		if err := verify.ReplaceErrorsSince(ctx, tx, streamID, erasedAt, withheldError); err != nil {
			return err
		}
		return s.forgetFailedJobs(ctx, tx)
	})
}
