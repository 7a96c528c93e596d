// Package explain shows what a change to an export stream would do, what a
// stream makes of a record, and how its definition has changed.
package explain

import (
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/catalog/manifest"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Service answers those questions, and changes nothing.
type Service struct {
	pool      *pgxpool.Pool
	store     *record.Store
	reports   *delivery.Reports
	compiler  transform.Compiler
	streams   *stream.Service
	exports   *exportstream.Service
	terms     *term.Service
	manifests *manifest.Service
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, store *record.Store, reports *delivery.Reports, compiler transform.Compiler,
	streams *stream.Service, exports *exportstream.Service, terms *term.Service, manifests *manifest.Service,
) *Service {
	return &Service{
		pool: pool, store: store, reports: reports, compiler: compiler,
		streams: streams, exports: exports, terms: terms, manifests: manifests,
	}
}
