// Package jobs runs Sluice's background work on River. Each kind of job has a file with its worker.
// The workers are thin: those that move data all call the one delivery engine.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/sluice/sluice/internal/delivery/task"
	"github.com/sluice/sluice/migrations"
)

// Delivery has a queue of its own, so that checks of dead targets cannot hold it up.
// So have sources, each of which keeps its worker.
const (
	queueDelivery = "delivery"
	queueSources  = "sources"
	queueUpkeep   = "upkeep"
)

const (
	pruneInterval = 10 * time.Minute
	// loadTimeout allows for one slow statement, such as the one that publishes a large table.
	loadTimeout = 12 * time.Hour
	// fileTimeout allows for a whole file, which one job writes.
	fileTimeout = 12 * time.Hour
)

// Queue is the River client. It implements task.Queue.
type Queue struct {
	client  *river.Client[pgx.Tx]
	workers *river.Workers
}

// NewQueue returns a queue that works no jobs until Start.
func NewQueue(pool *pgxpool.Pool, log *slog.Logger) (*Queue, error) {
	workers := river.NewWorkers()
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Schema:  migrations.Schema,
		Logger:  log,
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			// The default cooldown of 100 ms would be most of the time from a write to its row.
			// Jobs are announced by NOTIFY; polling is for when the listener has gone deaf.
			queueDelivery: {MaxWorkers: 48, FetchPollInterval: 100 * time.Millisecond},
			queueSources:  {MaxWorkers: 1000},
			queueUpkeep:   {MaxWorkers: 16},
		},
		FetchCooldown: time.Millisecond,
		// A dispatcher queues failed work again, so a job is tried once. A failed one keeps its error for an hour.
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(pruneInterval),
			func() (river.JobArgs, *river.InsertOpts) { return task.Prune{}, &river.InsertOpts{Queue: queueUpkeep} },
			&river.PeriodicJobOpts{RunOnStart: true})},
	})
	return &Queue{client: client, workers: workers}, err
}

// Enqueue implements task.Queue. Jobs are never unique: River drops a unique
// job while its twin runs, which would lose a wake-up.
func (q *Queue) Enqueue(ctx context.Context, tx pgx.Tx, tasks ...task.Task) error {
	if len(tasks) == 0 {
		return nil
	}
	jobs := make([]river.InsertManyParams, len(tasks))
	for i, t := range tasks {
		queue := queueUpkeep
		switch t.(type) {
		case task.Deliver, task.Reprocess, task.RunExport, task.ScheduledExport, task.RunPipeline:
			queue = queueDelivery
		case task.RunSource:
			queue = queueSources
		}
		jobs[i] = river.InsertManyParams{Args: t, InsertOpts: &river.InsertOpts{Queue: queue}}
	}
	if _, err := q.client.InsertManyTx(ctx, tx, jobs); err != nil {
		return fmt.Errorf("queue a %s job: %w", tasks[0].Kind(), err)
	}
	return nil
}

// ForgetFailures implements task.Queue.
func (q *Queue) ForgetFailures(ctx context.Context, tx pgx.Tx) error {
	const most = 10_000 // River deletes no more at once.
	for {
		deleted, err := q.client.JobDeleteManyTx(ctx, tx, river.NewJobDeleteManyParams().States(rivertype.JobStateDiscarded).First(most))
		if err != nil {
			return fmt.Errorf("delete the failed jobs: %w", err)
		}
		if len(deleted.Jobs) < most {
			return nil
		}
	}
}

// Start works jobs until Stop.
func (q *Queue) Start(ctx context.Context, services Services) error {
	services.register(q.workers)
	return q.client.Start(context.WithoutCancel(ctx))
}

// Stop lets running jobs finish until ctx ends, and then cancels them.
func (q *Queue) Stop(ctx context.Context) error {
	if q.client.Stop(ctx) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return q.client.StopAndCancel(ctx)
}
