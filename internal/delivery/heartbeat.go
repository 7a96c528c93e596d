package delivery

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/database"
)

const heartbeatInterval = 500 * time.Millisecond

// stayAlive beats until ctx ends. It has a connection of its own, as all of the
// pool's may be busy, or be waiting for a lock that a frozen server holds.
func (e *Engine) stayAlive(ctx context.Context) {
	config := e.pool.Config()
	config.MinConns, config.MaxConns = 0, 1
	own, _ := pgxpool.NewWithConfig(ctx, config) // It connects later, and fails only for a size below 1.
	defer own.Close()
	e.repeat(ctx, "heartbeat", heartbeatInterval, nil, func(ctx context.Context) error {
		if err := e.heartbeat(ctx, own); err != nil {
			return err
		}
		return evictFrozen(ctx, own)
	})
}

// heartbeat also ends the turns that are over, and frees leases that no job of
// this server has, as when the answer to taking or releasing one was lost.
func (e *Engine) heartbeat(ctx context.Context, pool *pgxpool.Pool) error {
	e.mu.Lock()
	draining, turns := slices.AppendSeq([]string{}, maps.Keys(e.draining)), maps.Clone(e.turns)
	e.mu.Unlock()
	var over []turn
	err := lazilyOn(ctx, pool, func(row pgx.Row) error { return row.Scan(&over) }, `with orphans as (
			update reader set lease_server = null where id in (select id from reader
				where lease_server = $1 and id <> all($2) and served_at < now() - interval '3 seconds' for no key update skip locked)
		), beat as (
			insert into server values ($1, now()) on conflict (id) do update set heartbeat_at = now())
		select json_agg(t) from jsonb_to_recordset($3) as t (id text, epoch bigint, generation uuid, place uuid, revision bigint)
		where not exists (select from reader where id = t.id and lease_epoch = t.epoch and generation = t.generation
			and place is not distinct from t.place and coalesce(revision = t.revision, true))`,
		e.server, draining, slices.AppendSeq([]turn{}, maps.Keys(turns)))
	for _, t := range over {
		turns[t]()
	}
	return err
}

// evictFrozen ends the transactions that wait for a server whose heartbeat has stopped, and so frees their locks.
// No timeout would end one that stalled in the middle of a COPY or of a result.
func evictFrozen(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, `select pg_terminate_backend(pid) from (
		select pid from server s join pg_stat_activity on application_name = $1 || s.id and usename = session_user
		where heartbeat_at < now() - interval '3 seconds' and xact_start is not null
			and wait_event_type = 'Client' and state_change < now() - interval '2 seconds' offset 0) frozen`, database.SessionPrefix)
	return err
}
