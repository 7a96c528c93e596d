package manifest

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/datastream/connection"
)

// part is one mapping of a connection whose kind has one stream.
type part struct {
	index int
	// whole is the name that the document has.
	whole string
}

func (p *part) notice() string {
	return fmt.Sprintf("%q has several stream mappings, and each is a connection of its own. Taking a mapping out does not delete its connection.", p.whole)
}

// splitConnections makes a document NAME-STREAM of each mapping, where a connection cannot have them all.
func (s *Service) splitConnections(documents []*document) (split []*document) {
	for _, d := range documents {
		var spec connectionSpec
		// What is misshapen is reported when the document is applied.
		if !strings.EqualFold(d.Kind, kindConnection) || d.Metadata.Name == "" || decode(&d.Spec, &spec) != nil || !s.needsSplitting(&spec) {
			split = append(split, d)
			continue
		}
		for i, mapping := range spec.StreamMappings {
			one := *d
			one.part = &part{index: i, whole: d.Metadata.Name}
			one.Metadata.Name += "-" + mapping.StreamName
			split = append(split, &one)
		}
	}
	return split
}

func (s *Service) needsSplitting(spec *connectionSpec) bool {
	direction := connection.Type(strings.ToUpper(spec.Type))
	if spec.Target != "" {
		direction = connection.Sink
	}
	return len(spec.StreamMappings) > 1 && len(spec.StreamMappings) <= connection.MaxStreams && s.connections.HasOneStream(spec.Connector, direction)
}
