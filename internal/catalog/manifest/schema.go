package manifest

import (
	"cmp"
	"errors"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// schemaSpec is a schema as Decodable's files have it.
type schemaSpec struct {
	Fields      []fieldSpec     `yaml:"fields"`
	Watermarks  []watermarkSpec `yaml:"watermarks,omitempty"`
	Constraints struct {
		PrimaryKey   []string `yaml:"primary_key,omitempty"`
		PartitionKey []string `yaml:"partition_key,omitempty"`
	} `yaml:"constraints,omitempty"`
}

type fieldSpec struct {
	Kind        string `yaml:"kind"`
	Name        string `yaml:"name"`
	Type        string `yaml:"type,omitempty"`
	Expression  string `yaml:"expression,omitempty"`
	Key         string `yaml:"key,omitempty"`
	RenamedFrom string `yaml:"renamed_from,omitempty"`
}

type watermarkSpec struct {
	Name       string `yaml:"name"`
	Expression string `yaml:"expression"`
}

// kind is what the field's other members make it.
func (f fieldSpec) kind() string {
	switch {
	case f.Expression != "":
		return string(schema.Computed)
	case f.Key != "":
		return string(schema.Metadata)
	}
	return string(schema.Physical)
}

// input returns nil for nil. A fault's path starts with "schema".
func (s *schemaSpec) input() (*schema.Spec, error) {
	if s == nil {
		return nil, nil
	}
	spec := &schema.Spec{PrimaryKey: s.Constraints.PrimaryKey, PartitionKey: s.Constraints.PartitionKey}
	var faults []error
	for i, f := range s.Fields {
		if !strings.EqualFold(cmp.Or(f.Kind, f.kind()), f.kind()) {
			faults = append(faults, fault.At(fault.Invalid("a physical field has a type, a computed one an expression, and a metadata field a key; "+
				"that makes this one %s, not %s", f.kind(), fault.Quote(f.Kind)), "fields", i, "kind"))
		}
		spec.Fields = append(spec.Fields, schema.FieldSpec{Name: f.Name, Type: f.Type, Expression: f.Expression, Key: f.Key, RenamedFrom: f.RenamedFrom})
	}
	if len(s.Watermarks) > 1 {
		faults = append(faults, fault.At(fault.Invalid("a stream has at most one watermark"), "watermarks", 1))
	} else if len(s.Watermarks) == 1 {
		spec.Watermark = new(schema.Watermark(s.Watermarks[0]))
	}
	return spec, fault.At(errors.Join(faults...), "schema")
}

func schemaSpecOf(from schema.Spec) *schemaSpec {
	s := &schemaSpec{}
	for _, f := range from.Fields {
		field := fieldSpec{Name: f.Name, Type: f.Type, Expression: f.Expression, Key: f.Key}
		field.Kind = field.kind()
		s.Fields = append(s.Fields, field)
	}
	if from.Watermark != nil {
		s.Watermarks = []watermarkSpec{watermarkSpec(*from.Watermark)}
	}
	s.Constraints.PrimaryKey, s.Constraints.PartitionKey = from.PrimaryKey, from.PartitionKey
	return s
}
