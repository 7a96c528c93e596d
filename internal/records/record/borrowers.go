package record

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// borrowersSQL lists the records from which a hop leads to any kept version of the record @id, whose codes are @codes.
var borrowersSQL = `select * from (
		select type as edge_type, false as incoming, from_id as record_id
		from unnest(@codes::text[]) wanted (code), lateral (select type, from_id from record_edge where to_code = wanted.code offset 0) edge
		union
		select edge ->> 'type', true, holder.id
		from record_version v, jsonb_array_elements(v.edges) edge, lateral (` + holdersOfEdge + `) holder (id)
		where v.record_id = @id and v.kind <> 't'
	) found where record_id <> @id`

func (t *Traces) borrowerArgs() pgx.NamedArgs {
	return pgx.NamedArgs{"id": t.ID, "codes": slices.AppendSeq([]string{string(t.Code)}, maps.Keys(t.furtherCodes))}
}

// Borrowers returns the Ids of the records that may have borrowed one of the related fields from the traced record.
func (t *Traces) Borrowers(ctx context.Context, tx pgx.Tx, related []field.Field) ([]string, error) {
	var hops []field.Hop
	for _, f := range related {
		hops = append(hops, f.Via.Hop)
	}
	args := t.borrowerArgs()
	args["hops"] = hops
	ids, err := database.Collect(ctx, tx, pgx.RowTo[string], `select distinct record_id::text from (`+borrowersSQL+`) b
		where (edge_type, incoming) in (select edge_type, incoming is true from jsonb_to_recordset(@hops) as hop (edge_type text, incoming boolean))`, args)
	return ids, fault.Wrap(err, "find the records that borrow from another")
}

// markBorrowers has the records that may have borrowed from an erased one sent again. Readers could not find that out
// by themselves, as after the erasure the log reads as if the record had never been.
func (s *Store) markBorrowers(ctx context.Context, tx pgx.Tx, t *Traces) error {
	a, _, err := s.lockLog(ctx, tx)
	if err != nil {
		return err
	}
	a.pushMarker()
	args := t.borrowerArgs()
	args["position"] = a.head
	marked, err := tx.Exec(ctx, "insert into record_unlinked select @position, * from ("+borrowersSQL+") b", args)
	if err != nil || marked.RowsAffected() == 0 {
		return fault.Wrap(err, "mark the records that borrow from an erased one")
	}
	return a.flush(ctx)
}
