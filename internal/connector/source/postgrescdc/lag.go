package postgrescdc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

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
	defer hangUp(conn)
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

// Chase implements source.Chaser. It asks the slot, as log without changes for the streams is confirmed and not stored.
func (Source) Chase(ctx context.Context, settings connector.Settings, owner string, stored func() (json.RawMessage, error)) error {
	c, err := parseSettings(settings)
	if err != nil {
		return err
	}
	conn, err := c.connect(ctx, "")
	if err != nil {
		return err
	}
	defer hangUp(conn)
	// Taking a transaction id puts a commit after that position, so an idle server too sends the log that far.
	var goal string
	if err := conn.QueryRow(ctx, "select pg_current_wal_insert_lsn()::text from pg_current_xact_id()").Scan(&goal); err != nil {
		return fmt.Errorf("read the end of the log: %w", err)
	}
	for poll := time.Tick(source.ChaseInterval); ; <-poll {
		var confirmed bool
		err := conn.QueryRow(ctx, "select exists (select from pg_replication_slots where slot_name = $1 and confirmed_flush_lsn >= $2::pg_lsn)",
			nameOf(owner), goal).Scan(&confirmed)
		if err != nil {
			return fmt.Errorf("read the replication slot: %w", err)
		}
		// Read after the slot, the state says whether a new slot's snapshot is complete.
		encoded, err := stored()
		if err != nil {
			return err
		}
		var s state
		if confirmed && json.Unmarshal(encoded, &s) == nil && s.Position != 0 {
			return nil
		}
	}
}
