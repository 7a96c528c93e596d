// Package term keeps terms: named filters that export streams and other terms share.
//
// A stream's stored definition has its terms written out, so the engine knows nothing of them.
// Editing a term therefore saves each stream that uses it again, in the same transaction.
package term

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/record"
)

// Table holds the terms.
const Table = catalog.Table(access.KindTerm)

// Input is a whole definition. Its JSON form goes into the audit log.
type Input struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Filter only names the terms that it uses.
	Filter *filter.Node `json:"filter"`
}

// Term is a named filter.
type Term struct {
	ID string
	Input
	Version              int
	CreatedAt, UpdatedAt time.Time
}

// Resource names the term for package access.
func (t *Term) Resource() access.Resource {
	return access.Resource{Kind: access.KindTerm, ID: t.ID, Name: t.Name}
}

// Streams is the service whose streams use terms. In both methods, ids has the edited term and all the terms that use it.
type Streams interface {
	// MayEditUsers refuses a caller who may not change every stream that uses one of the terms.
	MayEditUsers(ctx context.Context, tx *catalog.Tx, ids []string) error
	// RewriteTerms saves those streams with the terms as they are now, or refuses if one no longer makes sense.
	RewriteTerms(ctx context.Context, tx *catalog.Tx, ids []string) error
}

// Service keeps the terms.
type Service struct {
	pool    *pgxpool.Pool
	catalog *catalog.Catalog
	store   *record.Store
	streams Streams
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, definitions *catalog.Catalog, store *record.Store, streams Streams) *Service {
	return &Service{pool: pool, catalog: definitions, store: store, streams: streams}
}

func query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Term, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByName[Term],
		"select id, name, description, filter, version, created_at, updated_at from term where "+condition, args...)
	return found, fault.Wrap(err, "read terms")
}

// Get returns the term with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Term, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return catalog.Lookup(ctx, s.pool, Table, query, reference)
}

// List returns a page of the terms, by name.
func (s *Service) List(ctx context.Context, request page.Request) (page.Page[*Term], error) {
	var after string
	if err := errors.Join(access.MayReadStreams(ctx), request.Read(&after)); err != nil {
		return page.Page[*Term]{}, err
	}
	found, err := query(ctx, s.pool, "name > $1 order by name limit $2", after, request.First+1)
	return page.Of(request, found, func(t *Term) any { return t.Name }), err
}

// All returns every term, by name.
func (s *Service) All(ctx context.Context) ([]*Term, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return query(ctx, s.pool, "true order by name")
}
