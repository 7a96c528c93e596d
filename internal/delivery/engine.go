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

// core is what Engine, Controls and Reports share.
type core struct {
	Planners
	pool           *pgxpool.Pool
	queue          task.Queue
	abandonedLoads *task.Dispatcher
}

// Engine runs readers, for the job queue's workers. Any number of servers may have one on the same database.
// Everyone else needs only one of its three parts.
type Engine struct {
	*core
	Controls *Controls
	Reports  *Reports
	Purger   *Purger

	log        *slog.Logger
	leases     *leases
	deliveries *task.Dispatcher

	closing      context.Context //nolint:containedctx // It is a signal, and no call's context.
	beginClosing context.CancelFunc
}

// Controls changes readers, for the services that own them. A change runs in the owner's transaction, and commits with the job that it causes.
type Controls struct{ *core }

// Reports tells what readers have done, and changes nothing that they deliver.
type Reports struct{ *core }

// Purger takes an erased record out of readers and their targets.
type Purger struct{ engine *Engine }

// New returns an engine. Nothing is delivered until Run is called and the queue's workers call Serve.
func New(pool *pgxpool.Pool, queue task.Queue, log *slog.Logger) *Engine {
	shared := &core{pool: pool, queue: queue, abandonedLoads: task.NewDispatcher("abandoned loads", pool, queue, findAbandonedLoads)}
	e := &Engine{
		core: shared, Controls: &Controls{shared}, Reports: &Reports{shared},
		log: log, leases: newLeases(pool), deliveries: task.NewDispatcher("deliveries", pool, queue, findDeliveries),
	}
	e.Purger = &Purger{e}
	e.closing, e.beginClosing = context.WithCancel(context.Background())
	return e
}

// execWithoutFlush runs one statement in one round trip, and does not wait for the disk. scan may be nil.
func execWithoutFlush(ctx context.Context, pool *pgxpool.Pool, scan func(pgx.Row) error, sql string, args ...any) error {
	batch := &pgx.Batch{}
	batch.Queue(database.WithoutFlush)
	statement := batch.Queue(sql, args...)
	if scan != nil {
		statement.QueryRow(scan)
	}
	return pool.SendBatch(ctx, batch).Close()
}
