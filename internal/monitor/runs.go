package monitor

import (
	"context"

	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
)

// watchedRuns is how many of a stream's newest runs are watched.
const watchedRuns = 20

type runState struct {
	id    int64
	state delivery.RunState
	error string
}

var runRows rowState[*delivery.Run, runState] = func(run *delivery.Run) runState {
	return runState{run.ID, run.State, orZero(run.Error)}
}

// WatchRuns yields a stream's newest file runs, oldest first, and then those that are new or have changed.
func (s *Service) WatchRuns(ctx context.Context, reference string) (Subscription[[]*delivery.Run], error) {
	st, err := s.streams.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	next, err := watchState(ctx, s, s.runs, st.Resource())
	return runRows.changes(func() ([]*delivery.Run, error) {
		runs, err := next()
		return stream.RunsFor(ctx, runs), err
	}, err)
}

func (s *Service) readRuns(ctx context.Context, ids []string) (map[string][]*delivery.Run, error) {
	streams, err := s.streams.ByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	runs, err := s.reports.NewestRuns(ctx, ids, watchedRuns)
	lists := make(map[string][]*delivery.Run, len(streams))
	for id := range streams {
		lists[id] = nil
	}
	for _, run := range runs {
		lists[run.ReaderID] = append(lists[run.ReaderID], run)
	}
	return lists, err
}
