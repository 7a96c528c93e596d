package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
}

// Attachments is a kind of thing that reads or writes append and change streams.
type Attachments interface {
	// SchemaChanged runs at the end of a change that gave a stream another schema. It has those
	// that use the stream take the schema up, or returns faults that name them. If broke is set, the old
	// records would not fit: the stream is empty and they are all inactive, and they must give up their places.
	SchemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error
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
func defineData(d *draft, old *Stream, in Input) error {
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
	if log.Schema, err = in.Data.Schema.Define(before); err == nil {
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

// updateData stores the edit of an append or change stream's log, and has what is attached follow it.
func (s *Service) updateData(ctx context.Context, tx *catalog.Tx, old *Stream, d *draft) error {
	attached, err := catalog.Attached(ctx, tx, d.ID)
	if err != nil {
		return err
	}
	byName := slices.DeleteFunc(slices.Clone(attached), func(n *catalog.Node) bool { return n.Kind == catalog.NodeConnection })
	if d.Name != old.Name && len(byName) > 0 {
		return fault.At(fault.Conflict("the stream cannot be renamed while these refer to it by name: %s", catalog.Names(byName, ", ")), "name")
	}
	if d.DataLog.Version == old.DataLog.Version {
		return d.DataLog.Save(ctx, tx)
	}
	ids := make([]string, len(attached))
	for i, node := range attached {
		ids[i] = node.ID
	}
	if err := s.Engine.Interrupt(ctx, tx, ids); err != nil {
		return err
	}
	if err := checkRemovals(old, d, attached); err != nil {
		return fault.At(err, "schema", "fields")
	}
	breaks := schema.Breaks(old.DataLog.Schema, d.DataLog.Schema)
	if breaks != nil {
		if err := allowBreak(ctx, tx, old, attached, breaks); err != nil {
			return fault.At(err, "schema")
		}
	}
	tx.BeforeCommit(func(ctx context.Context) error {
		faults := []error{s.checkFeeders(ctx, tx, d.ID)}
		for _, kind := range s.Attachments {
			faults = append(faults, kind.SchemaChanged(access.AsSluice(ctx), tx, d.ID, breaks != nil))
		}
		return fault.At(errors.Join(faults...), "schema")
	})
	return d.DataLog.Save(ctx, tx)
}

// checkRemovals refuses to take a field away from a connection that is active. Pipelines know which fields they use.
func checkRemovals(old *Stream, d *draft, attached []*catalog.Node) error {
	active := slices.DeleteFunc(slices.Clone(attached), func(n *catalog.Node) bool { return n.Kind != catalog.NodeConnection || !n.Active })
	for _, f := range old.DataLog.Schema.Fields {
		if _, kept := d.DataLog.Schema.Field(f.Name); !kept && len(active) > 0 {
			return fault.Conflict("removing field %q would break %s; give the whole schema, or deactivate that first", f.Name, catalog.Names(active, ", "))
		}
	}
	return nil
}

// allowBreak refuses a schema that old records would not fit, unless there are none and nothing runs.
func allowBreak(ctx context.Context, tx *catalog.Tx, old *Stream, attached []*catalog.Node, breaks error) error {
	empty, err := old.DataLog.IsEmpty(ctx, tx)
	if err != nil {
		return err
	}
	running := slices.DeleteFunc(slices.Clone(attached), func(n *catalog.Node) bool { return !n.Active && n.Status != string(Streaming) })
	remedy := ""
	switch {
	case !empty && len(running) > 0:
		remedy = "the stored records and " + catalog.Names(running, ", ") + "; stop those and clear the stream"
	case !empty:
		remedy = "the stored records; clear the stream"
	case len(running) > 0:
		remedy = catalog.Names(running, ", ") + "; stop that"
	default:
		return nil
	}
	var conflicts []error
	for _, e := range fault.List(breaks) {
		conflicts = append(conflicts, &fault.Error{Code: fault.CodeConflict, Path: e.Path, Message: e.Message + ". That would break " + remedy + " first"})
	}
	return errors.Join(conflicts...)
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
