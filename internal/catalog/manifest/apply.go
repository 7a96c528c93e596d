// Package manifest applies YAML definitions, and prints them back.
package manifest

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/records/vocabulary"
)

// Service applies and prints manifests.
type Service struct {
	pool         *pgxpool.Pool
	catalog      *catalog.Catalog
	vocabularies *vocabulary.Service
	targets      *target.Service
	terms        *term.Service
	streams      *stream.Service
	exports      *exportstream.Service
	flows        *lifecycle.Service
	connections  *connection.Service
	pipelines    *pipeline.Service
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, vocabularies *vocabulary.Service, targets *target.Service,
	terms *term.Service, streams *stream.Service, exports *exportstream.Service, flows *lifecycle.Service, connections *connection.Service,
	pipelines *pipeline.Service,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, vocabularies: vocabularies, targets: targets,
		terms: terms, streams: streams, exports: exports, flows: flows, connections: connections,
		pipelines: pipelines,
	}
}

// Result is what applying one document did.
type Result struct {
	Kind, Name, ID string
	Outcome        catalog.Outcome
	Warnings       []string

	// stream is set for an export stream.
	stream     *stream.Stream
	autoSelect bool
	// activate, if it is set, runs once everything is defined.
	activate func(context.Context) error
}

// note adds what a further step has done to the same thing.
func (r *Result) note(outcome catalog.Outcome, notices ...string) {
	if r.Outcome == "" || r.Outcome == catalog.Unchanged {
		r.Outcome = outcome
	}
	r.Warnings = append(r.Warnings, notices...)
}

func (r *Result) noteWithoutEffect(member string) {
	r.Warnings = append(r.Warnings, member+" has no effect here, and is left out.")
}

// Apply creates or updates what the files define, by kind and name: all of it
// or nothing. variables has the values of their ${NAME} references.
func (s *Service) Apply(ctx context.Context, files []File, variables map[string]string, dryRun bool) ([]*Result, error) {
	documents, err := s.read(files, variables)
	if err != nil {
		return nil, err
	}
	run := s.catalog.Change
	if dryRun {
		run = s.catalog.Rehearse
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
			warnings, err := s.warnings(ctx, result)
			if err != nil {
				return nil, err
			}
			result.Warnings = append(result.Warnings, warnings...)
		}
	}
	return results, nil
}

// read returns the files' documents in the order of their dependencies.
func (s *Service) read(files []File, variables map[string]string) ([]*document, error) {
	documents, err := parse(files, variables)
	if err == nil {
		documents = s.splitConnections(documents)
		err = check(documents)
	}
	if err != nil {
		return nil, err
	}
	documents, err = orderTerms(documents)
	slices.SortStableFunc(documents, func(a, b *document) int { return a.rank() - b.rank() })
	return documents, err
}

func check(documents []*document) error {
	if len(documents) == 0 {
		return fault.Invalid("there is no document to apply")
	}
	var faults []error
	seen := map[[2]string]*document{}
	for _, d := range documents {
		d.Kind = strings.ToLower(d.Kind)
		d.holdsData = d.Kind == kindStream && !isNull(member(&d.Spec, "schema_v2"))
		var err error
		switch first := seen[[2]string{d.Kind, d.Metadata.Name}]; {
		case !slices.Contains(kindNames, d.Kind):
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

// applyAll stops what the documents want inactive, defines everything, and then starts what they want active.
// So one file can stop a stream's readers and give it a schema that they would not survive.
func (s *Service) applyAll(ctx context.Context, tx *catalog.Tx, documents []*document) ([]*Result, error) {
	results := make([]*Result, len(documents))
	for i, d := range documents {
		results[i] = &Result{Kind: d.Kind, Name: d.Metadata.Name}
		if len(d.Metadata.Tags) > 0 {
			results[i].noteWithoutEffect("metadata.tags")
		}
	}
	for _, step := range []func(*document, *Result) error{
		func(d *document, r *Result) error { return s.deactivate(ctx, tx, d, r) },
		func(d *document, r *Result) error { return kindNamed(d.Kind).apply(s, ctx, tx, d, r) },
		func(_ *document, r *Result) error {
			if r.activate == nil {
				return nil
			}
			return r.activate(ctx)
		},
	} {
		if err := forEach(documents, results, step); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// forEach calls step for each document. It stops after the first rank that has faults, since those of later ranks would mostly follow from them.
func forEach(documents []*document, results []*Result, step func(*document, *Result) error) error {
	var faults []error
	for i, d := range documents {
		if faults != nil && d.rank() != documents[i-1].rank() {
			break
		}
		if err := step(d, results[i]); fault.List(err) != nil {
			faults = append(faults, d.locate(inDocument(err)))
		} else if err != nil {
			return err
		}
	}
	return errors.Join(faults...)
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
			e.Path = respellPath(e.Path)
			moved = append(moved, fault.At(e, "spec"))
		}
	}
	return errors.Join(moved...)
}

// pathsInSpec has the starts of the paths that a document spells otherwise than a service's input.
var pathsInSpec = [][2]string{
	{"schema primary_key", "schema_v2 constraints primary_key"},
	{"schema partition_key", "schema_v2 constraints partition_key"},
	{"schema watermark", "schema_v2 watermarks 0"},
	{"schema", "schema_v2"},
	{"partitions", "properties " + propertyPartitions},
	{"stream", "stream_name"},
	{"new_stream name", "stream_name"},
	{"start_positions", "execution initial_start_positions"},
	{"value", "value_literal"},
}

func respellPath(path []string) []string {
	for _, pair := range pathsInSpec {
		if start := strings.Fields(pair[0]); len(path) >= len(start) && slices.Equal(path[:len(start)], start) {
			return append(strings.Fields(pair[1]), path[len(start):]...)
		}
	}
	return path
}
