package cli

import (
	"context"
	"time"
)

const (
	firstPollDelay   = 10 * time.Millisecond
	longestPollDelay = 500 * time.Millisecond
)

// poll calls check until it reports done or fails: often at first, so that short jobs return at once.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for delay := firstPollDelay; ; delay = min(delay*5/4, longestPollDelay) {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delay):
		}
	}
}
