package delivery

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/records/record"
)

// A generation is one load and the changes after it. This file has the ways to begin the next one.

// SetReplace says whether the next load discards what the container holds. The setting
// lasts until a load has been published. Later loads of an event log are appended again.
func (c *Controls) SetReplace(ctx context.Context, tx pgx.Tx, id string, replace bool) error {
	_, err := tx.Exec(ctx, "update reader set replace = $2 where id = $1", id, replace)
	return fault.Wrap(err, "store whether a load replaces")
}

// NextLoad returns the reader's next load as its connector would get it, without the ID.
func (r *Reports) NextLoad(ctx context.Context, tx pgx.Tx, id string) (load connector.Load, err error) {
	err = tx.QueryRow(ctx, "select replace, former_columns from reader where id = $1", id).Scan(&load.Replace, &load.FormerColumns)
	return load, fault.Wrap(err, "read the next load")
}

// Restart drops the reader's queue and its parked changes, and begins a new one with everything that is selected now.
// A mirror that sends only the difference keeps its parked changes, and tries them again.
func (c *Controls) Restart(ctx context.Context, tx pgx.Tx, id string, a Assignment) error {
	head, err := record.Pin(ctx, tx)
	if err != nil {
		return err
	}
	a.OnlyDifference = a.OnlyDifference && a.NextRun == nil // Each synchronized file has all rows.
	return c.restartEmpty(ctx, tx, id, a, head)
}

func (c *Controls) restartEmpty(ctx context.Context, tx pgx.Tx, id string, a Assignment, position int64) error {
	if err := c.restartAt(ctx, tx, id, a, position); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "delete from parked where reader_id = $1 and (select base_definition is null from reader where id = $1)", id)
	return fault.Wrap(err, "clear the parked changes")
}

// RestartWithQueue gives an event log that has a queue a new load, and keeps the queue and the parked events.
//
// The queue is delivered first, as it was defined. Where that would send what the new definition
// withholds, or the reader is failing, the load comes first and the queue follows under the new
// definition. A second edit does not extend the first one's queue, and cuts its difference load short.
func (c *Controls) RestartWithQueue(ctx context.Context, tx pgx.Tx, id string, a Assignment) error {
	var running json.RawMessage
	var position int64
	var samePlace, live, sendsDifference, runs, failing bool
	err := tx.QueryRow(ctx, `select definition, position, last_error <> '', coalesce(place = $2, false), phase = 'live',
			phase <> 'begin' and base_definition is not null,
			exists (select from export_run where reader_id = $1 and finished_at is null and state = 'RUNNING')
		from reader where id = $1 for update`, id, a.Place).Scan(&running, &position, &failing, &samePlace, &live, &sendsDifference, &runs)
	if err != nil {
		return fault.Wrap(err, "queue an edit")
	}
	if samePlace && sendsDifference && a.OnlyDifference {
		return c.queueEdit(ctx, tx, id, a, false)
	}
	continues, err := c.continues(running, a.Definition)
	if err != nil {
		return err
	}
	canFinishQueue := samePlace && (live || runs)
	// A failing file run is given up. Otherwise it would succeed one day, and publish values that the edit has hidden.
	if !canFinishQueue || a.NextRun != nil && failing && !continues {
		// A run that is given up may have published its file.
		a.OnlyDifference = a.OnlyDifference && !runs
		return c.restartAt(ctx, tx, id, a, position)
	}
	return c.queueEdit(ctx, tx, id, a, continues && !failing)
}

// queueEdit leaves a new definition for the reader's worker, since only that can find out whether its last write has reached the
// target. With queueFirst, the present queue is delivered before. If a full load is waiting already, the load stays a full one.
func (c *Controls) queueEdit(ctx context.Context, tx pgx.Tx, id string, a Assignment, queueFirst bool) error {
	_, err := tx.Exec(ctx, `update reader set target_id = @target, next_definition = @definition, revision = revision + 1, retry_at = null,
			next_at = case when @queue_first then coalesce(next_at, (select head from record_log)) else position end,
			next_saved_at = coalesce(next_saved_at, (select head from record_log)),
			next_differs = @differs and (next_definition is null or next_differs)
		where id = @id`,
		pgx.NamedArgs{"id": id, "target": a.TargetID, "definition": a.Definition, "queue_first": queueFirst, "differs": a.OnlyDifference})
	if err != nil {
		return fault.Wrap(err, "queue an edit")
	}
	return c.enqueue(ctx, tx, id)
}

