package exportstream

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
)

// Define implements stream.Kind.
func (s *Service) Define(ctx context.Context, tx *catalog.Tx, d *stream.Draft, old *stream.Stream, in stream.Input) error {
	written, err := in.ReplaceTerms(term.WriteOut(ctx, tx))
	if err != nil {
		return err
	}
	in.Spec = written
	if !catalog.Same(content(in.Spec), content(old.Definition.Spec)) || in.Export != nil && in.Export.AutoSelect {
		if err := access.MayReadRecords(ctx); err != nil {
			return fault.About(err, "changing what a stream exports")
		}
	}
	if in.Data != nil {
		return fault.At(fault.Invalid("an export stream has no schema; its mappings say what it sends"), "schema")
	}
	spec := in.Spec
	fields, err := s.store.Catalog(ctx, tx)
	if err != nil {
		return err
	}
	if spec.Export == nil {
		d.Moved = old.TargetID() != ""
		d.Definition, _, err = s.compile(old, in, spec, fields, connector.Spec{})
		return err
	}

	config := *spec.Export
	spec.Export = &config
	if config.Target == "" {
		return fault.At(fault.Invalid("name the export target to send to"), "export", "target")
	}
	t, err := s.targets.Lookup(ctx, tx, config.Target)
	if err == nil && t.ID != old.TargetID() {
		err = s.targets.RequireUsable(ctx, tx, t)
	}
	if err != nil {
		return fault.At(err, "export", "target")
	}
	config.Target, config.Name = t.ID, cmp.Or(config.Name, d.Name)
	definition, feed, err := s.compile(old, in, spec, fields, t.Spec)
	autoSelect := config.AutoSelect
	if err == nil && autoSelect {
		config.Mappings, err = s.autoSelect(ctx, tx, old.Definition, definition, fields, in.Declared)
		if err != nil {
			return err
		}
		config.AutoSelect = false
		definition, feed, err = s.compile(old, in, spec, fields, t.Spec)
	}
	if err != nil {
		return err
	}
	if err := checkAllowClear(feed, old.Definition.Spec, in.Spec, fields); err != nil {
		return err
	}
	definition, feed, err = s.reviewEdit(ctx, tx, old.Definition, definition, feed)
	if err != nil {
		return err
	}
	if before := old.Definition; autoSelect {
		definition.AutoSelected = len(definition.Export.Mappings) > len(in.Export.Mappings)
	} else if before.AutoSelected {
		definition.AutoSelected = catalog.Same(before.Export.Mappings, definition.Export.Mappings)
	}
	d.Definition = definition
	s.passOnAllowClear(tx, old, definition.Export)
	return feed.InSpec(s.place(ctx, tx, d, old, t, feed.Container()))
}

// place checks that the target can hold the container, and that it is the draft's to use.
func (s *Service) place(ctx context.Context, tx *catalog.Tx, d *stream.Draft, old *stream.Stream, t *target.Target, container connector.Container) error {
	if err := t.Validate(container); err != nil {
		return err
	}
	place, err := t.Place(ctx, d.ID, container)
	if err != nil {
		return err
	}
	d.Place = &place
	var stored *uuid.UUID
	if err := tx.QueryRow(ctx, "select (select place from stream where id = $1)", d.ID).Scan(&stored); err != nil {
		return fault.Wrap(err, "read a stream's place")
	}
	d.Moved = stored == nil || *stored != *d.Place
	if before := old.Definition.Export; container.TakeOver && (d.Moved || before == nil || !before.TakeOver) {
		if err := t.RequireMayTakeOver(ctx, tx); err != nil {
			return fault.At(err, "take_over")
		}
	}
	if container.IsExisting() {
		return checkExisting(ctx, tx, d, old, t, container)
	}
	if d.Moved {
		if err := t.RequireFree(ctx, tx, d.ID, place, container); err != nil {
			return err
		}
	}
	if t.Spec.Name == sluicedb.StreamConnector {
		d.FeedsID, err = s.prepareFed(ctx, tx, d, container)
	}
	return err
}

// compile keeps the keys' old types if the spec has not changed. A key that an action
// makes may have been registered since with another type, and that alone should not reprocess the stream.
func (s *Service) compile(old *stream.Stream, in stream.Input, spec transform.Spec, fields *field.Catalog, to connector.Spec) (transform.Definition, *transform.Feed, error) {
	owner := s.installationID + "/" + old.ID
	if !in.Retyped {
		definition, feed, err := s.compiler.Define(spec, owner, old.Definition.Links, field.NewCatalog(old.Definition.Keys...), to)
		if err == nil && catalog.Same(output(definition), output(old.Definition)) {
			return definition, feed, nil
		}
	}
	return s.compiler.Define(spec, owner, old.Definition.Links, fields, to)
}

// content is the part of a spec that says which values go out, as opposed to where.
func content(spec transform.Spec) transform.Spec {
	var what transform.Config
	if spec.Export != nil {
		what = transform.Config{Edges: spec.Export.Edges, Codes: spec.Export.Codes, Mappings: spec.Export.Mappings, Omit: spec.Export.Omit, AllowClear: spec.Export.AllowClear}
	}
	spec.Export = &what
	return spec.WithoutTerms()
}
