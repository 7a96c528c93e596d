package stream

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/flinksql"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/export/transform"
)

// The defaults and limits of append and change streams.
const (
	DefaultRetentionSeconds = 7 * 24 * 60 * 60
	MaxRetentionSeconds     = 100 * 365 * 24 * 60 * 60
	DefaultPartitions       = 2
	MaxPartitions           = 1000
)

// DataSpec is what a user says about an append or change stream. Nil stands for a default.
type DataSpec struct {
	Schema           schema.Spec `json:"schema"`
	RetentionSeconds *int64      `json:"retention_seconds"`
	Partitions       *int        `json:"partitions"`

	// addsEmpty keeps a field that is added from getting back the values that were once stored under its name.
	addsEmpty bool
}

// Attachments is a kind of thing that reads or writes append and change streams.
type Attachments interface {
	// SchemaChanged runs at the end of a change that gave a stream another schema. It has those
	// that use the stream take the schema up, or returns faults that name them. If broke is set, the old
	// records would not fit: the stream is empty and they are all inactive, and they must give up their places.
	SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error
}

// Sinks is the connections that read append and change streams.
type Sinks interface {
	// Clearing runs in a change that clears a stream. It notes the rows that the stream's sinks would lose.
	Clearing(ctx context.Context, tx *catalog.Tx, streamID string) error
}

// LookupData returns the append or change stream with an id or name. It is for other services, and checks no access.
func LookupData(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	st, err := lookup(ctx, q, reference)
	if err == nil && st.Type == Export {
		return nil, fault.Invalid("%q is an export stream, and this needs an append or change stream; "+
			"an export target with the stream connector puts golden records on one", st.Name)
	}
	return st, err
}

// MayWrite refuses a caller who may not attach a writer to the stream, which changes what all its readers get.
func (st *Stream) MayWrite(ctx context.Context, q database.Querier) error {
	return fault.About(access.RequireChange(ctx, q, st.Resource()), "writing to stream %q", st.Name)
}

func (st *Stream) requireExport() error {
	if st.Type != Export {
		return fault.Conflict("%q is not an export stream: it has no controls or target of its own; use its connections and pipelines", st.Name)
	}
	return nil
}

// defineData checks the part of in that belongs to append and change streams.
func defineData(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, in Input) error {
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
	if before != nil && !in.Data.addsEmpty {
		d.fieldHistory, err = fieldHistory(ctx, tx, d.ID)
		if err != nil {
			return err
		}
	}
	log.Schema, err = in.Data.Schema.Define(before, d.fieldHistory...)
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
	if d.Type = Append; log.Schema.IsChange() {
		d.Type = Keyed
	}
	if err == nil && in.Type != "" && in.Type != d.Type {
		faults = append(faults, fault.At(fault.Invalid("a change stream needs a primary key, and an append stream has none"), "schema", "primary_key"))
	}
	if before != nil && (!catalog.Same(before, log.Schema) || log.Partitions != old.DataLog.Partitions) {
		log.Version++
	}
	d.DataLog, d.Status = &log, Streaming
	return errors.Join(faults...)
}

// Clone makes an append or change stream with another's definition. name may be "".
func (s *Service) Clone(ctx context.Context, reference, name string) (*Stream, error) {
	return catalog.Make(ctx, s.Catalog, func(tx *catalog.Tx) (*Stream, error) {
		if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
			return nil, err
		}
		original, err := LookupData(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		in := original.input()
		in.Name = cmp.Or(name, original.Name+"_clone")
		return s.CreateIn(ctx, tx, in)
	})
}

// Clear drops all records of an append or change stream.
func (s *Service) Clear(ctx context.Context, reference string) (*Stream, error) {
	return s.change(ctx, reference, func(tx *catalog.Tx, st *Stream) error {
		if _, err := LookupData(ctx, tx, st.ID); err != nil {
			return err
		}
		if err := s.Sinks.Clearing(ctx, tx, st.ID); err != nil {
			return err
		}
		if err := s.interruptAttached(ctx, tx, st.ID); err != nil {
			return err
		}
		tx.BeforeCommit(func(ctx context.Context) error { return s.Cleared(access.AsSluice(ctx), tx, st.ID) })
		tx.AfterCommit(func(ctx context.Context) error { return st.DataLog.Prune(ctx, s.Pool) })
		return errors.Join(st.DataLog.Clear(ctx, tx), access.Audit(ctx, tx, st.Resource(), "clear", nil, nil))
	})
}

// dropLog deletes the log of a stream that nothing is attached to.
func dropLog(ctx context.Context, tx *catalog.Tx, st *Stream) error {
	attached, err := catalog.Attached(ctx, tx, st.ID)
	if err != nil {
		return err
	}
	if len(attached) > 0 {
		return fault.Conflict("stream %q cannot be deleted while these are attached to it: %s", st.Name, catalog.Names(attached, ", "))
	}
	return st.DataLog.Drop(ctx, tx)
}
