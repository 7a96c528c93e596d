package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/sluice/sluice/internal/delivery/task"
)

// Work is what the jobs call.
type Work struct {
	Drain       func(ctx context.Context, readerID string) error
	Tidy        func(ctx context.Context, generation string) error
	Verify      func(ctx context.Context, verificationID int64) error
	Erase       func(ctx context.Context, pendingIDs []int64) error
	CheckTarget func(ctx context.Context, targetID string) error
	Prune       func(ctx context.Context) error
}

func (w Work) register(workers *river.Workers) {
	// Most drains take moments, but one that writes a file takes as long as the file does.
	add(workers, 12*time.Hour, func(ctx context.Context, t task.Drain) error { return w.Drain(ctx, t.ReaderID) })
	// A source that runs out of time gets the next job at once. Without a limit, the rows of jobs that crashed would stay.
	add(workers, 30*24*time.Hour, func(ctx context.Context, t task.Fetch) error { return w.Drain(ctx, t.ReaderID) })
	add(workers, time.Hour, func(ctx context.Context, t task.Erase) error { return w.Erase(ctx, t.PendingIDs) })
	add(workers, time.Minute, func(ctx context.Context, t task.CheckTarget) error { return w.CheckTarget(ctx, t.TargetID) })
	add(workers, time.Minute, func(ctx context.Context, t task.Tidy) error { return w.Tidy(ctx, t.Generation) })
	add(workers, time.Hour, func(ctx context.Context, t task.Verify) error { return w.Verify(ctx, t.VerificationID) })
	add(workers, pruneInterval, func(ctx context.Context, _ task.Prune) error { return w.Prune(ctx) })
}

type worker[T task.Task] struct {
	river.WorkerDefaults[T]
	timeout time.Duration
	work    func(context.Context, T) error
}

func add[T task.Task](workers *river.Workers, timeout time.Duration, work func(context.Context, T) error) {
	river.AddWorker(workers, &worker[T]{timeout: timeout, work: work})
}

func (w *worker[T]) Timeout(*river.Job[T]) time.Duration { return w.timeout }

func (w *worker[T]) Work(ctx context.Context, job *river.Job[T]) error { return w.work(ctx, job.Args) }
