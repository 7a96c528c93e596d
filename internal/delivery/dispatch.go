package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/upkeep"
)

const (
	sweepInterval = time.Second
	// upkeepTimeout frees a sweep or heartbeat from a stalled connection.
	upkeepTimeout = 3 * time.Second
	// readersPerTarget is how many readers deliver to one target at a time, so
	// that a slow target with many streams cannot take every worker. Pipelines
	// count as having one target, as each holds a connection to Sluice's database.
	readersPerTarget = 4
)

// Conditions on a row r of reader.
const (
	isLeased = `coalesce(r.lease_server in (select id from server where heartbeat_at > now() - interval '3 seconds'), false)`
	// A job that has not started in this time is taken to have died with its server. One who waits to borrow the reader counts as a job.
	isQueued = `coalesce(r.queued_at > now() - interval '3 seconds' or r.wanted_at > now() - interval '1 second', false)`
	// logHead is the newest position of a sink's log.
	logHead  = `case when r.log_id is null then (select head from record_log) else (select head from data_log where id = r.log_id) end`
	hasRetry = `exists (select from parked where reader_id = r.id and retry)`
)

// hasWork is the condition that a row r of reader needs a turn.
var hasWork = `case
		when r.role = 'source' then r.sending
		when r.role = 'pipeline' then r.sending and (not r.running or ` + isReleased + ` or ` + hasRetry + ` or exists (
			select from reader_input i where reader_id = r.id and position < (select head from data_log where id = i.log_id and head > floor)))
		when r.target_id is null or r.position is null then false
		when r.next_run_at is not null then r.sending and r.next_run_at <= now()
			or exists (select from export_run where reader_id = r.id and finished_at is null and (manual or r.sending))
		else r.sending and (r.phase <> 'live' or r.next_at is not null or r.reshape or r.doubt is not null or r.position < ` + logHead + ` or ` + hasRetry + `)
		end`

// Wake asks for readers with work to get a job now, rather than at the next
// sweep. It never blocks, and calls in quick succession count as one.
func (e *Engine) Wake() {
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

// Run keeps this server's leases valid and hands out jobs until ctx ends.
func (e *Engine) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { e.stayAlive(ctx) })
	loops.Go(func() { e.repeat(ctx, "dispatch", sweepInterval, e.wake, e.dispatch) })
	loops.Go(func() { e.repeat(ctx, "tidying", sweepInterval, nil, e.dispatchTidying) })
	loops.Wait()
}

func (e *Engine) repeat(ctx context.Context, name string, interval time.Duration, wake <-chan struct{}, work func(context.Context) error) {
	upkeep.Chore{Name: name, Interval: interval, Wake: wake, Timeout: upkeepTimeout, Do: work}.Repeat(ctx, e.log)
}

// dispatch gives a job to each reader that has work and no job, longest waiting
// first. So the number of jobs follows the number of readers, not of writes.
func (e *Engine) dispatch(ctx context.Context) error {
	return pgx.BeginTxFunc(ctx, e.pool, pgx.TxOptions{BeginQuery: "begin; " + withoutFlush}, func(tx pgx.Tx) error {
		tasks, err := database.Collect(ctx, tx, job, `
			with candidate as (
				select id, coalesce(target_id, case role when 'pipeline' then role else id end) as target_id, served_at,
					`+isLeased+` or `+isQueued+` as busy from reader r
				where `+isLeased+` or `+isQueued+` or coalesce(retry_at <= now(), true) and `+hasWork+`
			), line as (
				select id, busy, row_number() over (partition by target_id order by busy desc, served_at) as place from candidate
			)
			update reader set queued_at = now() where id in (
				select id from reader r where id in (select id from line where not busy and place <= $1) and not `+isQueued+`
				for no key update skip locked)
			returning id, role`, readersPerTarget)
		if err != nil || len(tasks) == 0 {
			return err
		}
		return e.queue.Enqueue(ctx, tx, tasks...)
	})
}
