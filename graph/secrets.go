package graph

import (
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/datastream/connection"
)

type secretFields struct{ s *Services }

func (r root) Secret() generated.SecretResolver { return secretFields(r) }

func (q query) Secrets(ctx context.Context) ([]model.Secret, error) {
	secrets, err := q.s.Connections.Secrets(ctx)
	return model.Secrets(secrets...), err
}

func (f secretFields) CanChange(ctx context.Context, secret *model.Secret) (*model.Permission, error) {
	return canChange(ctx, secret.Resource(), func() ([]access.Owner, error) {
		return ownersOf(ctx, f.s, access.KindSecret, secret.Peers, secret.Secret, func(s *connection.Secret) string { return s.ID })
	})
}

func (m mutation) PutSecret(ctx context.Context, input connection.SecretInput) (*model.SecretPayload, error) {
	secret, err := m.s.Connections.PutSecret(ctx, input)
	refused, err := inputRefusals(err)
	return &model.SecretPayload{Secret: one(secret, model.Secrets), UserErrors: refused}, err
}

func (m mutation) DeleteSecret(ctx context.Context, id string) (*model.DeletePayload, error) {
	secret, err := m.s.Connections.DeleteSecret(ctx, id)
	return deletePayload(orZero(secret).ID, err)
}
