package delivery

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

// Standing is a sink's progress, and what it has parked of one key.
type Standing struct {
	// Position is nil without a queue.
	Position *int64
	// Loading says that a load is under way or follows the queue, and Scheduled that the target takes files.
	Loading, Scheduled bool
	LastError          string
	// Parked is the reason of the key's first parked change, if it has one. Dismissed says that a user has given up its newest version.
	Parked    *string
	Dismissed bool
}

// Standing returns where a sink is with a key whose newest version is at a position, as of one instant.
func (r *Reports) Standing(ctx context.Context, id, key string, position int64) (*Standing, error) {
	var s Standing
	err := r.pool.QueryRow(ctx, `select r.position, phase <> 'live' or next_at is not null, next_run_at is not null, last_error, p.reason, coalesce(p.dismissed, false)
		from reader r left join lateral (select * from parked where reader_id = r.id and key = $2 and (not dismissed or position >= $3)
			order by dismissed, position limit 1) p on true
		where r.id = $1`, id, key, position).Scan(&s.Position, &s.Loading, &s.Scheduled, &s.LastError, &s.Parked, &s.Dismissed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fault.NotFound("the stream has been deleted")
	}
	return &s, fault.Wrap(err, "read a sink's progress")
}

// ParkedKeys returns up to limit of the keys that a sink has parked, dismissed ones too. They are in order, and follow the key after.
func (r *Reports) ParkedKeys(ctx context.Context, id, after string, limit int) ([]string, error) {
	found, err := database.Collect(ctx, r.pool, pgx.RowTo[string],
		"select distinct key from parked where reader_id = $1 and key > $2 order by key limit $3", id, after, limit)
	return found, fault.Wrap(err, "list the parked keys")
}

// NoteVerdict records whether a verification has found differences that it did not repair. The verdict lasts until the next load.
func (c *Controls) NoteVerdict(ctx context.Context, tx pgx.Tx, id string, generation uuid.UUID, wrong bool) error {
	_, err := tx.Exec(ctx, "update reader set wrong_generation = case when @wrong then generation end where id = @id and generation = @generation",
		pgx.NamedArgs{"id": id, "generation": generation, "wrong": wrong})
	return fault.Wrap(err, "store a verification's verdict")
}

// ExportsAmong returns the change with which a sink has exported each of the positions, as far as its log since the last full load tells.
func (r *Reports) ExportsAmong(ctx context.Context, id string, positions []int64) (map[int64]connector.Change, error) {
	rows, err := r.pool.Query(ctx, `select records from reader_log where reader_id = $1 and id in (
		select batch.id from reader r, `+loggedGenerations+`, unnest($2::bigint[]) wanted (position), lateral (
			select id from reader_log where reader_id = r.id and generation = logged.generation and last_position >= wanted.position
			order by last_position limit 1) batch where r.id = $1
		union all
		select batch.id from reader r, `+loggedGenerations+`, lateral (
			select id from reader_log where reader_id = r.id and generation = logged.generation and last_position is null offset 0) batch
		where r.id = $1) order by id`, id, positions)
	if err != nil {
		return nil, fault.Wrap(err, "read the exported positions")
	}
	wanted, changes := slices.Sorted(slices.Values(positions)), map[int64]connector.Change{}
	var packed []byte
	_, err = pgx.ForEachRow(rows, []any{&packed}, func() error {
		for _, exported := range unpack(packed) {
			if _, found := slices.BinarySearch(wanted, exported.Position); found {
				changes[exported.Position] = exported.Change
			}
		}
		return nil
	})
	return changes, fault.Wrap(err, "read the exported positions")
}

// HeldMode returns the mode in which a sink has last published the container with a name and a place, or "".
// Another place may be another address of that container, so events that were published there since then count too.
func (r *Reports) HeldMode(ctx context.Context, q database.Querier, id, name string, place uuid.UUID) (mode connector.Mode, err error) {
	err = q.QueryRow(ctx, `select coalesce((select mode from reader_copy where reader_id = $1 and name = $2
		and published_at >= all (select published_at from reader_copy where reader_id = $1 and name = $2 and place = $3)
		order by mode = $4 desc limit 1), '')`, id, name, place, connector.EventLog).Scan(&mode)
	return mode, fault.Wrap(err, "read a container's mode")
}

// ParkedUpTo counts a reader's parked changes at or before a position.
func (r *Reports) ParkedUpTo(ctx context.Context, q database.Querier, id string, position int64) (count int64, err error) {
	err = q.QueryRow(ctx, "select count(*) from parked where reader_id = $1 and position <= $2 and not dismissed", id, position).Scan(&count)
	return count, fault.Wrap(err, "count the parked changes")
}
