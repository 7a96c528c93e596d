// Package typedstream has what is particular to append and change streams: checking a schema
// against the stored records and what is attached, clearing, and previews. Package streamlog stores their records.
package typedstream

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
)

// The defaults and limits of append and change streams.
const (
	DefaultRetentionSeconds = 7 * 24 * 60 * 60
	MaxRetentionSeconds     = 100 * 365 * 24 * 60 * 60
	DefaultPartitions       = 2
	MaxPartitions           = 1000
)

// Attachments is a kind of thing that reads or writes append and change streams.
type Attachments interface {
	// SchemaChanged runs at the end of a change that gave a stream another schema. It has those
	// that use the stream take the schema up, or returns faults that name them. If broke is set, the old
	// records would not fit: the stream is empty and they are all inactive, and they must give up their positions.
	SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error
}

// Connections are the sources and sinks of append and change streams.
type Connections interface {
	Attachments
	// Renaming runs in a change that renames a field. It notes the values that the stream's sources would lose.
	Renaming(ctx context.Context, tx *catalog.Tx, streamID, from, to string) error
	// Clearing runs in a change that clears a stream. It notes the rows that the stream's sinks would lose.
	Clearing(ctx context.Context, tx *catalog.Tx, streamID string) error
}

// Service has what only append and change streams can do. It is their stream.Kind.
type Service struct {
	pool     *pgxpool.Pool
	catalog  *catalog.Catalog
	streams  *stream.Service
	controls *delivery.Controls

	attachments []Attachments
	connections Connections
	pipelines   Pipelines
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, definitions *catalog.Catalog, streams *stream.Service, controls *delivery.Controls) *Service {
	return &Service{pool: pool, catalog: definitions, streams: streams, controls: controls}
}

// Pipelines are told when a stream has been cleared.
type Pipelines interface {
	Attachments
	// Cleared runs at the end of a change that has cleared a stream.
	Cleared(ctx context.Context, tx *catalog.Tx, streamID string) error
}

// Attach names what reads and writes the streams. These depend on the service, so they are made after it.
func (s *Service) Attach(exports Attachments, connections Connections, pipelines Pipelines) {
	s.attachments, s.connections, s.pipelines = []Attachments{exports, connections, pipelines}, connections, pipelines
}

// Created implements stream.Kind.
func (s *Service) Created(ctx context.Context, tx *catalog.Tx, d *stream.Draft) error {
	return errors.Join(s.controls.Add(ctx, tx, d.ID, delivery.RoleReceiver), d.DataLog.Save(ctx, tx))
}

// Retire implements stream.Kind. These streams have nothing to stop.
func (*Service) Retire(context.Context, *stream.Stream, bool) error { return nil }

// Define implements stream.Kind.
func (*Service) Define(ctx context.Context, tx *catalog.Tx, d *stream.Draft, old *stream.Stream, in stream.Input) error {
	switch {
	case in.Data == nil:
		return fault.At(fault.Invalid("an append or change stream needs a schema"), "schema")
	case !catalog.Same(in.Spec, transform.Spec{}):
		return fault.At(fault.Invalid("only an export stream has a filter, actions or an export configuration"), "type")
	}
	log := streamlog.Log{
		ID: d.ID, Version: 1,
		RetentionSeconds: *cmp.Or(in.Data.RetentionSeconds, new(int64(DefaultRetentionSeconds))),
		Partitions:       *cmp.Or(in.Data.Partitions, new(DefaultPartitions)),
	}
	var before *schema.Schema
	if old.DataLog != nil {
		before, log.Version = &old.DataLog.Schema, old.DataLog.Version
	}
	var err error
	if before != nil && !in.Data.AddsEmpty {
		d.FieldHistory, err = fieldHistory(ctx, tx, d.ID)
		if err != nil {
			return err
		}
	}
	log.Schema, err = in.Data.Schema.Define(before, d.FieldHistory...)
	if err == nil {
		log.Schema, err = flinksql.Complete(log.Schema)
	}
	faults := []error{fault.At(err, "schema")}
	if log.RetentionSeconds < 1 || log.RetentionSeconds > MaxRetentionSeconds {
		faults = append(faults, fault.At(fault.Limit("retention is from one second to 100 years"), "retention_seconds"))
	}
	if log.Partitions < 1 || log.Partitions > MaxPartitions {
		faults = append(faults, fault.At(fault.Limit("a stream has 1 to %d partitions", MaxPartitions), "partitions"))
	}
	d.Type = stream.Append
	if log.Schema.IsChange() {
		d.Type = stream.Keyed
	}
	if err == nil && in.Type != "" && in.Type != d.Type {
		faults = append(faults, fault.At(fault.Invalid("a change stream needs a primary key, and an append stream has none"), "schema", "primary_key"))
	}
	if before != nil && (!catalog.Same(before, log.Schema) || log.Partitions != old.DataLog.Partitions) {
		log.Version++
	}
	d.DataLog, d.Status = &log, stream.Streaming
	return errors.Join(faults...)
}

// Clone makes an append or change stream with another's definition. name may be "".
func (s *Service) Clone(ctx context.Context, reference, name string) (*stream.Stream, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*stream.Stream, error) {
		if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
			return nil, err
		}
		original, err := stream.LookupData(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		in := original.Input()
		in.Name = cmp.Or(name, original.Name+"_clone")
		return s.streams.CreateIn(ctx, tx, in)
	})
}

// Clear drops all records of an append or change stream.
func (s *Service) Clear(ctx context.Context, reference string) (*stream.Stream, error) {
	return s.streams.Change(ctx, reference, func(tx *catalog.Tx, st *stream.Stream) error {
		if _, err := stream.LookupData(ctx, tx, st.ID); err != nil {
			return err
		}
		if err := s.connections.Clearing(ctx, tx, st.ID); err != nil {
			return err
		}
		if err := s.interruptAttached(ctx, tx, st.ID); err != nil {
			return err
		}
		tx.BeforeCommit(func(ctx context.Context) error { return s.pipelines.Cleared(access.AsSluice(ctx), tx, st.ID) })
		tx.AfterCommit(func(ctx context.Context) error { return st.DataLog.Prune(ctx, s.pool) })
		return errors.Join(st.DataLog.Clear(ctx, tx), access.Audit(ctx, tx, st.Resource(), "clear", nil, nil))
	})
}

// Deleted implements stream.Kind. It deletes the log, unless something is attached to the stream.
func (*Service) Deleted(ctx context.Context, tx *catalog.Tx, st *stream.Stream) error {
	attached, err := catalog.Attached(ctx, tx, st.ID)
	if err != nil {
		return err
	}
	if len(attached) > 0 {
		return fault.Conflict("stream %q cannot be deleted while these are attached to it: %s", st.Name, catalog.Names(attached, ", "))
	}
	return st.DataLog.Drop(ctx, tx)
}
