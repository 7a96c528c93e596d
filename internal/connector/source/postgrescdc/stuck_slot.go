package postgrescdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/connector/shared/pgclient"
	"github.com/sluice/sluice/internal/connector/source"
)

// PostgreSQL can miss a change to the catalog that commits while a slot is being made, even a slot of another database.
// The slot then does not know a table or a publication that the log refers to, and fails at the same place for ever.

// decodingError is an error that the server has sent in place of the log.
type decodingError struct{ error }

func (e decodingError) Unwrap() error { return e.error }

// cannotDecode reports whether the server has failed to make sense of its own log.
func cannotDecode(err error) bool {
	_, decoding := errors.AsType[decodingError](err)
	code := pgclient.ServerError(err).Code
	return decoding && (code == codeInternalError || code == codeUnknownObject)
}

// giveUpSlotIfStuck has the next run make a new slot, if the run before has failed at the same position.
// One failure is not enough, as a new slot skips the single changes that the old one holds.
func (r *run) giveUpSlotIfStuck(ctx context.Context, failure error) error {
	if err := r.rewind(); err != nil {
		return err
	}
	if r.state.StuckAt != r.state.Position {
		r.state.StuckAt = r.state.Position
		return cmp.Or(r.job.Store(ctx, source.Batch{State: r.state.encode(), Reading: r.reading != nil}), failure)
	}
	gap := fmt.Sprintf("the server cannot decode the log of replication slot %s (%s)", r.slot, pgclient.ServerError(failure).Message)
	if slices.ContainsFunc(r.tables, r.hasAppended) {
		return cannotRepeat(gap)
	}
	return cmp.Or(r.job.Store(ctx, r.discardPosition(gap)), errRestart)
}
