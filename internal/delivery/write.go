package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// outcome is what follows once a write has reached the target. Its JSON form is stored.
type outcome struct {
	cursor
	// Wrote says that the target was written to.
	Wrote bool
	// Unparked lists the parked rows that the write delivered or made obsolete.
	Unparked []int64
	Batch    batchEntry
	// Deleted lists the keys that leave reader_sent with the write.
	Deleted []string `json:",omitempty"`
}

// A write takes three commits. It is announced in Sluice's database with a new token, made in the target, and settled in
// Sluice's database. After a crash between them, the target's token says which announced write, if any, has reached it.

// attempt announces a write and makes it. It fills in the outcome's token.
func (w *worker) attempt(ctx context.Context, next *outcome, write func(connector.Fence) error) error {
	fence := connector.Fence{From: w.cursor.Token, To: w.withPosition(w.withPulse(rand.Text()), next.cursor)}
	next.Wrote = true
	// FOR SHARE waits for a control that is about to commit, and so sees it.
	const announce = `insert into reader_step select id, $4, $5 from reader
		where id = $1 and lease_epoch = $2 and revision = $3 for share returning true`
	scan := func(row pgx.Row) error { return row.Scan(nil) }
	var err error
	next.Token = fence.To
	switch {
	case !w.destination.Spec.Transactional:
		next.Token = ""
		err = execWithoutFlush(ctx, w.pool, scan, announce, w.ID, w.Epoch, w.Revision, fence.To, outcome{cursor: next.cursor})
	case w.cursor.Phase == phaseLoad:
		// If a crash loses this, the target's token is unknown and the load starts again, which doubles nothing.
		err = execWithoutFlush(ctx, w.pool, scan, announce, w.ID, w.Epoch, w.Revision, fence.To, next)
	default:
		err = scan(w.pool.QueryRow(ctx, announce, w.ID, w.Epoch, w.Revision, fence.To, next))
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrInterrupted
	}
	if err != nil {
		return fmt.Errorf("announce a write: %w", err)
	}
	return write(fence)
}

// settleSQL records a write. If the target has no transactions, a failed write may have gone further than this one.
// Its announcement then stays, as a note that the target may be ahead of the cursor.
const settleSQL = `
	with moved as (
		update reader set phase = @phase, position = @position, fanout_after = @fanout_after, load_after = @load_after, sequence = @sequence, seen = @seen,
			ingested = ingested + @ingested, processed = processed + @processed,
			base_definition = case when @phase <> 'live' then base_definition end,
			partial_loads = case when @phase <> 'live' then partial_loads end,
			base_position = case when @phase <> 'live' and base_definition is not null then @base_at::bigint end,
			exported = @exported, token = @token, replace = replace and @phase <> 'live', retry_at = null, failures = 0, last_error = ''
		where id = @id and lease_epoch = @epoch and generation = @generation returning id, revision
	), settled as (
		delete from reader_step where @wrote and reader_id in (select id from moved)
			and (@transactional or ` + stepReach + ` <= @position)
	), unparked as (
		delete from parked where id = any(@unparked) and reader_id in (select id from moved)
	), forgotten as (
		delete from reader_sent where @forgets and (reader_id, place, container) = (@id, @place, @container) and key = any(@deleted)
			and exists (select from moved)
	), forgotten_at_last as (
		delete from reader_sent where @ends_staging and leaves_with = @generation and exists (select from moved)
	), staged as (
		update reader_sent set generation = @generation, leaves_with = @generation
		where @stages and (reader_id, place, container) = (@id, @place, @container) and key = any(@deleted) and exists (select from moved)
	), published as (
		insert into reader_copy (reader_id, name, place, mode) select id, @name, @place, @mode from moved where @publishes
		on conflict (reader_id, name, place) do update set mode = excluded.mode, published_at = now()
	), counted as (
		insert into reader_activity as a (reader_id, ingested, processed, published) select id, @ingested, @processed, @published from moved
		on conflict (reader_id, minute) do update set ingested = a.ingested + excluded.ingested,
			processed = a.processed + excluded.processed, published = a.published + excluded.published
	), logged as (
		insert into reader_log (reader_id, severity, area, message, records, generation, last_position)
		select id, 'INFO', 'INGESTION', '', @records, @generation, case when @in_order then @last_position::bigint end
		from moved where @records::bytea is not null
	)
	select revision from moved`

func (w *worker) settleArgs(next outcome) pgx.NamedArgs {
	processed := next.Seen - w.cursor.Seen
	passed := next.Position - w.cursor.Position + next.LoadAfter - w.cursor.LoadAfter
	// A target need not keep what is staged until the load is published, so only then are the keys of its Deletes forgotten.
	staged := next.Phase != phaseLive && w.destination.Spec.CanEmpty()
	publishes := w.cursor.Phase != phaseLive && next.Phase == phaseLive
	return pgx.NamedArgs{
		"ingested": max(passed, processed), "processed": processed, "published": next.Exported - w.cursor.Exported,
		"id": w.ID, "epoch": w.Epoch, "generation": w.Generation,
		"phase": next.Phase, "position": next.Position, "fanout_after": next.FanoutAfter, "load_after": next.LoadAfter, "sequence": next.Sequence,
		"seen": next.Seen, "exported": next.Exported, "token": next.Token, "wrote": next.Wrote, "unparked": next.Unparked,
		"forgets": w.tracksKeys() && !staged, "stages": w.tracksKeys() && staged, "deleted": next.Deleted, "container": w.containerID(),
		"ends_staging": w.tracksKeys() && (publishes || w.destination.Spec.Scheduled), "transactional": w.destination.Spec.Transactional, "base_at": next.BaseAt,
		"publishes": publishes, "name": w.container.Name, "place": w.Place, "mode": w.container.Mode,
		"records": next.Batch.Records, "in_order": !next.Batch.Retry, "last_position": next.Batch.LastPosition,
	}
}

// settle moves the cursor, also if the reader was paused meanwhile.
func (w *worker) settle(ctx context.Context, next outcome) error {
	if err := w.noteRecalls(ctx, next.Phase); err != nil {
		return err
	}
	var revision int64
	err := execWithoutFlush(ctx, w.pool, func(row pgx.Row) error { return row.Scan(&revision) }, settleSQL, w.settleArgs(next))
	if errors.Is(err, pgx.ErrNoRows) || err == nil && revision != w.Revision {
		return ErrInterrupted
	}
	if err != nil {
		return fmt.Errorf("record a write: %w", err)
	}
	w.cursor = next.cursor
	return nil
}

// landed returns the announced write that left the given token in the target, or nil.
func (w *worker) landed(ctx context.Context, token string) (*outcome, error) {
	var found *outcome
	err := w.pool.QueryRow(ctx, "select (select outcome from reader_step where reader_id = $1 and token = $2)", w.ID, token).Scan(&found)
	return found, fault.Wrap(err, "read an announced write")
}
