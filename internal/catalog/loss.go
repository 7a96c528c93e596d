package catalog

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/base/fault"
)

type confirmedKey struct{}

// Confirm returns a context that says whether the caller agrees to what their changes would lose.
func Confirm(ctx context.Context, confirmed bool) context.Context {
	return context.WithValue(ctx, confirmedKey{}, confirmed)
}

func isConfirmed(ctx context.Context) bool {
	confirmed, _ := ctx.Value(confirmedKey{}).(bool)
	return confirmed
}

// Loses notes that the change would lose data. Unless the caller has confirmed it, the
// change is refused at its end. So one refusal lists all that a confirmation would allow.
func (tx *Tx) Loses(format string, args ...any) {
	tx.losses = append(tx.losses, &fault.Error{Code: fault.CodeUnconfirmed, Message: fmt.Sprintf(format, args...)})
}

// Losses returns what the change would lose, as the faults that ask for a confirmation.
func (tx *Tx) Losses() []error { return tx.losses }