// continues reports whether the events of one definition of an export stream may still go out under another.
func (c *Controls) continues(earlier, later json.RawMessage) (bool, error) {
	before, err := c.Exports.Feed(earlier)
	if err != nil {
		return false, err
	}
	after, err := c.Exports.Feed(later)
	if err != nil {
		return false, err
	}
	return after.(EditableFeed).Continues(before), nil
}

func (c *Controls) restartAt(ctx context.Context, tx pgx.Tx, id string, a Assignment, position int64) error {
	batch := &pgx.Batch{}
	queueAbandon(batch, id) // While the reader still says where the load went.
	var mayDiffer bool
	batch.Queue("select coalesce(place = $2, false) and (next_definition is null or next_differs) from reader where id = $1", id, a.Place).
		QueryRow(func(row pgx.Row) error { return row.Scan(&mayDiffer) })
	batch.Queue("update reader set target_id = nullif($2, ''), next_definition = $3, next_run_at = $4, place = $5 where id = $1",
		id, a.TargetID, a.Definition, a.NextRun, a.Place)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fault.Wrap(err, "store a reader's assignment")
	}
	kind := fullLoad
	if a.OnlyDifference && mayDiffer {
		var err error
		kind, err = c.differenceKind(ctx, tx, id)
		if err != nil {
			return err
		}
	}
	if err := c.newGeneration(ctx, tx, id, &position, kind); err != nil {
		return err
	}
	return c.enqueue(ctx, tx, id)
}

// Clear drops the reader's queue, parked records and log.
func (c *Controls) Clear(ctx context.Context, tx pgx.Tx, id string) error {
	if err := c.newGeneration(ctx, tx, id, nil, fullLoad); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `with stopped as (update reader set sending = false, next_run_at = null where id = $1)
		delete from reader_log where reader_id = $1`, id)
	return fault.Wrap(err, "clear a reader's log")
}

// maxEarlierGenerations is through how many difference loads the log still tells when a record was exported.
const maxEarlierGenerations = 20

// newGeneration puts a reader before a load at position or, with nil, leaves it without a queue.
func (c *Controls) newGeneration(ctx context.Context, tx pgx.Tx, id string, position *int64, kind loadKind) error {
	args := pgx.NamedArgs{"id": id, "position": position, "clears": position == nil, "differs": kind != fullLoad, "most": maxEarlierGenerations}
	batch := &pgx.Batch{}
	queueAbandon(batch, id)
	switch kind {
	case fullLoad:
		batch.Queue("delete from parked where reader_id = @id and (@clears or dismissed or (select replace from reader where id = @id))", args)
	case mirrorDifference:
		batch.Queue("update parked set retry = true, dismissed = false where reader_id = @id", args)
	case eventDifference:
	}
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return fault.Wrap(err, "begin a generation")
	}
	if kind != mirrorDifference {
		if err := c.carryParked(ctx, tx, id, kind); err != nil {
			return fmt.Errorf("keep the parked events: %w", err)
		}
	}

	batch = &pgx.Batch{}
	// An unsettled write may have reached the target, so its Sequence numbers are used up.
	batch.Queue(`update reader set generation = gen_random_uuid(), revision = revision + 1, phase = 'begin', position = @position,
			definition = coalesce(next_definition, definition), next_definition = null, next_at = null, next_saved_at = null, doubt = null,
			base_definition = case when @differs then coalesce(base_definition, definition) end,
			base_position = case when @differs then coalesce(base_position, position) end,
			partial_loads = case when @differs then partial_loads end,
			earlier_generations = case when @differs then (generation || earlier_generations)[1 : @most] else '{}' end,
			sequence = greatest(sequence, (select max((outcome ->> 'Sequence')::bigint) from reader_step where reader_id = @id)),
			fanout_after = '', load_after = 0, seen = 0, tally_position = null, tally = null, load_total = null,
			retry_at = null, failures = 0, last_error = ''
		where id = @id`, args)
	batch.Queue(`update reader set exported = 0, ingested = 0, processed = 0, exceptions = 0
		where id = @id and replace and position is not null and not @differs`, args)
	if kind != mirrorDifference { // That needs them to recognise the target's token.
		batch.Queue("delete from reader_step where reader_id = @id", args)
	}
	batch.Queue(`update export_run set state = 'CANCELLED', finished_at = now()
		where reader_id = @id and finished_at is null and (@clears or state = 'RUNNING')`, args)
	return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "begin a generation")
}

