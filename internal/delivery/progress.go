package delivery

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
)

// Progress is a reader's state at one moment.
type Progress struct {
	ID string
	// Counts are since the target was last emptied.
	Counts
	// Dismissed counts the changes that were given up, and that no later one has made up for.
	Parked, Dismissed int64
	// FoundWrong says that the last verification of this generation left faults in the target.
	FoundWrong bool
	// LastError is why the last attempt failed, or "" if it did not.
	LastError string
	FailedAt  *time.Time
	// State is a process's.
	State json.RawMessage
	// NextRun is set for a target that takes files.
	NextRun *time.Time
	// LastRun is the id of the last published run, or 0. LastAskedRun also counts those that are queued or under way.
	LastRun, LastAskedRun int64

	role                           Role
	logID                          string
	running                        bool
	inputs                         map[string]struct{ Position, Head int64 }
	behind                         int64
	lag                            time.Duration
	definition                     json.RawMessage
	generation                     *uuid.UUID
	phase                          phase
	position                       *int64
	head, seen                     int64
	reloading, retrying            bool
	tallyPosition, tally, loadSize *int64
}

// HasQueue reports whether the reader has a place in the log.
func (p *Progress) HasQueue() bool { return p.position != nil }

// Loading reports whether the reader has yet to complete a load.
func (p *Progress) Loading() bool { return p.HasQueue() && p.phase != phaseLive }

// Begun reports whether anything of the present load may have reached the target.
func (p *Progress) Begun() bool { return p.HasQueue() && p.phase != phaseBegin }

// Incomplete reports whether the reader's target is known to lack rows or to hold stale ones.
func (p *Progress) Incomplete() bool { return p.Parked > 0 || p.Dismissed > 0 || p.FoundWrong }

// Definition returns what the reader has been given to do.
func (p *Progress) Definition() json.RawMessage { return p.definition }

// HasPlace reports whether the reader would go on from somewhere, whatever its role.
func (p *Progress) HasPlace() bool { return p.HasQueue() || p.State != nil || len(p.inputs) > 0 }

// Starting reports whether a reader that is sending has yet to reach its outside system.
func (p *Progress) Starting() bool {
	return p.role == RoleSource && !p.running || p.HasQueue() && !p.Begun() && p.NextRun == nil
}

// CaughtUpWith reports whether a sink or a pipeline has dealt with all that its logs had at an earlier reading.
func (p *Progress) CaughtUpWith(earlier *Progress) bool {
	if p.role == RoleSink {
		return p.Reached(earlier.head) && (p.NextRun == nil || p.LastRun > earlier.LastRun)
	}
	for id, input := range p.inputs {
		if input.Position < earlier.inputs[id].Head {
			return false
		}
	}
	return !p.retrying && !p.Starting() && (p.running || p.role != RolePipeline)
}

// Head is the log's newest position.
func (p *Progress) Head() int64 { return p.head }

// Reached reports whether everything up to a position is delivered or parked.
func (p *Progress) Reached(position int64) bool {
	// Retries wait for the next file, so they cannot be waited for.
	return p.HasQueue() && !p.Loading() && !p.reloading && (!p.retrying || p.NextRun != nil) && *p.position >= position
}

// nextEntryTime is the SQL for when the entry after a row's place in a data log was written.
func nextEntryTime(place string) string {
	return "(select written_at from data_entry where log_id = " + place + ".log_id and position > " + place + ".position order by position limit 1)"
}

// Progress returns the state of the readers that exist, by id.
func (e *Engine) Progress(ctx context.Context, q database.Querier, ids ...string) (map[string]*Progress, error) {
	all, err := database.Collect(ctx, q, func(row pgx.CollectableRow) (*Progress, error) {
		var p Progress
		return &p, row.Scan(&p.ID, &p.Ingested, &p.Processed, &p.Exported, &p.Exceptions, &p.Parked, &p.retrying, &p.LastError, &p.NextRun, &p.LastRun, &p.LastAskedRun, &p.lag, &p.definition, &p.generation,
			&p.phase, &p.position, &p.head, &p.seen, &p.reloading, &p.tallyPosition, &p.tally, &p.loadSize,
			&p.FailedAt, &p.State, &p.role, &p.logID, &p.running, &p.inputs, &p.behind, &p.Dismissed, &p.FoundWrong)
	}, `select id, ingested, processed, exported, exceptions, parked.total, parked.retrying, last_error, next_run_at,
			(select coalesce(max(id), 0) from export_run where reader_id = r.id and state = 'DONE'),
			(select coalesce(max(id), 0) from export_run where reader_id = r.id and state <> 'CANCELLED'),
			coalesce(now() - case when role = 'pipeline' then (select min(`+nextEntryTime("i")+`) from reader_input i where reader_id = r.id)
				when log_id is not null then `+nextEntryTime("r")+`
				else (select written_at from record_version where position = r.position + 1) end, '0'),
			definition, generation, phase, position, `+logHead+`, seen, next_at is not null or (reshape or doubt is not null) and next_run_at is null, tally_position, tally, load_total,
			failed_at, state, role, coalesce(log_id, ''), running and not `+isReleased+`,
			case role when 'pipeline' then (select json_object_agg(log_id, json_build_object('Position', greatest(position, floor), 'Head', head))
				from reader_input join data_log l on l.id = log_id where reader_id = r.id) end,
			coalesce(case role
				when 'pipeline' then (select sum(head - greatest(position, floor)) from reader_input join data_log l on l.id = log_id where reader_id = r.id)
				when 'receiver' then (select head - greatest(coalesce(`+OldestPinIn("l.id")+`, head), floor) from data_log l where l.id = r.id) end, 0)::bigint,
			parked.dismissed, coalesce(wrong_generation = generation, false)
		from reader r, lateral (
			select count(*) filter (where not dismissed) as total, count(*) filter (where dismissed) as dismissed,
				coalesce(bool_or(retry and not dismissed), false) as retrying from parked where reader_id = r.id) parked
		where id = any($1)`, ids)
	byID := make(map[string]*Progress, len(all))
	for _, p := range all {
		byID[p.ID] = p
	}
	return byID, err
}

// ReadersPast returns the readers that have delivered all up to a position, and have nothing of a key parked.
func (e *Engine) ReadersPast(ctx context.Context, position int64, key string) ([]string, error) {
	return database.Collect(ctx, e.pool, pgx.RowTo[string], `select id from reader r
		where log_id is null and phase = 'live' and next_at is null and position >= $1 and not exists (select from parked where reader_id = r.id and key = $2 and (not dismissed or position >= $1))`, position, key)
}
