package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
)

// Forgotten is a record that is being erased.
type Forgotten struct {
	// Keys are the Ids under which it is exported, and Edges those of its edges.
	Keys, Edges []string
	// Codes are those by which edges name it, the origin code first.
	Codes []string
	// Writers are the sinks that make golden records such as this one. They may have parked it under Key, the last part of its origin code.
	Writers []string
	Key     string
	// Redact takes its values out of a message.
	Redact func(string) string
}

// stopReading makes the workers of the sinks that meet a condition drop what they have read. A new revision does not
// stop a worker that writes a file, so that one loses its lease. The backlogs are counted again, as they may include the record.
const stopReading = `update reader set revision = revision + 1, tally_position = null, tally = null, load_total = null,
	lease_epoch = lease_epoch + (next_run_at is not null)::int, lease_server = case when next_run_at is null then lease_server end where `

// Wake has the streams send an erasure's deletions now.
func (u *Purger) Wake() { u.engine.Wake() }

// StopReading stops a sink before it parks anything or begins another write. Call it when entries of its log have been removed.
func (u *Purger) StopReading(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := tx.Exec(ctx, stopReading+"id = $1", id)
	return fault.Wrap(err, "interrupt a sink")
}

// SentAmong returns those of the keys that a reader has sent to a container which cannot be emptied, and has not deleted.
func (u *Purger) SentAmong(ctx context.Context, q database.Querier, id string, keys []string) ([]string, error) {
	found, err := database.Collect(ctx, q, pgx.RowTo[string], "select distinct key from reader_sent where reader_id = $1 and key = any($2)", id, keys)
	return found, fault.Wrap(err, "look up sent keys")
}

// Forget takes a record out of all that readers keep: parked changes, logs and errors. It has every
// worker that may have read the record stop before it parks anything or begins another write.
func (u *Purger) Forget(ctx context.Context, tx pgx.Tx, f Forgotten) error {
	// When the store refuses a write, its message starts this way. It may quote values that were never stored, which Redact does not know.
	refusal := fmt.Sprintf("record %s:", f.Codes[0])
	batch := &pgx.Batch{}
	batch.Queue(stopReading+"log_id is null and position is not null or id = any($1)", f.Writers)
	batch.Queue("delete from parked where key = any($1) or reader_id = any($2) and (key = $3 or strpos(reason, $4) > 0)", f.Keys, f.Writers, f.Key, refusal)
	batch.Queue("update reader_sent set code = null, entity_type = null where key = any($1)", f.Keys)
	for _, key := range f.Keys {
		batch.Queue("update reader_log set message = $3 where severity <> 'INFO' and (strpos(message, $1) > 0 or strpos(message, $2) > 0)",
			key, refusal, fmt.Sprintf("This line was about record %s, which has been erased.", key))
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fault.Wrap(err, "erase a record from readers")
	}
	for _, messages := range []database.Column{
		{Table: "reader_log", Name: "message", Where: "severity <> 'INFO' and strpos(message, 'which has been erased') = 0"},
		{Table: "parked", Name: "reason", Where: "true"},
		{Table: "reader", Name: "last_error", Where: "last_error <> ''"},
		{Table: "export_run", Name: "error", Where: "error is not null"},
	} {
		if err := messages.RewriteTexts(ctx, tx, f.Redact); err != nil {
			return err
		}
	}
	return unlinkParked(ctx, tx, f.Codes, f.Edges)
}

// ReplaceErrorsSince replaces the failures that a reader has had since a time. A reader that is failing tries again at once.
func (u *Purger) ReplaceErrorsSince(ctx context.Context, tx pgx.Tx, id string, since time.Time, text string) error {
	args := pgx.NamedArgs{"id": id, "since": since, "text": text}
	batch := &pgx.Batch{}
	// The new revision keeps a job that is failing just now from recording its error.
	batch.Queue(`update reader set revision = revision + 1, retry_at = null,
		last_error = case when last_error <> '' and failed_at >= @since then @text else last_error end where id = @id`, args)
	batch.Queue("update reader_log set message = @text where reader_id = @id and severity = 'ERROR' and area <> 'INGESTION' and logged_at >= @since", args)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "replace a reader's errors")
}

