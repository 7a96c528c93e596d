package verify

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
)

// Metrics returns each stream's last verification, unless it is outdated. A failed one has no result, and hides earlier ones.
func (s *Service) Metrics(ctx context.Context) (prometheus.Gatherer, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		gauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"stream"}, labels...))
		registry.MustRegister(gauge)
		return gauge
	}
	verified := gauge("sluice_stream_verified_timestamp_seconds", "When the stream's last verification ended, unless it failed or is outdated.")
	records := gauge("sluice_stream_verified_records", "The records that it checked, found missing, extra or different, and repaired.", "result")
	wrong := gauge("sluice_stream_wrong_records", "The records that it found wrong and did not repair.")
	failed := gauge("sluice_stream_verification_failed", "1 if the stream's last verification ended without a result.")

	rows, err := s.pool.Query(ctx, `select s.name, v.state = 'FAILED', finished_at, checked, missing, extra, different, repaired
		from stream s join verification v on v.id = `+lastEnded("s.id")+" where "+isCurrent)
	if err != nil {
		return nil, fault.Wrap(err, "read the last verifications")
	}
	var name string
	var hasFailed bool
	var at time.Time
	var c Counts
	_, err = pgx.ForEachRow(rows, []any{&name, &hasFailed, &at, &c.Checked, &c.Missing, &c.Extra, &c.Different, &c.Repaired}, func() error {
		if gauge := failed.WithLabelValues(name); hasFailed {
			gauge.Set(1)
			return nil
		}
		verified.WithLabelValues(name).Set(float64(at.Unix()))
		wrong.WithLabelValues(name).Set(float64(c.Wrong() - c.Repaired))
		for result, count := range map[string]int64{"checked": c.Checked, "missing": c.Missing, "extra": c.Extra, "different": c.Different, "repaired": c.Repaired} {
			records.WithLabelValues(name, result).Set(float64(count))
		}
		return nil
	})
	return registry, fault.Wrap(err, "read the last verifications")
}
