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

// indexCodes brings record_code up to date with the written records.
func (a *appender) indexCodes(ctx context.Context) error {
	var oldCodes, newCodes []string
	var oldIDs, newIDs []uuid.UUID
	for id, r := range a.after {
		if was := a.stored(id).Codes; !slices.Equal(was, r.Codes) {
			oldCodes, oldIDs = append(oldCodes, was...), append(oldIDs, slices.Repeat([]uuid.UUID{id}, len(was))...)
			newCodes, newIDs = append(newCodes, r.Codes...), append(newIDs, slices.Repeat([]uuid.UUID{id}, len(r.Codes))...)
		}
	}
	if len(oldCodes)+len(newCodes) == 0 {
		return nil
	}
	batch := &pgx.Batch{}
	batch.Queue("delete from record_code where (code, record_id) in (select * from unnest($1::text[], $2::uuid[]))", oldCodes, oldIDs)
	batch.Queue("insert into record_code select * from unnest($1::text[], $2::uuid[])", newCodes, newIDs)
	return fault.Wrap(a.tx.SendBatch(ctx, batch).Close(), "index codes")
}

// indexEdges brings record_edge up to date and tells the far ends. All of a
// transaction's edges change at its first position, so that each of its entries sees them.
func (a *appender) indexEdges(ctx context.Context) error {
	at := a.entries[0].Position
	var added [][]any
	var closed []uuid.UUID
	farEnds := map[field.Code]bool{}
	for id, r := range a.after {
		was := a.stored(id).Edges
		changed, removed := DiffEdges(was, r.Edges)
		for i, edge := range slices.Concat(changed, removed) {
			edgeID := field.EdgeID(r.Code, edge.Type, edge.To)
			farEnds[edge.To] = true
			if _, existed := slices.BinarySearchFunc(was, edge, compareEdges); existed {
				closed = append(closed, edgeID)
			}
			if i < len(changed) {
				added = append(added, []any{[16]byte(edgeID), at, string(edge.To), string(r.Code), edge.Type, edge.Properties})
			}
		}
	}
	if len(farEnds) == 0 {
		return nil
	}
	if _, err := a.tx.Exec(ctx, "update record_edge set removed_at = $1 where id = any($2) and removed_at is null", at, closed); err != nil {
		return fault.Wrap(err, "index edges")
	}
	columns := []string{"id", "added_at", "to_code", "from_code", "type", "properties"}
	if _, err := a.tx.CopyFrom(ctx, pgx.Identifier{"record_edge"}, columns, pgx.CopyFromRows(added)); err != nil {
		return fault.Wrap(err, "index edges")
	}
	return a.touch(ctx, farEnds, at)
}

// touch gives each record that has one of the codes an entry with edges_at: its
// first entry in this transaction or, if it has none, one without a document.
func (a *appender) touch(ctx context.Context, codes map[field.Code]bool, at int64) error {
	ids, err := database.Collect(ctx, a.tx, pgx.RowTo[uuid.UUID],
		"select record_id from record_code where code = any($1)", slices.Collect(maps.Keys(codes)))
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
