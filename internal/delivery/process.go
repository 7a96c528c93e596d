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

// Process is the work of readers that write to Sluice's own database, where
// output and progress commit together and no step needs announcing.
type Process func(ctx context.Context, turn *Turn) error

// Turn is a process's time with a reader. Its context ends when the reader is changed or taken.
type Turn struct {
	ID         string
	Definition json.RawMessage
	// State is that of the last step that had one, or of the last Reset.
	State json.RawMessage
	// Deadline is when a pipeline should return, so that others get a turn. A source goes on.
	Deadline time.Time

	w *worker
}

// Step is what one transaction of a process has done.
type Step struct {
	// Exceptions is added to the number of Park.
	Counts
	// State replaces the reader's, unless it is nil.
	State json.RawMessage
	// Positions are the new places in those inputs that have moved, by log.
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

// MaxParkingKey is what an index entry holds beside a reader and a position.
const MaxParkingKey = 2600

// ParkingKey makes a text fit for a key. Texts that differ stay apart.
func ParkingKey(text string) string {
	if len(text) <= MaxParkingKey && value.CheckText(text) == nil {
		return text
	}
	return fmt.Sprintf("%.200s… %x", storable(text), sha256.Sum256([]byte(text)))
}

// Fatal marks a process's failure as one that is not tried again until the reader is next changed.
func Fatal(err error) error { return fatalError{err} }

type fatalError struct{ error }

// Input is a pipeline's place in one log.
type Input struct {
	LogID string
	// Position is never below what the log has dropped whole.
	Position, Head int64
	// Read is below Position if records were dropped before they had been read.
	Read int64
}

// Inputs returns the reader's places, by log id.
func (t *Turn) Inputs(ctx context.Context, q database.Querier) ([]Input, error) {
	return database.Collect(ctx, q, pgx.RowToStructByPos[Input], `select log_id, greatest(position, floor), head, position
		from reader_input join data_log on id = log_id where reader_id = $1 order by log_id`, t.ID)
}

// HasParked reports whether the reader may have parked records.
func (t *Turn) HasParked() bool { return t.w.HasParked }

// Retries returns the oldest parked records that a user wants tried again. A step must unpark each, or park it anew.
func (t *Turn) Retries(ctx context.Context, q database.Querier) ([]Parking, error) {
	if !t.w.HasRetries {
		return nil, nil
	}
	return database.Collect(ctx, q, pgx.RowToStructByPos[Parking], `select id, key, position, change, reason, payload, copies from parked
		where reader_id = $1 and retry order by id limit $2`, t.ID, retryRows)
}

// Commit runs work in a transaction that also stores the step, unless the reader
// has been changed or taken. The process must then return the error as it is.
func (t *Turn) Commit(ctx context.Context, work func(pgx.Tx) (Step, error)) error {
	var step Step
	err := t.w.whileOurs(ctx, func(tx pgx.Tx) (err error) {
		if step, err = work(tx); err != nil {
			return err
		}
		return t.w.store(ctx, tx, t.ID, step)
	})
	if err != nil {
		return err
	}
	if t.w.HasParked = t.w.HasParked || len(step.Park) > 0; step.State != nil {
		t.State = step.State
	}
	if step.Exported > 0 {
		t.w.Wake()
	}
	return nil
}

// Receive is Commit for a receiver, which has no turns. It refuses with a conflict unless the reader is sending.
func (e *Engine) Receive(ctx context.Context, id string, work func(pgx.Tx) (Step, error)) error {
	defer e.Wake()
	return pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error {
		sending, err := tx.Exec(ctx, "select from reader where id = $1 and sending for no key update", id)
		if err != nil {
			return err
		}
		if sending.RowsAffected() == 0 {
			return fault.Conflict("the connection is not active; activate it, and send this again")
		}
		step, err := work(tx)
		if err != nil {
			return err
		}
		return e.store(ctx, tx, id, step)
	})
}

func (e *Engine) store(ctx context.Context, tx pgx.Tx, id string, step Step) error {
	batch := &pgx.Batch{}
	batch.Queue(`update reader set state = coalesce($2, state), running = not $3, served_at = now(), retry_at = null, failures = 0, last_error = '',
		catching_up = $4 where id = $1`, id, step.State, step.Unfinished, step.CatchingUp)
	for logID, position := range step.Positions {
		batch.Queue("update reader_input set position = $3 where reader_id = $1 and log_id = $2", id, logID, position)
	}
	if len(step.Unpark)+len(step.UnparkKeys)+len(step.UnparkPositions) > 0 {
		batch.Queue("delete from parked where reader_id = $1 and (id = any($2) or key = any($3) or position = any($4))",
			id, step.Unpark, step.UnparkKeys, step.UnparkPositions)
	}
	if step.Counts != (Counts{}) {
		QueueCounts(batch, id, step.Counts)
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("store the progress of reader %s: %w", id, err)
	}
	parked := make([]parkedRow, len(step.Park))
	for i, p := range step.Park {
		parked[i] = parkedRow{Key: p.Key, Position: p.Position, Change: p.Change, Reason: p.Reason, Payload: p.Payload}
	}
	if err := e.park(ctx, tx, id, parked); err != nil {
		return err
	}
	if step.ParkRows != "" {
		if err := e.parkRows(ctx, tx, id, step.ParkRows); err != nil {
			return err
		}
	}
	if step.Warning == "" {
		return nil
	}
	return e.Note(ctx, tx, id, SeverityWarning, AreaIngestion, step.Warning)
}

func (w *worker) process(ctx context.Context) error {
	turn := &Turn{ID: w.ID, Definition: w.Definition, State: w.State, Deadline: w.deadline, w: w}
	switch w.Role {
	case RolePipeline:
		return w.Pipelines(ctx, turn)
	case RoleSource:
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(w.closing, cancel)()
		if err := w.Sources(ctx, turn); ctx.Err() == nil {
			return err
		}
		return nil
	}
	return fmt.Errorf("a %s has no process", w.Role)
}

// EndSources makes this server's sources return, which they never do by themselves.
func (e *Engine) EndSources() { e.beginClosing() }
