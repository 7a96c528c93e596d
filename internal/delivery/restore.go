package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/base/fault"
)

const upgraded = "This version of Sluice makes other rows than the one before, so everything is sent again."

// DoubtTargets makes each sink check that its target is not ahead of this database, as it would be after a restore.
// The check comes before the sink's next write, and does not wait for one. A server calls this once, as it starts.
func (e *Engine) DoubtTargets(ctx context.Context, witness Witness) error {
	copiedAt, err := e.clusterCopiedAt(ctx)
	if err != nil {
		return err
	}
	witnessed, err := witness.Load()
	if err != nil {
		return fault.Wrap(err, "load the pulse")
	}
	if _, err := e.raisePulse(ctx, evidence{witnessed: witnessed, starting: true, copiedAt: copiedAt}); err != nil {
		return err
	}
	// A locked reader is skipped: it is at work, so it has not just been restored.
	_, err = e.pool.Exec(ctx, `update reader set doubt = $1 where id in (select id from reader
		where role = 'sink' and position is not null and next_run_at is null and doubt is null for no key update skip locked)`, doubtStart)
	if err != nil {
		return fault.Wrap(err, "mark the targets for a check")
	}
	return e.listEarlierEventLogs(ctx)
}

// clusterCopiedAt returns when the cluster's files were made or last copied, which no copy can preserve. It is nil unless Sluice
// is a superuser on a local socket, as with the embedded database. Hosting platforms often touch the files, which would look like a restore.
func (e *Engine) clusterCopiedAt(ctx context.Context) (at *time.Time, err error) {
	var isOwn bool
	if err := e.pool.QueryRow(ctx, "select inet_server_addr() is null and current_setting('is_superuser')::boolean").Scan(&isOwn); err != nil || !isOwn {
		return nil, fault.Wrap(err, "read the age of the database's files")
	}
	err = e.pool.QueryRow(ctx, "select change from pg_stat_file('PG_VERSION')").Scan(&at)
	return at, fault.Wrap(err, "read the age of the database's files")
}

// settleDoubt compares the target's checkpoint with the reader's, and begins a new load if they do not agree.
func (w *batchWorker) settleDoubt(ctx context.Context) (err error) {
	switch {
	case w.Doubt == doubtUpgrade:
		return w.reloadNow(ctx, upgraded)
	case w.cursor.Phase == phaseBegin && (w.difference == nil || w.destination.Spec.Transactional): // Begin looks at the token itself.
	case w.destination.Spec.Transactional:
		err = w.reconcile(ctx)
	case w.Doubt == doubtRestore:
		if err := w.requireNoClearedRows(ctx); err != nil {
			return err
		}
		err = w.loadAgain(ctx, restoredDatabase)
	case w.Doubt == doubtMoved:
		checkpoint, err := w.inspect(ctx)
		if err != nil {
			return err
		}
		if w.cursor.Phase != phaseLive || checkpoint.LoadID != w.load().ID {
			return w.reloadNow(ctx, newLocation)
		}
	}
	if err != nil {
		return err
	}
	// A change from outside may have brought a new doubt meanwhile.
	return fault.Wrap(execWithoutFlush(ctx, w.pool, nil, "update reader set doubt = null where id = $1 and doubt = $2 and revision = $3", w.ID, w.Doubt, w.Revision), "record a target's check")
}

const (
	newLocation      = "The target has a new location, so everything is sent again."
	restoredDatabase = "Sluice's database has been restored"
	soSentAgain      = ", so everything is sent again."
)

// reloadNow is reload for a caller that must not go on.
func (w *worker) reloadNow(ctx context.Context, why string) error {
	if err := w.reload(ctx, why); err != nil {
		return err
	}
	return ErrInterrupted
}

// reconcile learns from the target's token whether an announced write has reached it.
func (w *batchWorker) reconcile(ctx context.Context) error {
	checkpoint, err := w.inspect(ctx)
	if err != nil || checkpoint.Token == w.cursor.Token {
		return err
	}
	landed, err := w.landed(ctx, checkpoint.Token)
	if err != nil {
		return err
	}
	if landed != nil {
		return w.settle(ctx, *landed)
	}
	// One of the two databases was restored from a backup, or the container was dropped.
	if err := w.noticeRestoreIn(ctx, checkpoint.Token); err != nil {
		return err
	}
	if _, known := PositionOf(checkpoint.Token); known && !w.Replace {
		return w.reloadNow(ctx, fmt.Sprintf("The %s is not as this sink left it. The sink goes on after the last record that it holds.", w.destination.Spec.ContainerKind))
	}
	if checkpoint.Token != "" {
		if err := w.requireNoClearedRows(ctx); err != nil {
			return err
		}
	}
	if w.Doubt == doubtMoved {
		return w.reloadNow(ctx, newLocation)
	}
	return w.loadAgain(ctx, fmt.Sprintf("The %s is not as this stream left it", w.destination.Spec.ContainerKind))
}

// requireNoClearedRows keeps a load that nobody has asked for from deleting rows that it cannot send again.
func (w *batchWorker) requireNoClearedRows(ctx context.Context) error {
	feed, clearable := w.feed.(ClearableFeed)
	if !clearable || !w.synchronized() {
		return nil
	}
	cleared, err := feed.WasCleared(ctx)
	if cleared {
		return fmt.Errorf("the %s has to be loaded again after a restore, which would delete its rows that were cleared from the stream; "+
			"force the sink's activation, which says how many", w.destination.Spec.ContainerKind)
	}
	return err
}

func (w *batchWorker) loadAgain(ctx context.Context, cause string) error {
	if err := w.reload(ctx, cause+soSentAgain); err != nil {
		return err
	}
	// This is reported as a failure, so that a target which keeps losing its data gets a back-off.
	// The reload has raised the revision, and a failure is recorded only for the present one.
	w.Revision++
	return errors.New(cause)
}