// RedactDefinitions takes an erased record's values out of the definitions that are no longer in use: those of
// export streams that have no queue, those of abandoned loads, and the bases of difference loads.
func RedactDefinitions(ctx context.Context, tx pgx.Tx, values []string) error {
	batch := &pgx.Batch{}
	batch.Queue("update reader set definition = null where log_id is null and position is null and role = 'sink' and "+catalog.Mentions("definition"), values)
	// A difference load cannot go on without its base, so a full load takes its place.
	batch.Queue("update reader set base_definition = '{}', partial_loads = null, revision = revision + 1 where "+
		catalog.Mentions("base_definition")+" or "+catalog.Mentions("partial_loads"), values)
	// An abandoned load's definition is compiled again, which would fail with "[erased]" in place of a number.
	// So its rules are removed instead. Dropping its staging copy takes only the name and the owner.
	batch.Queue(`update abandoned_load set definition = definition - 'filter' - 'actions' #- '{export,mappings}' #- '{export,omit}'
		where log_id is null and `+catalog.Mentions("definition"), values)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "redact readers' definitions")
}

// RewriteState replaces a pipeline's state with what rewrite makes of it and of the pipeline's positions, by log.
// It waits for a commit in progress, and the pipeline's next job reads the new state.
func RewriteState(ctx context.Context, tx pgx.Tx, id string, rewrite func(state json.RawMessage, positions map[string]int64) (json.RawMessage, error)) error {
	var state json.RawMessage
	if err := tx.QueryRow(ctx, "update reader set revision = revision + 1 where id = $1 returning state", id).Scan(&state); err != nil {
		return fmt.Errorf("lock reader %s: %w", id, err)
	}
	// This is a statement of its own, so that it sees the commit that the lock has waited for.
	var positions map[string]int64
	if err := tx.QueryRow(ctx, "select json_object_agg(log_id, position) from reader_input where reader_id = $1", id).Scan(&positions); err != nil {
		return fmt.Errorf("read the positions of reader %s: %w", id, err)
	}
	state, err := rewrite(state, positions)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, "update reader set state = $2 where id = $1", id, state)
	return fault.Wrap(err, "store a pipeline's state")
}

// unlinkParked takes the edges with one of the codes or Ids out of other records' parked events. A masked edge has only its Id to go by.
func unlinkParked(ctx context.Context, tx pgx.Tx, codes, ids []string) error {
	rows, err := tx.Query(ctx, `select p.id, payload from parked p join reader r on r.id = reader_id and role = 'sink' and log_id is null
		where jsonb_path_exists(payload::jsonb, '$.*.*[*] ? (@.code == $codes[*] || @.id == $ids[*])',
			jsonb_build_object('codes', $1::text[], 'ids', $2::text[]))`, codes, ids)
	if err != nil {
		return fault.Wrap(err, "erase edges from parked events")
	}
	batch := &pgx.Batch{}
	var id int64
	var row *connector.Row
	_, err = pgx.ForEachRow(rows, []any{&id, &row}, func() error {
		for _, edges := range []*[]connector.Edge{&row.Outgoing.Present, &row.Outgoing.Removed, &row.Incoming.Present, &row.Incoming.Removed} {
			*edges = slices.DeleteFunc(*edges, func(edge connector.Edge) bool {
				return slices.Contains(codes, edge.Code) || slices.Contains(ids, edge.ID)
			})
		}
		batch.Queue("update parked set payload = $2 where id = $1", id, row)
		row = nil
		return nil
	})
	if err != nil {
		return fault.Wrap(err, "erase edges from parked events")
	}
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "erase edges from parked events")
}

// LeaseOver reports whether the reader's lease with that epoch has ended, so that none of its writes is under way.
func (u *Purger) LeaseOver(ctx context.Context, id string, epoch int64) (over bool, err error) {
	err = u.engine.pool.QueryRow(ctx, "select not exists (select from reader r where id = $1 and lease_epoch <= $2 and "+isLeased+")", id, epoch).Scan(&over)
	return over, fault.Wrap(err, "read a reader's lease")
}
