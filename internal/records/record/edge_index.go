package record

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

func (a *appender) stored(id uuid.UUID) *Record {
	if r := a.before[id]; r != nil {
		return r
	}
	return &Record{}
}

// storedEdge is an edge with the Id of the record whose origin code it names, which SQL cannot work out.
type storedEdge struct {
	Edge
	ID uuid.UUID `json:"id"`
}

func storedEdges(edges []Edge) (stored []storedEdge) {
	for _, edge := range edges {
		stored = append(stored, storedEdge{Edge: edge, ID: edge.To.ID()})
	}
	return stored
}

// indexCodes brings record_code up to date with the written records. A code that one has lost stays until it is pruned.
func (a *appender) indexCodes(ctx context.Context) error {
	type holding struct {
		code string
		id   uuid.UUID
	}
	changed := map[holding]bool{}
	for _, e := range a.entries {
		if was := a.stored(e.ID).Codes; !slices.Equal(was, e.Codes) {
			for _, code := range slices.Concat(was, e.Codes) {
				changed[holding{code, e.ID}] = true
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	var codes []string
	var ids []uuid.UUID
	var kept []bool
	for h := range changed {
		codes, ids, kept = append(codes, h.code), append(ids, h.id), append(kept, slices.Contains(a.after[h.id].Codes, h.code))
	}
	_, err := a.tx.Exec(ctx, `insert into record_code (code, record_id, removed_at)
		select code, id, case when not kept then $4::bigint end from unnest($1::text[], $2::uuid[], $3::boolean[]) given (code, id, kept)
		on conflict (code, record_id) do update set removed_at = excluded.removed_at`, codes, ids, kept, a.head)
	return fault.Wrap(err, "index codes")
}

// edgeChanges is what a transaction does to record_edge.
type edgeChanges struct {
	// at is the transaction's first position.
	at    int64
	added [][]any
	// closed are the edges that go, or that get other properties and so a new row. Each has its held_until.
	closed  map[uuid.UUID]int64
	farEnds map[field.Code]bool
	// firsts has the position of each record's first version in the transaction that has any edge.
	firsts map[uuid.UUID]int64
}

var edgeColumns = []string{"id", "added_at", "to_code", "from_code", "from_id", "type", "properties", "removed_at", "held_from", "held_until"}

// indexEdges brings record_edge up to date and tells the far ends. All of a
// transaction's edges change at its first position, so that each of its entries sees them.
func (a *appender) indexEdges(ctx context.Context) error {
	c := edgeChanges{at: a.entries[0].Position, closed: map[uuid.UUID]int64{}, farEnds: map[field.Code]bool{}, firsts: map[uuid.UUID]int64{}}
	for _, e := range slices.Backward(a.entries) {
		if len(e.Edges) > 0 {
			c.firsts[e.ID] = e.Position
		}
	}
	for id, r := range a.after {
		c.compare(a.stored(id).Edges, r)
	}
	a.addFleetingEdges(&c)
	if len(c.added)+len(c.closed) == 0 {
		return nil
	}
	if len(c.closed) > 0 {
		_, err := a.tx.Exec(ctx, `update record_edge set removed_at = $1, held_until = ($3::jsonb -> id::text)::bigint
			where id = any($2) and removed_at is null`, c.at, slices.Collect(maps.Keys(c.closed)), c.closed)
		if err != nil {
			return fault.Wrap(err, "index edges")
		}
	}
	if _, err := a.tx.CopyFrom(ctx, pgx.Identifier{"record_edge"}, edgeColumns, pgx.CopyFromRows(c.added)); err != nil {
		return fault.Wrap(err, "index edges")
	}
	return a.touch(ctx, c.farEnds, c.at)
}

// compare adds the differences between a record's edges before the transaction and those of its last version.
func (c *edgeChanges) compare(was []Edge, last *Record) {
	changed, removed := DiffEdges(was, last.Edges)
	for _, edge := range changed {
		if hasEdge(was, edge) { // The new row takes over where the old one ends.
			c.closed[field.EdgeID(last.Code, edge.Type, edge.To)] = c.firsts[last.ID]
		}
		c.farEnds[edge.To], c.added = true, append(c.added, c.row(last, edge, nil, nil))
	}
	for _, edge := range removed {
		c.farEnds[edge.To], c.closed[field.EdgeID(last.Code, edge.Type, edge.To)] = true, last.Position
	}
}

// addFleetingEdges adds the edges that the transaction has both added and removed. They are never exported, but related fields follow them.
func (a *appender) addFleetingEdges(c *edgeChanges) {
	seen := map[uuid.UUID]bool{}
	for _, e := range a.entries {
		last := a.after[e.ID]
		if last == nil || last == e.Record {
			continue
		}
		for _, edge := range e.Edges {
			id := field.EdgeID(e.Code, edge.Type, edge.To)
			if !seen[id] && !hasEdge(last.Edges, edge) && !hasEdge(a.stored(e.ID).Edges, edge) {
				seen[id], c.added = true, append(c.added, c.row(last, edge, &c.at, &last.Position))
			}
		}
	}
}

func (c *edgeChanges) row(from *Record, edge Edge, removedAt, heldUntil *int64) []any {
	id := field.EdgeID(from.Code, edge.Type, edge.To)
	return []any{[16]byte(id), c.at, string(edge.To), string(from.Code), [16]byte(from.ID), edge.Type, edge.Properties, removedAt, c.firsts[from.ID], heldUntil}
}

func hasEdge(sorted []Edge, edge Edge) bool {
	_, found := slices.BinarySearchFunc(sorted, edge, compareEdges)
	return found
}

// touch gives each record that has one of the codes an entry with edges_at: its
// first entry in this transaction or, if it has none, one without a document.
func (a *appender) touch(ctx context.Context, codes map[field.Code]bool, at int64) error {
	ids, err := database.Collect(ctx, a.tx, pgx.RowTo[uuid.UUID],
		"select record_id from record_code where code = any($1) and removed_at is null", slices.Collect(maps.Keys(codes)))
	if err != nil {
		return fault.Wrap(err, "find the far ends of edges")
	}
	pending := map[uuid.UUID]bool{}
	for _, id := range ids {
		pending[id] = true
	}
	for code := range codes {
		pending[code.ID()] = true
	}
	for i := range a.entries {
		if e := &a.entries[i]; pending[e.ID] {
			e.edgesAt = &at
			delete(pending, e.ID)
		}
	}
	rows, err := a.tx.Query(ctx, `select v.record_id, v.code, v.position, v.version
		from unnest($1::uuid[]) wanted (id), lateral (`+latestVersion+`) v where v.kind = 'p'`,
		slices.SortedFunc(maps.Keys(pending), func(x, y uuid.UUID) int { return bytes.Compare(x[:], y[:]) }))
	if err != nil {
		return fault.Wrap(err, "find the far ends of edges")
	}
	var r Record
	_, err = pgx.ForEachRow(rows, []any{&r.ID, &r.Code, &r.Position, &r.Version}, func() error {
		a.push(entry{Record: new(r), kind: kindTouch, previous: new(r.Position), edgesAt: &at})
		return nil
	})
	return fault.Wrap(err, "find the far ends of edges")
}
