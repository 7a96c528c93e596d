package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/internal/base/fault"
)

// metrics fails as a whole if the database does not answer, so that Prometheus sees the server as down and not as idle.
func (s *services) metrics(w http.ResponseWriter, r *http.Request) {
	gathered, err := s.gather(r.Context())
	switch {
	case err == nil:
		promhttp.HandlerFor(gathered, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	case fault.Has(err, fault.CodeForbidden):
		refuse(w, http.StatusForbidden, string(fault.CodeForbidden), fault.List(err)[0].Message)
	case r.Context().Err() == nil:
		s.config.Log.Error("reading the metrics failed", "error", err)
		refuse(w, http.StatusServiceUnavailable, "INTERNAL", "the metrics cannot be read now; the server's log has the details")
	}
}

func (s *services) gather(ctx context.Context) (prometheus.Gatherer, error) {
	delivery, err := s.Monitor.Metrics(ctx)
	if err != nil {
		return nil, err
	}
	verification, err := s.Verifier.Metrics(ctx)
	return prometheus.Gatherers{delivery, verification}, err
}
