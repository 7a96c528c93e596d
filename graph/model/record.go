package model

import (
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/records/record"
)

// Record is a version of a record among its peers.
type Record struct {
	*record.Record
	Peers *loader.Peers[*record.Record]
}

// Records makes records peers.
func Records(records ...*record.Record) []Record {
	return loader.Group(records, func(r *record.Record, peers *loader.Peers[*record.Record]) Record { return Record{r, peers} })
}

// EntityType returns the type that the origin code names.
func (r Record) EntityType() string { return r.Code.EntityType() }

// OriginCode returns the origin code.
func (r Record) OriginCode() string { return string(r.Code) }

// PersistVersion returns the version's number.
func (r Record) PersistVersion() int64 { return r.Version }

// CreatedDate returns when the record was created, or nil for a deletion.
func (r Record) CreatedDate() *time.Time { return Optional(r.Created) }

// ModifiedDate returns when the version was written.
func (r Record) ModifiedDate() time.Time { return r.Modified }

// OutgoingEdges returns the edges from the record.
func (r Record) OutgoingEdges() []Edge {
	edges := make([]Edge, len(r.Edges))
	for i, edge := range r.Edges {
		edges[i] = Edge{Type: edge.Type, From: string(r.Code), To: string(edge.To), Properties: Pairs(edge.Properties)}
	}
	return edges
}

// Edge is a link between two records.
type Edge struct {
	Type, From, To string
	Properties     []Pair
}

// Pair is a named text.
type Pair struct{ Name, Value string }

// Pairs lists texts by name.
func Pairs(texts map[string]string) []Pair {
	var pairs []Pair
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		pairs = append(pairs, Pair{Name: name, Value: texts[name]})
	}
	return pairs
}

// LogLine is a line of a stream's log among its peers.
type LogLine struct {
	stream.LogLine
	Peers *loader.Peers[stream.LogLine]
}

// LogLines makes lines peers.
func LogLines(lines []stream.LogLine) []LogLine {
	return loader.Group(lines, func(line stream.LogLine, peers *loader.Peers[stream.LogLine]) LogLine { return LogLine{line, peers} })
}

// Message returns what happened.
func (l LogLine) Message() string {
	if l.Exported == nil {
		return l.LogLine.Message
	}
	if l.Version == nil {
		return "Exported a record, as " + string(l.Exported.Change) + "."
	}
	return "Exported record " + l.Version.ID.String() + ", as " + string(l.Exported.Change) + "."
}

// RecordID returns the exported record's Id, or nil.
func (l LogLine) RecordID() *uuid.UUID {
	if l.Version == nil {
		return nil
	}
	return &l.Version.ID
}

// PersistVersion returns the exported version's number, or nil.
func (l LogLine) PersistVersion() *int64 {
	if l.Version == nil {
		return nil
	}
	return &l.Version.Version
}

// ChangeType returns what the record was sent as, or nil.
func (l LogLine) ChangeType() *connector.Change {
	if l.Exported == nil {
		return nil
	}
	return &l.Exported.Change
}
