package task

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/upkeep"
)

// dispatchTimeout frees a dispatcher from a stalled connection.
const dispatchTimeout = 3 * time.Second

// Finder returns a task for each piece of work that is due. It marks that work as queued in tx, so that no other server queues it too.
type Finder func(ctx context.Context, tx pgx.Tx) ([]Task, error)

// Dispatcher turns work that is due into jobs. Every server runs one for each kind of work, so it
// goes on when a server dies. docs/architecture.md says why River's periodic jobs and retries are not used for this.
type Dispatcher struct {
	// Prepare, if set, runs before each search. It may make work due, as a schedule does.
	Prepare func(context.Context) error

	name  string
	pool  *pgxpool.Pool
	queue Queue
	find  Finder
	wake  chan struct{}
}

// NewDispatcher returns a dispatcher. name says in errors what it queues, as in "verifications".
func NewDispatcher(name string, pool *pgxpool.Pool, queue Queue, find Finder) *Dispatcher {
	return &Dispatcher{name: name, pool: pool, queue: queue, find: find, wake: make(chan struct{}, 1)}
}

// Run dispatches at each interval and after each Wake, until ctx ends.
func (d *Dispatcher) Run(ctx context.Context, interval time.Duration, log *slog.Logger) {
	upkeep.Chore{Name: "queueing " + d.name, Interval: interval, Wake: d.wake, Timeout: dispatchTimeout, Do: d.Dispatch}.Repeat(ctx, log)
}

// Wake has Run dispatch now. It never blocks, and calls in quick succession count as one.
func (d *Dispatcher) Wake() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// Dispatch queues what is due. It does not wait for the disk: if a crash loses the jobs, their work is due again.
func (d *Dispatcher) Dispatch(ctx context.Context) error {
	var prepared error
	if d.Prepare != nil {
		prepared = d.Prepare(ctx)
	}
	err := pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{BeginQuery: "begin; " + database.WithoutFlush}, func(tx pgx.Tx) error {
		tasks, err := d.find(ctx, tx)
		if err != nil {
			return fmt.Errorf("find the %s that are due: %w", d.name, err)
		}
		return d.queue.Enqueue(ctx, tx, tasks...)
	})
	return errors.Join(prepared, err)
}

// Query returns a task for each row of a query, whose columns are the task's fields.
func Query[T Task](ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]Task, error) {
	return database.Collect(ctx, tx, func(row pgx.CollectableRow) (Task, error) { return pgx.RowToStructByPos[T](row) }, sql, args...)
}
