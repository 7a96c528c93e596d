package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/delivery"
)

// lost deals with a container that has gone.
func (j *job) lost(ctx context.Context) error {
	j.gone = true
	gone := fault.Conflict("%s %q, or a part of it, has gone from the target or is no longer this stream's; a repair or a reprocess loads it anew", j.kind, j.container.Name)
	if !j.repair {
		return gone
	}
	return j.lender.Borrow(ctx, j.streamID, j.cursor.Generation, func(ctx context.Context, loan *delivery.Loan) error {
		if !loan.Sending {
			return gone
		}
		return errors.Join(loan.Reload(ctx), delivery.ErrInterrupted)
	})
}

// finish ends the verification with what has been saved, and tells the stream.
func (j *job) finish(ctx context.Context, failure error) error {
	state, severity, c := Done, delivery.SeverityInfo, j.counts
	message := fmt.Sprintf("Verification %d checked %d records, and found none wrong.", j.id, c.Checked)
	var reason *string
	switch {
	case failure != nil:
		reason = new(value.Storable(failure.Error()))
		state, severity, message = Failed, delivery.SeverityError, fmt.Sprintf("Verification %d failed: %s", j.id, *reason)
	case c.Wrong() > 0:
		severity, message = delivery.SeverityWarning, fmt.Sprintf("Verification %d checked %d records, found %d missing, %d extra and %d different, and repaired %d.",
			j.id, c.Checked, c.Missing, c.Extra, c.Different, c.Repaired)
	}
	return pgx.BeginFunc(ctx, j.pool, func(tx pgx.Tx) error {
		// A verification that failed before it had a snapshot gets the stream's present generation.
		ended, err := tx.Exec(ctx, `update verification set state = $3, error = $4, finished_at = now(), position = null, place = null,
				generation = case when position is null then (select generation from reader where id = stream_id) else $5 end
			where id = $1 and epoch = $2`, j.id, j.epoch, state, reason, j.cursor.Generation)
		if err != nil || ended.RowsAffected() == 0 {
			return fault.Wrap(err, "finish a verification")
		}
		// A failure that found nothing says nothing of the target, so an earlier verdict stands.
		if wrong := j.gone || c.Wrong() > c.Repaired; wrong || failure == nil {
			if err := j.controls.NoteVerdict(ctx, tx, j.streamID, j.cursor.Generation, wrong); err != nil {
				return err
			}
		}
		return delivery.Note(ctx, tx, j.streamID, severity, delivery.AreaTarget, message)
	})
}
