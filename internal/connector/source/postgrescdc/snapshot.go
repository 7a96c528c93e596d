package postgrescdc

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// snapshot says which transactions a query sees. Its ids have the 32 bits that the log has.
type snapshot struct {
	// Next is the first transaction that had not begun.
	Next    uint32   `json:"next"`
	Running []uint32 `json:"running,omitempty"`
}

// sees reports whether a transaction had ended. Ids wrap around, so they are compared by their difference.
func (s snapshot) sees(xid uint32) bool {
	return int32(xid-s.Next) < 0 && !slices.Contains(s.Running, xid)
}

func currentSnapshot(ctx context.Context, conn *pgx.Conn) (s snapshot, err error) {
	err = conn.QueryRow(ctx, `
		select json_build_object('next', pg_snapshot_xmax(s)::text::int8 % (1::int8 << 32),
			'running', array(select xid::text::int8 % (1::int8 << 32) from pg_snapshot_xip(s) xid))
		from pg_current_snapshot() s`).Scan(&s)
	return s, fault.Wrap(err, "read the snapshot")
}

// writersOf returns the open transactions that may have written to a table.
func writersOf(ctx context.Context, conn *pgx.Conn, r relation) ([]uint32, error) {
	oids := []int64{int64(r.OID)}
	for _, l := range r.Leaves {
		oids = append(oids, int64(l.OID))
	}
	rows, _ := conn.Query(ctx, `
		with held as materialized (select * from pg_locks where granted)
		select transactionid::text::int8 from held where locktype = 'transactionid' and mode = 'ExclusiveLock' and virtualtransaction in (
			select virtualtransaction from held where locktype = 'relation' and mode in ('RowExclusiveLock', 'AccessExclusiveLock')
				and database = (select oid from pg_database where datname = current_database()) and relation::int8 = any ($1))`, oids)
	writers, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	return writers, fault.Wrap(err, "list the transactions that write to table "+r.String())
}

// markLog returns a position that follows every commit so far, and which the server will send without waiting for more.
// If some of the log is not yet on disk, it commits an empty message to put it there. It does not wait for a standby.
func markLog(ctx context.Context, conn *pgx.Conn) (pglogrepl.LSN, error) {
	results, err := conn.PgConn().Exec(ctx, `
		set local synchronous_commit = local;
		select case when flushed = pg_current_wal_insert_lsn() then flushed else pg_logical_emit_message(true, 'sluice', ''::text) end
		from pg_current_wal_flush_lsn() flushed`).ReadAll()
	if err != nil {
		return 0, fmt.Errorf("mark the log: %w", err)
	}
	return pglogrepl.ParseLSN(string(results[1].Rows[0][0]))
}

// copied is the snapshot that an append stream's first rows came from.
type copied struct {
	snapshot
	// Mark follows the commits that it saw.
	Mark pglogrepl.LSN `json:"mark"`
}

// has reports whether the rows of a transaction were in the snapshot. c may be nil.
func (c *copied) has(begin *pglogrepl.BeginMessage) bool {
	return c != nil && begin.FinalLSN < c.Mark && c.sees(begin.Xid)
}
