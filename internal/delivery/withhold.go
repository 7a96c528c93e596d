package delivery

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// This file changes what a running export stream hides, as when Sluice finds a masked value in another field.

// RestartWithholding gives a reader that has a queue a new definition and a new load, before anything more goes out under the old one.
// No user has asked for this, so nothing is given up: an event log keeps its queue and its parked events, and a file run is made again.
func (c *Controls) RestartWithholding(ctx context.Context, tx pgx.Tx, id string, a Assignment, eventLog bool) error {
	// With the reader locked, its worker can neither move on nor finish a run.
	var position int64
	var live bool
	if err := tx.QueryRow(ctx, "select position, phase = 'live' from reader where id = $1 for update", id).Scan(&position, &live); err != nil {
		return fault.Wrap(err, "restart a stream that hides more")
	}
	runs, err := database.Collect(ctx, tx, pgx.RowTo[int64], `update export_run set state = 'CANCELLED', finished_at = now()
		where reader_id = $1 and finished_at is null returning id`, id)
	if err != nil {
		return fault.Wrap(err, "restart a stream that hides more")
	}
	if _, err := tx.Exec(ctx, "update parked set outdated = true where reader_id = $1", id); err != nil {
		return fault.Wrap(err, "restart a stream that hides more")
	}
	switch {
	case !eventLog:
		if err := c.SetReplace(ctx, tx, id, true); err != nil {
			return err
		}
		err = c.Restart(ctx, tx, id, a)
	case live && a.NextRun == nil:
		err = c.queueEdit(ctx, tx, id, a, false)
	default:
		err = c.restartAt(ctx, tx, id, a, position)
	}
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update export_run set state = 'QUEUED', run_id = gen_random_uuid(),
		data_time = null, until = null, file_name = null, started_at = null, finished_at = null, error = null where id = any($1)`, runs)
	return fault.Wrap(err, "restart a stream that hides more")
}

// Amend sets a member of a reader's definition, and of its next definition if one waits, without a new load.
// The rows must not depend on that member.
func (c *Controls) Amend(ctx context.Context, tx pgx.Tx, id string, path []string, value []byte) error {
	_, err := tx.Exec(ctx, `update reader set definition = jsonb_set(definition, $2, $3), next_definition = jsonb_set(next_definition, $2, $3),
		revision = revision + 1 where id = $1`, id, path, value)
	return fault.Wrap(err, "amend a reader's definition")
}
