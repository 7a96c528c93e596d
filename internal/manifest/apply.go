// Package manifest applies YAML definitions, and prints them back.
package manifest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/stream"
	"github.com/sluice/sluice/internal/target"
	"github.com/sluice/sluice/internal/value"
	"github.com/sluice/sluice/internal/vocabulary"
)

const (
	kindVocabulary = "vocabulary"
	kindTarget     = "target"
	kindStream     = "stream"
)

// kinds are in the order of their dependencies.
var kinds = []string{kindVocabulary, kindTarget, kindStream}

type vocabularySpec struct {
	Keys map[string]string `yaml:"keys"`
}

type targetSpec struct {
	Connector  string            `yaml:"connector"`
	Properties map[string]string `yaml:"properties"`
	AutoResume bool              `yaml:"auto_resume,omitempty"`
}

type streamSpec struct {
	Type        string `yaml:"type"`
	export.Spec `yaml:",inline"`
}

// Service applies and prints manifests.
type Service struct {
	Catalog      *catalog.Catalog
	Vocabularies *vocabulary.Service
	Targets      *target.Service
	Streams      *stream.Service
}

// Result is what applying one document did.
type Result struct {
	Kind, Name, ID string
	Outcome        catalog.Outcome
	Warnings       []string

	stream     *stream.Stream
	autoSelect bool
}

// Apply creates or updates what the files define, by kind and name: all of it
// or nothing. variables has the values of their ${NAME} references.
func (s *Service) Apply(ctx context.Context, files []File, variables map[string]string, dryRun bool) ([]*Result, error) {
	documents, err := parse(files, variables)
	if err == nil {
		err = check(documents)
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(documents, func(a, b *document) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	run := s.Catalog.Change
	if dryRun {
		run = s.Catalog.Rehearse
	}
	var results []*Result
	if err := run(ctx, func(tx *catalog.Tx) (err error) {
		results, err = s.applyAll(ctx, tx, documents)
		return err
	}); err != nil {
		return nil, err
	}
	for _, result := range results {
		if result.stream != nil {
			if result.Warnings, err = s.warnings(ctx, result); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

func (s *Service) warnings(ctx context.Context, result *Result) (warnings []string, err error) {
	st := result.stream
	if result.Outcome != catalog.Unchanged {
		if warnings, err = s.Streams.Warnings(ctx, st); err != nil {
			return nil, err
		}
	}
	if !result.autoSelect {
		return warnings, nil
	}
	if len(st.Definition.Export.Mappings) == 0 {
		return append(warnings, "auto_select found no keys, as no matching record has any; import the records and apply again."), nil
	}
	later, err := s.Streams.UnmappedKeys(ctx, st)
	if len(later) > 0 {
		warnings = append(warnings, "These keys appeared after auto_select ran, and go out only if mappings lists them: "+strings.Join(later, ", "))
	}
	return warnings, err
}

func check(documents []*document) error {
	if len(documents) == 0 {
		return fault.Invalid("there is no document to apply")
	}
	var faults []error
	seen := map[[2]string]*document{}
	for _, d := range documents {
		d.Kind = strings.ToLower(d.Kind)
		var err error
		switch first := seen[[2]string{d.Kind, d.Metadata.Name}]; {
		case !slices.Contains(kinds, d.Kind):
			err = fault.At(unknownKind(d.Kind), "kind")
		case d.Metadata.Name == "":
			err = fault.At(fault.Invalid("a %s needs a name", d.Kind), "metadata", "name")
		case d.Metadata.Folder != "" && d.Kind != kindStream:
			err = fault.At(fault.Invalid("only streams are in folders"), "metadata", "folder")
		case first != nil:
			err = fault.Invalid("it is defined twice; the first is at %s:%d", first.file, first.root.Line)
		}
		seen[[2]string{d.Kind, d.Metadata.Name}] = d
		faults = append(faults, d.locate(err))
	}
	return errors.Join(faults...)
}

func unknownKind(kind string) error {
	return fault.Invalid("the kind is one of %s, not %s", strings.Join(kinds, ", "), fault.Quote(kind))
}

// applyAll reports every fault of the first kind that has any. Those of later kinds would mostly follow from them.
func (s *Service) applyAll(ctx context.Context, tx *catalog.Tx, documents []*document) ([]*Result, error) {
	apply := map[string]func(context.Context, *catalog.Tx, *document, *Result) error{
		kindVocabulary: s.applyVocabulary, kindTarget: s.applyTarget, kindStream: s.applyStream,
	}
	var results []*Result
	var faults []error
	for i, d := range documents {
		if faults != nil && d.Kind != documents[i-1].Kind {
			break
		}
		result := &Result{Kind: d.Kind, Name: d.Metadata.Name}
		results = append(results, result)
		if err := apply[d.Kind](ctx, tx, d, result); fault.List(err) != nil {
			faults = append(faults, d.locate(inDocument(err)))
		} else if err != nil {
			return nil, err
		}
	}
	return results, errors.Join(faults...)
}

// inDocument moves faults from their paths in a service's input to those in a document.
func inDocument(err error) error {
	var moved []error
	for _, e := range fault.List(err) {
		switch {
		case len(e.Path) == 0:
			moved = append(moved, e)
		case slices.Contains([]string{"name", "description", "folder"}, e.Path[0]):
			moved = append(moved, fault.At(e, "metadata"))
		default:
			moved = append(moved, fault.At(e, "spec"))
		}
	}
	return errors.Join(moved...)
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
	existed, err := s.Vocabularies.Exists(ctx, tx, d.Metadata.Name)
	if err != nil {
		return err
	}
	declared, err := s.Vocabularies.Apply(ctx, tx, keys)
	for _, e := range fault.List(err) {
		if len(e.Path) > 0 {
			e.Path = []string{"keys", strings.TrimPrefix(e.Path[0], prefix)}
		}
	}
	switch result.ID = d.Metadata.Name; {
	case len(declared.Added)+len(declared.Retyped) == 0:
		result.Outcome = catalog.Unchanged
	case existed:
		result.Outcome = catalog.Updated
	default:
		result.Outcome = catalog.Created
	}
	return err
}

func (s *Service) applyTarget(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec targetSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	t, outcome, err := s.Targets.Apply(ctx, tx, target.Input{
		Name: d.Metadata.Name, Description: d.Metadata.Description,
		Connector: spec.Connector, Properties: spec.Properties, AutoResume: spec.AutoResume,
	})
	if err != nil {
		return err
	}
	if result.ID, result.Outcome = t.ID, outcome; t.HealthMessage != nil {
		result.Warnings = []string{"Its last health check failed: " + *t.HealthMessage}
	}
	return nil
}

func (s *Service) applyStream(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec streamSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	if t := strings.ToUpper(cmp.Or(spec.Type, string(stream.Export))); t != string(stream.Export) {
		return fault.At(fault.Invalid("the type is %s, not %s", stream.Export, fault.Quote(spec.Type)), "type")
	}
	st, outcome, err := s.Streams.Apply(ctx, tx, stream.Input{
		Name: d.Metadata.Name, Description: d.Metadata.Description, Folder: d.Metadata.Folder, Spec: spec.Spec,
	})
	if err != nil {
		return err
	}
	result.ID, result.Outcome, result.stream = st.ID, outcome, st
	result.autoSelect = spec.Export != nil && spec.Export.AutoSelect
	return nil
}
