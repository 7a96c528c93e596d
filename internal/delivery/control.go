package delivery

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
)

const (
	pollInterval = 10 * time.Millisecond
	// restTimeout is how long a control waits for a write that has begun.
	restTimeout = 5 * time.Second
)

// Assignment is what a reader delivers, and where.
type Assignment struct {
	// TargetID is "" for a reader that only queues.
	TargetID   string
	Definition json.RawMessage
	// Place identifies the container's location and name. It is nil without a target.
	Place *uuid.UUID
	// NextRun is set if the target takes files.
	NextRun *time.Time
	// OnlyDifference lets a restart send only what differs from the last definition, where that is possible.
	OnlyDifference bool
}

// Add creates a reader without a queue.
func (c *Controls) Add(ctx context.Context, tx pgx.Tx, id string, role Role) error {
	_, err := tx.Exec(ctx, "insert into reader (id, role, generation) values ($1, $2, gen_random_uuid())", id, role)
	return fault.Wrap(err, "add a reader")
}

// Remove deletes a reader with its log and its parked records.
func (c *Controls) Remove(ctx context.Context, tx pgx.Tx, id string) error {
	batch := &pgx.Batch{}
	queueAbandon(batch, id)
	batch.Queue("delete from reader where id = $1", id)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "delete a reader")
}

// Send lets the reader deliver its queue. nextRun is set if its target takes files.
func (c *Controls) Send(ctx context.Context, tx pgx.Tx, id string, nextRun *time.Time) error {
	_, err := tx.Exec(ctx, `update reader set sending = true, running = false, next_run_at = $2, revision = revision + 1,
		retry_at = null, failures = 0, last_error = '' where id = $1`, id, nextRun)
	if err != nil {
		return fault.Wrap(err, "start a reader")
	}
	return c.enqueue(ctx, tx, id)
}

// Hold keeps the reader from delivering, and keeps its queue.
func (c *Controls) Hold(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := tx.Exec(ctx, "update reader set sending = false, revision = revision + 1 where id = $1", id)
	return fault.Wrap(err, "pause a reader")
}

// Reconnect makes a target's readers use its new settings at once. nextRun, if set, reschedules their next file, unless that is already due.
func (c *Controls) Reconnect(ctx context.Context, tx pgx.Tx, targetID string, nextRun *time.Time) error {
	return reconnect(ctx, tx, "target_id", targetID, nextRun)
}

func reconnect(ctx context.Context, tx pgx.Tx, column, id string, nextRun *time.Time) error {
	_, err := tx.Exec(ctx, `update reader set revision = revision + 1, retry_at = null,
		next_run_at = case when next_run_at <= now() then next_run_at else coalesce($2, next_run_at) end
		where `+column+` = $1 and position is not null`, id, nextRun)
	return fault.Wrap(err, "reconnect readers")
}

// AwaitRest waits, for at most restTimeout, until the reader's last write has ended. Call it after Hold or Clear has committed.
func (c *Controls) AwaitRest(ctx context.Context, id string) error {
	deadline := time.Now().Add(restTimeout)
	return Poll(ctx, func() (bool, error) {
		var working bool
		err := c.pool.QueryRow(ctx, "select exists (select from reader r where id = $1 and not sending and "+isLeased+")", id).Scan(&working)
		return !working || time.Now().After(deadline), fault.Wrap(err, "read a reader's lease")
	})
}

// MaxWait is the longest that a user can wait for a reader.
const MaxWait = 24 * time.Hour

// CheckWait refuses a time to wait that is past the limit.
func CheckWait(timeout time.Duration) error {
	if timeout <= 0 || timeout > MaxWait {
		return fault.At(fault.Limit("the time to wait is above 0 and at most %s", MaxWait), "timeout_seconds")
	}
	return nil
}

// Poll calls done, less and less often, until it returns true or an error, or ctx ends.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if finished, err := done(); finished || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pollInterval+time.Since(began)/100, time.Second/4)):
		}
	}
}
