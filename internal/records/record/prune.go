package record

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// pruneStep is how many entries the horizon passes in one transaction.
const pruneStep = 10_000

// Pin returns the head, and keeps the pruner from passing it until tx ends. By
// then tx must have stored the position where Prune's oldestPin finds it.
func Pin(ctx context.Context, tx pgx.Tx) (int64, error) {
	if _, err := tx.Exec(ctx, "select from record_horizon for share"); err != nil {
		return 0, fault.Wrap(err, "pin the record log")
	}
	return Head(ctx, tx)
}

// OldestPin returns the lowest position that anything still reads from, or nil.
type OldestPin func(ctx context.Context, q database.Querier) (*int64, error)

// Prune deletes the versions that were superseded before every pin and more
// than history ago, and returns their number. A deletion stays, so that its
// record's PersistVersion never starts again.
func (s *Store) Prune(ctx context.Context, history time.Duration, oldestPin OldestPin) (pruned int64, err error) {
	for moved := true; moved && err == nil; {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			var from, to int64
			// Pins that are being taken commit before this lock is granted.
			if err := tx.QueryRow(ctx, "select position from record_horizon for update").Scan(&from); err != nil {
				return fault.Wrap(err, "prune the record log")
			}
			pin, err := oldestPin(ctx, tx)
			if err != nil {
				return err
			}
			err = tx.QueryRow(ctx, `select coalesce(max(position), $1) from (
					select position, written_at from record_version where position > $1 order by position limit $2) step
				where position <= coalesce($3, position) and written_at < now() - $4::interval`, from, pruneStep, pin, history).Scan(&to)
			moved = to > from
			if err != nil || !moved {
				return fault.Wrap(err, "prune the record log")
			}
			deleted, err := tx.Exec(ctx, `with
				edges as (delete from record_edge where removed_at <= $2 and held_until <= $2),
				codes as (delete from record_code where removed_at <= $2),
				unlinked as (delete from record_unlinked where position <= $2),
				clock as (delete from record_clock where position >= (select max(position) from record_clock where position <= $1)
					and position < (select max(position) from record_clock where position <= $2)),
				horizon as (update record_horizon set position = $2)
				delete from record_version where position = any(array(
					select case kind when 't' then position else previous end
					from record_version where position > $1 and position <= $2))`, from, to)
			pruned += deleted.RowsAffected()
			return fault.Wrap(err, "prune the record log")
		})
	}
	return pruned, err
}
