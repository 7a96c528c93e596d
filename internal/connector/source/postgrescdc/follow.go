package postgrescdc

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/base/fault"
)

// inspectInterval is how often the catalog is read, as the log says nothing of a table that is dropped or replaced.
const inspectInterval = 3 * time.Second

// follower turns the log into batches.
type follower struct {
	*run
	wire    *wire
	layouts map[uint32]layout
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
	f := &follower{run: r, wire: newWire(r.replication), layouts: map[uint32]layout{}}
	// Only reading ends with the wire: a batch that is being stored is not given up.
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error { return fmt.Errorf("follow the log: %w", f.wire.pump(reading)) })
	group.Go(func() error { return f.consume(ctx, reading.Done()) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

func (f *follower) consume(ctx context.Context, stop <-chan struct{}) error {
	inspections := time.NewTicker(inspectInterval)
	defer inspections.Stop()
	for {
		var err error
		select {
		case <-stop:
			return nil
		case <-inspections.C:
			err = f.reinspect(ctx)
			inspections.Reset(inspectInterval)
		case e := <-f.wire.events:
			f.wire.room.Release(e.weight())
			if err = f.handle(ctx, e); err == nil {
				err = f.settle(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) reinspect(ctx context.Context) error {
	if err := f.inspect(ctx); err != nil {
		return err
	}
	if gap := f.unpublished(); gap != "" {
		return fault.Conflict("%s, so it needs a new snapshot", gap)
	}
	return nil
}

// settle stores a batch that is due, and confirms the position unless changes before it have yet to be stored.
// So log without changes for the streams is confirmed without a batch, whose storing could itself be more log.
func (f *follower) settle(ctx context.Context) error {
	// Ending a batch early, between transactions, keeps all but large ones whole.
	between := f.transaction == nil
	if len(f.changes) > 0 && (f.filled(1) || between && (f.filled(0.5) || len(f.wire.events) == 0)) {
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
		if f.transaction.messages++; f.transaction.messages <= f.state.Within {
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
