package delivery

import (
	"context"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/database"
)

// A container that cannot be emptied is set right with deletes. For that,
// reader_sent lists each key from before it is written until after it is deleted.

func (w *batchWorker) tracksKeys() bool { return w.destination.Spec.NeedsDeletes && w.synchronized() }

// place identifies the container, so that a stream can leave one and come back to
// it. The location is no part of it: another address may lead to the same
// system, and where it does not, a spare delete does no harm.
func (w *batchWorker) place() uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(w.container.Name)) }

func keysOf(items []Item, deletes bool) []string {
	var keys []string
	for i := range items {
		if (items[i].Change == connector.Delete) == deletes {
			keys = append(keys, items[i].Key)
		}
	}
	return keys
}

func (w *batchWorker) rememberSent(ctx context.Context, items []Item) error {
	if !w.tracksKeys() {
		return nil
	}
	_, err := w.pool.Exec(ctx, `insert into reader_sent select id, $3, unnest($4::text[]), generation from reader
		where id = $1 and generation = $2
		on conflict (reader_id, place, key) do update set generation = excluded.generation
		where reader_sent.generation <> excluded.generation`, w.id, w.generation, w.place(), keysOf(items, false))
	return err
}

func (w *batchWorker) forgetDeleted(ctx context.Context, items []Item) error {
	if !w.tracksKeys() {
		return nil
	}
	return w.lazily(ctx, nil, `delete from reader_sent where reader_id = $1 and place = $3 and key = any($4)
		and exists (select from reader where id = $1 and lease_epoch = $2)`, w.id, w.epoch, w.place(), keysOf(items, true))
}

// staleKeys returns some of the keys that an earlier generation sent and this one has neither sent nor parked.
func (w *batchWorker) staleKeys(ctx context.Context) ([]string, error) {
	if !w.tracksKeys() {
		return nil, nil
	}
	keys, err := database.Collect(ctx, w.pool, pgx.RowTo[string], `select key from reader_sent s
		where reader_id = $1 and place = $2 and key > $3 and generation <> $4
			and not exists (select from parked where reader_id = $1 and key = s.key offset 0)
		order by key limit $5`, w.id, w.place(), w.lastStaleKey, w.generation, maxBatchRows)
	if len(keys) > 0 {
		w.lastStaleKey = keys[len(keys)-1]
	}
	return keys, err
}
