package delivery

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/database"
)

// KeepingRuns calls restart, and queues again the file runs that it cancels. It is for a restart
// that no user has asked for, which must not cost a scheduled file or fail a Run Export.
func (e *Engine) KeepingRuns(ctx context.Context, tx pgx.Tx, id string, restart func() error) error {
	// With the reader locked, its worker can neither begin nor finish a run.
	if _, err := tx.Exec(ctx, "select from reader where id = $1 for update", id); err != nil {
		return err
	}
	open, err := database.Collect(ctx, tx, pgx.RowTo[int64], "select id from export_run where reader_id = $1 and finished_at is null", id)
	if err != nil {
		return err
	}
	if err := restart(); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update export_run set state = 'QUEUED', run_id = gen_random_uuid(),
		data_time = null, until = null, file_name = null, started_at = null, finished_at = null, error = null where id = any($1)`, open)
	return err
}
