package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/connector"
)

const upgraded = "This version of Sluice makes other rows than the one before, so everything is sent again."

// DoubtTargets has each sink make sure, before it next writes and without waiting for a change, that its
// target is not ahead of this database. A server calls it once, as it starts.
func (e *Engine) DoubtTargets(ctx context.Context) error {
	copiedAt, err := e.clusterCopiedAt(ctx)
	if err != nil {
		return err
	}
	// A dump that is read back makes new tables, and recovery to a point in time begins a new timeline.
	// A locked reader is at work, so it has not just been restored.
	_, err = e.pool.Exec(ctx, `with here as (select system_identifier || '/' || 'home'::regclass::oid as identity,
				left(pg_walfile_name(pg_current_wal_lsn()), 8) as timeline, $4::timestamptz as copied_at from pg_control_system()),
			moved as (select from home, here where home.identity <> here.identity or home.timeline <> here.timeline or home.copied_at <> here.copied_at),
			noted as (update home set (identity, timeline, copied_at) = (table here))
		update reader set doubt = case when exists (select from moved) and doubt is distinct from $3 then $1 else coalesce(doubt, $2) end
		where id in (select id from reader where role = 'sink' and position is not null and next_run_at is null for no key update skip locked)`,
		doubtRestore, doubtStart, doubtUpgrade, copiedAt)
	if err != nil {
		return err
	}
	return e.listEarlierEventLogs(ctx)
}

// clusterCopiedAt returns when the cluster's files were made or last copied, which no copy can preserve. It is nil unless
// Sluice is the superuser of a PostgreSQL on this machine, as of its own: platforms that run one elsewhere often touch its files.
func (e *Engine) clusterCopiedAt(ctx context.Context) (at *time.Time, err error) {
	var isOwn bool
	if err := e.pool.QueryRow(ctx, "select inet_server_addr() is null and current_setting('is_superuser')::boolean").Scan(&isOwn); err != nil || !isOwn {
		return nil, err
	}
	err = e.pool.QueryRow(ctx, "select change from pg_stat_file('PG_VERSION')").Scan(&at)
	return at, err
}

// settleDoubt asks the target where it stands, and has the reader load again if that is not where it was left.
func (w *batchWorker) settleDoubt(ctx context.Context) (err error) {
	switch {
	case w.Doubt == doubtUpgrade:
		return w.reloadNow(ctx, upgraded)
	case w.cursor.Phase == phaseBegin:
	case w.destination.Spec.Transactional:
		err = w.reconcile(ctx)
	case w.Doubt == doubtRestore:
		err = w.loadAgain(ctx, "Sluice's database has been restored")
	case w.Doubt == doubtMoved:
		var checkpoint connector.Checkpoint
		if checkpoint, err = w.inspect(ctx); err == nil && (w.cursor.Phase != phaseLive || checkpoint.LoadID != w.load().ID) {
			return w.reloadNow(ctx, newLocation)
		}
	}
	if err != nil {
		return err
	}
	// A change from outside may have brought a new doubt meanwhile.
	return execLazily(ctx, w.pool, nil, "update reader set doubt = null where id = $1 and doubt = $2 and revision = $3", w.ID, w.Doubt, w.Revision)
}

const newLocation = "The target has a new location, so everything is sent again."

// reloadNow is reload for a caller that must not go on.
func (w *worker) reloadNow(ctx context.Context, why string) error {
	if err := w.reload(ctx, why); err != nil {
		return err
	}
	return ErrInterrupted
}

// reconcile learns from the target's token whether an announced step has landed.
func (w *batchWorker) reconcile(ctx context.Context) error {
	checkpoint, err := w.inspect(ctx)
	if err != nil || checkpoint.Token == w.cursor.Token {
		return err
	}
	step, err := w.landed(ctx, checkpoint.Token)
	if err != nil {
		return err
	}
	if step != nil {
		return w.settle(ctx, *step)
	}
	// One of the two databases was restored from a backup, or the container was dropped.
	if _, known := PositionOf(checkpoint.Token); known && !w.Replace {
		return w.reloadNow(ctx, fmt.Sprintf("The %s is not as this sink left it. The sink goes on after the last record that it holds.", w.destination.Spec.ContainerKind))
	}
	if w.Doubt == doubtMoved {
		return w.reloadNow(ctx, newLocation)
	}
	return w.loadAgain(ctx, fmt.Sprintf("The %s is not as this stream left it", w.destination.Spec.ContainerKind))
}

func (w *batchWorker) loadAgain(ctx context.Context, cause string) error {
	if err := w.reload(ctx, cause+", so everything is sent again."); err != nil {
		return err
	}
	// As a failure it gets a back-off, in case the target keeps losing what it is given.
	w.Revision++
	return errors.New(cause)
}
