package access

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/base/upkeep"
)

// watchInterval is the time between two looks at the watched credentials.
const watchInterval = 500 * time.Millisecond

// The causes with which Watch cancels.
var (
	ErrAccessEnded   = errors.New("the token or session has ended, or its user is disabled")
	ErrLevelsChanged = errors.New("your access has changed; connect again")
)

type watchers struct {
	mu  sync.Mutex
	all map[*watcher]struct{}
}

type watcher struct {
	principal *Principal
	cancel    context.CancelCauseFunc
}

// Watch returns a context that acts for p, for work that outlasts a request. It
// ends with ctx or, within a second, once p's token or session ends, its user is
// disabled or its levels change; context.Cause then says which. Run must be running.
// The watch lasts until ctx ends.
func (s *Service) Watch(ctx context.Context, p *Principal) context.Context {
	ctx = With(ctx, p)
	if p.credential == nil {
		return ctx // The built-in token and Sluice itself never lose access.
	}
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watcher{principal: p, cancel: cancel}
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	s.watchers.all[w] = struct{}{}
	context.AfterFunc(ctx, func() {
		s.watchers.mu.Lock()
		defer s.watchers.mu.Unlock()
		delete(s.watchers.all, w)
	})
	return ctx
}

// Run serves Watch until ctx ends, with one query a tick for all watchers and none without any.
func (s *Service) Run(ctx context.Context) {
	// If the database is unreachable, watchers are not cancelled. They cannot read anything in that time anyway.
	upkeep.Chore{Name: "checking the credentials of open connections", Interval: watchInterval, Do: s.review}.Repeat(ctx, s.log)
}

func (s *Service) review(ctx context.Context) error {
	s.watchers.mu.Lock()
	watching := slices.Collect(maps.Keys(s.watchers.all))
	s.watchers.mu.Unlock()
	if len(watching) == 0 {
		return nil
	}
	hashes := make([][]byte, len(watching))
	for i, w := range watching {
		hashes[i] = w.principal.credential
	}
	found, err := s.lookUp(ctx, hashes)
	if err != nil {
		return err
	}
	for _, w := range watching {
		cause := ErrAccessEnded
		if now := found[digest(w.principal.credential)]; now != nil {
			if maps.Equal(now.Levels, w.principal.Levels) {
				continue
			}
			cause = ErrLevelsChanged
		}
		s.recent.forget() // A client that connects again at once must not get its old levels.
		w.cancel(cause)
	}
	return nil
}
