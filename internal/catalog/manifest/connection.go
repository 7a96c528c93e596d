package manifest

import (
	"context"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/connection"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

type connectionSpec struct {
	Connector  string            `yaml:"connector"`
	Type       string            `yaml:"type"`
	Target     string            `yaml:"target,omitempty"`
	Properties map[string]string `yaml:"properties,omitempty"`
	// A StreamName that names no stream makes one, if there is a schema to give it.
	StreamName     string        `yaml:"stream_name,omitempty"`
	StreamMappings []mappingSpec `yaml:"stream_mappings,omitempty"`
	Schema         *schemaSpec   `yaml:"schema_v2,omitempty"`
	Execution      execution     `yaml:"execution,omitempty"`

	IsAutoSchemaEvolving bool `yaml:"is_auto_schema_evolving,omitempty"`
}

type mappingSpec struct {
	StreamName string            `yaml:"stream_name"`
	Resource   map[string]string `yaml:"external_resource_specifier,omitempty"`
}

func (s *Service) applyConnection(ctx context.Context, tx *catalog.Tx, d *document, result *Result) error {
	var spec connectionSpec
	if err := decode(&d.Spec, &spec); err != nil {
		return err
	}
	if p := d.part; p != nil {
		spec.StreamMappings = spec.StreamMappings[p.index : p.index+1]
		maps.DeleteFunc(spec.Execution.InitialStartPositions, func(name, _ string) bool { return name != spec.StreamMappings[0].StreamName })
		if p.index == 0 {
			result.Warnings = append(result.Warnings, p.notice())
		}
	}
	in, err := spec.input(ctx, tx, d.Metadata)
	if err != nil {
		return err
	}
	saved, err := s.connections.Apply(ctx, tx, in)
	if err != nil {
		return err
	}
	result.ID = saved.ID
	result.note(saved.Outcome, saved.Notices...)
	if spec.IsAutoSchemaEvolving {
		result.noteWithoutEffect("is_auto_schema_evolving")
	}
	return spec.Execution.schedule(&saved.Flow, result, func(ctx context.Context, starts map[string]streamlog.Start) ([]string, error) {
		var activation connection.Activation
		for _, start := range starts {
			if activation.Start != "" && activation.Start != start {
				return nil, fault.At(fault.Invalid("a connection has one start position for all of its streams"), "start_positions")
			}
			activation.Start = start
		}
		activated, err := s.connections.ActivateIn(ctx, tx, saved.ID, activation)
		if err != nil {
			return nil, err
		}
		return activated.Notices, nil
	})
}

func (spec *connectionSpec) input(ctx context.Context, tx *catalog.Tx, m metadata) (in connection.Input, err error) {
	in = connection.Input{
		Name: m.Name, Description: m.Description, Type: connection.Type(strings.ToUpper(spec.Type)),
		Connector: spec.Connector, Target: spec.Target, Properties: spec.Properties,
	}
	switch {
	case in.Type != "" && in.Type != connection.Source && in.Type != connection.Sink:
		return in, fault.At(fault.Invalid("the type is source or sink, not %s", fault.Quote(spec.Type)), "type")
	case spec.StreamName != "" && len(spec.StreamMappings) > 0:
		return in, fault.At(fault.Invalid("give stream_name or stream_mappings, not both"), "stream_mappings")
	}
	in.Schema, err = spec.Schema.input()
	if err != nil {
		return in, err
	}
	for _, mapping := range spec.StreamMappings {
		in.Streams = append(in.Streams, connection.Mapping{Stream: mapping.StreamName, Resource: mapping.Resource})
	}
	if spec.StreamName == "" {
		return in, nil
	}
	id, err := stream.Table.Named(ctx, tx, spec.StreamName)
	if id == "" && in.Schema != nil {
		in.NewStream = &stream.Input{Name: spec.StreamName}
	} else {
		in.Streams = []connection.Mapping{{Stream: spec.StreamName}}
	}
	return in, err
}

func (s *Service) connectionsToPrint(ctx context.Context) (documents []printable, err error) {
	connections, err := s.connections.All(ctx)
	if err != nil {
		return nil, err
	}
	var streamIDs, targetIDs []string
	for _, c := range connections {
		targetIDs = append(targetIDs, c.TargetID)
		for _, mapping := range c.Streams {
			streamIDs = append(streamIDs, mapping.Stream)
		}
	}
	streams, err := s.streams.ByID(ctx, streamIDs)
	if err != nil {
		return nil, err
	}
	targets, err := s.targets.OfStreams(ctx, targetIDs)
	if err != nil {
		return nil, err
	}
	for _, c := range connections {
		settings, err := s.connections.Settings(ctx, c)
		if err != nil {
			return nil, err
		}
		spec := connectionSpec{
			Connector: c.Connector.Name, Type: strings.ToLower(string(c.Connector.Type)),
			Properties: settings.Properties, Execution: execution{Active: &c.Active},
		}
		if t := targets[c.TargetID]; t != nil {
			spec.Target = t.Name
		}
		for _, mapping := range c.Streams {
			if st := streams[mapping.Stream]; st != nil {
				spec.StreamMappings = append(spec.StreamMappings, mappingSpec{st.Name, mapping.Resource})
			}
		}
		if only := spec.StreamMappings; len(only) == 1 && only[0].Resource == nil {
			spec.StreamName, spec.StreamMappings = only[0].StreamName, nil
		}
		status, err := s.statusOf(ctx, &c.Flow)
		if err != nil {
			return nil, err
		}
		if path := c.EventsPath(); path != nil {
			status.Properties = map[string]string{"url": *path}
		}
		documents = append(documents, printable{
			Metadata: metadata{ID: c.ID, Name: c.Name, Description: c.Description}, SpecVersion: "v2", Spec: spec, Status: status,
		})
	}
	return documents, nil
}
