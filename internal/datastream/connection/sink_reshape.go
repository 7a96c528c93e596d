package connection

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// reshapeSink has a sink follow its stream's schema. If the rows that it has sent would now look different, it loads them
// again where it can. Otherwise its columns keep their order, and one whose field has gone gets nulls.
func (s *Service) reshapeSink(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	k, last, err := s.running(ctx, tx, c)
	if err != nil || last == nil {
		return err
	}
	k.definition.Since = last.Since
	reloads, err := s.mustReload(ctx, tx, k, last)
	if err != nil {
		return err
	}
	if reloads && k.target.Spec.CanEmpty() {
		return s.restartSink(ctx, tx, k, true)
	}
	if last.container().IsExisting() { // Its column keeps the last values of a field that has gone.
		last.Fields, last.Log = k.definition.Fields, k.definition.Log
	}
	if err := k.extend(last); err != nil {
		return err
	}
	if reloads {
		k.definition = *last
		return s.restartSink(ctx, tx, k, true)
	}
	return s.controls.Reshape(ctx, tx, c.ID, catalog.JSON(last))
}

// extend gives the definition that a sink has been running the stream's present schema.
func (k *sink) extend(d *sinkDefinition) error {
	spec := k.target.Spec
	if d.Mode == connector.Synchronized && spec.NeedsDeletes && !spec.Transactional && !slices.Equal(d.Log.Schema.PrimaryKey, k.definition.Log.Schema.PrimaryKey) {
		return fault.Conflict("the keys in its %s have the names of the primary key's fields, so these cannot be renamed", spec.ContainerKind)
	}
	for _, f := range k.definition.Fields {
		i := slices.IndexFunc(d.Fields, func(had schema.Field) bool { return had.Name == f.Name })
		if i < 0 {
			d.Fields = append(d.Fields, f)
			continue
		}
		from, to := d.Fields[i].Type, f.Type
		if from.ValueType() != to.ValueType() && (k.Connector.FixedTypes || !to.Holds(from)) {
			return fault.Conflict("its %s has %q as %s, which cannot become %s", k.Connector.ContainerKind, f.Name, from, to)
		}
		d.Fields[i] = f
	}
	d.Log = k.definition.Log
	return k.validate(*d)
}

// mustReload reports whether a new schema makes a sink load again. A mirror always does if its rows are outdated, and asks
// if that deletes any. Appended rows are replaced only if none is lost. Events stay as they were sent, and each file is made anew.
func (s *Service) mustReload(ctx context.Context, tx *catalog.Tx, k *sink, last *sinkDefinition) (bool, error) {
	isMirror := last.Mode == connector.Synchronized
	if last.Events || k.Connector.Scheduled || !isMirror && !k.target.Spec.CanEmpty() {
		return false, nil
	}
	outdated, err := last.isOutdatedBy(&k.definition.Log)
	if err != nil || !outdated {
		return false, err
	}
	if _, err := k.definition.Log.Pin(ctx, tx, streamlog.Earliest); err != nil {
		return false, err
	}
	if !isMirror {
		floor, err := k.definition.Log.Floor(ctx, tx)
		if err != nil || floor > last.Since {
			return false, err
		}
	}
	k.discardsHistory = false // That property is for a new start that someone asks for.
	plan, err := s.planRestart(ctx, tx, k, streamlog.Earliest)
	if err != nil {
		return false, err
	}
	if isMirror && plan.loss != "" {
		tx.Loses("connection %q has to load again after this edit, which would delete rows: %s", k.Name, plan.loss)
	}
	return isMirror || plan.replaces && plan.loss == "", nil
}

// isOutdatedBy reports whether a field of a newer log has other values in old records than the sink has sent under its name.
func (d *sinkDefinition) isOutdatedBy(next *streamlog.Log) (bool, error) {
	before, err := d.Log.FieldTexts("fields")
	if err != nil {
		return false, err
	}
	after, err := next.FieldTexts("fields")
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(next.Schema.Fields, func(f schema.Field) bool {
		was, _ := d.Log.Schema.Field(f.Name)
		switch {
		case f.Kind != schema.Physical:
			return before[f.Name] != after[f.Name]
		case f.Slot >= d.Log.Schema.Width: // It is null in old records, which is right unless the sink has such a column.
			return slices.ContainsFunc(d.Fields, func(column schema.Field) bool { return column.Name == f.Name })
		}
		return was.Kind != schema.Physical || was.Slot != f.Slot
	}), nil
}
