package graph

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/monitor"
)

// Monitoring has nothing but the status for a stream that has just been deleted.
func (f streamFields) Monitoring(ctx context.Context, st *model.Stream) (*monitor.Figures, error) {
	byID, err := loader.Load(ctx, st.Peers, "figures", f.s.Monitor.Figures)
	return cmp.Or(byID[st.ID], &monitor.Figures{Status: st.Status}), err
}

func (f streamFields) Load(ctx context.Context, st *model.Stream) (*monitor.Load, error) {
	if progress, err := f.progress(ctx, st); !progress.Loading() {
		return nil, err
	}
	figures, err := f.Monitoring(ctx, st)
	return figures.Load, err
}

func (f streamFields) Activity(ctx context.Context, st *model.Stream, minutes, stepMinutes int) ([]monitor.Span, error) {
	return f.s.Monitor.Activity(ctx, st.ID, minutes, stepMinutes)
}
