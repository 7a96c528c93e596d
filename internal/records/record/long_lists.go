package record

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/records/field"
)

// It takes a thousand look-ups to find that a list is too long. An import of one customer's invoices would pay that for each
// invoice, and send nothing for it. So a record with many steps is asked about once for a whole span of them.

const (
	// A span of fewer steps is not worth a look of its own. A long one is slow if the list passes its limit within it.
	minSpanSteps = 8
	maxSpanSteps = 100
)

// span is a range of positions, with both ends, in which one record has steps.
type span struct {
	ID    uuid.UUID `json:"id"`
	Since int64     `json:"since"`
	Until int64     `json:"until"`
}

func spansOf(steps []step) (spans []span) {
	byRecord := map[uuid.UUID][]step{}
	for _, one := range steps {
		id := one.ID
		if id == uuid.Nil {
			id = one.Written
		}
		byRecord[id] = append(byRecord[id], one)
	}
	for id, own := range byRecord {
		for run := range slices.Chunk(own, maxSpanSteps) {
			if len(run) >= minSpanSteps {
				spans = append(spans, span{ID: id, Since: run[0].Since, Until: run[len(run)-1].Position})
			}
		}
	}
	return spans
}

// findLongLists notes the spans in which a list is too long throughout.
// It counts only the far records, and the further codes, that do not change within the span.
func (q *query) findLongLists(ctx context.Context, db database.Querier, steps []step) error {
	wanted := lists(q.Related())
	if len(wanted) == 0 {
		return nil
	}
	spans := spansOf(steps)
	if len(spans) == 0 {
		return nil
	}
	q.longLists = map[field.Field]map[string][]span{}
	for _, f := range wanted {
		probe := &query{}
		sql := fmt.Sprintf(`select span.* from jsonb_to_recordset(%s) as span (id uuid, since bigint, until bigint),
			lateral (select code, case when position <= span.since then codes end as codes %s limit 1) near where %s = '%s'`,
			probe.args.Bind(spans), versionsUpTo("span.id", "span.until"), probe.listOf("near", "span.until", f, "far.position <= span.since"), field.TooLong)
		long, err := database.Collect(ctx, db, pgx.RowToStructByPos[span], sql, probe.args...)
		if err != nil {
			return fault.Wrap(err, "look for lists that are too long")
		}
		q.longLists[f] = map[string][]span{}
		for _, found := range long {
			q.longLists[f][found.ID.String()] = append(q.longLists[f][found.ID.String()], found)
		}
	}
	return nil
}

// incomingList is the jsonb of the values that the records with an edge to near have, by their codes. It may be null or field.TooLong.
func (q *query) incomingList(near, at string, f field.Field) string {
	list := q.listOf(near, at, f, "true")
	if len(q.longLists[f]) == 0 {
		return list
	}
	return fmt.Sprintf(`(case when exists (select from jsonb_array_elements(%s::jsonb -> %s.record_id::text) span
		where %s between (span -> 'since')::bigint and (span -> 'until')::bigint) then '%s'::jsonb else %s end)`,
		q.args.Bind(q.longLists[f]), near, at, field.TooLong, list)
}
