package delivery

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// An event log, and a container that cannot be emptied, must be told of each record
// that leaves, even if the queue that had its Delete is gone. So reader_sent lists each
// key from before it is written until its Delete is settled. A load marks the keys
// that it sends with its generation, and ends with a Delete for each of the others.

// SentRecord is a record that a container has been sent, with its origin code and entity type as they were exported.
type SentRecord struct {
	Key              string
	Code, EntityType *string
}

// tracksKeys reports whether the reader uses reader_sent. An event log of a data stream does not: its loads replay the stream's own deletes.
func (w *worker) tracksKeys() bool {
	if w.synchronized() {
		return w.destination.Spec.NeedsDeletes
	}
	return w.LogID == ""
}

func (w *worker) containerID() uuid.UUID { return containerID(w.container.Name) }

func containerID(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

// sentRecordOf takes what a later Delete event needs from an event.
func (w *worker) sentRecordOf(item *Item) SentRecord {
	text := func(column string) *string {
		if i := w.builtin(column); i >= 0 && item.Values != nil && !w.synchronized() {
			return &item.Values[i].Text
		}
		return nil
	}
	return SentRecord{Key: item.Key, Code: text(connector.ColumnOriginEntityCode), EntityType: text(connector.ColumnEntityType)}
}

// rememberSent lists the items' keys. A file has too many Deletes to list them in its outcome. So with inFile,
// the keys whose last item is a Delete are marked to leave when the file is published.
func (w *worker) rememberSent(ctx context.Context, q database.Querier, items []Item, inFile bool) error {
	if !w.tracksKeys() || len(items) == 0 {
		return nil
	}
	var keys []string
	var codes, entityTypes []*string
	var leaves []bool
	seen := make(map[string]bool, len(items))
	for i := len(items) - 1; i >= 0; i-- {
		if seen[items[i].Key] {
			continue
		}
		seen[items[i].Key] = true
		sent := w.sentRecordOf(&items[i])
		keys, codes, entityTypes = append(keys, sent.Key), append(codes, sent.Code), append(entityTypes, sent.EntityType)
		leaves = append(leaves, inFile && items[i].Change == connector.Delete)
	}
	args := pgx.NamedArgs{
		"id": w.ID, "epoch": w.Epoch, "revision": w.Revision, "generation": w.Generation, "place": w.Place, "container": w.containerID(), "loading": w.loading,
		"keys": keys, "codes": codes, "entity_types": entityTypes, "leaves": leaves,
	}
	// The lock waits for an erasure in progress. Otherwise this could store a code again that the erasure has just removed.
	var ours bool
	err := q.QueryRow(ctx, `with ours as (select from reader where id = @id and lease_epoch = @epoch and revision = @revision for share),
		listed as (
			insert into reader_sent as s (reader_id, place, container, key, generation, code, entity_type, leaves_with)
			select @id, @place, @container, key, @generation, code, entity_type, case when leaves then @generation::uuid end
			from ours, unnest(@keys::text[], @codes::text[], @entity_types::text[], @leaves::boolean[]) sent (key, code, entity_type, leaves)
			on conflict (reader_id, place, container, key) do update set leaves_with = excluded.leaves_with,
				generation = case when @loading then excluded.generation else s.generation end, code = excluded.code, entity_type = excluded.entity_type
			where @loading or s.leaves_with is distinct from excluded.leaves_with)
		select exists (select from ours)`, args).Scan(&ours)
	if err != nil {
		return fmt.Errorf("list the keys that are sent: %w", err)
	}
	if !ours {
		return ErrInterrupted
	}
	return nil
}

// deletedKeys returns the keys whose last item is a Delete.
func deletedKeys(items []Item) []string {
	deleted := map[string]bool{}
	for i := range items {
		if items[i].Change == connector.Delete {
			deleted[items[i].Key] = true
		} else {
			delete(deleted, items[i].Key)
		}
	}
	return slices.Collect(maps.Keys(deleted))
}

// inheritSent adds the keys of the reader's earlier places to those of its new one, which may be another address
// of one of them. Each earlier place keeps its own list, for the day that the reader returns to it.
//
// A new recipient must not learn of records that it never had. A container that can be emptied shows whether
// it is new, and forgetInherited then takes the keys back. Any other inherits only from the last place of the same target, and without codes.
func (w *worker) inheritSent(ctx context.Context) error {
	if w.SentPlace != nil && *w.SentPlace == w.Place && w.SentTarget == w.TargetID {
		return nil
	}
	same, err := w.isLastContainer(ctx)
	if err != nil {
		return err
	}
	if same {
		return w.moveSent(ctx)
	}
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `with inherited as (
				insert into reader_sent (reader_id, place, container, key, generation, code, entity_type)
				select reader_id, @place, container, key, @inherited, case when @can_empty then code end, case when @can_empty then entity_type end
				from reader_sent where reader_id = @id and container = @container and place <> @place
					and (@can_empty or @same_target and place = @last_place)
				on conflict do nothing)
			update reader set sent_place = @place, sent_target = @target where id = @id`, pgx.NamedArgs{
			"id": w.ID, "place": w.Place, "last_place": w.SentPlace, "container": w.containerID(), "inherited": inheritedGeneration,
			"target": w.TargetID, "same_target": w.SentTarget == w.TargetID, "can_empty": w.destination.Spec.CanEmpty(),
		})
		return fault.Wrap(err, "copy the sent keys to a new place")
	})
}

