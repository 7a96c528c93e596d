package typedstream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// Updated implements stream.Kind. It stores the edit of an append or change stream's log, and has what is attached follow it.
func (s *Service) Updated(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft, _ stream.Input) error {
	attached, err := catalog.Attached(ctx, tx, d.ID)
	if err != nil {
		return err
	}
	byName := slices.DeleteFunc(slices.Clone(attached), func(n *catalog.Node) bool { return n.Kind == catalog.NodeConnection })
	if d.Name != old.Name && len(byName) > 0 {
		return fault.At(fault.Conflict("the stream cannot be renamed while these refer to it by name: %s", catalog.Names(byName, ", ")), "name")
	}
	if err := noteExpiry(ctx, tx, old, d); err != nil {
		return err
	}
	if d.DataLog.Version == old.DataLog.Version {
		return d.DataLog.Save(ctx, tx)
	}
	if err := s.interruptAttached(ctx, tx, d.ID); err != nil {
		return err
	}
	if err := s.checkConnections(ctx, tx, old, d, attached); err != nil {
		return fault.At(err, "schema", "fields")
	}
	if err := noteReplacedFields(ctx, tx, old, d); err != nil {
		return err
	}
	broke, err := checkStoredRecords(ctx, tx, old, d, attached)
	if err != nil {
		return fault.At(err, "schema")
	}
	tx.BeforeCommit(func(ctx context.Context) error { return fault.At(s.schemaChanged(ctx, tx, d.ID, broke), "schema") })
	return d.DataLog.Save(ctx, tx)
}

// noteExpiry asks before a shorter retention drops records.
func noteExpiry(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft) error {
	if d.DataLog.RetentionSeconds >= old.DataLog.RetentionSeconds {
		return nil
	}
	count, err := old.DataLog.CountExpiring(ctx, tx, d.DataLog.RetentionSeconds)
	if count > 0 {
		tx.Loses("the shorter retention would drop %d of the records of stream %q for good", count, old.Name)
	}
	return err
}

// checkConnections refuses to remove a field under an active connection, and to rename one under an
// active source, whose input has the old name. Sinks follow a new name, and pipelines know which fields they use.
func (s *Service) checkConnections(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft, attached []*catalog.Node) error {
	lineage, err := catalog.ReadLineage(ctx, tx)
	if err != nil {
		return err
	}
	connections, sources := activeConnections(attached), activeConnections(lineage.Inbound[d.ID])
	for _, f := range old.DataLog.Schema.Fields {
		_, hasName := d.DataLog.Schema.Field(f.Name)
		successor, hasSlot := d.DataLog.Schema.InSlot(f.Slot)
		isRenamed := f.Kind == schema.Physical && hasSlot && successor.Name != f.Name
		switch {
		case isRenamed && len(sources) > 0:
			return fault.Conflict("renaming field %q would break %s, whose input has that name; deactivate that first", f.Name, catalog.Names(sources, ", "))
		case isRenamed:
			if err := s.connections.Renaming(ctx, tx, d.ID, f.Name, successor.Name); err != nil {
				return err
			}
		case !hasName && len(connections) > 0:
			return fault.Conflict("removing field %q would break %s; give the whole schema, or deactivate that first", f.Name, catalog.Names(connections, ", "))
		}
	}
	return nil
}

func activeConnections(nodes []*catalog.Node) []*catalog.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *catalog.Node) bool { return n.Kind != catalog.NodeConnection || !n.Active })
}

