package target_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/webhook"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

// sleeper is a connector and its target, which notes how it was last checked.
type sleeper struct {
	webhook.Connector
	lastCall string
	verdict  error
}

func (s *sleeper) Connect(context.Context, connector.Settings) (connector.Target, error) {
	return s, nil
}
func (*sleeper) Close() {}

func (s *sleeper) Check(context.Context) error {
	s.lastCall = "Check"
	return s.verdict
}

func (s *sleeper) Reach(context.Context) error {
	s.lastCall = "Reach"
	return s.verdict
}

func TestThePeriodicCheckWakesATargetOnlyWhileSomethingFails(t *testing.T) {
	t.Parallel()
	ctx := access.AsSluice(t.Context())
	pool, err := database.Open(ctx, pgtest.NewDatabase(t))
	require.NoError(t, err)
	defer pool.Close()
	box, err := secret.NewBox("a secret key for tests only")
	require.NoError(t, err)
	definitions := catalog.New(pool)
	_, err = definitions.Installation(ctx, box)
	require.NoError(t, err)
	outside := &sleeper{}
	targets := target.NewService(pool, definitions, nil, box, []connector.Connector{outside}, nil)
	saved, err := targets.Create(ctx, target.Input{Name: "serverless", Connector: "http", Properties: settings{"url": "http://127.0.0.1"}})
	require.NoError(t, err)
	require.Equal(t, "Check", outside.lastCall)
	periodic := func(verdict error) string {
		outside.verdict = verdict
		require.NoError(t, targets.Check(ctx, saved.ID))
		return outside.lastCall
	}

	require.Equal(t, "Reach", periodic(errors.New("no answer")))
	require.Equal(t, "Check", periodic(nil))
	require.Equal(t, "Reach", periodic(nil))
	_, err = pool.Exec(ctx, "insert into reader (id, target_id, sending, last_error) values ('r', $1, true, 'refused')", saved.ID)
	require.NoError(t, err)
	require.Equal(t, "Check", periodic(nil))
}
