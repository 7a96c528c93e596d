package exportstream

import (
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
)

// autoSelect returns the definition's mappings and one for each other key that
// the matching records have.
//
// While the filter stays, so do the keys that were selected before: a column does
// not go because its last value has. A file that is applied again, perhaps every
// night, then selects only those, so that a later key never goes out unasked.
func (s *Service) autoSelect(ctx context.Context, tx *catalog.Tx, before, definition transform.Definition, fields *field.Catalog, declared bool) ([]transform.Mapping, error) {
	var keys []string
	again := before.AutoSelected && catalog.Same(before.Filter.WithoutTerms(), definition.Filter.WithoutTerms())
	if again {
		for _, mapping := range before.Export.Mappings {
			if key, known := fields.Find(mapping.Source); known && key.IsKey() && !isMapped(definition, key.Name) {
				keys = append(keys, key.Name)
			}
		}
	}
	if !again || !declared {
		unmapped, err := s.unmappedKeys(ctx, tx, definition)
		if err != nil {
			return nil, err
		}
		keys = append(keys, unmapped...)
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Compare(field.Fold(a), field.Fold(b)) })
	mappings := definition.Export.Mappings
	for _, key := range slices.Compact(keys) {
		mappings = append(mappings, transform.Mapping{Source: key})
	}
	return mappings, nil
}

func isMapped(definition transform.Definition, source string) bool {
	return definition.Export != nil && slices.ContainsFunc(definition.Export.Mappings, func(m transform.Mapping) bool { return m.Source == source })
}

// UnmappedKeys returns the keys that the matching records have and the stream does not export.
func (s *Service) UnmappedKeys(ctx context.Context, st *stream.Stream) ([]string, error) {
	if err := access.MayReadRecords(ctx); err != nil || st.Type != stream.Export {
		return nil, err
	}
	return s.unmappedKeys(ctx, s.pool, st.Definition)
}

func (s *Service) unmappedKeys(ctx context.Context, q database.Querier, definition transform.Definition) (names []string, err error) {
	feed, err := s.compiler.Feed(definition)
	if err != nil {
		return nil, err
	}
	keys, err := s.store.KeysInUse(ctx, q, feed.Selection())
	for _, key := range keys {
		if !isMapped(definition, key.Name) {
			names = append(names, key.Name)
		}
	}
	return names, err
}
