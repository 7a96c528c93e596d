// Package upkeep repeats a server's background chores.
package upkeep

import (
	"context"
	"log/slog"
	"time"
)

// Chore is work that is done again and again.
type Chore struct {
	// Name starts the log's line about a failure, as in "starting verifications".
	Name     string
	Interval time.Duration
	// Wake, which may be nil, cuts an interval short.
	Wake <-chan struct{}
	// Timeout bounds one round, unless it is 0.
	Timeout time.Duration
	Do      func(context.Context) error
}

// Repeat does the chore at once, and then until ctx ends. Of the failures in a row
// it logs only the first, so that an outage of the database does not fill the log.
func (c Chore) Repeat(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(c.Interval)
	defer ticker.Stop()
	for failing := false; ; {
		err := c.round(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			log.Error(c.Name+" failed; trying again until it works", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-c.Wake:
		}
	}
}

func (c Chore) round(ctx context.Context) error {
	if c.Timeout == 0 {
		return c.Do(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	return c.Do(ctx)
}
