package manifest

import (
	"context"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/connection"
)

type secretSpec struct {
	ValueLiteral *string `yaml:"value_literal,omitempty"`
	// ValueFile is on the client, which sends its text as the variable filePrefix + ValueFile.
	ValueFile string `yaml:"value_file,omitempty"`
}

const filePrefix = "file:"

func (s *Service) applySecret(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec secretSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	in := connection.SecretInput{Name: d.Metadata.Name, Description: d.Metadata.Description, Value: spec.ValueLiteral}
	if spec.ValueFile != "" {
		text, sent := d.variables[filePrefix+spec.ValueFile]
		switch {
		case in.Value != nil:
			return fault.At(fault.Invalid("give value_literal or value_file, not both"), "value_file")
		case !sent:
			return fault.At(fault.Invalid("the server reads no files; send its text as the variable %s", fault.Quote(filePrefix+spec.ValueFile)), "value_file")
		}
		in.Value = &text
	}
	secret, outcome, err := s.connections.ApplySecret(ctx, tx, in)
	if err == nil {
		result.ID, result.Outcome = secret.ID, outcome
	}
	return err
}

func (s *Service) secretsToPrint(ctx context.Context) (documents []printable, err error) {
	secrets, err := s.connections.Secrets(ctx)
	for _, secret := range secrets {
		documents = append(documents, printable{Metadata: metadata{ID: secret.ID, Name: secret.Name, Description: secret.Description}, Spec: secretSpec{}})
	}
	return documents, err
}
