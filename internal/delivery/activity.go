package delivery

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// ActivityRetention is how far back Activity reaches.
const ActivityRetention = 24 * time.Hour

// Counts say how much has passed each stage of a reader. All but Exceptions are
// stored with its cursor, so they stay true across a crash.
type Counts struct {
	// Ingested counts the log entries that were looked at, and Processed those that concerned the reader.
	Ingested, Processed int64
	// Exported counts the rows that the target took.
	Exported int64
	// Exceptions counts parked changes and failed attempts.
	Exceptions int64
}

// QueueCounts adds to a reader's counts, as part of the transaction that has done what they count.
func QueueCounts(batch *pgx.Batch, id string, c Counts) {
	batch.Queue(`with counted as (update reader set ingested = ingested + $2, processed = processed + $3, exported = exported + $4,
			exceptions = exceptions + $5, served_at = now() where id = $1 returning id)
		insert into reader_activity as a (reader_id, ingested, processed, published, exceptions) select id, $2, $3, $4, $5 from counted
		on conflict (reader_id, minute) do update set ingested = a.ingested + $2, processed = a.processed + $3,
			published = a.published + $4, exceptions = a.exceptions + $5`, id, c.Ingested, c.Processed, c.Exported, c.Exceptions)
}

// Activity is what a reader did in a span of time.
type Activity struct {
	Start time.Time
	Counts
}

// Activity returns the spans of a step's length from a time until now, oldest
// first, the empty ones too. step is a whole number of minutes.
func (r *Reports) Activity(ctx context.Context, id string, since time.Time, step time.Duration) ([]Activity, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowToStructByPos[Activity], `
		select start, coalesce(sum(ingested), 0), coalesce(sum(processed), 0), coalesce(sum(published), 0), coalesce(sum(exceptions), 0)
		from generate_series(date_bin($3, $2::timestamptz, 'epoch'), now(), $3::interval) start
		left join reader_activity on reader_id = $1 and date_bin($3, minute, 'epoch') = start
		group by start order by start`, id, since, step)
	return found, fault.Wrap(err, "read a reader's activity")
}
