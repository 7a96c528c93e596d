package record

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// Unselected returns the Ids whose records the filter did not select at a pinned position, or which did not exist then.
func (s *Store) Unselected(ctx context.Context, selection Selection, at int64, ids []string) ([]string, error) {
	q := &query{Selection: selection}
	sql := fmt.Sprintf("select wanted.id::text from unnest(%s::text[]::uuid[]) wanted (id) where (select %s %s limit 1) is not true",
		q.args.Bind(ids), q.matches("v", literal(at)), versionsUpTo("wanted.id", q.args.Bind(at)))
	found, err := database.Collect(ctx, s.pool, pgx.RowTo[string], sql, q.args...)
	return found, fault.Wrap(err, "find records outside a filter")
}

// LastErasure returns the last entry of the newest erasure past a position, lifted or not, or 0. It has looked as far as head.
func (s *Store) LastErasure(ctx context.Context, after int64) (position, head int64, err error) {
	err = s.pool.QueryRow(ctx, `
		with newest as (select max(position) from record_version where position > $1 and kind = 'd' and code = '')
		select coalesce((select max(position) from record_version where position > (table newest) and edges_at = (table newest)), (table newest), 0), head
		from record_log`, after).Scan(&position, &head)
	return position, head, fault.Wrap(err, "read the last erasure")
}

// InTransit returns the Ids whose rows in a target may rightly differ from the log at position at, since the reader may have
// sent changes up to until. These records have an entry in (at, until]. Or they have a later one for incoming edges that
// exist already, since a transaction's edges all change at its first position.
func (s *Store) InTransit(ctx context.Context, at, until int64, ids []string) ([]string, error) {
	found, err := database.Collect(ctx, s.pool, pgx.RowTo[string], `
		with next as (select written_at from record_version where position > $1 order by position limit 1)
		select distinct record_id::text from record_version
		where position > $1 and (position <= $2 or edges_at <= $1) and record_id = any($3::text[]::uuid[])
			and position <= greatest($2, coalesce(
				(select position from record_version where position > $1 and written_at <> (table next) order by position limit 1),
				(select head from record_log)))`, at, until, ids)
	return found, fault.Wrap(err, "find changed records")
}
