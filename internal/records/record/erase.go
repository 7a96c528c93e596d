package record

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

func (r *Record) isErasure() bool { return r.Code == "" }

// Barred is the fault for a write to an erased record. The message has none of the record's values, as it may be stored.
func Barred(id uuid.UUID) error {
	return fault.Conflict("record %s has been erased, and cannot be written until that is lifted", id)
}

// Erased returns the Ids of the records that cannot be written.
func (s *Store) Erased(ctx context.Context) (ids map[uuid.UUID]bool, err error) {
	err = s.pool.QueryRow(ctx, "select json_object_agg(record_id, true) from erasure").Scan(&ids)
	return ids, fault.Wrap(err, "look up erased records")
}

// barredAmong asks only about records whose newest version is an erasure, so other writes pay nothing.
func barredAmong(ctx context.Context, q database.Querier, newest map[uuid.UUID]*Record) (barred map[uuid.UUID]bool, err error) {
	var ids []uuid.UUID
	for id, r := range newest {
		if r.isErasure() {
			ids = append(ids, id)
		}
	}
	if ids != nil {
		err = q.QueryRow(ctx, "select json_object_agg(record_id, true) from erasure where record_id = any($1)", ids).Scan(&barred)
	}
	return barred, err
}

// Erase takes a record out of the log, with the edges at either end, and returns the new head. It leaves one entry
// of the record: a deletion without values, which only the readers that owners returns will see.
// owners is called once the log is locked and t is complete. The caller wakes the readers after the commit.
func (s *Store) Erase(ctx context.Context, tx pgx.Tx, t *Traces, owners func() []string) (int64, error) {
	if _, _, err := s.lockLog(ctx, tx); err != nil {
		return 0, err
	}
	if err := t.catchUp(ctx, tx); err != nil || t.Code == "" {
		return t.latest.Position, err
	}
	if err := s.markBorrowers(ctx, tx, t); err != nil {
		return 0, err
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(t.linked)), groupSize) {
		if err := s.unlink(ctx, tx, ids, t.Codes); err != nil {
			return 0, err
		}
	}
	// The deletion of an earlier erasure may still be in a queue.
	var earlier []string
	batch := &pgx.Batch{}
	batch.Queue(`with gone as (delete from record_version where record_id = $1 and kind <> 't' returning erased_for)
		select array(select unnest(erased_for) from gone)`, t.ID).QueryRow(func(row pgx.Row) error { return row.Scan(&earlier) })
	batch.Queue("delete from record_version where record_id = $1 and kind = 't'", t.ID)
	batch.Queue(`update record_version set edges = (
		select jsonb_agg(edge order by n) from jsonb_array_elements(edges) with ordinality listed (edge, n) where edge ->> 'to' <> all($2))
		where position = any($1)`, t.mentions, t.Codes)
	batch.Queue("delete from record_edge where id = any($1)", slices.Collect(maps.Keys(t.Edges)))
	batch.Queue("delete from record_code where code = any($2) and record_id = $1", t.ID, slices.Collect(maps.Keys(t.furtherCodes)))
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return 0, fault.Wrap(err, "erase a record's versions")
	}
	return s.appendErasure(ctx, tx, t.latest, append(earlier, owners()...))
}

// HasLostFarRecords reports whether an erasure after a position has removed a record from which the selection may have borrowed there.
func (s *Store) HasLostFarRecords(ctx context.Context, selection Selection, at int64) (lost bool, err error) {
	var edgeTypes []string
	for _, f := range selection.Related() {
		edgeTypes = append(edgeTypes, f.Via.EdgeType)
	}
	if edgeTypes == nil {
		return false, nil
	}
	err = s.pool.QueryRow(ctx, "select exists (select from record_unlinked where position > $1 and edge_type = any($2))", at, edgeTypes).Scan(&lost)
	return lost, fault.Wrap(err, "look for erased far records")
}

// unlink gives those of the records that have edges to the codes a version without them.
func (s *Store) unlink(ctx context.Context, tx pgx.Tx, ids []uuid.UUID, codes []string) error {
	a, _, err := s.lockLog(ctx, tx)
	if err != nil {
		return err
	}
	a.before, err = latest(ctx, tx, ids)
	if err != nil {
		return err
	}
	for id, r := range a.before {
		if next := *r; !r.Deleted {
			next.Edges = slices.DeleteFunc(slices.Clone(r.Edges), func(edge Edge) bool { return slices.Contains(codes, string(edge.To)) })
			a.add(id, r.Code, &next)
		}
	}
	return a.flush(ctx)
}

func (s *Store) appendErasure(ctx context.Context, tx pgx.Tx, last *Record, owners []string) (int64, error) {
	a, _, err := s.lockLog(ctx, tx)
	if err != nil {
		return 0, err
	}
	a.push(entry{Record: &Record{ID: last.ID, Version: last.Version + 1, Deleted: true}, kind: kindDelete})
	position, farEnds := a.head, map[field.Code]bool{}
	for _, edge := range last.Edges {
		farEnds[edge.To] = true
	}
	if err := a.touch(ctx, farEnds, position); err != nil {
		return 0, err
	}
	if err := a.flush(ctx); err != nil {
		return 0, err
	}
	_, err = tx.Exec(ctx, "update record_version set erased_for = $2 where position = $1", position, owners)
	return a.head, fault.Wrap(err, "append an erasure")
}
