package connector

import (
	"errors"
	"fmt"
	"time"
)

// ErrFenced means that a transactional target's token is not Fence.From. Either this write was already applied, or another worker
// has taken over. Nothing was written.
var ErrFenced = errors.New("this write was already applied, or another worker has taken over")

// ErrLost means that the container, or the load's staging copy, no longer exists. The engine starts a new load.
var ErrLost = errors.New("the container no longer exists in the target")

// ErrNeedsFullLoad is the answer of Begin or Publish to a Load.Difference that the target cannot apply, as when the container has
// gone or someone has changed its columns. Nothing was changed. The engine starts a load of all rows.
var ErrNeedsFullLoad = errors.New("the target cannot apply only the difference")

// RefusedError lists the rows of a batch that the target will not take, however
// often they are sent. The engine parks them.
//
// A transactional target has then written nothing, and gets the batch again
// without those rows, so its list may be partial. Any other target has written
// all other rows; it is never given one key twice in a batch, so a refusal cannot
// reorder a record's events.
type RefusedError struct{ Rows []Refusal }

// Refusal is one refused row, by its index in the batch.
type Refusal struct {
	Index  int
	Reason string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("the target refused %d of the rows, the first because: %s", len(e.Rows), e.Rows[0].Reason)
}

// ThrottledError asks for the batch again, no sooner than After. Zero leaves the delay to the engine.
type ThrottledError struct {
	After time.Duration
	Cause error
}

func (e *ThrottledError) Error() string { return "the target is throttling: " + e.Cause.Error() }

func (e *ThrottledError) Unwrap() error { return e.Cause }

// Bisect finds the refused rows among n, for a target that refuses a whole
// batch without saying which row is to blame. try is given ranges [from, to) in
// ascending order, and returns the target's reason if it refuses one.
func Bisect(n int, try func(from, to int) (reason string, err error)) ([]Refusal, error) {
	var refused []Refusal
	var search func(from, to int) error
	search = func(from, to int) error {
		reason, err := try(from, to)
		if err != nil || reason == "" {
			return err
		}
		if to-from <= 1 {
			refused = append(refused, Refusal{Index: from, Reason: reason})
			return nil
		}
		middle := (from + to) / 2
		if err := search(from, middle); err != nil {
			return err
		}
		return search(middle, to)
	}
	err := search(0, n)
	return refused, err
}
