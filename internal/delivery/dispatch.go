package delivery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/delivery/task"
)

const (
	// sweepInterval is how often the dispatchers look for work without being woken.
	sweepInterval = time.Second
	// readersPerTarget is how many readers deliver to one target at a time, so
	// that a slow target with many streams cannot take every worker. Pipelines
	// count as having one target, as each holds a connection to Sluice's database.
	readersPerTarget = 4
)

// Wake has the readers with work get a job now, and not at the next sweep. It never blocks.
func (e *Engine) Wake() { e.deliveries.Wake() }

// Run keeps this server's leases valid and hands out jobs until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { e.stayAlive(ctx) })
	loops.Go(func() { e.deliveries.Run(ctx, sweepInterval, e.log) })
	loops.Go(func() { e.abandonedLoads.Run(ctx, sweepInterval, e.log) })
	loops.Wait()
}

// findDeliveries is the task.Finder of the readers that have work and no job, longest waiting
// first. So the number of jobs follows the number of readers, not of writes.
func findDeliveries(ctx context.Context, tx pgx.Tx) ([]task.Task, error) {
	return markQueued(ctx, tx, `id in (
		with candidate as (
			select id, coalesce(target_id, case role when 'pipeline' then role else id end) as target_id, served_at,
				`+isLeased+` or `+isQueued+` as busy
			from reader r where `+isLeased+` or `+isQueued+` or `+isDue+`
		), line as (
			select id, busy, row_number() over (partition by target_id order by busy desc, served_at) as rank from candidate
		)
		select id from reader r where id in (select id from line where not busy and rank <= $1) and not `+isQueued+`
		for no key update skip locked)`, readersPerTarget)
}

// enqueue gives a reader a job, if it has work, in the transaction of the change that has made that work.
func (c *Controls) enqueue(ctx context.Context, tx pgx.Tx, id string) error {
	tasks, err := markQueued(ctx, tx, "id = $1 and "+hasWork, id)
	if err != nil {
		return fmt.Errorf("queue a job for reader %s: %w", id, err)
	}
	return c.queue.Enqueue(ctx, tx, tasks...)
}

// markQueued returns the jobs of the readers that meet a condition.
func markQueued(ctx context.Context, tx pgx.Tx, condition string, args ...any) ([]task.Task, error) {
	return database.Collect(ctx, tx, func(row pgx.CollectableRow) (task.Task, error) {
		due, err := pgx.RowToStructByName[dueReader](row)
		return due.job(), err
	}, "update reader r set queued_at = now() where "+condition+" returning "+dueReaderColumns, args...)
}
