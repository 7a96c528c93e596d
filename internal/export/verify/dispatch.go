package verify

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/upkeep"
	"github.com/sluice/sluice/internal/delivery/task"
)

const (
	sweepInterval = time.Second
	// claimTime is how long a job that has died, or has never started, keeps its verification from another.
	claimTime = 3 * time.Second
	// maxJobs bounds what verifications take from delivery, on all servers together.
	maxJobs = 4
)

// Run follows the schedules and hands out jobs until ctx ends.
func (s *Service) Run(ctx context.Context) {
	upkeep.Chore{
		Name: "starting verifications", Interval: sweepInterval, Wake: s.wake, Timeout: claimTime,
		Do: func(ctx context.Context) error { return errors.Join(s.queueDue(ctx), s.dispatch(ctx)) },
	}.Repeat(ctx, s.log)
}

func (s *Service) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// dispatch gives jobs to the oldest open verification of each stream: first to those that someone waits for, and then in turns.
func (s *Service) dispatch(ctx context.Context) error {
	return pgx.BeginFunc(ctx, s.streams.Pool, func(tx pgx.Tx) error {
		tasks, err := database.Collect(ctx, tx, func(row pgx.CollectableRow) (task.Task, error) {
			var t task.Verify
			err := row.Scan(&t.VerificationID)
			return t, err
		}, `with oldest as (
				select distinct on (stream_id) id, manual, next_job_at, claimed_until > now() or queued and next_job_at > now() as busy
				from verification where finished_at is null order by stream_id, id
			), chosen as (
				select id from oldest where not busy and next_job_at <= now() order by manual desc, next_job_at, id
				limit greatest($1 - (select count(*) from oldest where busy), 0))
			update verification set queued = true, next_job_at = now() + $2::interval
			where id in (select id from verification where id in (table chosen) and next_job_at <= now() for no key update skip locked)
			returning id`, maxJobs, claimTime)
		if err != nil || len(tasks) == 0 {
			return err
		}
		return s.queue.Enqueue(ctx, tx, tasks...)
	})
}
