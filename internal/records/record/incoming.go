package record

import (
	"cmp"
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/records/field"
)

// A record's incoming edges are exported in one piece, which has to fit in memory and in the time for one write.
const (
	MaxIncomingEdges = 500_000
	MaxIncomingBytes = 128 << 20
)

// CheckIncoming refuses an answer of Incoming that is past those limits, and so may be incomplete.
func CheckIncoming(edges []IncomingEdge) error {
	size := 0
	for i := range edges {
		size += edges[i].weight()
	}
	if len(edges) > MaxIncomingEdges || size > MaxIncomingBytes {
		return fault.Limit("a record is exported with at most %d incoming edges, of %d MiB together; export these edges as outgoing ones instead",
			MaxIncomingEdges, MaxIncomingBytes>>20)
	}
	return nil
}

// IncomingEdge is an edge as its far end sees it.
type IncomingEdge struct {
	ID         string
	Type       string
	From, To   field.Code
	AddedAt    int64
	Properties map[string]string
	// Removed is set only among changes.
	Removed bool
}

func (e IncomingEdge) weight() int {
	return len(e.ID) + len(e.Type) + len(e.From) + sizeOfMap(e.Properties) + 3*valueOverhead
}

// IncomingRequest asks for the edges that end at one of a record's codes.
type IncomingRequest struct {
	Codes []string `json:"codes"`
	// At is the position as of which they are wanted.
	At int64 `json:"at"`
	// Changes asks only for those added, changed or removed at that position, which is an Entry.EdgesAt.
	Changes bool `json:"changes"`
}

// An edge whose properties changed is removed and added at one position, and counts as added.
//
// Each code is looked up on its own, so that the index gives its edges in order and a limit ends the reading.
// For removed edges the code is spelt as a range. That keeps the planner, whatever its statistics, from
// choosing the index by code, in which it would pass over all edges of a hub to find the one that went.
const incomingSQL = `
	select r.n - 1, e.id::text, e.type, e.from_code, e.to_code, e.added_at, e.properties, e.removed
	from rows from (jsonb_to_recordset($1) as (codes text[], at bigint, changes boolean)) with ordinality r (codes, at, changes, n),
	lateral (
		select found.* from (select distinct unnest(r.codes)) wanted (code), lateral (
			(select *, false as removed from record_edge
			where not r.changes and to_code = code and added_at <= r.at and (removed_at is null or removed_at > r.at)
			order by added_at, id limit $2)
			union all
			select *, false from record_edge where r.changes and to_code = code and added_at = r.at and removed_at is distinct from r.at
			union all
			select *, true from record_edge gone where r.changes and removed_at = r.at and to_code between code and code
				and not exists (select from record_edge where id = gone.id and added_at = r.at offset 0)
			offset 0
		) found
		order by added_at, id limit $2
	) e
	order by r.n, e.added_at, e.id`

// Incoming answers requests in order, each with at most limit edges (0 for all; see CheckIncoming),
// oldest first. It stops after the request that fills a page, and so may return
// fewer answers than there are requests, but at least one.
func (s *Store) Incoming(ctx context.Context, requests []IncomingRequest, limit int) ([][]IncomingEdge, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	rows, err := s.pool.Query(ctx, incomingSQL, requests, cmp.Or(limit, MaxIncomingEdges+1))
	if err != nil {
		return nil, fault.Wrap(err, "read incoming edges")
	}
	defer rows.Close()
	answers := make([][]IncomingEdge, len(requests))
	for size, began := 0, 0; rows.Next(); {
		index, edge, err := scanIncoming(rows)
		if err != nil {
			return nil, err
		}
		if size >= MaxPageBytes && answers[index] == nil {
			return answers[:index], nil
		}
		if answers[index] == nil {
			began = size
		}
		if size-began > MaxIncomingBytes {
			return answers[:index+1], nil
		}
		answers[index] = append(answers[index], edge)
		size += edge.weight()
	}
	return answers, rows.Err()
}

func scanIncoming(row pgx.Row) (index int, edge IncomingEdge, err error) {
	err = row.Scan(&index, &edge.ID, &edge.Type, &edge.From, &edge.To, &edge.AddedAt, &edge.Properties, &edge.Removed)
	return index, edge, err
}

// EdgeCursor is an incoming edge's position in a list. The zero cursor is before the first.
type EdgeCursor struct {
	AddedAt int64
	ID      uuid.UUID
}

// Cursor returns the edge's position in a list.
func (e IncomingEdge) Cursor() EdgeCursor { return EdgeCursor{e.AddedAt, uuid.MustParse(e.ID)} }

// IncomingNow returns up to limit of the edges that end at one of the codes, after a cursor.
// It ends early if they are large, and then reports whether more follow.
func (s *Store) IncomingNow(ctx context.Context, codes []string, after EdgeCursor, limit int) (_ []IncomingEdge, more bool, err error) {
	return database.CollectUpTo(ctx, s.pool, page.MaxBytes, IncomingEdge.weight, pgx.RowToStructByPos[IncomingEdge], `
		select id::text, type, from_code, to_code, added_at, properties, false
		from (select distinct unnest($1::text[])) wanted (code), lateral (
			select * from record_edge where to_code = code and removed_at is null and (added_at, id) > ($2, $3)
			order by added_at, id limit $4) e
		order by added_at, e.id limit $4`, codes, after.AddedAt, after.ID, limit)
}
