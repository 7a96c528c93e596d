package manifest

import (
	"cmp"
	"context"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/pipeline"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

type pipelineSpec struct {
	Type      string    `yaml:"type"`
	SQL       string    `yaml:"sql"`
	Execution execution `yaml:"execution,omitempty"`

	// These only tune how Decodable runs a pipeline.
	Properties         yaml.Node `yaml:"properties,omitempty"`
	ScheduledSnapshots yaml.Node `yaml:"scheduled_snapshots,omitempty"`
}

const pipelineType = "SQL"

func (s *Service) applyPipeline(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	// Check the type first. Errors about another type's members would hide the cause.
	if given := cmp.Or(member(&d.Spec, "type").Value, pipelineType); !strings.EqualFold(given, pipelineType) {
		return fault.At(fault.Invalid("a pipeline of type %s is not supported; the only type is %s", fault.Quote(given), pipelineType), "type")
	}
	var spec pipelineSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	saved, err := s.pipelines.Apply(ctx, tx, pipeline.Input{Name: d.Metadata.Name, Description: d.Metadata.Description, SQL: spec.SQL})
	if err != nil {
		return err
	}
	result.ID = saved.ID
	result.note(saved.Outcome, saved.Notices...)
	if len(spec.Properties.Content) > 0 {
		result.noteWithoutEffect("spec.properties")
	}
	if len(spec.ScheduledSnapshots.Content) > 0 {
		result.noteWithoutEffect("spec.scheduled_snapshots")
	}
	return spec.Execution.schedule(&saved.Flow, result, func(ctx context.Context, starts map[string]streamlog.Start) ([]string, error) {
		activated, err := s.pipelines.ActivateIn(ctx, tx, saved.ID, pipeline.Activation{Starts: starts})
		if err != nil {
			return nil, err
		}
		return activated.Notices, nil
	})
}

func (s *Service) pipelinesToPrint(ctx context.Context) (documents []printable, err error) {
	pipelines, err := s.pipelines.All(ctx)
	for _, p := range pipelines {
		status, err := s.statusOf(ctx, &p.Flow)
		if err != nil {
			return nil, err
		}
		documents = append(documents, printable{
			Metadata: metadata{ID: p.ID, Name: p.Name, Description: p.Description}, SpecVersion: "v2", Status: status,
			Spec: pipelineSpec{Type: pipelineType, SQL: p.SQL, Execution: execution{Active: &p.Active}},
		})
	}
	return documents, err
}