// noteReplacedFields asks before a field that has values gives way to an empty or a computed one. That is often meant as a renaming.
func noteReplacedFields(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft) error {
	before, after := old.DataLog.Schema, d.DataLog.Schema
	added := slices.DeleteFunc(after.Physical(), func(f schema.Field) bool { return f.Slot < before.Width })
	for _, f := range before.Without(after) {
		namesake, hasName := after.Field(f.Name)
		var instead string
		switch {
		case hasName && namesake.Kind != schema.Physical:
			instead = fmt.Sprintf("a %s field would take its name", namesake.Kind)
		case len(added) > 0:
			instead = fmt.Sprintf("the new field %q would be null there; to keep the values, rename the field instead", added[0].Name)
		default:
			continue
		}
		values, _, err := old.DataLog.CountValues(ctx, tx, f.Slot)
		if err != nil {
			return err
		}
		if values > 0 {
			tx.Loses("field %q would be removed with its values in %d of the records of stream %q, and %s", f.Name, values, old.Name, instead)
		}
	}
	return nil
}

// checkStoredRecords refuses a schema that old records would not fit, unless there are none and nothing runs. It then reports true.
func checkStoredRecords(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft, attached []*catalog.Node) (broke bool, err error) {
	// The pruner deletes entries and then locks the log, so it has to be kept away first.
	if _, err := old.DataLog.Pin(ctx, tx, streamlog.Earliest); err != nil {
		return false, err
	}
	empty, err := old.DataLog.IsEmpty(ctx, tx)
	if err != nil {
		return false, err
	}
	stored, err := withReturningFields(ctx, tx, old, d)
	if err != nil {
		return false, err
	}
	breaks := schema.Breaks(stored, d.DataLog.Schema)
	if breaks == nil {
		return false, nil
	}
	running := slices.DeleteFunc(slices.Clone(attached), func(n *catalog.Node) bool { return !n.Active && n.Status != string(stream.Streaming) })
	var remedy string
	switch {
	case !empty && len(running) > 0:
		remedy = "the stored records and " + catalog.Names(running, ", ") + "; deactivate or stop those, and clear the stream"
	case !empty:
		remedy = "the stored records; clear the stream"
	case len(running) > 0:
		remedy = catalog.Names(running, ", ") + "; deactivate or stop that"
	default:
		return true, old.DataLog.DropCleared(ctx, tx)
	}
	var conflicts []error
	for _, e := range fault.List(breaks) {
		conflicts = append(conflicts, &fault.Error{Code: fault.CodeConflict, Path: e.Path, Message: e.Message + ". That would break " + remedy + " first"})
	}
	return false, errors.Join(conflicts...)
}

// withReturningFields returns the old schema with the removed fields that the draft brings back, as they are stored.
func withReturningFields(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft) (schema.Schema, error) {
	stored := old.DataLog.Schema
	stored.Fields = slices.Clone(stored.Fields)
	for _, f := range d.DataLog.Schema.Without(old.DataLog.Schema) {
		last, returns := d.FieldHistory.InSlot(f.Slot)
		if !returns {
			continue
		}
		if f.Type.NotNull {
			values, nulls, err := old.DataLog.CountValues(ctx, tx, f.Slot)
			if err != nil {
				return stored, err
			}
			if values > 0 && nulls > 0 {
				return stored, fault.At(fault.Conflict("field %q is NOT NULL, but has no value in %d of the stored records; "+
					"add it without NOT NULL to get its values back", f.Name, nulls), "fields")
			}
			last.Type.NotNull = last.Type.NotNull && nulls == 0
		}
		stored.Fields = append(stored.Fields, last)
	}
	return stored, nil
}

// fieldHistory returns the physical fields of all saved definitions of an append or change stream.
func fieldHistory(ctx context.Context, q database.Querier, id string) (schema.History, error) {
	fields, err := database.Collect(ctx, q, pgx.RowTo[schema.Field], `select field from (
			select distinct on (field -> 'slot', field -> 'name') field, version
			from stream_definition, jsonb_array_elements(data_log -> 'schema' -> 'fields') field
			where stream_id = $1 and field ->> 'kind' = $2 order by field -> 'slot', field -> 'name', version desc
		) newest order by version desc`, id, schema.Physical)
	return fields, fault.Wrap(err, "read the stream's earlier fields")
}
