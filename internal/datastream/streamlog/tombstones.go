package streamlog

import (
	"context"

	"github.com/sluice/sluice/internal/base/database"
)

// The key of a delete that a purge has written can be one of the erased values, as when rows are grouped by address.
// Such a tombstone is only for the log's sinks, and goes once they have it.

// NoteTombstones remembers the deletes that the purge has written, except those under a key that tells nothing.
func (p *Purge) NoteTombstones(ctx context.Context, harmlessKeys []string) error {
	after, until := p.Written()
	_, err := p.tx.Exec(ctx, `insert into erasure_tombstone select log_id, position from data_entry
		where log_id = $1 and position > $2 and position <= $3 and op = 'd' and key <> all($4)`, p.ID, after, until, harmlessKeys)
	return err
}

// IsTombstone is the SQL for "this entry, of a relation from Entries, is a tombstone".
func (l *Log) IsTombstone(entry string) string {
	return "(" + entry + ".op = 'd' and exists (select from erasure_tombstone where log_id = " + l.id() + " and position = " + entry + ".position offset 0))"
}

// DropTombstones deletes the tombstones t that no longer meet a condition.
func DropTombstones(ctx context.Context, q database.Querier, isNeeded string) error {
	_, err := q.Exec(ctx, `with spent as (delete from erasure_tombstone t where not `+isNeeded+` returning log_id, position)
		delete from data_entry where ctid = any(array(
			select e.ctid from spent, lateral (select ctid from data_entry where log_id = spent.log_id and position = spent.position offset 0) e))`)
	return err
}
