package postgrescdc

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/semaphore"

	"github.com/sluice/sluice/internal/connector/source"
)

const (
	reportInterval = 250 * time.Millisecond
	// leastWeight is what a message counts for at least, so that the queue's bytes bound its length.
	leastWeight = 512
)

// event is a pgoutput message. If message is nil it is a keepalive, which says that the log has been sent up to reached.
type event struct {
	message pglogrepl.Message
	size    int
	reached pglogrepl.LSN
}

func (e event) weight() int64 { return int64(min(max(e.size, leastWeight), source.BatchBytes)) }

// wire is the only user of the replication session. It reads about a batch ahead, and reports
// to the server however long a batch takes to store, as the server ends a silent session.
type wire struct {
	conn   *pgconn.PgConn
	events chan event
	// room is released by whoever takes an event.
	room *semaphore.Weighted
	// confirmed is the position before which the server may forget the log.
	confirmed  atomic.Uint64
	nextReport time.Time
}

func newWire(conn *pgconn.PgConn) *wire {
	return &wire{conn: conn, events: make(chan event, source.BatchBytes/leastWeight), room: semaphore.NewWeighted(source.BatchBytes)}
}

// pump returns only with an error.
func (w *wire) pump(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = w.conn.Conn().Close() })()
	for {
		if err := w.report(ctx); err != nil {
			return err
		}
		// The deadline that report sets is far cheaper than a context for each message.
		received, err := w.conn.ReceiveMessage(context.Background())
		if pgconn.Timeout(err) {
			continue
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *pgproto3.CopyData:
			err = w.enqueue(ctx, received.Data)
		case *pgproto3.ErrorResponse:
			err = decodingError{pgconn.ErrorResponseToPgError(received)}
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server has stopped sending, as it does when it shuts down")
		}
		if err != nil {
			return err
		}
	}
}

func (w *wire) enqueue(ctx context.Context, data []byte) error {
	e, err := parseEvent(data)
	if err != nil {
		return err
	}
	for queued := w.room.TryAcquire(e.weight()); !queued; {
		if err := errors.Join(ctx.Err(), w.report(ctx)); err != nil {
			return err
		}
		wait, cancel := context.WithDeadline(ctx, w.nextReport)
		queued = w.room.Acquire(wait, e.weight()) == nil
		cancel()
	}
	w.events <- e
	return nil
}

func parseEvent(data []byte) (event, error) {
	switch {
	case len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		return event{reached: keepalive.ServerWALEnd}, err
	case len(data) > 0 && data[0] == pglogrepl.XLogDataByteID:
		log, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return event{}, err
		}
		message, err := pglogrepl.Parse(log.WALData)
		return event{message: message, size: len(data)}, err
	}
	return event{}, fmt.Errorf("the server sent a message of an unknown kind, %.1q", data)
}

// report tells the server what is stored, if that is due.
func (w *wire) report(ctx context.Context) error {
	now := time.Now()
	if now.Before(w.nextReport) {
		return nil
	}
	w.nextReport = now.Add(reportInterval)
	return errors.Join(
		w.conn.Conn().SetReadDeadline(w.nextReport),
		w.conn.Conn().SetWriteDeadline(now.Add(answerTimeout)),
		pglogrepl.SendStandbyStatusUpdate(ctx, w.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(w.confirmed.Load())}),
	)
}
