package target

import (
	"context"

	"github.com/sluice/sluice/internal/access"
)

// All returns every target, by name.
func (s *Service) All(ctx context.Context) ([]*Target, error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return nil, err
	}
	return s.query(ctx, s.pool, "true order by name")
}
