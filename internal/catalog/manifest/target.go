package manifest

import (
	"context"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
)

type targetSpec struct {
	Connector  string            `yaml:"connector"`
	Properties map[string]string `yaml:"properties"`
	// AutoResume is on if it is left out.
	AutoResume *bool `yaml:"auto_resume,omitempty"`
}

func (s *Service) applyTarget(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec targetSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	t, outcome, err := s.targets.Apply(ctx, tx, target.Input{
		Name: d.Metadata.Name, Description: d.Metadata.Description,
		Connector: spec.Connector, Properties: spec.Properties, AutoResume: spec.AutoResume == nil || *spec.AutoResume,
	})
	if err != nil {
		return err
	}
	result.ID, result.Outcome = t.ID, outcome
	if t.HealthMessage != nil {
		result.Warnings = append(result.Warnings, "Its last health check failed: "+*t.HealthMessage)
	}
	return nil
}

func (s *Service) targetsToPrint(ctx context.Context) (documents []printable, err error) {
	targets, err := s.targets.All(ctx)
	for _, t := range targets {
		settings, err := s.targets.Settings(ctx, t)
		if err != nil {
			return nil, err
		}
		spec := targetSpec{Connector: t.Spec.Name, Properties: settings.Properties}
		if !t.AutoResume {
			spec.AutoResume = new(false)
		}
		documents = append(documents, printable{Metadata: metadata{ID: t.ID, Name: t.Name, Description: t.Description}, Spec: spec})
	}
	return documents, err
}
