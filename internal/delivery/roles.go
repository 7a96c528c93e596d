package delivery

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

// Role says what a reader does. Roles are stored.
type Role string

// The roles.
const (
	// RoleSink delivers one log to a target: an export stream, or a sink connection.
	RoleSink Role = "sink"
	// RoleSource fetches from the outside for as long as it is sending.
	RoleSource Role = "source"
	// RoleReceiver is sent its records: a rest source, or an append or change stream itself.
	RoleReceiver Role = "receiver"
	// RolePipeline follows any number of logs.
	RolePipeline Role = "pipeline"
)

// Define gives a process another definition, and interrupts its job so that it applies at once. Its progress stays.
func (c *Controls) Define(ctx context.Context, tx pgx.Tx, id string, definition json.RawMessage) error {
	_, err := tx.Exec(ctx, "update reader set definition = $2, revision = revision + 1, retry_at = null where id = $1", id, definition)
	return fault.Wrap(err, "store a reader's definition")
}

// Reconsider has a reader take up settings that are not part of its definition, and try again at once if it has failed.
func (c *Controls) Reconsider(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := tx.Exec(ctx, "update reader set revision = revision + 1, retry_at = null where id = $1", id)
	return fault.Wrap(err, "interrupt a reader")
}

// Redirect gives a sink other settings for a container of the same name. It keeps its position, its
// definition unless it is given one, and a run that is due. At a new place it goes on if it finds
// its own checkpoint there, and loads again if it does not.
func (c *Controls) Redirect(ctx context.Context, tx pgx.Tx, id string, a Assignment) error {
	_, err := tx.Exec(ctx, `update reader set target_id = @target, definition = coalesce(@definition, definition), place = @place,
		doubt = case when place <> @place and coalesce(doubt = @start, true) then @moved else doubt end where id = @id`,
		pgx.NamedArgs{"id": id, "target": a.TargetID, "definition": a.Definition, "place": a.Place, "start": doubtStart, "moved": doubtMoved})
	if err != nil {
		return fault.Wrap(err, "redirect a sink")
	}
	return reconnect(ctx, tx, "id", id, a.NextRun)
}

// Interrupt waits for the readers' commits in progress, and makes them read their definitions again. A
// commit locks its reader before the log that it writes, so a change to that log must do so too.
func (c *Controls) Interrupt(ctx context.Context, tx pgx.Tx, ids []string) error {
	_, err := tx.Exec(ctx, "update reader set revision = revision + 1 where id = any($1)", ids)
	return fault.Wrap(err, "interrupt readers")
}

// Reset makes a process start afresh from a state, which may be nil, and from positions by
// log, which tx has pinned against pruning. Its counts and parked records go.
// With neither a state nor positions, it has no position to go on from.
func (c *Controls) Reset(ctx context.Context, tx pgx.Tx, id string, state json.RawMessage, inputs map[string]int64) error {
	batch := &pgx.Batch{}
	batch.Queue(`update reader set state = $2, generation = gen_random_uuid(), revision = revision + 1, running = false,
		ingested = 0, processed = 0, exported = 0, exceptions = 0, retry_at = null, failures = 0, last_error = '' where id = $1`, id, state)
	batch.Queue("delete from parked where reader_id = $1", id)
	batch.Queue("delete from reader_input where reader_id = $1", id)
	for logID, position := range inputs {
		batch.Queue("insert into reader_input values ($1, $2, $3)", id, logID, position)
	}
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "reset a reader")
}

// Follow sets the inputs of a pipeline that has started, as positions by log. It keeps its position in those that it had already.
func (c *Controls) Follow(ctx context.Context, tx pgx.Tx, id string, inputs map[string]int64) error {
	batch := &pgx.Batch{}
	batch.Queue("delete from reader_input where reader_id = $1 and log_id <> all($2)", id, slices.Collect(maps.Keys(inputs)))
	for logID, position := range inputs {
		batch.Queue("insert into reader_input values ($1, $2, $3) on conflict do nothing", id, logID, position)
	}
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "store a pipeline's inputs")
}

// RestartIn is Restart for a sink of an append or change stream, whose log tx has pinned against pruning.
func (c *Controls) RestartIn(ctx context.Context, tx pgx.Tx, id, logID string, a Assignment) error {
	var head int64
	if err := tx.QueryRow(ctx, "update reader r set log_id = $2 where id = $1 returning "+logHead, id, logID).Scan(&head); err != nil {
		return fault.Wrap(err, "attach a sink to its log")
	}
	return c.restartEmpty(ctx, tx, id, a, head)
}

// Detach clears a sink, and frees the log that it has read.
func (c *Controls) Detach(ctx context.Context, tx pgx.Tx, id string) error {
	if err := c.Clear(ctx, tx, id); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "update reader set log_id = null where id = $1", id)
	return fault.Wrap(err, "detach a sink from its log")
}

// Reshape gives a sink a definition whose container has further columns at its end, or wider
// ones. It keeps its position; a load that has not been published starts again.
func (c *Controls) Reshape(ctx context.Context, tx pgx.Tx, id string, definition json.RawMessage) error {
	var loading bool
	var position *int64
	err := tx.QueryRow(ctx, `update reader set definition = $2, reshape = true, revision = revision + 1, retry_at = null
		where id = $1 returning phase <> 'live' and next_run_at is null, position`, id, definition).Scan(&loading, &position)
	if err != nil || !loading || position == nil {
		return fault.Wrap(err, "store a sink's new columns")
	}
	return c.newGeneration(ctx, tx, id, position, fullLoad)
}

// OldestPinIn is the SQL for the lowest position that any reader of a data log goes on after, or null.
// A load reads the entries before the reader's position, so its pin, which pruning must not pass, is the last entry that it has sent.
func OldestPinIn(logID string) string {
	return `least((select min(position) from reader_input where log_id = ` + logID + `),
		(select min(case phase when 'live' then position else load_after end) from reader where log_id = ` + logID + ` and position is not null))`
}

// Rouse gives a pipeline a job although its inputs have nothing new. It counts as behind until that job has run. state may be nil.
func (c *Controls) Rouse(ctx context.Context, tx pgx.Tx, id string, state json.RawMessage) error {
	_, err := tx.Exec(ctx, "update reader set state = coalesce($2, state), running = false, revision = revision + 1 where id = $1", id, state)
	return fault.Wrap(err, "wake a pipeline")
}