// isLastContainer reports whether the reader's new place is known to be another address of the container that it last wrote.
func (w *worker) isLastContainer(ctx context.Context) (bool, error) {
	target, takesBatches := w.destination.Target.(connector.BatchTarget)
	if !takesBatches || w.SentPlace == nil || !w.tracksKeys() || !w.destination.Spec.CanEmpty() {
		return false, nil
	}
	checkpoint, err := (&batchWorker{worker: w, target: target}).inspect(ctx)
	switch {
	case fault.Has(err, fault.CodeConflict): // It is someone else's, which the load will report.
		return false, nil
	case err != nil || checkpoint.Token == "":
		return checkpoint.LoadID == loadID(w.Generation), err
	case checkpoint.Token == w.cursor.Token:
		return true, nil
	}
	unsettled, err := w.landed(ctx, checkpoint.Token)
	return unsettled != nil, err
}

// moveSent gives the list of the last place to the new one. A list that stayed behind would go
// stale, and a return to that address would then send a second Delete for each record that has left.
func (w *worker) moveSent(ctx context.Context) error {
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		if *w.SentPlace != w.Place {
			batch.Queue("delete from reader_sent where reader_id = $1 and place = $2 and container = $3", w.ID, w.Place, w.containerID())
			batch.Queue("update reader_sent set place = $2 where reader_id = $1 and container = $3 and place = $4", w.ID, w.Place, w.containerID(), w.SentPlace)
		}
		batch.Queue("update reader set sent_place = $2, sent_target = $3 where id = $1", w.ID, w.Place, w.TargetID)
		return fault.Wrap(tx.SendBatch(ctx, batch).Close(), "move the sent keys to a new place")
	})
}

// inheritedGeneration marks the keys that were sent to another place.
var inheritedGeneration = uuid.Nil

// forgetEarlierLoads drops the keys that earlier loads have sent, once the container no longer has them.
func (w *worker) forgetEarlierLoads(ctx context.Context) error {
	return w.forgetSent(ctx, "generation <> $4", w.Generation)
}

// forgetInherited drops the inherited keys, once the container has turned out to differ from what the sink wrote at its last place.
func (w *worker) forgetInherited(ctx context.Context) error {
	return w.forgetSent(ctx, "generation = $4", inheritedGeneration)
}

func (w *worker) forgetSent(ctx context.Context, condition string, generation uuid.UUID) error {
	if !w.tracksKeys() || !w.destination.Spec.CanEmpty() {
		return nil
	}
	return w.whileOurs(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "delete from reader_sent where reader_id = $1 and place = $2 and container = $3 and "+condition,
			w.ID, w.Place, w.containerID(), generation)
		return fault.Wrap(err, "forget the sent keys")
	})
}

// departures yields a Delete for each key that was sent before this load and not by it, unless one is parked already.
// A difference load has its own Deletes, and gets none here.
// With recount it yields those that this load has parked too, as each attempt at a file must count the same events.
func (w *worker) departures(ctx context.Context, recount bool) iter.Seq2[[]Item, error] {
	return func(yield func([]Item, error) bool) {
		for after := ""; w.tracksKeys() && w.difference == nil; {
			stale, err := database.Collect(ctx, w.pool, pgx.RowToStructByPos[SentRecord], `select key, code, entity_type from reader_sent s
				where reader_id = @id and place = @place and container = @container and key > @after and generation <> @generation
					and (select change from parked where reader_id = @id and key = s.key and not dismissed and (position < 0 or not @recount)
						order by position desc limit 1) is distinct from 'Delete'
				order by key limit @limit`, pgx.NamedArgs{
				"id": w.ID, "place": w.Place, "container": w.containerID(), "generation": w.Generation,
				"after": after, "recount": recount, "limit": w.maxRows,
			})
			if err == nil && len(stale) == 0 {
				return
			}
			var deletes []Item
			if err == nil {
				after = stale[len(stale)-1].Key
				deletes, err = w.deletesOf(ctx, stale)
			}
			if !yield(deletes, err) || err != nil {
				return
			}
		}
	}
}

func (w *worker) deletesOf(ctx context.Context, records []SentRecord) ([]Item, error) {
	if !w.synchronized() {
		return w.feed.(EditableFeed).DeleteEvents(ctx, w.cursor.Position, records)
	}
	deletes := make([]Item, len(records))
	for i, sent := range records {
		deletes[i] = w.deletion(sent.Key, w.cursor.Position)
	}
	return deletes, nil
}

// CountSent returns how many records a reader has in a container that cannot be emptied.
func (r *Reports) CountSent(ctx context.Context, q database.Querier, id string, place uuid.UUID, container string) (count int64, err error) {
	err = q.QueryRow(ctx, "select count(*) from reader_sent where reader_id = $1 and place = $2 and container = $3",
		id, place, containerID(container)).Scan(&count)
	if err != nil {
		return 0, fmt.Errorf("count the keys that were sent: %w", err)
	}
	return count, nil
}
