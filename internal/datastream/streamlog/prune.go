package streamlog

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/delivery"
)

const (
	// pruneBatch is how many entries one transaction looks at.
	pruneBatch = 10_000
	// pinLock, "pins" in ASCII, and a log's id make the lock between pinning and pruning, for which no writer waits.
	pinLock = 0x70696e73
)

// Pin returns the position that a new reader goes on after, and keeps the pruner
// away until tx ends. By then tx must have stored the position with its reader.
func (l *Log) Pin(ctx context.Context, tx pgx.Tx, start Start) (int64, error) {
	if _, err := tx.Exec(ctx, "select pg_advisory_xact_lock_shared($1, hashtext($2))", pinLock, l.ID); err != nil || start != Latest {
		return 0, err
	}
	return l.Head(ctx, tx)
}

// PruneAll prunes each log that has something to prune.
func PruneAll(ctx context.Context, pool *pgxpool.Pool) error {
	logs, err := database.Collect(ctx, pool, pgx.RowTo[*Log], "select "+JSON("l.id")+` from data_log l
		where case when `+keepsClearedKeys+` then stripped < floor else exists (select from data_entry where log_id = l.id and position <= l.floor) end
			or (select written_at from data_entry where log_id = l.id and position > l.horizon order by position limit 1) < now() - retention`)
	for _, l := range logs {
		err = errors.Join(err, l.Prune(ctx, pool))
	}
	return err
}

// Prune deletes what was cleared, and what is past its retention and has been
// read by every reader. Of a change stream it keeps each key's last row.
func (l *Log) Prune(ctx context.Context, pool *pgxpool.Pool) (err error) {
	for _, prune := range []func(context.Context, pgx.Tx) (bool, error){l.strip, l.expire} {
		for more := true; more && err == nil; {
			err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
				more, err = prune(ctx, tx)
				return err
			})
		}
	}
	for more := true; more && err == nil; {
		deleted, failure := pool.Exec(ctx, `delete from data_entry where ctid = any(array(
			select ctid from data_entry where log_id = $1 and position <= (select floor from data_log l where id = $1 and not `+keepsClearedKeys+`)
			order by position limit $2))`, l.ID, pruneBatch)
		more, err = deleted.RowsAffected() == pruneBatch, failure
	}
	return err
}

// deleteSuperseded leaves each key that the log $1 has in the positions ($2, $3] with its last row up to there, if it has one.
const deleteSuperseded = `delete from data_entry where ctid = any(array(select e.ctid from (
		select key, max(position) as last from data_entry where log_id = $1 and position > $2 and position <= $3 group by key) touched,
	lateral (select ctid from data_entry where log_id = $1 and key = touched.key and position <= last and (position < last or op = 'd') offset 0) e))`

func (l *Log) lockOutPins(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, "select pg_advisory_xact_lock($1, hashtext($2))", pinLock, l.ID)
	return err
}

// expire moves the horizon past one batch of entries, and reports whether it could.
func (l *Log) expire(ctx context.Context, tx pgx.Tx) (bool, error) {
	if err := l.lockOutPins(ctx, tx); err != nil {
		return false, err
	}
	var from, to int64
	var keyed bool
	err := tx.QueryRow(ctx, `select horizon, schema ? 'primary_key', coalesce((select max(position) from (
				select position, written_at from data_entry where log_id = l.id and position > l.horizon order by position limit $2) batch
			where written_at < now() - l.retention and position <= coalesce(`+delivery.OldestPinIn("l.id")+`, position)), horizon)
		from data_log l where id = $1`, l.ID, pruneBatch).Scan(&from, &keyed, &to)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	if err != nil || to == from {
		return false, fault.Wrap(err, "find expired entries")
	}
	batch := &pgx.Batch{}
	if keyed {
		batch.Queue(deleteSuperseded, l.ID, from, to)
	}
	batch.Queue("update data_log set horizon = greatest(horizon, $2), floor = case when $3 then floor else greatest(floor, $2) end where id = $1", l.ID, to, keyed)
	return true, fault.Wrap(tx.SendBatch(ctx, batch).Close(), "expire entries")
}
