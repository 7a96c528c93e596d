package stream

import (
	"context"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
)

// Indicator is something to know about a stream at a glance.
type Indicator string

// The indicators.
const (
	NoExportTarget       Indicator = "NO_EXPORT_TARGET"
	NoFilters            Indicator = "NO_FILTERS"
	NoPropertiesSelected Indicator = "NO_PROPERTIES_SELECTED"
	Exporting            Indicator = "EXPORTING"
	NotExporting         Indicator = "NOT_EXPORTING"
	Incomplete           Indicator = "INCOMPLETE"
)

// Indicators returns what is missing from the stream, and whether records flow.
func (st *Stream) Indicators(progress *delivery.Progress) []Indicator {
	indicators := []Indicator{}
	if st.Type != Export {
		return indicators
	}
	config := st.Definition.Export
	if config == nil {
		indicators = append(indicators, NoExportTarget)
	}
	if st.Definition.Filter == nil {
		indicators = append(indicators, NoFilters)
	}
	if config == nil || len(config.Mappings) == 0 {
		indicators = append(indicators, NoPropertiesSelected)
	}
	if st.NotExportingReason(progress) != nil {
		indicators = append(indicators, NotExporting)
	} else if st.Status == Streaming && config != nil {
		indicators = append(indicators, Exporting)
	}
	if st.IsIncomplete(progress) {
		indicators = append(indicators, Incomplete)
	}
	return indicators
}

// IsIncomplete reports whether the stream's target is known to lack rows or to hold stale ones.
// A dismissed event does not count: it is given up for good, and nothing could clear the indicator.
func (st *Stream) IsIncomplete(progress *delivery.Progress) bool {
	config := st.Definition.Export
	switch {
	case config == nil:
		return false
	case config.Mode == connector.EventLog:
		return progress.Parked > 0
	}
	return progress.Incomplete()
}

// NotExportingReason returns why a stream that should be sending cannot, or nil.
func (st *Stream) NotExportingReason(progress *delivery.Progress) *string {
	if st.Status == Streaming && progress.LastError != "" {
		return &progress.LastError
	}
	return st.StatusReason
}

// Progress returns the state of the streams' readers, by id.
func (s *Service) Progress(ctx context.Context, ids []string) (map[string]*delivery.Progress, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return lifecycle.ProgressOf(ctx, s.reports, s.pool, ids...)
}

// Backlogs counts what each of the readers has yet to deliver.
func (s *Service) Backlogs(ctx context.Context, readers []*delivery.Progress) (map[string]delivery.Backlog, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return s.reports.Backlogs(ctx, readers)
}
