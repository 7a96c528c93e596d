package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
)

// A record can reach a data stream after it was erased: in a write that was under way, or from a source that sends it again.

// purgeAgain takes an erased record out of the data streams once more. prepare says where to look. A lifted erasure is no error.
func (s *Service) purgeAgain(ctx context.Context, tx *catalog.Tx, erasureID int64, prepare func(*streamPurge) error) error {
	p := &streamPurge{Service: s, tx: tx}
	var copies []storedCopy
	err := tx.QueryRow(ctx, "select record_id, searched, copies from erasure where id = $1 for no key update", erasureID).Scan(&p.id, &p.searched, &copies)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fault.Wrap(err, "repeat an erasure")
	}
	p.keys = s.keysOf(p.id.String())
	if err := prepare(p); err != nil {
		return err
	}
	if err := p.run(ctx); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, "update erasure set searched = $2, copies = $3 where id = $1", erasureID, p.searched, merged(copies, p.copies)); err != nil {
		return fault.Wrap(err, "repeat an erasure")
	}
	if err := addOwed(ctx, tx, erasureID, p.owed); err != nil {
		return err
	}
	tx.AfterCommit(func(context.Context) error {
		s.purger.Wake()
		return nil
	})
	return s.enqueue(ctx, tx, "erasure_id = $1 and retry_at <= now()", erasureID)
}

// merged adds the copies that have been found since to those that were known.
func merged(known, found []storedCopy) []storedCopy {
	for _, c := range found {
		i := slices.IndexFunc(known, func(k storedCopy) bool { return k.Through == c.Through && k.Place == c.Place })
		switch {
		case c.Absent && c.Sink == "":
		case i < 0:
			known = append(known, c)
		default:
			c.Absent = c.Absent && known[i].Absent
			known[i] = c
		}
	}
	return known
}

// everyExport makes the purge search every data stream that an export stream has written to.
func (p *streamPurge) everyExport(ctx context.Context) error {
	all, err := p.containers(ctx, p.tx)
	p.exports = slices.DeleteFunc(all, func(c *container) bool { return !c.isDataStream() })
	return err
}

// refusedRow is a row that a records sink has parked because its record is erased.
type refusedRow struct {
	ErasureID, ParkedID, Position int64
	RecordID, SinkID, LogID       string
}

func refusedRows(ctx context.Context, q database.Querier) ([]refusedRow, error) {
	found, err := database.Collect(ctx, q, pgx.RowToStructByPos[refusedRow], `select e.id, p.id, p.position, e.record_id::text, c.id, r.log_id
		from connection c, lateral (select log_id from reader where id = c.id and log_id is not null offset 0) r,
			lateral (select id, position, substring(reason from '^record ([0-9a-f-]{36}) has been erased')::uuid as record_id from parked
				where reader_id = c.id offset 0) p,
			lateral (select id, record_id from erasure where record_id = p.record_id offset 0) e
		where c.connector = $1 order by e.id limit 1000`, sluicedb.RecordsConnector)
	return found, fault.Wrap(err, "find the rows of erased records")
}

// purgeRefused erases the rows that have arrived for erased records.
func (s *Service) purgeRefused(ctx context.Context) error {
	refused, err := refusedRows(ctx, s.pool)
	if err != nil {
		return err
	}
	byErasure := map[int64][]refusedRow{}
	for _, row := range refused {
		byErasure[row.ErasureID] = append(byErasure[row.ErasureID], row)
	}
	for erasureID, rows := range byErasure {
		err = errors.Join(err, s.catalog.Change(ctx, func(tx *catalog.Tx) error {
			return s.purgeAgain(ctx, tx, erasureID, func(p *streamPurge) error {
				// A sink that is newer than the erasure can refuse rows that no purge has looked for.
				p.refused = rows
				if slices.ContainsFunc(rows, func(row refusedRow) bool { return row.Position <= p.searched[row.LogID] }) {
					clear(p.searched)
				}
				return nil
			})
		}))
	}
	return err
}

// markRefused marks the rows with the keys of the refused ones.
func (p *streamPurge) markRefused(ctx context.Context) error {
	for _, row := range p.refused {
		var exists bool // Another server may have come first.
		if err := p.tx.QueryRow(ctx, "select exists (select from parked where id = $1)", row.ParkedID).Scan(&exists); err != nil {
			return fault.Wrap(err, "look up a parked row")
		}
		if !exists {
			continue
		}
		if err := p.markLike(ctx, row); err != nil {
			return err
		}
		if err := p.purger.StopReading(ctx, p.tx, row.SinkID); err != nil {
			return err
		}
		if err := delivery.ForgetParked(ctx, p.tx, row.SinkID, delivery.ParkedChoice{Condition: "id = $2", Args: []any{row.ParkedID}}); err != nil {
			return err
		}
		message := fmt.Sprintf("A row arrived for record %s, which has been erased, so the row is erased too. Delete it in the source, or lift the erasure.", row.RecordID)
		if err := delivery.Note(ctx, p.tx, row.SinkID, delivery.SeverityWarning, delivery.AreaIngestion, message); err != nil {
			return err
		}
	}
	return nil
}

func (p *streamPurge) markLike(ctx context.Context, row refusedRow) error {
	d, err := p.stream(ctx, row.LogID)
	if err != nil {
		return err
	}
	sinks, err := p.connections.AttachedTo(ctx, p.tx, d.ID, connection.Sink)
	i := slices.IndexFunc(sinks, func(c *connection.Connection) bool { return c.ID == row.SinkID })
	if err != nil || i < 0 {
		return err
	}
	clue := streamlog.Clue{Fields: d.keyFields(sinks[i])}
	texts, err := d.Texts("fields", clue.Fields)
	if err != nil {
		return err
	}
	// A synchronized sink parks a key, under a position that need not be its entry's.
	entry := "position = (select position from parked where id = $2)"
	if d.Schema.IsChange() {
		entry = "key = (select key from parked where id = $2)"
	}
	err = p.tx.QueryRow(ctx, "select "+texts+` from (
		select position, written_at, coalesce(after, before) as fields from data_entry where log_id = $1 and `+entry+" limit 1) e", d.ID, row.ParkedID).Scan(&clue.Texts)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fault.Wrap(err, "read a refused row")
	}
	return p.markMade(ctx, d, sinks[i].Name, clue)
}

// purgeUnsearched takes the records that 0.1.0 has erased out of the data streams that export streams write.
func (s *Service) purgeUnsearched(ctx context.Context) error {
	ids, err := database.Collect(ctx, s.pool, pgx.RowTo[int64], "select id from erasure where unsearched order by id limit 100")
	err = fault.Wrap(err, "list the unsearched erasures")
	for _, id := range ids {
		err = errors.Join(err, s.catalog.Change(ctx, func(tx *catalog.Tx) error {
			if _, err := tx.Exec(ctx, "update erasure set unsearched = false where id = $1", id); err != nil {
				return fault.Wrap(err, "mark an erasure as searched")
			}
			return s.purgeAgain(ctx, tx, id, func(p *streamPurge) error { return p.everyExport(ctx) })
		}))
	}
	return err
}
