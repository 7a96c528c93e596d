package delivery

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/connector"
)

// Forgotten is a record that is being erased.
type Forgotten struct {
	// Keys are the Ids under which it is exported, and Edges those of its edges.
	Keys, Edges []string
	// Codes are those by which edges name it, the origin code first.
	Codes []string
	// Writers are the sinks that make golden records such as this one. Key is what they have parked it under, if not their own.
	Writers []string
	Key     string
	// Redact takes its values out of a message.
	Redact func(string) string
}

// stopReading has the sinks that meet a condition drop what they have read. A file is written on
// through any change but the loss of the lease. The counts of the queues may have the record.
const stopReading = `update reader set revision = revision + 1, tally_position = null, tally = null, load_total = null,
	lease_epoch = lease_epoch + (next_run_at is not null)::int, lease_server = case when next_run_at is null then lease_server end where `

// Wake has the streams send an erasure's deletions now.
func (u *Purger) Wake() { u.engine.Wake() }

// StopReading has a sink stop before it parks anything or begins another write, as entries of its log have been removed.
func (u *Purger) StopReading(ctx context.Context, tx pgx.Tx, id string) error {
	_, err := tx.Exec(ctx, stopReading+"id = $1", id)
	return err
}

// SentAmong returns those of the keys that a reader has sent to a container which cannot be emptied, and has not deleted.
func (u *Purger) SentAmong(ctx context.Context, q database.Querier, id string, keys []string) ([]string, error) {
	return database.Collect(ctx, q, pgx.RowTo[string], "select distinct key from reader_sent where reader_id = $1 and key = any($2)", id, keys)
}

// Forget takes a record out of all that readers keep: parked changes, logs and errors. It has every
// worker that may have read the record stop before it parks anything or begins another write.
func (u *Purger) Forget(ctx context.Context, tx pgx.Tx, f Forgotten) error {
	// The store's refusals start this way, and quote values that it never had.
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
		return err
	}
	for _, messages := range []struct{ table, column, condition string }{
		{"reader_log", "message", "severity <> 'INFO' and strpos(message, 'which has been erased') = 0"},
		{"parked", "reason", "true"},
		{"reader", "last_error", "last_error <> ''"},
		{"export_run", "error", "error is not null"},
		{"verification", "error", "error is not null"}, // It may repeat the reader's.
	} {
		if err := redactColumn(ctx, tx, messages.table, messages.column, messages.condition, f.Redact); err != nil {
			return err
		}
	}
	if err := u.queue.ForgetFailures(ctx, tx); err != nil {
		return err
	}
	return unlinkParked(ctx, tx, f.Codes, f.Edges)
}

func redactColumn(ctx context.Context, tx pgx.Tx, table, column, condition string, redact func(string) string) error {
	rows, err := tx.Query(ctx, fmt.Sprintf("select distinct %s from %s where %s", column, table, condition))
	if err != nil {
		return err
	}
	redacted := map[string]string{}
	var text string
	_, err = pgx.ForEachRow(rows, []any{&text}, func() error {
		if clean := redact(text); clean != text {
			redacted[text] = clean
		}
		return nil
	})
	if err == nil && len(redacted) > 0 {
		_, err = tx.Exec(ctx, fmt.Sprintf("update %s set %s = $1::jsonb ->> %[2]s where %s and $1::jsonb ? %[2]s", table, column, condition), redacted)
	}
	return err
}

// unlinkParked takes the edges with one of the codes or Ids out of other records' parked events. A masked edge has only its Id to go by.
func unlinkParked(ctx context.Context, tx pgx.Tx, codes, ids []string) error {
	rows, err := tx.Query(ctx, `select p.id, payload from parked p join reader r on r.id = reader_id and role = 'sink' and log_id is null
		where jsonb_path_exists(payload::jsonb, '$.*.*[*] ? (@.code == $codes[*] || @.id == $ids[*])',
			jsonb_build_object('codes', $1::text[], 'ids', $2::text[]))`, codes, ids)
	if err != nil {
		return err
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
		return err
	}
	return tx.SendBatch(ctx, batch).Close()
}

// LeaseOver reports whether a reader's turn with an epoch has ended, and any write of it with it.
func (u *Purger) LeaseOver(ctx context.Context, id string, epoch int64) (over bool, err error) {
	err = u.pool.QueryRow(ctx, "select not exists (select from reader r where id = $1 and lease_epoch <= $2 and "+isLeased+")", id, epoch).Scan(&over)
	return over, err
}
