package delivery

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/connector"
)

// Parked is a change that could not be delivered.
type Parked struct {
	ID     int64
	Key    string
	Change connector.Change
	Reason string
	// Held events only wait for an earlier event of their record.
	Held     bool
	Retrying bool
	ParkedAt time.Time
	// Payload is the JSON that a process parked, and nil for a sink.
	Payload *string
}

func (p *Parked) size() int {
	if p.Payload == nil {
		return len(p.Reason)
	}
	return len(p.Reason) + len(*p.Payload)
}

// Parked lists up to limit of a reader's parked changes after an id, oldest first.
// It ends early if they are large, and then reports whether more follow.
func (r *Reports) Parked(ctx context.Context, id string, after int64, limit int) (_ []*Parked, more bool, err error) {
	return database.CollectUpTo(ctx, r.pool, page.MaxBytes, (*Parked).size, pgx.RowToAddrOfStructByPos[Parked], `select id, key, change,
			reason || case when copies > 1 then ' (' || copies || ' equal rows)' else '' end, held, retry, parked_at,
			case (select role from reader where id = $1) when 'sink' then null when 'pipeline' then payload ->> 'record' else payload::text end
		from parked where reader_id = $1 and id > $2 and not dismissed order by id limit $3`, id, after, limit)
}

// RetryParked marks the given parked changes for a retry, with the other events of their records.
// nil stands for all. It returns how many it has marked.
func (c *Controls) RetryParked(ctx context.Context, tx pgx.Tx, id string, parkedIDs []int64) (int64, error) {
	return c.changeParked(ctx, tx, id, `with marked as (
			update parked set retry = true where reader_id = $1 and not dismissed
				and ($2::bigint[] is null or key in (select key from parked where reader_id = $1 and id = any($2))) returning 1)
		select count(*) from marked`, parkedIDs)
}

// DismissParked gives up the given parked changes or, with nil, all that are not
// merely held. The events that they held back are sent. It returns how many it gave up.
func (c *Controls) DismissParked(ctx context.Context, tx pgx.Tx, id string, parkedIDs []int64) (int64, error) {
	return c.changeParked(ctx, tx, id, `with chosen as (
			select id, key from parked where reader_id = $1 and not dismissed and coalesce(id = any($2::bigint[]), not held)
		), deleted as (
			delete from parked where id in (select id from chosen) and not has_gaps
		), hidden as (
			update parked set dismissed = true, retry = false, payload = null where id in (select id from chosen) and has_gaps
		), freed as (
			update parked set retry = true
			where reader_id = $1 and not dismissed and key in (select key from chosen) and id not in (select id from chosen))
		select count(*) from chosen`, parkedIDs)
}

func (c *Controls) changeParked(ctx context.Context, tx pgx.Tx, id, sql string, parkedIDs []int64) (count int64, err error) {
	if _, err := tx.Exec(ctx, "update reader set revision = revision + 1, retry_at = null where id = $1", id); err != nil {
		return 0, fault.Wrap(err, "retry or dismiss parked changes")
	}
	// Every attempt at a file must have the same events: one may have been published already.
	writing, err := RunningFile(ctx, tx, id)
	if err != nil {
		return 0, err
	}
	if writing != "" {
		return 0, fault.Conflict("%s is being written; try again when that run is done", writing)
	}
	if err := tx.QueryRow(ctx, sql, id, parkedIDs).Scan(&count); err != nil {
		return 0, fault.Wrap(err, "retry or dismiss parked changes")
	}
	return count, c.enqueue(ctx, tx, id)
}
