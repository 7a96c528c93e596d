package manifest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// execution says whether a connection or a pipeline is to run. Without Active it stays as it is.
type execution struct {
	Active *bool `yaml:"active,omitempty"`
	// InitialStartPositions is by the name of a stream, and counts for a first activation.
	InitialStartPositions map[string]string `yaml:"initial_start_positions,omitempty"`
	// The size of a task means nothing here.
	TaskCount string `yaml:"task_count,omitempty"`
	TaskSize  string `yaml:"task_size,omitempty"`
}

// deactivate stops the export stream, connection or pipeline of a document that wants it inactive.
func (s *Service) deactivate(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var active *bool
	_ = decode(member(&d.Spec, "execution", "active"), &active) // What is misshapen is reported when the document is applied.
	if !slices.Contains([]string{kindStream, kindConnection, kindPipeline}, d.Kind) || active == nil || *active {
		return nil
	}
	id, err := catalog.Table(d.Kind).Named(ctx, tx, d.Metadata.Name)
	if err != nil || id == "" {
		return err
	}
	if d.Kind == kindStream {
		return s.deactivateStream(ctx, tx, id, result)
	}
	f, err := lifecycle.ForChange(ctx, tx, access.Kind(d.Kind), id)
	if err != nil || !f.Active {
		return err
	}
	result.note(catalog.Updated)
	return s.flows.DeactivateIn(ctx, tx, f)
}

func (s *Service) deactivateStream(ctx context.Context, tx *catalog.Tx, id string, result *Result) error {
	st, err := stream.ForChange(ctx, tx, id)
	if err != nil || st.Type != stream.Export || !st.IsActive() {
		return err
	}
	result.note(catalog.Updated)
	return s.exports.DeactivateIn(ctx, tx, st)
}

// schedule has activate called with the start positions, once everything is defined, if the document wants the flow active and it is not.
func (e execution) schedule(f *lifecycle.Flow, result *Result, activate func(context.Context, map[string]streamlog.Start) ([]string, error)) error {
	if e.TaskCount != "" || e.TaskSize != "" {
		result.noteWithoutEffect("The choice of number and size of tasks")
	}
	starts := map[string]streamlog.Start{}
	var faults []error
	for name, position := range e.InitialStartPositions {
		starts[name] = streamlog.Start(strings.ToUpper(position))
		if starts[name] != streamlog.Earliest && starts[name] != streamlog.Latest {
			faults = append(faults, fault.At(fault.Invalid("a start position is earliest or latest, not %s", fault.Quote(position)), "start_positions", name))
		}
	}
	if e.Active != nil && *e.Active && !f.Active {
		result.activate = func(ctx context.Context) error {
			notices, err := activate(ctx, starts)
			result.note(catalog.Updated, notices...)
			return err
		}
	}
	return errors.Join(faults...)
}

// status is what a connection or a pipeline is doing, in Decodable's words.
type status struct {
	CreateTime       time.Time         `yaml:"create_time"`
	UpdateTime       time.Time         `yaml:"update_time"`
	TargetState      lifecycle.State   `yaml:"target_state"`
	ActualState      lifecycle.State   `yaml:"actual_state"`
	LastRuntimeError map[string]string `yaml:"last_runtime_error"`
	Properties       map[string]string `yaml:"properties,omitempty"`
}

func (s *Service) statusOf(ctx context.Context, f *lifecycle.Flow) (*status, error) {
	progress, err := s.flows.Progress(ctx, s.pool, f)
	if err != nil {
		return nil, err
	}
	st := &status{
		CreateTime: f.CreatedAt.UTC(), UpdateTime: f.UpdatedAt.UTC(), TargetState: lifecycle.Stopped, ActualState: lifecycle.StateOf(f.Active, progress),
		LastRuntimeError: map[string]string{"message": ""},
	}
	if f.Active {
		st.TargetState, st.LastRuntimeError["message"] = lifecycle.Running, progress.LastError
	}
	return st, nil
}
