package manifest

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/export/transform"
)

type streamSpec struct {
	Type           string `yaml:"type"`
	transform.Spec `yaml:",inline"`
	Execution      streamExecution `yaml:"execution,omitempty"`

	// The rest belongs to append and change streams.
	Schema           *schemaSpec       `yaml:"schema_v2,omitempty"`
	RetentionSeconds *int64            `yaml:"retention_seconds,omitempty"`
	Properties       map[string]string `yaml:"properties,omitempty"`
}

// streamExecution says whether an export stream is to send. Without Active it stays as it is.
type streamExecution struct {
	Active *bool `yaml:"active,omitempty"`
}

const propertyPartitions = "partition.count"

func (s *Service) applyStream(ctx context.Context, tx *catalog.Tx, d *document, result *Result) (err error) {
	var spec streamSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	in := stream.Input{
		Name: d.Metadata.Name, Description: d.Metadata.Description, Folder: d.Metadata.Folder,
		Type: stream.Type(strings.ToUpper(spec.Type)), Spec: spec.Spec,
	}
	if !slices.Contains([]stream.Type{"", stream.Export, stream.Append, stream.Keyed}, in.Type) {
		return fault.At(fault.Invalid("the type is %s, %s or %s, not %s", stream.Export, stream.Append, stream.Keyed, fault.Quote(spec.Type)), "type")
	}
	in.Data, err = spec.data(result)
	if err != nil {
		return err
	}
	st, outcome, err := s.streams.Apply(ctx, tx, in)
	if err != nil {
		return err
	}
	result.ID = st.ID
	result.note(outcome)
	active := spec.Execution.Active
	if st.Type != stream.Export {
		if active != nil {
			return fault.At(fault.Invalid("only an export stream is started; activate this stream's connections and pipelines"), "execution")
		}
		return nil
	}
	result.stream, result.autoSelect = st, spec.Export != nil && spec.Export.AutoSelect
	if active != nil && *active && st.Status != stream.Streaming {
		result.activate = func(ctx context.Context) error {
			result.note(catalog.Updated)
			return s.exports.StartIn(ctx, tx, st)
		}
	}
	return stream.DeclareExecution(ctx, tx, st.ID, active != nil)
}

// data returns nil for a stream without a schema.
func (spec *streamSpec) data(result *Result) (*stream.DataSpec, error) {
	if spec.Schema == nil {
		if spec.RetentionSeconds != nil || len(spec.Properties) > 0 {
			return nil, fault.At(fault.Invalid("retention_seconds and properties are for an append or change stream, which needs a schema"), "schema")
		}
		return nil, nil
	}
	fields, err := spec.Schema.input()
	if err != nil {
		return nil, err
	}
	data := &stream.DataSpec{Schema: *fields, RetentionSeconds: spec.RetentionSeconds}
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		if name != propertyPartitions {
			result.noteWithoutEffect("The property " + name)
			continue
		}
		partitions, err := strconv.Atoi(spec.Properties[name])
		if err != nil {
			return nil, fault.At(fault.Invalid("this must be a whole number"), "properties", name)
		}
		data.Partitions = &partitions
	}
	return data, nil
}

func (s *Service) warnings(ctx context.Context, result *Result) (warnings []string, err error) {
	st := result.stream
	if result.Outcome != catalog.Unchanged {
		warnings, err = s.exports.Warnings(ctx, st)
		if err != nil {
			return nil, err
		}
	}
	if !result.autoSelect {
		return warnings, nil
	}
	if len(st.Definition.Export.Mappings) == 0 {
		return append(warnings, "auto_select found no keys, as no matching record has any; import the records and apply again."), nil
	}
	later, err := s.exports.UnmappedKeys(ctx, st)
	if len(later) > 0 {
		warnings = append(warnings, "These keys appeared after auto_select ran, and go out only if mappings lists them: "+strings.Join(later, ", "))
	}
	return warnings, err
}

func (s *Service) streamsToPrint(ctx context.Context) (documents []printable, err error) {
	streams, err := s.streams.All(ctx)
	if err != nil {
		return nil, err
	}
	var targetIDs []string
	for _, st := range streams {
		targetIDs = append(targetIDs, st.TargetID())
	}
	targets, err := s.targets.OfStreams(ctx, targetIDs)
	for _, st := range streams {
		// Ids differ between installations, and names need not.
		if t := targets[st.TargetID()]; t != nil {
			st.Definition.Export.Target = t.Name
		}
		spec := streamSpecOf(st)
		// Otherwise copying a definition to another server would start it there, which its author never asked for.
		if st.ExecutionDeclared {
			spec.Execution.Active = new(st.IsActive())
		}
		documents = append(documents, printable{
			Metadata: metadata{ID: st.ID, Name: st.Name, Description: st.Description, Folder: st.FolderName}, Spec: spec,
		})
	}
	return documents, err
}

func streamSpecOf(st *stream.Stream) streamSpec {
	spec := streamSpec{Type: string(st.Type), Spec: st.Definition.AsWritten()}
	if log := st.DataLog; log != nil {
		spec.Schema, spec.RetentionSeconds = schemaSpecOf(log.Schema.Spec()), &log.RetentionSeconds
		spec.Properties = map[string]string{propertyPartitions: strconv.Itoa(log.Partitions)}
	}
	return spec
}
