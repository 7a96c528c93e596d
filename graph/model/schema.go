package model

import (
	"strings"

	"github.com/sluice/sluice/internal/datastream/schema"
)

// SchemaOf returns a schema as the API shows it.
func SchemaOf(s schema.Schema) *Schema {
	shown := &Schema{PrimaryKey: s.PrimaryKey, PartitionKey: s.PartitionKey, Watermark: s.Watermark}
	for _, f := range s.Fields {
		shown.Fields = append(shown.Fields, SchemaField{
			Name: f.Name, Kind: SchemaFieldKind(strings.ToUpper(string(f.Kind))), Type: f.Type.String(),
			Expression: Optional(f.Expression), Key: Optional(f.Key),
		})
	}
	return shown
}

// Schema returns the schema of an append or change stream, or nil.
func (s Stream) Schema() *Schema {
	if s.DataLog == nil {
		return nil
	}
	return SchemaOf(s.DataLog.Schema)
}

// RetentionSeconds returns nil for an export stream.
func (s Stream) RetentionSeconds() *int64 {
	if s.DataLog == nil {
		return nil
	}
	return &s.DataLog.RetentionSeconds
}

// Partitions returns nil for an export stream.
func (s Stream) Partitions() *int {
	if s.DataLog == nil {
		return nil
	}
	return &s.DataLog.Partitions
}
