package record

import (
	"context"
	"maps"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// Batch is writes that commit together.
type Batch struct {
	writes []Write
	ids    []uuid.UUID
	// seen, unless nil, has the records' newest versions as of a position at or after seenAt.
	seen   map[uuid.UUID]*Record
	seenAt int64
	// bounded says that MaxBatchBytes holds.
	bounded bool
}

func newBatch(writes []Write) *Batch {
	b := &Batch{writes: writes, ids: make([]uuid.UUID, len(writes))}
	for i := range writes {
		b.ids[i] = writes[i].Code.ID()
	}
	return b
}

// Prepare looks up the records of up to MaxBatch writes without holding the log's
// counter, so that one batch can be prepared while the one before it commits.
func (s *Store) Prepare(ctx context.Context, writes []Write) (b *Batch, err error) {
	b = newBatch(writes)
	b.seenAt, err = s.Head(ctx)
	if err != nil {
		return nil, err
	}
	seen, count, err := latestUpTo(ctx, s.pool, b.ids, partBytes)
	if count == len(b.ids) {
		b.seen = seen
	}
	return b, err
}

// Commit is Write for a prepared batch, whatever has been written since.
func (s *Store) Commit(ctx context.Context, b *Batch) ([]Outcome, error) {
	select {
	case s.gate <- struct{}{}:
		defer func() { <-s.gate }()
		return s.commit(context.WithoutCancel(ctx), b)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// newest returns the newest version of the records of a range of writes, for tx that holds the counter at head.
// If they are large it serves only the first writes. It returns their number.
func (b *Batch) newest(ctx context.Context, tx pgx.Tx, head int64, from, until int) (map[uuid.UUID]*Record, int, error) {
	if b.seen == nil || head-b.seenAt > MaxBatch {
		return latestUpTo(ctx, tx, b.ids[from:until], partBytes)
	}
	seen, err := b.refreshed(ctx, tx)
	b.seen = nil // The transaction puts its own versions into it, and may be rolled back.
	return seen, until - from, err
}

// refreshed returns seen with what has been written since.
func (b *Batch) refreshed(ctx context.Context, tx pgx.Tx) (map[uuid.UUID]*Record, error) {
	written, err := database.Collect(ctx, tx, pgx.RowTo[[16]byte], "select record_id from record_version where position > $1", b.seenAt)
	if err != nil {
		return nil, fault.Wrap(err, "read the records written meanwhile")
	}
	mine := make(map[uuid.UUID]bool, len(b.ids))
	for _, id := range b.ids {
		mine[id] = true
	}
	var changed []uuid.UUID
	for _, id := range written {
		if mine[id] {
			changed = append(changed, id)
		}
	}
	if changed == nil {
		return b.seen, nil
	}
	again, err := latest(ctx, tx, changed)
	maps.Copy(b.seen, again)
	return b.seen, err
}
