package monitor

import (
	"context"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/connector/target"
)

// allTargets is the id under which the whole list is watched.
const allTargets = ""

type healthState struct {
	id      string
	health  target.Health
	message string
}

var healthRows rowState[*target.Target, healthState] = func(t *target.Target) healthState {
	return healthState{t.ID, t.Health, orZero(t.HealthMessage)}
}

// WatchHealth yields a target, or with nil all of them, and then those that are new or whose health or its message has changed.
func (s *Service) WatchHealth(ctx context.Context, reference *string) (Subscription[[]*target.Target], error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return nil, err
	}
	about := access.Resource{ID: allTargets}
	if reference != nil {
		t, err := s.targets.Get(ctx, *reference)
		if err != nil {
			return nil, err
		}
		about = t.Resource()
	}
	return healthRows.changes(watchState(ctx, s, s.health, about))
}

func (s *Service) readHealth(ctx context.Context, _ []string) (map[string][]*target.Target, error) {
	targets, err := s.targets.All(ctx)
	lists := map[string][]*target.Target{allTargets: targets}
	for i, t := range targets {
		lists[t.ID] = targets[i : i+1]
	}
	return lists, err
}
