package access

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/catalog"
)

// AdminID is the id and the name of the built-in user, who can do anything and cannot be changed.
const AdminID = "admin"

// Service keeps users, roles, tokens, sessions and owners, and reads the audit log.
type Service struct {
	pool       *pgxpool.Pool
	catalog    *catalog.Catalog
	log        *slog.Logger
	adminToken digest

	recent   recent
	watchers watchers
}

// New returns the service. adminToken is the built-in user's token on this server.
func New(pool *pgxpool.Pool, definitions *catalog.Catalog, adminToken string, log *slog.Logger) *Service {
	return &Service{pool: pool, catalog: definitions, log: log, adminToken: digestOf(adminToken), watchers: watchers{all: map[*watcher]struct{}{}}}
}

func mayInspect(ctx context.Context) error { return Require(ctx, Administration, Informed) }

// mayGrant guards every change that gives someone access. It needs the highest level, because whoever may grant access can grant
// themselves anything.
func mayGrant(ctx context.Context) error { return Require(ctx, Administration, Accountable) }

// change runs a change to users, roles or tokens. It takes effect on this server at once, and on the others within cacheTime.
func change[T any](ctx context.Context, s *Service, work func(*catalog.Tx) (*T, error)) (*T, error) {
	defer s.recent.forget()
	return catalog.Make(ctx, s.catalog, work)
}

// grant is like change, but first requires mayGrant.
func grant[T any](ctx context.Context, s *Service, work func(*catalog.Tx) (*T, error)) (*T, error) {
	if err := mayGrant(ctx); err != nil {
		return nil, err
	}
	return change(ctx, s, work)
}
