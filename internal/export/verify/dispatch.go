package verify

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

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
func (s *Service) Run(ctx context.Context) { s.dispatcher.Run(ctx, sweepInterval, s.log) }

// findDue is a task.Finder that gives jobs to the oldest open verification of each stream.
// Those that someone waits for come first, and then the one that has waited longest.
func findDue(ctx context.Context, tx pgx.Tx) ([]task.Task, error) {
	return task.Query[task.Verify](ctx, tx, `with oldest as (
			select distinct on (stream_id) id, manual, next_job_at, claimed_until > now() or queued and next_job_at > now() as busy
			from verification where finished_at is null order by stream_id, id
		), chosen as (
			select id from oldest where not busy and next_job_at <= now() order by manual desc, next_job_at, id
			limit greatest($1 - (select count(*) from oldest where busy), 0))
		update verification set queued = true, next_job_at = now() + $2::interval
		where id in (select id from verification where id in (table chosen) and next_job_at <= now() for no key update skip locked)
		returning id`, maxJobs, claimTime)
}
