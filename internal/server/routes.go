package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/server/console"
	"github.com/sluice/sluice/internal/server/playground"
)

const readyTimeout = 2 * time.Second

func (s *services) routes(pool *pgxpool.Pool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/graphql", s.authenticatedOrUpgrading(s.api))
	mux.Handle("GET /metrics", s.authenticated(http.HandlerFunc(s.metrics)))
	mux.HandleFunc("POST /v1alpha2/connections/{connection}/events", s.postEvents)
	s.signInRoutes(mux)
	mux.Handle("GET /playground", playground.Handler())
	mux.Handle("GET /playground/", playground.Handler())
	console.Register(mux)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if err := pool.Ping(ctx); err != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

// refuse answers in the shape of a GraphQL error.
func refuse(w http.ResponseWriter, status int, code, message string) {
	answer(w, status, map[string]any{"errors": []any{map[string]any{"message": message, "extensions": map[string]string{"code": code}}}})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
