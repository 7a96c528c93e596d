package monitor

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/connector/source"
)

const (
	// lagInterval is how long a source's lag is cached.
	lagInterval = 2 * time.Second
	// lagPatience is how long figures wait for a new answer before they use the last one.
	lagPatience = time.Second
	// lagLifetime is how long an unused cache entry is kept.
	lagLifetime = 10 * time.Minute
)

// Sources asks the outside systems of source connections how far behind those are.
type Sources interface {
	// SourceLag returns nil for a connection that cannot say.
	SourceLag(ctx context.Context, id string) (*source.Lag, error)
}

// lagCache keeps a slow or dead source from delaying everyone's figures. It has at most one request in flight for each source.
type lagCache struct {
	sources Sources
	mu      sync.Mutex
	answers map[string]*lagAnswer
}

type lagAnswer struct {
	// lag is the last known lag. askedAt is when the latest request started, and answered is closed when that request ends.
	lag      *source.Lag
	askedAt  time.Time
	answered chan struct{}
}

// read returns the lags of those of the connections that have one.
func (c *lagCache) read(ctx context.Context, ids []string) map[string]*source.Lag {
	asked := c.ask(ctx, ids)
	for _, answer := range asked {
		select {
		case <-answer.answered:
		case <-time.After(time.Until(answer.askedAt.Add(lagPatience))):
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	lags := make(map[string]*source.Lag, len(asked))
	for id, answer := range asked {
		lags[id] = answer.lag
	}
	return lags
}

// ask starts a request for each connection whose cached lag is too old.
func (c *lagCache) ask(ctx context.Context, ids []string) map[string]*lagAnswer {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.answers, func(_ string, answer *lagAnswer) bool { return time.Since(answer.askedAt) > lagLifetime })
	asked := make(map[string]*lagAnswer, len(ids))
	for _, id := range ids {
		last := c.answers[id]
		if last == nil || last.isOld() {
			next := &lagAnswer{askedAt: time.Now(), answered: make(chan struct{})}
			if last != nil {
				next.lag = last.lag
			}
			c.answers[id] = next
			go c.fetch(context.WithoutCancel(ctx), id, next)
		}
		asked[id] = c.answers[id]
	}
	return asked
}

func (a *lagAnswer) isOld() bool {
	select {
	case <-a.answered:
		return time.Since(a.askedAt) > lagInterval
	default:
		return false
	}
}

func (c *lagCache) fetch(ctx context.Context, id string, answer *lagAnswer) {
	defer close(answer.answered)
	ctx, cancel := context.WithTimeout(access.AsSluice(ctx), time.Minute)
	defer cancel()
	lag, _ := c.sources.SourceLag(ctx, id) // A connection that has just been deleted has no lag.
	c.mu.Lock()
	defer c.mu.Unlock()
	answer.lag = lag
}

// addLag adds a source's lag in its outside system to its figures. lag may be nil.
func (f *Figures) addLag(lag *source.Lag, isReading bool) {
	if lag == nil {
		return
	}
	f.HeldLogBytes, f.unanswered = lag.Bytes, lag.Bytes == nil && lag.Records == nil
	if lag.Records != nil {
		f.Backlog = *lag.Records
	}
	// If a source is not reading, its lag is the time since it last read, unless it is known to have nothing to read.
	if !isReading && !lag.ReadAt.IsZero() && (lag.Records == nil || *lag.Records > 0) {
		f.LagSeconds = rounded(f.At.Sub(lag.ReadAt).Seconds())
	}
}
