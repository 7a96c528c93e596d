package vocabulary

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

// maxRelated is the most fields that Related returns.
const maxRelated = 10_000

// Related returns the related fields that the existing edges offer, by edge type.
func (s *Service) Related(ctx context.Context) ([]Field, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	known, err := s.store.Catalog(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	edgeTypes, err := record.EdgeTypes(ctx, s.pool)
	if err != nil {
		return nil, err
	}
	far := slices.Concat(known.Keys(), field.EntityProperties)
	var fields []Field
	for _, edgeType := range edgeTypes {
		for _, f := range edgeType.Related(far) {
			if len(fields) == maxRelated {
				return fields, nil
			}
			fields = append(fields, Field{Field: f, Label: f.Via.String() + f.Far().ShortName()})
		}
	}
	return fields, nil
}
