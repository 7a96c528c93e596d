package delivery

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// RunState is how far a file run has come: QUEUED, RUNNING, DONE, or CANCELLED if the stream was stopped or edited first.
// A run whose attempt fails stays RUNNING, with an error, and is tried again.
type RunState string

// Run is the writing of one file.
type Run struct {
	ID          int64
	ReaderID    string
	Manual      bool
	State       RunState
	RequestedAt time.Time

	DataTime, StartedAt, FinishedAt *time.Time
	FileName, Location, Error       *string
	Rows, Bytes                     *int64
}

const runColumns = `id, reader_id, manual, state, requested_at, data_time, started_at, finished_at,
	file_name, location, error, row_count, byte_count`

// RequestRun queues a file, also for a reader that is held. If one is queued and has not started, it is that one.
func (c *Controls) RequestRun(ctx context.Context, tx pgx.Tx, id string) (*Run, error) {
	if _, err := tx.Exec(ctx, "update reader set retry_at = null where id = $1", id); err != nil {
		return nil, fault.Wrap(err, "queue a run")
	}
	runs, err := database.Collect(ctx, tx, pgx.RowToAddrOfStructByPos[Run], `
		with waiting as (select * from export_run where reader_id = $1 and manual and finished_at is null and state = 'QUEUED'),
		added as (insert into export_run (reader_id, manual) select $1, true where not exists (select from waiting) returning *)
		select `+runColumns+` from (table waiting union all table added) run`, id)
	if err != nil {
		return nil, fault.Wrap(err, "queue a run")
	}
	return runs[0], c.enqueue(ctx, tx, id)
}

// Runs lists up to limit of a reader's runs with an id below before, newest first.
func (r *Reports) Runs(ctx context.Context, id string, before int64, limit int) ([]*Run, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowToAddrOfStructByPos[Run],
		"select "+runColumns+" from export_run where reader_id = $1 and id < $2 order by id desc limit $3", id, before, limit)
	return found, fault.Wrap(err, "list runs")
}

// RunningFile returns the name of the file that a reader has begun and not finished, or "".
func RunningFile(ctx context.Context, q database.Querier, id string) (name string, err error) {
	err = q.QueryRow(ctx, "select coalesce(min(file_name), '') from export_run where reader_id = $1 and finished_at is null", id).Scan(&name)
	return name, fault.Wrap(err, "read the running file")
}
