package monitor

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
)

func forFlows(name, help string, kind prometheus.ValueType, value func(*Figures) float64) streamMetric {
	return streamMetric{prometheus.NewDesc(name, help, []string{"kind", "name"}, nil), kind, value}
}

var flowMetrics = []streamMetric{
	forFlows("sluice_flow_active", "1 if the connection or pipeline is meant to run.", prometheus.GaugeValue,
		func(f *Figures) float64 { return oneIf(f.Status == stream.Streaming) }),
	forFlows("sluice_flow_failing", "1 if it is active and its last attempt failed.", prometheus.GaugeValue,
		func(f *Figures) float64 { return oneIf(slices.Contains(f.Indicators, stream.NotExporting)) }),
	forFlows("sluice_flow_read_total", "Records that it has read.", prometheus.CounterValue, func(f *Figures) float64 { return float64(f.Ingestion.Count) }),
	forFlows("sluice_flow_written_total", "Records that it has written.", prometheus.CounterValue, func(f *Figures) float64 { return float64(f.Publishing.Count) }),
	forFlows("sluice_flow_exceptions_total", "Parked or ignored records, and failed attempts.", prometheus.CounterValue,
		func(f *Figures) float64 { return float64(f.Exceptions.Count) }),
	forFlows("sluice_flow_backlog", "Records of its streams, or of its topic, that it has yet to read.", prometheus.GaugeValue, func(f *Figures) float64 { return float64(f.Backlog) }),
	forFlows("sluice_flow_lag_seconds", "The age of the oldest of those. For a source that is stopped or failing, the time since it last read.", prometheus.GaugeValue, func(f *Figures) float64 { return f.LagSeconds }),
	forFlows("sluice_flow_parked", "Records that are parked.", prometheus.GaugeValue, func(f *Figures) float64 { return float64(f.Parked) }),
	forFlows("sluice_flow_incomplete", "1 if what it writes lacks rows or holds stale ones.", prometheus.GaugeValue, incomplete),
}

var heldLog = prometheus.NewDesc("sluice_flow_held_log_bytes", "The log that a source makes its database keep, also while it is stopped or failing.",
	[]string{"kind", "name"}, nil)

// flowReading is the prometheus.Collector of the connections and pipelines in one scrape.
type flowReading struct {
	flows   []*lifecycle.Flow
	figures map[string]*Figures
}

func (s *Service) readFlows(ctx context.Context) (r flowReading, err error) {
	r.flows, err = lifecycle.All(ctx, s.pool)
	if err == nil {
		r.figures, err = s.FlowFigures(ctx, r.flows)
	}
	return r, err
}

func (flowReading) Describe(chan<- *prometheus.Desc) {}

func (r flowReading) Collect(metrics chan<- prometheus.Metric) {
	for _, f := range r.flows {
		figures := r.figures[f.ID]
		if figures == nil {
			continue
		}
		for _, m := range flowMetrics {
			metrics <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(figures), string(f.Kind), f.Name)
		}
		if !figures.unanswered {
			metrics <- prometheus.MustNewConstMetric(heldLog, prometheus.GaugeValue, float64(orZero(figures.HeldLogBytes)), string(f.Kind), f.Name)
		}
	}
}
