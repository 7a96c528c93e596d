package monitor

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
)

var (
	streamInfo = prometheus.NewDesc("sluice_stream_info", "Always 1. The labels describe the stream.",
		[]string{"stream", "id", "type", "folder", "target"}, nil)
	streamStatus = prometheus.NewDesc("sluice_stream_status", "1 for the status that the stream has, and 0 for the others.",
		[]string{"stream", "status"}, nil)
	targetHealthy = prometheus.NewDesc("sluice_target_healthy", "1 if the target is healthy, and 0 if not.", targetLabels, nil)
	targetFailing = prometheus.NewDesc("sluice_target_check_failing", "1 if the target's last health check failed.", targetLabels, nil)
	targetChecked = prometheus.NewDesc("sluice_target_last_check_timestamp_seconds", "When the target was last checked.", targetLabels, nil)
	subscriptions = prometheus.NewDesc("sluice_subscriptions", "GraphQL subscriptions open on this server.", nil, nil)

	targetLabels = []string{"target", "connector"}
	statuses     = []stream.Status{stream.New, stream.Streaming, stream.Paused, stream.Stopped}
)

// figureMetric is a metric that each stream, or each connection and pipeline, has.
type figureMetric struct {
	name, help string
	kind       prometheus.ValueType
	value      func(*Figures) float64
}

func counter(name, help string, count func(*Figures) int64) figureMetric {
	return figureMetric{name, help, prometheus.CounterValue, func(f *Figures) float64 { return float64(count(f)) }}
}

func gauge(name, help string, value func(*Figures) float64) figureMetric {
	return figureMetric{name, help, prometheus.GaugeValue, value}
}

func (m figureMetric) of(f *Figures, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(m.name, m.help, nil, labels), m.kind, m.value(f))
}

var streamMetrics = []figureMetric{
	counter("sluice_stream_ingested_total", "Log entries that the stream looked at.", func(f *Figures) int64 { return f.Ingestion.Count }),
	counter("sluice_stream_processed_total", "Records and changes that concerned the stream.", func(f *Figures) int64 { return f.Processing.Count }),
	counter("sluice_stream_published_total", "Rows that the target took.", func(f *Figures) int64 { return f.Publishing.Count }),
	counter("sluice_stream_exceptions_total", "Parked changes and failed attempts.", func(f *Figures) int64 { return f.Exceptions.Count }),
	gauge("sluice_stream_backlog", "Records and changes that wait to be sent.", func(f *Figures) float64 { return float64(f.Backlog) }),
	gauge("sluice_stream_lag_seconds", "The age of the oldest change that waits.", func(f *Figures) float64 { return f.LagSeconds }),
	gauge("sluice_stream_parked", "Changes that are parked.", func(f *Figures) float64 { return float64(f.Parked) }),
	gauge("sluice_stream_load_done", "Records done of the load in progress.", func(f *Figures) float64 { return float64(orZero(f.Load).Done) }),
	gauge("sluice_stream_load_size", "Records in the load in progress.", func(f *Figures) float64 { return float64(orZero(f.Load).Total) }),
	gauge("sluice_stream_not_exporting", "1 if the stream should be sending and cannot.", notExporting),
	gauge("sluice_stream_incomplete", "1 if the stream's target lacks rows or holds stale ones.", incomplete),
}

var flowMetrics = []figureMetric{
	gauge("sluice_flow_active", "1 if the connection or pipeline is meant to run.",
		func(f *Figures) float64 { return oneIf(f.Status == stream.Streaming) }),
	gauge("sluice_flow_failing", "1 if it is active and its last attempt failed.", notExporting),
	counter("sluice_flow_read_total", "Records that it has read.", func(f *Figures) int64 { return f.Ingestion.Count }),
	counter("sluice_flow_written_total", "Records that it has written.", func(f *Figures) int64 { return f.Publishing.Count }),
	counter("sluice_flow_exceptions_total", "Parked or ignored records, and failed attempts.",
		func(f *Figures) int64 { return f.Exceptions.Count }),
	gauge("sluice_flow_backlog", "Records of its streams, or of its topic, that it has yet to read.", func(f *Figures) float64 { return float64(f.Backlog) }),
	gauge("sluice_flow_lag_seconds", "The age of the oldest of those. For a source that is stopped or failing, the time since it last read.", func(f *Figures) float64 { return f.LagSeconds }),
	gauge("sluice_flow_parked", "Records that are parked.", func(f *Figures) float64 { return float64(f.Parked) }),
	gauge("sluice_flow_incomplete", "1 if what it writes lacks rows or holds stale ones.", incomplete),
}

var heldLog = prometheus.NewDesc("sluice_flow_held_log_bytes", "The log that a source makes its database keep, also while it is stopped or failing.", []string{"kind", "name"}, nil)

func notExporting(f *Figures) float64 {
	return oneIf(slices.Contains(f.Indicators, stream.NotExporting))
}

func incomplete(f *Figures) float64 { return oneIf(slices.Contains(f.Indicators, stream.Incomplete)) }

// Metrics reads every stream and target, and returns them with this process's own metrics.
func (s *Service) Metrics(ctx context.Context) (prometheus.Gatherer, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	streams, err := s.streams.All(ctx)
	if err != nil {
		return nil, err
	}
	figures, err := s.Figures(ctx, streams)
	if err != nil {
		return nil, err
	}
	targets, err := s.targets.All(access.AsSluice(ctx)) // Their names and health, and no settings, go with the Streams claim.
	if err != nil {
		return nil, err
	}
	flows, err := lifecycle.All(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	flowFigures, err := s.FlowFigures(ctx, flows)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		reading{streams, flows, figures, flowFigures, targets, s.countSubscriptions()})
	return registry, nil
}

// reading is the prometheus.Collector of one scrape.
type reading struct {
	streams              []*stream.Stream
	flows                []*lifecycle.Flow
	figures, flowFigures map[string]*Figures
	targets              []*target.Target
	subscriptions        int
}

func (reading) Describe(chan<- *prometheus.Desc) {}

func (r reading) Collect(metrics chan<- prometheus.Metric) {
	set := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	set(subscriptions, float64(r.subscriptions))
	targetNames := map[string]string{}
	for _, t := range r.targets {
		targetNames[t.ID] = t.Name
		set(targetHealthy, oneIf(t.Health == target.Healthy), t.Name, t.Spec.Name)
		set(targetFailing, oneIf(t.HealthMessage != nil), t.Name, t.Spec.Name)
		set(targetChecked, float64(t.CheckedAt.Unix()), t.Name, t.Spec.Name)
	}
	for _, st := range r.streams {
		figures := r.figures[st.ID]
		if figures == nil {
			continue
		}
		set(streamInfo, 1, st.Name, st.ID, string(st.Type), st.FolderName, targetNames[st.TargetID()])
		for _, status := range statuses {
			set(streamStatus, oneIf(st.Status == status), st.Name, string(status))
		}
		for _, m := range streamMetrics {
			metrics <- m.of(figures, prometheus.Labels{"stream": st.Name})
		}
	}
	for _, f := range r.flows {
		figures := r.flowFigures[f.ID]
		if figures == nil {
			continue
		}
		for _, m := range flowMetrics {
			metrics <- m.of(figures, prometheus.Labels{"kind": string(f.Kind), "name": f.Name})
		}
		if !figures.unanswered {
			set(heldLog, float64(orZero(figures.HeldLogBytes)), string(f.Kind), f.Name)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
