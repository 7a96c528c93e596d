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
	// Exported counts the rows that the target has taken since it was last emptied.
	Exported int64
	Parked   int64
	// LastError is why the last attempt failed, or "" if it did not.
	LastError string
	// NextRun is set for a target that takes files.
	NextRun *time.Time
	// Lag is the age of the oldest log entry that the reader has yet to look at.
	Lag time.Duration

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
		return &p, row.Scan(&p.ID, &p.Exported, &p.Parked, &p.retrying, &p.LastError, &p.NextRun, &p.Lag, &p.definition, &p.generation,
			&p.phase, &p.position, &p.head, &p.seen, &p.reloading, &p.tallyPosition, &p.tally, &p.loadSize)
	}, `select id, exported, parked.total, parked.retrying, last_error, next_run_at,
			coalesce((select now() - written_at from record_version where position = r.position + 1), '0'),
			definition, generation, phase, position, head, seen, next_at is not null, tally_position, tally, load_total
		from reader r, record_log, lateral (
			select count(*) as total, coalesce(bool_or(retry), false) as retrying from parked where reader_id = r.id) parked
		where id = any($1)`, ids)
	byID := make(map[string]*Progress, len(all))
	for _, p := range all {
		byID[p.ID] = p
	}
	return byID, err
}

// Backlog is what a reader has yet to deliver.
type Backlog struct {
	// Items counts what is left of the load and the changes after it.
	Items int64
	// Loaded of LoadSize items are done. Both are 0 unless the reader is loading.
	Loaded, LoadSize int64
}

// Backlog counts exactly. It stores how far it has counted, so asking again costs only what was written since.
func (e *Engine) Backlog(ctx context.Context, p *Progress) (Backlog, error) {
	if !p.HasQueue() || !p.Loading() && *p.position >= p.head {
		return Backlog{}, nil
	}
	feed, err := e.planner.Feed(p.definition)
	if err != nil {
		return Backlog{}, err
	}
	var backlog Backlog
	from, tally := *p.position, p.seen
	if p.Loading() {
		if p.loadSize != nil {
			tally = *p.loadSize
		} else if tally, err = feed.CountSnapshot(ctx, from); err != nil {
			return Backlog{}, err
		}
		backlog.Loaded, backlog.LoadSize = p.seen, tally
	}
	if p.tallyPosition != nil && *p.tallyPosition > from {
		from, tally = *p.tallyPosition, *p.tally
	}
	if from < p.head {
		more, err := feed.CountChanges(ctx, from, p.head)
		if err != nil {
			return Backlog{}, err
		}
		tally += more
	}
	backlog.Items = tally - p.seen
	if from < p.head || p.Loading() && p.loadSize == nil {
		err = e.lazily(ctx, nil, `update reader set tally_position = $3, tally = $4, load_total = $5
			where id = $1 and generation = $2 and coalesce(tally_position <= $3, true)`, p.ID, p.generation, max(from, p.head), tally, backlog.LoadSize)
	}
	return backlog, err
}
