package postgrescdc

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/pgclient"
)

// answerTimeout bounds statements that a healthy server answers at once.
const answerTimeout = 30 * time.Second

// Release implements source.Releaser.
func (Source) Release(ctx context.Context, settings connector.Settings, owner string) error {
	c, err := parseSettings(settings)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, c.session(""))
	if pgclient.ServerError(err).Code == codeUnknownDatabase {
		return nil // Its slots and publications went with it.
	}
	if err != nil {
		return pgclient.Explain(err, c.serverSetting, settingPassword)
	}
	defer closeConn(conn)
	if err := endOldSessions(ctx, conn, nameOf(owner), 0); err != nil {
		return err
	}
	if err := dropSlot(ctx, conn, nameOf(owner)); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, publicationsOf(owner).drop()); err != nil {
		return fmt.Errorf("%s: %w", publicationsOf(owner).drop(), err)
	}
	return nil
}

// slotReaches reports whether a slot can send what follows a position. It cannot
// if the position is ahead of the log, as after the server is restored from a copy of its disk.
func slotReaches(ctx context.Context, conn *pgx.Conn, slot string, position pglogrepl.LSN) (reaches bool, err error) {
	err = conn.QueryRow(ctx, `
		select exists (select from pg_replication_slots where slot_name = $1 and database = current_database()
			and wal_status <> 'lost' and confirmed_flush_lsn is not null and $2::pg_lsn <= pg_current_wal_lsn())`,
		slot, position.String()).Scan(&reaches)
	return reaches, fault.Wrap(err, "read the replication slot")
}

// slotConfirms reports whether a slot has been told that the log before a position is no longer needed.
func slotConfirms(ctx context.Context, conn *pgx.Conn, slot string, position pglogrepl.LSN) (confirms bool, err error) {
	err = conn.QueryRow(ctx, "select exists (select from pg_replication_slots where slot_name = $1 and confirmed_flush_lsn >= $2::pg_lsn)",
		slot, position.String()).Scan(&confirms)
	return confirms, fault.Wrap(err, "read the replication slot")
}

// endOldSessions ends the sessions of earlier runs, and returns once they are gone. One that is frozen
// or cut off would hold the slot, or a snapshot's locks, until the server noticed.
func endOldSessions(ctx context.Context, conn *pgx.Conn, slot string, spare uint32) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for poll := time.Tick(20 * time.Millisecond); ; <-poll {
		var left int
		err := conn.QueryRow(ctx, `
			select count(pg_terminate_backend(pid)) from (
				select pid from pg_stat_activity where application_name = $1 and usename = session_user
				union select active_pid from pg_replication_slots where slot_name = $1
			) holders where pid not in (pg_backend_pid(), $2)`, slot, spare).Scan(&left)
		if err != nil {
			return fmt.Errorf("end the sessions that use replication slot %s: %w", slot, err)
		}
		if left == 0 {
			return nil
		}
	}
}

func dropSlot(ctx context.Context, conn *pgx.Conn, slot string) error {
	_, err := conn.Exec(ctx, `select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1`, slot)
	return fault.Wrap(err, "drop replication slot "+slot)
}

// createSlot returns the position at which the new slot starts.
func createSlot(ctx context.Context, conn *pgconn.PgConn, slot string) (pglogrepl.LSN, error) {
	created, err := pglogrepl.CreateReplicationSlot(ctx, conn, quote(slot), plugin,
		pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: "NOEXPORT_SNAPSHOT"})
	if pgclient.ServerError(err).Code == codeLimitReached {
		return 0, fault.Conflict("the server has no free replication slot; drop one of pg_replication_slots that is not needed, or raise max_replication_slots and restart it")
	}
	if err != nil {
		return 0, fmt.Errorf("create replication slot %s: %w", slot, err)
	}
	return pglogrepl.ParseLSN(created.ConsistentPoint)
}
