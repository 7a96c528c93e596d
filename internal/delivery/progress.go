package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// Progress is a reader's state at one moment.
type Progress struct {
	ID string
	// Counts are since the target was last emptied.
	Counts
	// Dismissed counts the changes that were given up, and that no later change of the record has replaced.
	Parked, Dismissed int64
	// FoundWrong says that the last verification of this generation found differences that it did not repair.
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

	// Definition is what the reader has been given to do.
	Definition json.RawMessage
	Generation uuid.UUID
	// Head is the newest position of a sink's log.
	Head int64

	progressDetails
}

// progressDetails are the columns that only this package interprets.
type progressDetails struct {
	Role  Role
	LogID string
	// Base is set during a difference load.
	Base         json.RawMessage
	PartialLoads []partialLoad
	Phase        phase
	// QueuedAfter is a sink's position, or nil if it has no queue.
	QueuedAfter *int64
	// Running says that a source or a pipeline has got going, and has no work left that its inputs do not show.
	Running             bool
	Reloading, Retrying bool
	// EditWaits says that an event log has yet to take up an edit.
	EditWaits bool
	// Inputs are a pipeline's, by log.
	Inputs map[string]struct{ Position, Head int64 }
	// Behind counts the entries that a pipeline, or the slowest reader of a stream, has yet to read.
	Behind int64
	Lag    time.Duration
	// These are what Backlogs has counted so far.
	Seen                           int64
	TallyPosition, Tally, LoadSize *int64
}

// HasQueue reports whether the reader has a position in its log.
func (p *Progress) HasQueue() bool { return p.QueuedAfter != nil }

// Position returns how far a sink's target has come once its load is done, or 0 without a queue.
func (p *Progress) Position() int64 {
	if p.QueuedAfter == nil {
		return 0
	}
	return *p.QueuedAfter
}

// Loading reports whether the reader has yet to complete a load.
func (p *Progress) Loading() bool { return p.HasQueue() && p.Phase != phaseLive }

// Begun reports whether anything of the present load may have reached the target.
func (p *Progress) Begun() bool { return p.HasQueue() && p.Phase != phaseBegin }

// Incomplete reports whether the reader's target is known to lack rows or to hold stale ones.
func (p *Progress) Incomplete() bool { return p.Parked > 0 || p.Dismissed > 0 || p.FoundWrong }

// HasPosition reports whether the reader would go on from somewhere, whatever its role.
func (p *Progress) HasPosition() bool { return p.HasQueue() || p.State != nil || len(p.Inputs) > 0 }

// Starting reports whether a reader that is sending has yet to reach its outside system.
func (p *Progress) Starting() bool {
	return p.Role == RoleSource && !p.Running || p.HasQueue() && !p.Begun() && p.NextRun == nil
}

// CaughtUpWith reports whether a sink or a pipeline has dealt with all that its logs had at an earlier reading.
func (p *Progress) CaughtUpWith(earlier *Progress) bool {
	if p.Role == RoleSink {
		return p.Reached(earlier.Head) && (p.NextRun == nil || p.LastRun > earlier.LastRun)
	}
	for id, input := range p.Inputs {
		if input.Position < earlier.Inputs[id].Head {
			return false
		}
	}
	return !p.Retrying && !p.Starting() && (p.Running || p.Role != RolePipeline)
}

// Reached reports whether everything up to a position is delivered or parked.
func (p *Progress) Reached(position int64) bool {
	// Retries wait for the next file, so they cannot be waited for.
	return p.HasQueue() && !p.Loading() && !p.Reloading && (!p.Retrying || p.NextRun != nil) && *p.QueuedAfter >= position
}

// nextEntryTime is the SQL for when the entry after a row's position in a data log was written.
func nextEntryTime(row string) string {
	return "(select written_at from data_entry where log_id = " + row + ".log_id and position > " + row + ".position order by position limit 1)"
}

var progressSQL = `select id, role, coalesce(log_id, '') as log_id, definition, base_definition as base, partial_loads,
		state, last_error, failed_at, next_run_at as next_run,
		running and not ` + writersCaughtUp + ` as running,
		ingested, processed, exported, exceptions, parked.total as parked, parked.dismissed, parked.retrying or ` + hasRecalls + ` as retrying,
		coalesce(wrong_generation = generation, false) as found_wrong,
		coalesce(generation, '00000000-0000-0000-0000-000000000000') as generation, phase, position as queued_after, ` + logHead + ` as head,
		next_at is not null or (reshape or doubt is not null) and next_run_at is null as reloading, next_at is not null as edit_waits,
		seen, tally_position, tally, load_total as load_size,
		(select coalesce(max(id), 0) from export_run where reader_id = r.id and state = 'DONE') as last_run,
		(select coalesce(max(id), 0) from export_run where reader_id = r.id and state <> 'CANCELLED') as last_asked_run,
		coalesce(now() - case
			when role = 'pipeline' then (select min(` + nextEntryTime("i") + `) from reader_input i where reader_id = r.id)
			when log_id is not null then ` + nextEntryTime("r") + `
			else (select written_at from record_version where position = r.position + 1) end, '0') as lag,
		case role when 'pipeline' then (select json_object_agg(log_id, json_build_object('Position', greatest(position, floor), 'Head', head))
			from reader_input join data_log l on l.id = log_id where reader_id = r.id) end as inputs,
		coalesce(case role
			when 'pipeline' then (select sum(head - greatest(position, floor)) from reader_input join data_log l on l.id = log_id where reader_id = r.id)
			when 'receiver' then (select head - greatest(coalesce(` + OldestPinIn("l.id") + `, head), floor) from data_log l where l.id = r.id) end, 0)::bigint as behind
	from reader r, lateral (
		select count(*) filter (where not dismissed) as total, count(*) filter (where dismissed) as dismissed,
			coalesce(bool_or(retry and not dismissed), false) as retrying from parked where reader_id = r.id) parked
	where id = any($1)`

// Progress returns the state of the readers that exist, by id.
func (r *Reports) Progress(ctx context.Context, q database.Querier, ids ...string) (map[string]*Progress, error) {
	rows, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByName[Progress], progressSQL, ids)
	if err != nil {
		return nil, fmt.Errorf("read the progress of readers: %w", err)
	}
	byID := make(map[string]*Progress, len(rows))
	for _, p := range rows {
		byID[p.ID] = p
	}
	return byID, nil
}

// ReadersPast returns the readers that have delivered all up to a position, and have nothing of a key parked.
func (r *Reports) ReadersPast(ctx context.Context, position int64, key string) ([]string, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowTo[string], `select id from reader r
		where log_id is null and phase = 'live' and next_at is null and position >= $1 and not exists (select from parked where reader_id = r.id and key = $2 and (not dismissed or position >= $1))`, position, key)
	return found, fault.Wrap(err, "find the readers that have sent a record")
}
