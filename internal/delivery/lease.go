package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
)

// Only the worker that holds a reader's lease may deliver for it. A lease is valid while its server's heartbeat is fresh.

const (
	heartbeatInterval = 500 * time.Millisecond
	// upkeepTimeout frees a heartbeat, or the release of a lease, from a stalled connection.
	upkeepTimeout = 3 * time.Second
)

// leases are those that this server holds.
type leases struct {
	pool   *pgxpool.Pool
	server uuid.UUID

	mu sync.Mutex
	// jobs counts the running jobs of each reader.
	jobs    map[string]int
	cancels map[lease]context.CancelFunc
}

// lease is what must stay true of a reader for its worker to go on.
type lease struct {
	ID         string    `json:"id"`
	Epoch      int64     `json:"epoch"`
	Generation uuid.UUID `json:"generation"`
	Place      uuid.UUID `json:"place,omitzero"`
	// Revision is set for a source or a pipeline, which any change stops. A sink finishes its write first.
	Revision int64 `json:"revision,omitempty"`
}

func newLeases(pool *pgxpool.Pool) *leases {
	return &leases{pool: pool, server: database.ServerID(pool), jobs: map[string]int{}, cancels: map[lease]context.CancelFunc{}}
}

// track notes that a job of this server is about to take a reader's lease. The heartbeat frees leases that have no such job.
func (l *leases) track(id string) (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs[id]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.jobs[id]--
		if l.jobs[id] == 0 {
			delete(l.jobs, id)
		}
	}
}

// take returns the reader, or nil if another worker has its lease or it has been deleted.
func (l *leases) take(ctx context.Context, id string) (taken *reader, err error) {
	batch := &pgx.Batch{}
	batch.Queue(database.WithoutFlush)
	batch.Queue(`update reader r set lease_server = $2, lease_epoch = lease_epoch + 1, queued_at = null, wanted_at = null, served_at = now()
		where id = $1 and not `+isLeased+` returning `+readerColumns, id, l.server).Query(func(rows pgx.Rows) error {
		taken, err = pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByName[reader])
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	if err := l.pool.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("lease reader %s: %w", id, err)
	}
	return taken, nil
}

// release gives a lease back, also if ctx has ended.
func (l *leases) release(ctx context.Context, r *reader) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeepTimeout)
	defer cancel()
	err := execWithoutFlush(ctx, l.pool, nil, "update reader set lease_server = null, queued_at = null where id = $1 and lease_epoch = $2", r.ID, r.Epoch)
	if err != nil {
		return fmt.Errorf("release reader %s: %w", r.ID, err)
	}
	return nil
}

// watch returns a context that the heartbeat ends once the reader has been stopped, restarted, moved
// or taken by another worker. So a stalled write does not hold up what follows.
func (l *leases) watch(ctx context.Context, r *reader) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	held := lease{ID: r.ID, Epoch: r.Epoch, Generation: r.Generation, Place: r.Place}
	if r.Role != RoleSink {
		held.Revision = r.Revision
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancels[held] = cancel
	return ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.cancels, held)
		cancel()
	}
}

// stayAlive sends heartbeats until ctx ends. It has a connection of its own, as all of
// the pool's may be busy, or be waiting for a lock that a frozen server holds.
func (e *Engine) stayAlive(ctx context.Context) {
	config := e.pool.Config()
	config.MinConns, config.MaxConns = 0, 1
	own, _ := pgxpool.NewWithConfig(ctx, config) // It connects later, and fails only for a size below 1.
	defer own.Close()
	upkeep.Chore{Name: "heartbeat", Interval: heartbeatInterval, Timeout: upkeepTimeout, Do: func(ctx context.Context) error {
		if err := e.leases.heartbeat(ctx, own); err != nil {
			return err
		}
		return evictFrozen(ctx, own)
	}}.Repeat(ctx, e.log)
}

// heartbeat also cancels the workers whose leases no longer hold. And it frees the leases
// that no job of this server has, as when the answer to taking or releasing one was lost.
func (l *leases) heartbeat(ctx context.Context, pool *pgxpool.Pool) error {
	l.mu.Lock()
	served, cancels := slices.AppendSeq([]string{}, maps.Keys(l.jobs)), maps.Clone(l.cancels)
	l.mu.Unlock()
	var lost []lease
	err := execWithoutFlush(ctx, pool, func(row pgx.Row) error { return row.Scan(&lost) }, `with orphans as (
			update reader set lease_server = null where id in (select id from reader
				where lease_server = $1 and id <> all($2) and served_at < now() - interval '3 seconds' for no key update skip locked)
		), beat as (
			insert into server values ($1, now()) on conflict (id) do update set heartbeat_at = now())
		select json_agg(held) from jsonb_to_recordset($3) as held (id text, epoch bigint, generation uuid, place uuid, revision bigint)
		where not exists (select from reader where id = held.id and lease_epoch = held.epoch and generation = held.generation
			and place is not distinct from held.place and coalesce(revision = held.revision, true))`,
		l.server, served, slices.AppendSeq([]lease{}, maps.Keys(cancels)))
	for _, held := range lost {
		cancels[held]()
	}
	return fault.Wrap(err, "renew the leases")
}

// evictFrozen ends the open transactions of servers whose heartbeat has stopped, and so frees their locks.
// No timeout would end one that stalled in the middle of a COPY or of a result.
func evictFrozen(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, `select pg_terminate_backend(pid) from (
		select pid from server s join pg_stat_activity on application_name = $1 || s.id and usename = session_user
		where heartbeat_at < now() - interval '3 seconds' and xact_start is not null
			and wait_event_type = 'Client' and state_change < now() - interval '2 seconds' offset 0) frozen`, database.SessionPrefix)
	return fault.Wrap(err, "end frozen servers' transactions")
}
