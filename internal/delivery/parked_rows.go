package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// NewlyParked is how many records a change has parked, and the first of them.
type NewlyParked struct {
	Count                 int
	FirstKey, FirstReason string
}

// AdjustParked applies a table of changes to the parked rows of a pipeline. The table has the columns of a Parking, ordinal and has_gaps.
// Its column copies is a weight, which is negative for a row that is retracted. A row stays parked while its weights add up to more than zero.
func AdjustParked(ctx context.Context, tx pgx.Tx, id, table string) (parked NewlyParked, err error) {
	err = tx.QueryRow(ctx, `with net as materialized (
			select given.*, old.id as old_id, coalesce(old.copies, 0) + given.total as remaining
			from (select distinct on (key, position) *, sum(copies) over (partition by key, position) as total
				from `+table+` order by key, position, copies desc) given
			left join lateral (select id, copies from parked where reader_id = $1 and key = given.key and position = given.position offset 0) old on true
			where given.total <> 0
		), deleted as (
			delete from parked where id = any(array(select old_id from net where remaining <= 0))
		), stored as (
			insert into parked (reader_id, key, position, change, reason, payload, copies, held, has_gaps)
			select $1, key, position, change, left(reason, $2), payload, remaining, false, has_gaps from net where remaining > 0 order by ordinal
			on conflict (reader_id, key, position) do update set copies = excluded.copies, dismissed = parked.dismissed and excluded.copies < parked.copies,
				payload = case when excluded.copies > parked.copies then excluded.payload else parked.payload end)
		select count(*) over (), key, left(reason, $2) from net where old_id is null and remaining > 0 order by ordinal limit 1`,
		pgx.QueryExecModeExec, id, maxReasonRunes).Scan(&parked.Count, &parked.FirstKey, &parked.FirstReason)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return parked, fmt.Errorf("park the rows that failed: %w", err)
	}
	return parked, nil
}

// parkRows is AdjustParked for a commit, and also counts and logs what it parks.
func parkRows(ctx context.Context, tx pgx.Tx, id, table string) error {
	parked, err := AdjustParked(ctx, tx, id, table)
	if err != nil || parked.Count == 0 {
		return err
	}
	return noteParked(ctx, tx, id, parked)
}

// UnparkWhere deletes those of a process's parked records that meet a condition. Its arguments start at $2.
func UnparkWhere(ctx context.Context, tx pgx.Tx, id, condition string, args ...any) error {
	if _, err := tx.Exec(ctx, "delete from parked where reader_id = $1 and "+condition, append([]any{id}, args...)...); err != nil {
		return fmt.Errorf("unpark records: %w", err)
	}
	return nil
}

// RetryAllParked has a process try all its parked records again in its next job. It queues no job, so it works before the queue has started.
func RetryAllParked(ctx context.Context, tx pgx.Tx, id string) error {
	if _, err := tx.Exec(ctx, "update parked set retry = true where reader_id = $1 and not dismissed", id); err != nil {
		return fmt.Errorf("mark parked records for a retry: %w", err)
	}
	return nil
}
