package monitor

import (
	"context"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
)

// Figures are what a stream is doing at one moment. They may be shared, and must not be changed.
type Figures struct {
	At                 time.Time
	Status             stream.Status
	Indicators         []stream.Indicator
	NotExportingReason *string

	Stages
	Backlog, Parked int64
	LagSeconds      float64
	// HeldLogBytes is the log that a source makes its database keep. It is nil for all else, and if the database does not answer.
	HeldLogBytes *int64
	// unanswered says that a source's outside system did not report its lag.
	unanswered bool
	// Load is nil unless a first load or a reprocess is to be done.
	Load *Load
}

// Stages are the delivery.Counts with their rates.
type Stages struct{ Ingestion, Processing, Publishing, Exceptions Stage }

// Stage is how much has passed a stage of delivery, and how fast.
type Stage struct {
	Count     int64
	PerSecond float64
}

// Load is the progress of a load.
type Load struct {
	Done, Total int64
	// SecondsLeft is nil unless it is moving.
	SecondsLeft *float64
}

func stages(total delivery.Counts, lately delivery.Stint) Stages {
	stage := func(count, recent int64) Stage {
		// Use a minimum span. In a very short one, a single batch would give a huge rate.
		return Stage{count, rounded(float64(recent) / max(lately.Span, sampleGap).Seconds())}
	}
	return Stages{
		Ingestion: stage(total.Ingested, lately.Ingested), Processing: stage(total.Processed, lately.Processed),
		Publishing: stage(total.Exported, lately.Exported), Exceptions: stage(total.Exceptions, lately.Exceptions),
	}
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

func (f *Figures) equal(other *Figures) bool {
	then := *other
	then.At = f.At
	return reflect.DeepEqual(f, &then)
}

// WatchFigures yields a stream's figures, and then about once a second if they have changed.
func (s *Service) WatchFigures(ctx context.Context, reference string) (Subscription[*Figures], error) {
	st, err := s.streams.Get(ctx, reference)
	if err != nil {
		return nil, err
	}
	next, err := watchState(ctx, s, s.figures, st.Resource())
	if err != nil {
		return nil, err
	}
	return func() (*Figures, error) {
		figures, err := next()
		// The figures are shared among subscribers, so copy them before hiding the reason from this one. Only a streaming stream's
		// reason can quote a target's error.
		if err == nil && figures.Status == stream.Streaming && figures.NotExportingReason != nil {
			figures = new(*figures)
			figures.NotExportingReason = new(access.Reason(ctx, *figures.NotExportingReason))
		}
		return figures, err
	}, nil
}

func (s *Service) readFigures(ctx context.Context, ids []string) (map[string]*Figures, error) {
	streams, err := s.streams.ByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	return s.Figures(ctx, slices.Collect(maps.Values(streams)))
}

// Figures returns the figures of those of the streams that still exist, by id.
func (s *Service) Figures(ctx context.Context, streams []*stream.Stream) (map[string]*Figures, error) {
	statuses := make(map[string]stream.Status, len(streams))
	for _, st := range streams {
		statuses[st.ID] = st.Status
	}
	figures, progress, err := s.measure(ctx, statuses)
	for _, st := range streams {
		if f := figures[st.ID]; f != nil {
			f.Indicators, f.NotExportingReason = st.Indicators(progress[st.ID]), st.NotExportingReason(progress[st.ID])
		}
	}
	return figures, err
}

// measure returns the figures of the readers that have the given statuses, by id, without indicators.
func (s *Service) measure(ctx context.Context, statuses map[string]stream.Status) (map[string]*Figures, map[string]*delivery.Progress, error) {
	progress, err := s.streams.Progress(ctx, slices.Collect(maps.Keys(statuses)))
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	stints, err := s.stints(ctx, now, progress)
	if err != nil {
		return nil, nil, err
	}
	backlogs, err := s.streams.Backlogs(ctx, slices.Collect(maps.Values(progress)))
	if err != nil {
		return nil, nil, err
	}
	figures := make(map[string]*Figures, len(progress))
	for id, p := range progress {
		figures[id] = newFigures(now, statuses[id], p, backlogs[id], stints[id])
	}
	return figures, progress, nil
}

func newFigures(now time.Time, status stream.Status, p *delivery.Progress, backlog delivery.Backlog, lately delivery.Stint) *Figures {
	f := &Figures{
		At: now, Status: status, Stages: stages(p.Counts, lately), Backlog: backlog.Items, Parked: p.Parked, LagSeconds: rounded(backlog.Lag.Seconds()),
	}
	if backlog.Loading {
		f.Load = &Load{Done: backlog.Loaded, Total: backlog.LoadSize}
		if rate := f.Processing.PerSecond; rate > 0 && status == stream.Streaming {
			f.Load.SecondsLeft = new(rounded(float64(backlog.LoadSize-backlog.Loaded) / rate))
		}
	}
	return f
}

// stints returns each reader's recent counts, for computing rates. It uses an earlier reading by this server if there is one, and
// otherwise the counts that are stored for each minute.
func (s *Service) stints(ctx context.Context, now time.Time, progress map[string]*delivery.Progress) (map[string]delivery.Stint, error) {
	stints := make(map[string]delivery.Stint, len(progress))
	var unread []string
	for id, p := range progress {
		var known bool
		stints[id], known = s.meter.read(id, sample{now, p.Counts})
		if !known {
			unread = append(unread, id)
		}
	}
	if unread == nil {
		return stints, nil
	}
	stored, err := s.reports.Stints(ctx, unread, rateWindow)
	for _, stint := range stored {
		stints[stint.ReaderID] = stint
	}
	return stints, err
}
