package manifest

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
)

type vocabularySpec struct {
	Keys map[string]string `yaml:"keys"`
}

func (s *Service) applyVocabulary(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec vocabularySpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	if strings.Contains(d.Metadata.Name, ".") {
		return fault.At(fault.Invalid("a vocabulary's name has no dot; put the rest in its keys' names"), "name")
	}
	prefix := d.Metadata.Name + "."
	var keys []field.Field
	for _, name := range slices.Sorted(maps.Keys(spec.Keys)) {
		t, err := value.ParseType(spec.Keys[name])
		if err != nil {
			return fault.At(err, "keys", name)
		}
		keys = append(keys, field.Field{Name: prefix + name, Type: t})
	}
	existed, err := s.vocabularies.Exists(ctx, tx, d.Metadata.Name)
	if err != nil {
		return err
	}
	declared, err := s.vocabularies.Apply(ctx, tx, keys, record.Conversion{})
	result.Warnings = append(result.Warnings, declared.Notices...)
	for _, e := range fault.List(err) {
		if len(e.Path) > 0 {
			e.Path = []string{"keys", strings.TrimPrefix(e.Path[0], prefix)}
		}
	}
	result.ID = d.Metadata.Name
	switch {
	case len(declared.Added)+len(declared.Retyped) == 0:
		result.Outcome = catalog.Unchanged
	case existed:
		result.Outcome = catalog.Updated
	default:
		result.Outcome = catalog.Created
	}
	return err
}

func (s *Service) vocabulariesToPrint(ctx context.Context) (documents []printable, err error) {
	vocabularies, err := s.vocabularies.List(ctx)
	for _, v := range vocabularies {
		spec := vocabularySpec{Keys: map[string]string{}}
		for _, key := range v.Keys {
			spec.Keys[key.ShortName()] = string(key.Type)
		}
		documents = append(documents, printable{Metadata: metadata{ID: v.Name, Name: v.Name}, Spec: spec})
	}
	return documents, err
}
