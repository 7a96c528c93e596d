// Package model holds the Go types of the GraphQL schema that are neither
// generated nor a service's own. Rows of lists carry their peers; see package loader.
package model

import (
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/vocabulary"
)

// Stream is a stream among its peers.
type Stream struct {
	*stream.Stream
	Peers *loader.Peers[*stream.Stream]
}

// Streams makes streams peers.
func Streams(streams ...*stream.Stream) []Stream {
	return loader.Group(streams, func(st *stream.Stream, peers *loader.Peers[*stream.Stream]) Stream { return Stream{st, peers} })
}

// Filter returns the filter in the shape of a FilterInput.
func (s Stream) Filter() map[string]any { return FilterObject(s.Definition.Filter) }

// Export returns the export configuration, or nil.
func (s Stream) Export() *Export {
	if s.Definition.Export == nil {
		return nil
	}
	return &Export{Config: s.Definition.Export, Stream: s}
}

// Export is a stream's export configuration.
type Export struct {
	*transform.Config
	Stream Stream
}

// Folder is a folder among its peers.
type Folder struct {
	*stream.Folder
	Peers *loader.Peers[*stream.Folder]
}

// Folders makes folders peers.
func Folders(folders ...*stream.Folder) []Folder {
	return loader.Group(folders, func(f *stream.Folder, peers *loader.Peers[*stream.Folder]) Folder { return Folder{f, peers} })
}

// Target is a target among its peers.
type Target struct {
	*target.Target
	Peers *loader.Peers[*target.Target]
}

// Targets makes targets peers.
func Targets(targets ...*target.Target) []Target {
	return loader.Group(targets, func(t *target.Target, peers *loader.Peers[*target.Target]) Target { return Target{t, peers} })
}

// RecordField is a field among its peers. Were it named Field, gqlgen would bind __Field to it.
type RecordField struct {
	vocabulary.Field
	Peers *loader.Peers[vocabulary.Field]
}

// Fields makes fields peers.
func Fields(fields []vocabulary.Field) []RecordField {
	return loader.Group(fields, func(f vocabulary.Field, peers *loader.Peers[vocabulary.Field]) RecordField {
		return RecordField{f, peers}
	})
}

// Vocabulary returns the field's vocabulary, or nil for an entity property.
func (f RecordField) Vocabulary() *string { return Optional(f.Field.Vocabulary()) }

// ParkedRecord is a parked change among its peers.
type ParkedRecord struct {
	*delivery.Parked
	Peers *loader.Peers[*delivery.Parked]
}

// ParkedRecords makes parked changes peers.
func ParkedRecords(parked []*delivery.Parked) []ParkedRecord {
	return loader.Group(parked, func(p *delivery.Parked, peers *loader.Peers[*delivery.Parked]) ParkedRecord {
		return ParkedRecord{p, peers}
	})
}

// ChangeType returns what the change would be sent as.
func (p ParkedRecord) ChangeType() connector.Change { return p.Change }

// RecordID returns the record's Id.
func (p ParkedRecord) RecordID() string { return p.Key }

// StreamListItem is a Folder or a Stream.
type StreamListItem any

// Counted is a page whose total is counted only if it is asked for.
type Counted[T any] struct {
	Nodes    []T
	PageInfo page.Info
	// Count counts once, however often it is called.
	Count func() (int64, error)
}

// The connections with a total.
type (
	// RecordConnection is a page of records.
	RecordConnection Counted[Record]
	// StreamConnection is a page of streams.
	StreamConnection Counted[Stream]
	// StreamListConnection is a page of the root list.
	StreamListConnection Counted[StreamListItem]
)

// Optional returns nil for a zero value, which the schema calls null.
func Optional[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
