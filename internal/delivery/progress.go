package delivery

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/database"
)

// Progress is a reader's state at one moment.
type Progress struct {
	ID string
	// Counts are since the target was last emptied.
	Counts
	Parked int64
	// LastError is why the last attempt failed, or "" if it did not.
	LastError string
	// NextRun is set for a target that takes files.
	NextRun *time.Time
	// LastRun is the id of the last published run, or 0.
	LastRun int64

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

// Head is the log's newest position.
func (p *Progress) Head() int64 { return p.head }

// Reached reports whether everything up to a position is delivered or parked.
func (p *Progress) Reached(position int64) bool {
	// Retries wait for the next file, so they cannot be waited for.
	return p.HasQueue() && !p.Loading() && !p.reloading && (!p.retrying || p.NextRun != nil) && *p.position >= position
}

// Progress returns the state of the readers that exist, by id.
func (e *Engine) Progress(ctx context.Context, q database.Querier, ids ...string) (map[string]*Progress, error) {
	all, err := database.Collect(ctx, q, func(row pgx.CollectableRow) (*Progress, error) {
		var p Progress
		return &p, row.Scan(&p.ID, &p.Ingested, &p.Processed, &p.Exported, &p.Exceptions, &p.Parked, &p.retrying, &p.LastError, &p.NextRun, &p.LastRun, &p.lag, &p.definition, &p.generation,
			&p.phase, &p.position, &p.head, &p.seen, &p.reloading, &p.tallyPosition, &p.tally, &p.loadSize)
	}, `select id, ingested, processed, exported, exceptions, parked.total, parked.retrying, last_error, next_run_at,
			(select coalesce(max(id), 0) from export_run where reader_id = r.id and state = 'DONE'),
			coalesce((select now() - written_at from record_version where position = r.position + 1), '0'),
			definition, generation, phase, position, head, seen, next_at is not null, tally_position, tally, load_total
		from reader r, record_log, lateral (
			select count(*) as total, coalesce(bool_or(retry), false) as retrying from parked where reader_id = r.id and not dismissed) parked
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
		where phase = 'live' and next_at is null and position >= $1 and not exists (select from parked where reader_id = r.id and key = $2)`, position, key)
}
