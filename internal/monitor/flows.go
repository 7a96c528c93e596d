package monitor

import (
	"cmp"
	"context"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
)

// FlowFigures returns the figures of those of the connections or pipelines that still exist, by id.
func (s *Service) FlowFigures(ctx context.Context, flows []*lifecycle.Flow) (map[string]*Figures, error) {
	statuses := make(map[string]stream.Status, len(flows))
	for _, f := range flows {
		statuses[f.ID] = stream.Stopped
		if f.Active {
			statuses[f.ID] = stream.Streaming
		}
	}
	figures, progress, err := s.measure(ctx, statuses)
	var sources []string
	for _, f := range flows {
		// Among connections, only a source that has been activated has a State.
		if p := progress[f.ID]; f.Kind == access.KindConnection && p != nil && p.State != nil {
			sources = append(sources, f.ID)
		}
	}
	lags := s.lags.read(ctx, sources)
	for _, f := range flows {
		p := progress[f.ID]
		if p == nil {
			continue
		}
		state := lifecycle.StateOf(f.Active, p)
		figures[f.ID].addLag(lags[f.ID], state == lifecycle.Running || state == lifecycle.Starting)
		if state == lifecycle.Failed {
			figures[f.ID].Indicators, figures[f.ID].NotExportingReason = []stream.Indicator{stream.NotExporting}, &p.LastError
		}
		if p.Incomplete() {
			figures[f.ID].Indicators = append(figures[f.ID].Indicators, stream.Incomplete)
		}
	}
	return figures, err
}

// Lineage returns everything that data flows through.
func (s *Service) Lineage(ctx context.Context) (*catalog.Lineage, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return catalog.ReadLineage(ctx, s.pool)
}

// Pulse is the state and the rate of a node of the lineage. A field is nil if it does not apply to the node.
type Pulse struct {
	State     *string
	PerSecond *float64
}

// Pulses returns what the nodes are doing, by id.
func (s *Service) Pulses(ctx context.Context, nodes []*catalog.Node) (map[string]Pulse, error) {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	progress, err := s.streams.Progress(ctx, ids)
	if err != nil {
		return nil, err
	}
	streams, err := s.streams.ByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	stints, err := s.stints(ctx, time.Now(), progress)
	pulses := make(map[string]Pulse, len(nodes))
	for _, node := range nodes {
		var pulse Pulse
		if node.Status != "" {
			pulse.State = &node.Status
		}
		if p := progress[node.ID]; p != nil {
			pulse.State = cmp.Or(pulse.State, new(string(lifecycle.StateOf(node.Active, p))))
			if runsIncomplete(*pulse.State, streams[node.ID], p) {
				pulse.State = new(string(stream.Incomplete))
			}
			pulse.PerSecond = new(stages(p.Counts, stints[node.ID]).Publishing.PerSecond)
		}
		pulses[node.ID] = pulse
	}
	return pulses, err
}

// runsIncomplete reports whether a node is running but lacks rows, and so must be shown as INCOMPLETE. st is nil for a connection
// or a pipeline.
func runsIncomplete(state string, st *stream.Stream, p *delivery.Progress) bool {
	if st != nil {
		return state == string(stream.Streaming) && st.IsIncomplete(p)
	}
	return state == string(lifecycle.Running) && p.Incomplete()
}
