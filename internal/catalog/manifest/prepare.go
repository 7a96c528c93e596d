package manifest

import (
	"context"

	"github.com/sluice/sluice/internal/catalog"
)

// Prepare reads files, and returns the change that Apply would make of them, which returns the ids of their export streams.
func (s *Service) Prepare(ctx context.Context, files []File, variables map[string]string) (func(*catalog.Tx) ([]string, error), error) {
	documents, err := s.read(files, variables)
	return func(tx *catalog.Tx) (ids []string, err error) {
		results, err := s.applyAll(ctx, tx, documents)
		for _, result := range results {
			if result.stream != nil {
				ids = append(ids, result.ID)
			}
		}
		return ids, err
	}, err
}