// carryParked keeps the parked events that the next load and the queue will not make again, and has them retried after that load.
func (c *Controls) carryParked(ctx context.Context, tx pgx.Tx, id string, kind loadKind) error {
	var hasParked, readsRecords bool
	var running, next json.RawMessage
	err := tx.QueryRow(ctx, `select exists (select from parked where reader_id = $1), log_id is null, definition, coalesce(next_definition, definition)
		from reader where id = $1`, id).Scan(&hasParked, &readsRecords, &running, &next)
	if err != nil || !hasParked {
		return err
	}
	batch := &pgx.Batch{}
	if !readsRecords {
		// A file's load sends every entry that the stream still keeps, so those need not stay parked.
		// Any other load may begin after the parked entries, so they are kept.
		batch.Queue(`delete from parked p using reader r join data_log l on l.id = r.log_id where r.id = $1 and reader_id = $1 and r.next_run_at is not null
			and p.position > l.floor and exists (select from data_entry where log_id = l.id and position = p.position offset 0)`, id)
		batch.Queue("update parked set retry = true where reader_id = $1", id)
		return tx.SendBatch(ctx, batch).Close()
	}
	feed, err := c.Exports.Feed(running)
	if err != nil {
		return err
	}
	continues, err := c.continues(running, next)
	if err != nil {
		return err
	}
	var columns []string
	for _, column := range feed.Container().Columns {
		columns = append(columns, column.Name)
	}
	batch.Queue(`delete from parked p using reader r where r.id = $1 and reader_id = $1 and not dismissed
		and p.position > case when r.phase = 'live' then r.position when $2 then r.load_after else -1 end`, id, kind == eventDifference)
	// Negative positions put these events before all of the new generation's. They are made from the ids, which keeps their order.
	batch.Queue(`update parked set retry = true, source = coalesce(source, position), position = id - (1::bigint << 62), columns = coalesce(columns, @columns),
		outdated = outdated or @outdates or exists (select from reader where id = @id and doubt = @upgrade) where reader_id = @id and not dismissed`,
		pgx.NamedArgs{"id": id, "columns": columns, "outdates": !continues, "upgrade": doubtUpgrade})
	return tx.SendBatch(ctx, batch).Close()
}

// reload begins a new generation, with the waiting definition if there is one. The next job sends its load.
func (w *worker) reload(ctx context.Context, why string) error {
	return w.whileOurs(ctx, func(tx pgx.Tx) error { return w.reloadIn(ctx, tx, why, fullLoad) })
}

func (w *worker) reloadIn(ctx context.Context, tx pgx.Tx, why string, kind loadKind) error {
	var at int64
	// A mirror loads at the head, and an event log at its position, so that it keeps its queue. Pruning passes neither.
	err := tx.QueryRow(ctx, `update reader r set replace = replace or @synchronized where id = @id
		returning case when @synchronized then `+logHead+` else position end`, pgx.NamedArgs{"id": w.ID, "synchronized": w.synchronized()}).Scan(&at)
	if err != nil {
		return fault.Wrap(err, "prepare a new load")
	}
	if err := Note(ctx, tx, w.ID, SeverityInfo, AreaTarget, why); err != nil {
		return err
	}
	if err := w.Controls.newGeneration(ctx, tx, w.ID, &at, kind); err != nil || w.Doubt != doubtRestore || !w.tracksKeys() {
		return err
	}
	// reader_sent was restored too. It lacks the records that were first sent after the backup, so the load cannot delete them.
	if _, err := tx.Exec(ctx, "update reader set wrong_generation = generation where id = $1", w.ID); err != nil {
		return fault.Wrap(err, "prepare a new load")
	}
	return Note(ctx, tx, w.ID, SeverityWarning, AreaTarget, "Records that were first sent after the backup get no Delete, as the restored database "+
		"does not know them. Write them again, or remove them at the target. Then reprocess the stream, which counts as incomplete until then.")
}
