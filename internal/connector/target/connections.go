package target

import (
	"context"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

// idleTime is how long an unused connection is kept. Those of edited and deleted targets end this way too.
const idleTime = time.Minute

// connections shares one connector.Target among the streams of each version of a target.
type connections struct {
	mu   sync.Mutex
	open map[connectionKey]*connection
}

type connectionKey struct {
	id      string
	version int
}

type connection struct {
	target   connector.Target
	users    int
	lastUsed time.Time
}

// Open returns a target with its present settings, for delivery.
func (s *Service) Open(ctx context.Context, id string) (delivery.Destination, error) {
	t, err := s.byID(ctx, s.pool, id)
	if err != nil {
		return delivery.Destination{}, err
	}
	return s.Connect(ctx, t)
}

// Inline returns a target that is not stored, for a connection that has settings of its own.
// Its id and version tell it apart from others. A fault's path is a setting's name.
func Inline(id string, version int, kind connector.Connector, given connector.Settings) (*Target, error) {
	t := &Target{ID: id, Version: version, Spec: kind.Spec(), connector: kind, given: given}
	return t, t.locate()
}

// Connect is like Open, for a target that is already loaded.
func (s *Service) Connect(ctx context.Context, t *Target) (delivery.Destination, error) {
	c := &s.connections
	c.mu.Lock()
	defer c.mu.Unlock()
	key := connectionKey{t.ID, t.Version}
	shared := c.open[key]
	if shared == nil {
		// Connect does not dial, so the lock is not held for long. The connection outlives this call.
		target, err := t.connector.Connect(context.WithoutCancel(ctx), t.settings())
		if err != nil {
			return delivery.Destination{}, err
		}
		shared = &connection{target: target}
		c.open[key] = shared
	}
	shared.users++
	return delivery.Destination{Target: shared.target, Spec: t.Spec, Release: func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		shared.users--
		shared.lastUsed = time.Now()
	}}, nil
}

func (c *connections) closeIdle(idleFor time.Duration) {
	var idle []connector.Target
	c.mu.Lock()
	for key, shared := range c.open {
		if shared.users == 0 && time.Since(shared.lastUsed) >= idleFor {
			idle = append(idle, shared.target)
			delete(c.open, key)
		}
	}
	c.mu.Unlock()
	for _, target := range idle {
		target.Close()
	}
}

// Close closes the connections, once delivery has stopped.
func (s *Service) Close() { s.connections.closeIdle(0) }
