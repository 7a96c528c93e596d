package access_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const patience = 20 * time.Second

// fixture is the service of one server.
type fixture struct {
	*access.Service
	t     *testing.T
	pool  *pgxpool.Pool
	admin context.Context //nolint:containedctx // It stands for a caller.
	// queries counts what the service asks the database.
	queries *queryCounter
}

type queryCounter struct{ atomic.Int64 }

func (c *queryCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (*queryCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	pool, err := database.Open(t.Context(), pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer pool.Close()
	return (&fixture{t: t, pool: pool}).beside()
}

// beside returns the service of another server on the same database.
func (f *fixture) beside() *fixture {
	t, config := f.t, f.pool.Config()
	other := &fixture{t: t, queries: &queryCounter{}}
	config.ConnConfig.Tracer = other.queries
	var err error
	other.pool, err = pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(other.pool.Close)
	other.Service = access.New(other.pool, catalog.New(other.pool), "admin-token", slog.New(slog.DiscardHandler))
	go other.Run(t.Context())
	other.admin = other.as("admin-token")
	return other
}

func (f *fixture) as(token string) context.Context {
	f.t.Helper()
	p, err := f.Authenticate(f.t.Context(), token)
	require.NoError(f.t, err)
	return access.With(f.t.Context(), p)
}

// newUser returns the secret of the user's token "test".
func (f *fixture) newUser(name string, roles ...string) string {
	f.t.Helper()
	_, err := f.CreateUser(f.admin, access.UserInput{Name: name, Roles: roles})
	require.NoError(f.t, err)
	_, secret, err := f.CreateToken(f.admin, access.TokenInput{Name: "test", User: name})
	require.NoError(f.t, err)
	return secret
}

func (f *fixture) updateAna(edit func(*access.UserInput)) {
	f.t.Helper()
	_, err := f.UpdateUser(f.admin, "ana", edit)
	require.NoError(f.t, err)
}

func requireFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	require.True(t, fault.Has(err, code), "want %s, got %v", code, err)
	require.ErrorContains(t, err, text)
}
