package monitor

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/sluice/sluice/internal/access"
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

type streamMetric struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(*Figures) float64
}

func counter(name, help string, count func(*Figures) int64) streamMetric {
	m := gauge(name, help, func(f *Figures) float64 { return float64(count(f)) })
	m.kind = prometheus.CounterValue
	return m
}

func gauge(name, help string, value func(*Figures) float64) streamMetric {
	return streamMetric{prometheus.NewDesc(name, help, []string{"stream"}, nil), prometheus.GaugeValue, value}
}

var streamMetrics = []streamMetric{
	counter("sluice_stream_ingested_total", "Log entries that the stream looked at.", func(f *Figures) int64 { return f.Ingestion.Count }),
	counter("sluice_stream_processed_total", "Records and changes that concerned the stream.", func(f *Figures) int64 { return f.Processing.Count }),
	counter("sluice_stream_published_total", "Rows that the target took.", func(f *Figures) int64 { return f.Publishing.Count }),
	counter("sluice_stream_exceptions_total", "Parked changes and failed attempts.", func(f *Figures) int64 { return f.Exceptions.Count }),
	gauge("sluice_stream_backlog", "Records and changes that wait to be sent.", func(f *Figures) float64 { return float64(f.Backlog) }),
	gauge("sluice_stream_lag_seconds", "The age of the oldest change that waits.", func(f *Figures) float64 { return f.LagSeconds }),
	gauge("sluice_stream_parked", "Changes that are parked.", func(f *Figures) float64 { return float64(f.Parked) }),
	gauge("sluice_stream_load_done", "Records done of the load in progress.", func(f *Figures) float64 { return float64(orZero(f.Load).Done) }),
	gauge("sluice_stream_load_size", "Records in the load in progress.", func(f *Figures) float64 { return float64(orZero(f.Load).Total) }),
	gauge("sluice_stream_not_exporting", "1 if the stream should be sending and cannot.", func(f *Figures) float64 {
		return oneIf(slices.Contains(f.Indicators, stream.NotExporting))
	}),
	gauge("sluice_stream_incomplete", "1 if the stream's target lacks rows or holds stale ones.", incomplete),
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
	flows, err := s.readFlows(ctx)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		reading{streams, figures, targets, s.countSubscriptions()}, flows)
	return registry, nil
}

// reading is the prometheus.Collector of one scrape.
type reading struct {
	streams       []*stream.Stream
	figures       map[string]*Figures
	targets       []*target.Target
	subscriptions int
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
			metrics <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(figures), st.Name)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
