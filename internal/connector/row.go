package connector

import "github.com/sluice/sluice/internal/base/value"

// Change is what happened to a record, as an event log's ChangeType spells it.
type Change string

// The changes.
const (
	Create Change = "Create" // The record is new.
	Insert Change = "Insert" // An existing record entered the stream.
	Update Change = "Update"
	Delete Change = "Delete" // It was deleted or left the stream. Only built-in columns have values.
)

// MaxListedEdges caps each edge list of a row, for a target without Spec.EdgeChanges.
const MaxListedEdges = 1000

// Row is the exported copy of one record after one change. Parked events are
// stored in its JSON form.
type Row struct {
	// Key is the record's Id or, from a change stream, its key's text, which is a JSON array of texts for
	// several fields. From an append stream it is unique. Order holds among rows with the same key.
	Key    string `json:"key"`
	Change Change `json:"change"`
	// Position is the position in the log at which the row had these values. Within one key and one load it never decreases, and
	// equal positions mean equal values.
	Position int64 `json:"position"`
	// EventID is the same on redelivery. It is "" in Synchronized mode.
	EventID string `json:"eventId,omitempty"`
	// Values has one value for each of the container's columns.
	Values []value.Value `json:"values"`
	// Codes lists all of the record's codes, the origin code first.
	Codes    []string `json:"codes,omitempty"`
	Outgoing Edges    `json:"outgoing,omitzero"`
	Incoming Edges    `json:"incoming,omitzero"`
	// OnlyFills is a hint in a synchronized difference load. The container has this row already, except for PersistHash, Timestamp
	// and the ColumnChanges.Added columns, so a target need send no others.
	OnlyFills bool `json:"-"`
}

// Edges is a record's edges in one direction. It lists all of them or, if Partial is set, only those that changed.
type Edges struct {
	// Partial is set only in an Update, for a target with Spec.EdgeChanges. Edges that are in neither list are then unchanged.
	// Without Partial, Present replaces all of the record's edges.
	Partial bool `json:"partial,omitempty"`
	// Present, when Partial, holds new edges and those whose properties changed.
	Present []Edge `json:"present,omitempty"`
	Removed []Edge `json:"removed,omitempty"`
	// Truncated says that Present was cut at MaxListedEdges.
	Truncated bool `json:"truncated,omitempty"`
}

// Edge is a link between the exported record and another.
type Edge struct {
	// ID is a UUID that follows from the edge's type and its two ends. One ID can
	// occur under two records, when both have the code that an incoming edge names.
	ID   string `json:"id"`
	Type string `json:"type"`
	// Code names the other record.
	Code       string            `json:"code"`
	Properties map[string]string `json:"properties,omitempty"`
}
