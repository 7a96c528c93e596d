package delivery

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

// Process is the work of a source or a pipeline. These write to Sluice's own database,
// so their output and their progress commit in one transaction.
type Process func(ctx context.Context, job *Job) error

// Job is one run of a process. Its context ends when the reader is changed, or another worker takes the lease.
type Job struct {
	ID         string
	Definition json.RawMessage
	// State is that of the last result that had one, or of the last Reset.
	State json.RawMessage
	// Deadline is when a pipeline should return, so that other readers get a worker. A source ignores it.
	Deadline time.Time

	w *worker
}

// Result is what one transaction of a process has done.
type Result struct {
	// Counts are added to the reader's. Exceptions need not include the records in Park, which are counted when they are parked.
	Counts
	// State replaces the reader's, unless it is nil.
	State json.RawMessage
	// Positions has the new position in each input that has moved, by log.
	Positions map[string]int64
	// These remove parked records, by id, key or position, before Park adds any.
	Unpark, UnparkPositions []int64
	UnparkKeys              []string
	Park                    []Parking
	// ParkRows, unless empty, is a table for AdjustParked. It is applied last.
	ParkRows string
	// Warning, if any, goes into the reader's log.
	Warning string
	// Unfinished says that a pipeline has work left which its inputs do not show.
	Unfinished bool
	// CatchingUp says that records which exist already will follow, perhaps with earlier times than these. Watermarks wait for them.
	CatchingUp bool
}

// Parking is a record that a process could not take. It replaces one with the same key and position.
type Parking struct {
	// ID is set in what Retries returns.
	ID int64 `json:"-"`
	// Key is shown to users. It has at most MaxParkingKey bytes.
	Key      string           `json:"key"`
	Position int64            `json:"position"`
	Change   connector.Change `json:"change"`
	Reason   string           `json:"reason"`
	// Payload is whatever a retry needs.
	Payload json.RawMessage `json:"payload"`
	// Copies is set in what Retries returns. See AdjustParked.
	Copies int64 `json:"-"`
}

// MaxParkingKey is the longest key, in bytes, that fits into the index of parked records.
const MaxParkingKey = 2600

// ParkingKey makes a text fit for a key. Texts that differ stay apart.
func ParkingKey(text string) string {
	if len(text) <= MaxParkingKey && value.CheckText(text) == nil {
		return text
	}
	return fmt.Sprintf("%.200s… %x", asReason(text), sha256.Sum256([]byte(text)))
}

// Fatal marks a process's failure as one that is not tried again until the reader is next changed.
func Fatal(err error) error { return fatalError{err} }

type fatalError struct{ error }

// Input is a pipeline's position in one log.
type Input struct {
	LogID string
	// Position is where to go on. It skips the records that the log has dropped.
	Position, Head int64
	// Read is below Position if records were dropped before they had been read.
	Read int64
}

// Inputs returns the reader's positions, by log id.
func (j *Job) Inputs(ctx context.Context, q database.Querier) ([]Input, error) {
	found, err := database.Collect(ctx, q, pgx.RowToStructByPos[Input], `select log_id, greatest(position, floor), head, position
		from reader_input join data_log on id = log_id where reader_id = $1 order by log_id`, j.ID)
	return found, fault.Wrap(err, "read a pipeline's positions")
}

// HasParked reports whether the reader may have parked records.
func (j *Job) HasParked() bool { return j.w.HasParked }

// Retries returns the oldest parked records that a user wants tried again. A result must unpark each, or park it anew.
func (j *Job) Retries(ctx context.Context, q database.Querier) ([]Parking, error) {
	if !j.w.HasRetries {
		return nil, nil
	}
	found, err := database.Collect(ctx, q, pgx.RowToStructByPos[Parking], `select id, key, position, change, reason, payload, copies from parked
		where reader_id = $1 and retry order by id limit $2`, j.ID, retryRows)
	return found, fault.Wrap(err, "read the parked records to retry")
}

// Commit runs work in a transaction that also stores the result, unless the reader
// has been changed or taken. The process must then return the error as it is.
func (j *Job) Commit(ctx context.Context, work func(pgx.Tx) (Result, error)) error {
	var result Result
	err := j.w.whileOurs(ctx, func(tx pgx.Tx) (err error) {
		result, err = work(tx)
		if err != nil {
			return err
		}
		return store(ctx, tx, j.ID, result)
	})
	if err != nil {
		return err
	}
	j.w.HasParked = j.w.HasParked || len(result.Park) > 0
	if result.State != nil {
		j.State = result.State
	}
	if result.Exported > 0 {
		j.w.Wake()
	}
	return nil
}

// Receive is Commit for a receiver, which has no jobs. It refuses with a conflict unless the reader is sending.
func (e *Engine) Receive(ctx context.Context, id string, work func(pgx.Tx) (Result, error)) error {
	defer e.Wake()
	return pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error {
		sending, err := tx.Exec(ctx, "select from reader where id = $1 and sending for no key update", id)
		if err != nil {
			return fault.Wrap(err, "lock the reader")
		}
		if sending.RowsAffected() == 0 {
			return fault.Conflict("the connection is not active; activate it, and send this again")
		}
		result, err := work(tx)
		if err != nil {
			return err
		}
		return store(ctx, tx, id, result)
	})
}

func store(ctx context.Context, tx pgx.Tx, id string, result Result) error {
	batch := &pgx.Batch{}
	batch.Queue(`update reader set state = coalesce($2, state), running = not $3, served_at = now(), retry_at = null, failures = 0, last_error = '',
		catching_up = $4 where id = $1`, id, result.State, result.Unfinished, result.CatchingUp)
	for logID, position := range result.Positions {
		batch.Queue("update reader_input set position = $3 where reader_id = $1 and log_id = $2", id, logID, position)
	}
	if len(result.Unpark)+len(result.UnparkKeys)+len(result.UnparkPositions) > 0 {
		batch.Queue("delete from parked where reader_id = $1 and (id = any($2) or key = any($3) or position = any($4))",
			id, result.Unpark, result.UnparkKeys, result.UnparkPositions)
	}
	if result.Counts != (Counts{}) {
		QueueCounts(batch, id, result.Counts)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("store the progress of reader %s: %w", id, err)
	}
	parked := make([]parkedRow, len(result.Park))
	for i, p := range result.Park {
		parked[i] = parkedRow{Key: p.Key, Position: p.Position, Change: p.Change, Reason: p.Reason, Payload: p.Payload}
	}
	if err := park(ctx, tx, id, parked); err != nil {
		return err
	}
	if result.ParkRows != "" {
		if err := parkRows(ctx, tx, id, result.ParkRows); err != nil {
			return err
		}
	}
	if result.Warning == "" {
		return nil
	}
	return Note(ctx, tx, id, SeverityWarning, AreaIngestion, result.Warning)
}

func (w *worker) process(ctx context.Context) error {
	job := &Job{ID: w.ID, Definition: w.Definition, State: w.State, Deadline: w.deadline, w: w}
	switch w.Role {
	case RolePipeline:
		return w.Pipelines(ctx, job)
	case RoleSource:
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(w.closing, cancel)()
		if err := w.Sources(ctx, job); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return fmt.Errorf("a %s has no process", w.Role)
}

// EndSources makes this server's sources return, which they never do by themselves.
func (e *Engine) EndSources() { e.beginClosing() }
