package postgrescdc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/source"
)

// Lag implements source.Gauge, with the bytes of log that the slot makes the server keep.
func (Source) Lag(ctx context.Context, settings connector.Settings, owner string, _ json.RawMessage) (*source.Lag, error) {
	c, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	conn, err := c.connect(ctx, "")
	if err != nil {
		return nil, err
	}
	defer closeConn(conn)
	var held int64
	err = conn.QueryRow(ctx, `
		select greatest(pg_current_wal_lsn() - restart_lsn, 0)::int8 from pg_replication_slots
		where slot_name = $1 and restart_lsn is not null`, nameOf(owner)).Scan(&held)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the replication slot: %w", err)
	}
	return &source.Lag{Bytes: &held}, nil
}

// Wait implements source.Waiter. It asks the slot, as log without changes for the streams is confirmed and not stored.
func (Source) Wait(ctx context.Context, settings connector.Settings, owner string, stored func() (source.Stored, error)) error {
	c, err := parseSettings(settings)
	if err != nil {
		return err
	}
	conn, err := c.connect(ctx, "")
	if err != nil {
		return err
	}
	defer closeConn(conn)
	// Taking a transaction id puts a commit after that position, so an idle server too sends the log that far.
	var goal pglogrepl.LSN
	if err := conn.QueryRow(ctx, "select pg_current_wal_insert_lsn()::text from pg_current_xact_id()").Scan(&goal); err != nil {
		return fmt.Errorf("read the end of the log: %w", err)
	}
	for poll := time.Tick(source.WaitInterval); ; <-poll {
		confirmed, err := slotConfirms(ctx, conn, nameOf(owner), goal)
		if err != nil {
			return err
		}
		// Read after the slot, the state says whether that part of the log has made a read due.
		now, err := stored()
		if err != nil {
			return err
		}
		if !confirmed {
			continue
		}
		current, err := isCurrent(ctx, conn, settings, owner, now)
		if err != nil || current {
			return err
		}
	}
}

// isCurrent reports whether a state has no read left to do, and knows of all that the catalog says now.
func isCurrent(ctx context.Context, conn *pgx.Conn, settings connector.Settings, owner string, stored source.Stored) (bool, error) {
	var s state
	if stored.State == nil {
		return false, nil
	}
	if err := json.Unmarshal(stored.State, &s); err != nil {
		return false, fmt.Errorf("read the saved position: %w", err)
	}
	c, tables, err := bind(settings, stored.Bindings)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(tables, func(t *table) bool { return s.of(t) == nil || s.of(t).Read != nil }) {
		return false, nil
	}
	published, err := publicationsOf(owner).read(ctx, conn)
	if err != nil {
		return false, err
	}
	if err := describeAll(ctx, conn, tables); err != nil {
		return false, err
	}
	return s.Position != 0 && !slices.ContainsFunc(tables, func(t *table) bool {
		known := s.of(t)
		return c.check(t, tables) != nil || !published.carries(t, known.Member) || !t.fingerprint(published).equal(known.Print) ||
			!known.Columns.isCurrent(t)
	}), nil
}
