// Package delivery moves data. Batching, retries, checkpoints, parking and leases exist here and nowhere else.
//
// Its one subject is the reader: a cursor over an ordered log, a transform and a target. Each export stream,
// connection and pipeline has one. Start with state.go, which has a reader's states, and then worker.go.
package delivery

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/delivery/task"
)

// Engine runs readers. Any number of servers may have one on the same database.
type Engine struct {
	Planners
	pool   *pgxpool.Pool
	queue  task.Queue
	log    *slog.Logger
	leases *leases

	deliveries, abandonedLoads *task.Dispatcher

	closing      context.Context //nolint:containedctx // It is a signal, and no call's context.
	beginClosing context.CancelFunc
}

// New returns an engine. Nothing is delivered until Run is called and the queue's workers call Serve.
func New(pool *pgxpool.Pool, queue task.Queue, log *slog.Logger) *Engine {
	closing, beginClosing := context.WithCancel(context.Background())
	return &Engine{
		pool: pool, queue: queue, log: log, leases: newLeases(pool), closing: closing, beginClosing: beginClosing,
		deliveries:     task.NewDispatcher("deliveries", pool, queue, findDeliveries),
		abandonedLoads: task.NewDispatcher("abandoned loads", pool, queue, findAbandonedLoads),
	}
}

// execLazily runs one statement in one round trip, and does not wait for the disk. scan may be nil.
func execLazily(ctx context.Context, pool *pgxpool.Pool, scan func(pgx.Row) error, sql string, args ...any) error {
	batch := &pgx.Batch{}
	batch.Queue(database.WithoutFlush)
	statement := batch.Queue(sql, args...)
	if scan != nil {
		statement.QueryRow(scan)
	}
	return pool.SendBatch(ctx, batch).Close()
}
