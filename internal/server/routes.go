package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/playground"
)

const (
	// maxRequestBytes bounds a request without a file.
	maxRequestBytes = 32 << 20
	readyTimeout    = 2 * time.Second
)

func (s *services) routes(pool *pgxpool.Pool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/graphql", s.authenticatedOrUpgrading(limited(graph.NewHandler(&s.Services, s.config.Log))))
	s.signInRoutes(mux)
	mux.Handle("GET /playground", playground.Handler())
	mux.Handle("GET /playground/", playground.Handler())
	mux.Handle("GET /{$}", http.RedirectHandler("/playground", http.StatusFound))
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

// limited bounds a request's size. A file upload has its own, larger limit.
func limited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/form-data") {
			if r.ContentLength > maxRequestBytes {
				refuse(w, http.StatusRequestEntityTooLarge, "LIMIT", "a request has at most 32 MiB; send smaller batches, or import a file")
				return
			}
			r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		}
		next.ServeHTTP(w, r)
	})
}

// refuse answers in the shape of a GraphQL error.
func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"errors": []any{map[string]any{"message": message, "extensions": map[string]string{"code": code}}}})
}
