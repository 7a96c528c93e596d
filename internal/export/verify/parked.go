package verify

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

// judgeFailed notes the records whose actions fail. No row can be made of them, so the target
// either lacks theirs or holds an earlier one. A repair leaves that one, as it could not be sent again.
func (j *job) judgeFailed(ctx context.Context, loan *delivery.Loan, keys []string, v verdicts) error {
	absences := make([]connector.Row, len(keys))
	for i, key := range keys {
		absences[i] = loan.Deletion(key).Row
	}
	held, err := j.compare(ctx, absences)
	if err != nil {
		return err
	}
	for _, key := range keys {
		v.found[key] = Finding{Kind: connector.Missing, Key: key}
	}
	for _, difference := range held {
		key := keys[difference.Index]
		v.found[key] = Finding{Kind: connector.Different, Key: key}
	}
	return nil
}

// clearParked forgets the parked and dismissed changes of records whose rows are right, after a repair or a fix
// by hand. The stream then no longer shows as incomplete for them. It stops at the job's deadline.
func (j *job) clearParked(ctx context.Context) (done bool, err error) {
	for {
		keys, err := j.reports.ParkedKeys(ctx, j.streamID, j.cursor.ParkedAfter, suspectsPerLoan)
		if err != nil || len(keys) == 0 {
			return err == nil, err
		}
		err = j.borrow(ctx, func(ctx context.Context, loan *delivery.Loan) error {
			v := newVerdicts(false)
			if err := j.examine(ctx, loan, keys, v); err != nil {
				return err
			}
			return loan.Unpark(ctx, v.right(keys))
		})
		if err != nil {
			return false, err
		}
		j.cursor.ParkedAfter = keys[len(keys)-1]
		if err := j.save(ctx, j.pool); err != nil || time.Now().After(j.deadline) {
			return false, err
		}
	}
}
