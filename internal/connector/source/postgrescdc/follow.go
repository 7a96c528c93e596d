package postgrescdc

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"golang.org/x/sync/errgroup"
)

const (
	// inspectInterval is how often the catalog is read, as the log says nothing of most ways to alter a table.
	inspectInterval = time.Second
	// inspectPause limits the time spent on a large catalog: the wait is at least this many times as long as the last inspection.
	inspectPause = 20
	// idleInterval is how often the position is stored while the tables are idle, so that a stopped source's lag counts from about then.
	idleInterval = time.Minute
	// readInterval is how often a read that had to wait is tried again.
	readInterval = 50 * time.Millisecond
)

// follower turns the log into batches.
type follower struct {
	*run
	wire *wire
	// relations has what the log last said of each table, and layouts what follows from that and the catalog.
	relations map[uint32]*pglogrepl.RelationMessage
	layouts   map[uint32]layout
	// announced has the relations that the log has described since its last change.
	announced []*pglogrepl.RelationMessage
	// transaction is nil between transactions.
	transaction *transaction
}

type transaction struct {
	*pglogrepl.BeginMessage
	// messages counts those that change rows. The same ones come in the same order each time it is sent.
	messages int
	// visible says that other sessions are known to see it.
	visible bool
}

func (r *run) follow(ctx context.Context) error {
	err := pglogrepl.StartReplication(ctx, r.replication, quote(r.slot), r.state.Position, pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s,%s'", r.publications.changes, r.publications.inserts)},
	})
	if err != nil {
		return fmt.Errorf("start replication: %w", err)
	}
	f := &follower{run: r, wire: newWire(r.replication), relations: map[uint32]*pglogrepl.RelationMessage{}, layouts: map[uint32]layout{}}
	// If the replication session fails, reading stops, but a batch that is being stored is completed.
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return fmt.Errorf("follow the log: %w", f.wire.pump(reading)) })
	group.Go(func() error { return f.consume(ctx, reading.Done()) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

func (f *follower) consume(ctx context.Context, stop <-chan struct{}) error {
	inspections, reads := time.NewTimer(inspectInterval), time.NewTicker(readInterval)
	defer inspections.Stop()
	defer reads.Stop()
	for {
		var err error
		var readIsDue <-chan time.Time
		if f.reading != nil {
			readIsDue = reads.C
		}
		select {
		case <-stop:
			return nil
		case <-inspections.C:
			began := time.Now()
			f.dirty = f.dirty || time.Since(f.storedAt) > idleInterval
			err = f.reinspect(ctx)
			inspections.Reset(max(inspectInterval, inspectPause*time.Since(began)))
		case <-readIsDue:
		case e := <-f.wire.events:
			f.wire.room.Release(e.weight())
			err = f.handle(ctx, e)
		}
		if err != nil {
			return err
		}
		if err := f.read(ctx); err != nil {
			return err
		}
		if err := f.settle(ctx); err != nil {
			return err
		}
	}
}

func (f *follower) reinspect(ctx context.Context) error {
	clear(f.layouts)
	if err := f.inspect(ctx); err != nil {
		return err
	}
	if f.published.OID != f.state.Publication || f.published.inserts.OID != f.state.Inserts {
		return errRestart // The next run makes a new slot.
	}
	return f.reconcile(ctx)
}

// settle stores a batch that is due, and confirms the position unless changes before it have yet to be stored.
// Log without changes for the streams is confirmed without storing a batch, since storing one could write more log.
func (f *follower) settle(ctx context.Context) error {
	// Ending a batch early, between transactions, keeps all but large ones whole.
	between := f.transaction == nil
	if f.dirty || len(f.changes) > 0 && (f.filled(1) || between && (f.filled(0.5) || len(f.wire.events) == 0)) {
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	if len(f.changes) == 0 {
		f.wire.confirmed.Store(uint64(f.state.Position))
	}
	return nil
}

func (f *follower) handle(ctx context.Context, e event) error {
	switch message := e.message.(type) {
	case nil:
		if f.transaction == nil {
			f.advance(e.reached)
		}
	case *pglogrepl.BeginMessage:
		f.transaction = &transaction{BeginMessage: message}
		f.advance(message.FinalLSN)
	case *pglogrepl.CommitMessage:
		f.transaction = nil
		f.advance(message.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		return f.learn(ctx, message)
	case *pglogrepl.InsertMessage, *pglogrepl.UpdateMessage, *pglogrepl.DeleteMessage, *pglogrepl.TruncateMessage:
		defer func() { f.announced = nil }()
		f.transaction.messages++
		if f.transaction.messages <= f.state.Within {
			return nil
		}
		f.state.Within = f.transaction.messages
		f.bytes += e.size
		return f.apply(ctx, message)
	}
	return nil
}

func (f *follower) advance(position pglogrepl.LSN) {
	if position > f.state.Position {
		f.state.Position, f.state.Within = position, 0
	}
}
