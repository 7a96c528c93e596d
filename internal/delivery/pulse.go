package delivery

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/upkeep"
)

// This file notices that Sluice's database has been restored. Most restores leave a sign in the database: a dump gives the tables
// new OIDs, recovery to a point in time begins a new timeline, and copied files have new times.
//
// A disk snapshot leaves none. So the database has a pulse, a number that only rises, and copies of it are kept elsewhere: by each
// server, and in the token of each write to a target. A copy of a pulse that the database has never had shows that it has gone back.

const (
	pulseInterval = 5 * time.Second
	// skippedPulseLife is how long the database remembers a time without a server.
	skippedPulseLife = 90 * 24 * time.Hour
	// pulseMark ends the pulse at the start of a token.
	pulseMark = "."
)

// Witness keeps a server's copy of the pulse while the server does not run.
type Witness interface {
	// Load returns 0 if nothing was stored.
	Load() (int64, error)
	Store(pulse int64) error
}

// evidence is what is known of the database from outside.
type evidence struct {
	// witnessed is a pulse that the database has had, and inToken one that a target has been given.
	witnessed, inToken int64
	// starting and copiedAt are set only as a server starts.
	starting bool
	copiedAt *time.Time
}

// pulseSQL is one statement, so that a server that freezes holds no lock. After a restore it gives the sinks a doubt, and
// interrupts the sources. A new load would repeat all records of a data stream's file sink. So that gets only
// a new generation, which keeps it from using an EventId again.
const pulseSQL = `with here as (
		select system_identifier || '/' || 'home'::regclass::oid as identity, left(pg_walfile_name(pg_current_wal_lsn()), 8) as timeline,
			(extract(epoch from clock_timestamp()) * 1e6)::bigint as clock
		from pg_control_system()
	), was as (
		select * from home for no key update
	), verdict as (
		select greatest(was.pulse + 1, @witnessed::bigint, here.clock) as pulse,
			(was.identity <> here.identity or was.timeline <> here.timeline or was.copied_at <> @copied_at::timestamptz
				or was.pulse < @witnessed or was.skipped_pulses @> @in_token::bigint) is true as restored
		from was, here
	), noted as (
		update home set identity = here.identity, timeline = here.timeline, copied_at = coalesce(@copied_at, was.copied_at), pulse = verdict.pulse,
			restored_pulse = case when restored then verdict.pulse else was.restored_pulse end,
			skipped_pulses = case
				when restored then '{}'
				when @starting then was.skipped_pulses * int8multirange(int8range(here.clock - @life::bigint, null))
					+ int8multirange(int8range(was.pulse, verdict.pulse, '()'))
				else was.skipped_pulses end
		from here, was, verdict
	), sinks as (
		update reader set doubt = @restore where (select restored from verdict) and role = 'sink' and position is not null
			and (next_run_at is null or log_id is null) and doubt is distinct from @upgrade
	), file_sinks as (
		update reader set generation = gen_random_uuid() where (select restored from verdict) and next_run_at is not null and log_id is not null
	), sources as (
		update reader set revision = revision + 1 where (select restored from verdict) and role = 'source'
	)
	select pulse from verdict`

// raisePulse returns the new pulse. If the database has been restored, it has the readers set their targets right.
func (c *core) raisePulse(ctx context.Context, known evidence) (pulse int64, err error) {
	err = c.pool.QueryRow(ctx, pulseSQL, pgx.NamedArgs{
		"witnessed": known.witnessed, "in_token": known.inToken, "starting": known.starting, "copied_at": known.copiedAt,
		"life": skippedPulseLife.Microseconds(), "restore": doubtRestore, "upgrade": doubtUpgrade,
	}).Scan(&pulse)
	return pulse, fault.Wrap(err, "look for signs of a restore")
}

// KeepPulse raises the pulse until ctx ends, and once more then. So it also notices a failover under a running server.
func (e *Engine) KeepPulse(ctx context.Context, witness Witness) {
	var witnessed int64
	raise := func(ctx context.Context) error {
		pulse, err := e.raisePulse(ctx, evidence{witnessed: witnessed})
		if err != nil {
			return err
		}
		witnessed = pulse
		return fault.Wrap(witness.Store(pulse), "store the pulse")
	}
	upkeep.Chore{Name: "watching for a restore", Interval: pulseInterval, Timeout: time.Minute, Do: raise}.Repeat(ctx, e.log)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), upkeepTimeout)
	defer cancel()
	if err := raise(ctx); err != nil {
		e.log.Warn("the last pulse failed", "error", err)
	}
}

// withPulse puts the pulse at the start of a token.
func (w *worker) withPulse(token string) string {
	return strconv.FormatInt(w.Pulse, 10) + pulseMark + token
}

// noticeRestoreIn looks at a token that was never announced. If it was written after this database's backup,
// the restore concerns every reader, and not only this one.
func (w *worker) noticeRestoreIn(ctx context.Context, token string) error {
	digits, _, _ := strings.Cut(token, pulseMark)
	pulse, _ := strconv.ParseInt(digits, 10, 64) // It is 0 for a token of release 0.1.0, which has none.
	if pulse == 0 {
		return nil
	}
	if _, err := w.raisePulse(ctx, evidence{inToken: pulse}); err != nil {
		return err
	}
	var restored bool // Another reader may have noticed it first.
	err := w.pool.QueryRow(ctx, "select exists (select from reader where id = $1 and doubt = $2)", w.ID, doubtRestore).Scan(&restored)
	if restored {
		w.Doubt = doubtRestore
	}
	return fault.Wrap(err, "read a reader's doubt")
}
