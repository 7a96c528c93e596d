package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// endFrozenWriter ends a session of Sluice's that holds a container's checkpoint and waits for its
// client. No timeout before PostgreSQL 17 ends one that has stalled in the middle of sending rows.
const endFrozenWriter = `
	select pg_terminate_backend(pid) from pg_stat_activity
	where backend_xid = (select xmax from %s where container = $1)
		and usename = session_user and application_name = current_setting('application_name')
		and wait_event = 'ClientRead' and state_change < now() - interval '2 s'`

// transaction sends its statements in as few round trips as their results allow.
type transaction struct {
	conn   *pgx.Conn
	queued *pgx.Batch
	// container names the container whose checkpoint the transaction locks, if any.
	container string
}

// transact commits what work does and queues, unless it fails.
func (t *target) transact(ctx context.Context, work func(*transaction) error) error {
	conn, err := t.pool.Acquire(ctx)
	if err != nil {
		return pgclient.Explain(err, settingURL, settingPassword)
	}
	defer conn.Release() // It closes a connection that is still in a transaction.

	tx := &transaction{conn: conn.Conn(), queued: &pgx.Batch{}}
	tx.queue("begin isolation level read committed")
	// The first timeout frees the locks of a frozen Sluice. The second keeps a waiting Sluice from blocking the readers queued
	// behind it.
	tx.queue("select set_config('idle_in_transaction_session_timeout', '5s', true), set_config('lock_timeout', '5s', true)")
	err = work(tx)
	if err == nil {
		tx.queue("commit")
		err = tx.flush(ctx)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = conn.Exec(ctx, "rollback")
		if serverError(err).Code == codeLockTimeout {
			_, _ = conn.Exec(ctx, t.checkpointSQL(endFrozenWriter), tx.container) // For the next try, which will tell.
		}
	}
	return err
}

func (tx *transaction) queue(sql string, args ...any) *pgx.QueuedQuery {
	return tx.queued.Queue(sql, args...)
}

// flush sends the queued statements and returns the first error, of theirs or of their callbacks.
func (tx *transaction) flush(ctx context.Context) error {
	batch := tx.queued
	if batch.Len() == 0 {
		return nil
	}
	tx.queued = &pgx.Batch{}
	return tx.conn.SendBatch(ctx, batch).Close()
}

// ask sends what is queued, and then a query for one truth value.
func (tx *transaction) ask(ctx context.Context, sql string, args ...any) (answer bool, err error) {
	tx.queue(sql, args...).QueryRow(func(row pgx.Row) error { return row.Scan(&answer) })
	err = tx.flush(ctx)
	return answer, err
}

// exec sends what is queued, and then a statement. It returns the number of rows that this has changed.
func (tx *transaction) exec(ctx context.Context, sql string, args ...any) (changed int64, err error) {
	tx.queue(sql, args...).Exec(func(tag pgconn.CommandTag) error {
		changed = tag.RowsAffected()
		return nil
	})
	err = tx.flush(ctx)
	return changed, err
}

// try does work and sends what it queues. If that fails, all of it is undone and the transaction can go on.
func (tx *transaction) try(ctx context.Context, work func() error) error {
	if _, err := tx.exec(ctx, "savepoint attempt"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		_, err = tx.exec(ctx, "release attempt")
	}
	if err == nil {
		return nil
	}
	tx.queued = &pgx.Batch{}
	if _, undoErr := tx.conn.Exec(ctx, "rollback to attempt; release attempt"); undoErr != nil {
		return fmt.Errorf("undo a statement that failed (%s): %w", err.Error(), undoErr)
	}
	return err
}
