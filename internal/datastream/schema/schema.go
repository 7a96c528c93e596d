// Package schema describes the records of append and change streams: their
// types, fields and keys, and the one canonical text of each value.
package schema

import "github.com/sluice/sluice/internal/base/value"

// Schema is a stream's ordered fields with its keys. Its JSON form is stored.
type Schema struct {
	Fields []Field `json:"fields"`
	// PrimaryKey makes a change stream. Only an append stream can have a PartitionKey.
	PrimaryKey   []string   `json:"primary_key,omitempty"`
	PartitionKey []string   `json:"partition_key,omitempty"`
	Watermark    *Watermark `json:"watermark,omitempty"`
	// Width is the length of a Row. It never falls, as no other field gets a removed field's slot.
	Width int `json:"width"`
}

// FieldKind says where a field's values come from.
type FieldKind string

// The kinds of field. Only physical ones are stored.
const (
	Physical FieldKind = "physical"
	Computed FieldKind = "computed"
	Metadata FieldKind = "metadata"
)

// The keys of metadata fields.
const (
	MetadataTimestamp = "timestamp" // When the record was stored: TIMESTAMP_LTZ.
	MetadataOffset    = "offset"    // Its position in the stream: BIGINT.
	MetadataPartition = "partition" // INT.
)

// Field is one column of a stream.
type Field struct {
	Name string    `json:"name"`
	Kind FieldKind `json:"kind"`
	// Type is inferred for a computed field.
	Type Type `json:"type"`
	// Expression is a computed field's, in the SQL of pipelines.
	Expression string `json:"expression,omitempty"`
	// Key is a metadata field's.
	Key string `json:"key,omitempty"`
	// Slot is a physical field's index in a Row. It stays while fields come, go and move.
	Slot int `json:"slot"`
	// FirstName is set for a physical field that was created under another name.
	FirstName string `json:"first_name,omitempty"`
}

// Watermark says how far event time has come: the greatest value of a field so far, less a delay.
type Watermark struct {
	Name string `json:"name"`
	// Expression is the field, or the field minus an interval.
	Expression string `json:"expression"`
}

// Row is the canonical texts of a record's physical fields, by slot. A row that
// was stored before a field was added is shorter, and null there.
type Row []value.Value

// Op is what a record of a stream does, as the envelope spells it.
type Op string

// The ops. Every record of an append stream is a Create.
const (
	Create Op = "c"
	Update Op = "u"
	Delete Op = "d"
	Read   Op = "r" // A row of a snapshot.
)
