package stream

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/sluicedb"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/schema"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/field"
)

// draft is a checked stream that is about to be saved.
type draft struct {
	Stream
	// place identifies its container, and is nil without a target.
	place *uuid.UUID
	// moved says that this is another container than before.
	moved bool
	// feedsID is the stream that its target writes, if that is one.
	feedsID string
	// fieldHistory is that of an append or change stream that is edited.
	fieldHistory schema.History
}

// draft checks what in would make of old, which for a new stream has only its id and type.
func (s *Service) draft(ctx context.Context, tx *catalog.Tx, old *Stream, in Input) (*draft, error) {
	d := &draft{Stream: *old}
	d.Name, d.Description = in.Name, in.Description
	if !catalog.Same(content(in.Spec), content(old.Definition.Spec)) || in.Export != nil && in.Export.AutoSelect {
		if err := mayReadRecords(ctx); err != nil {
			return nil, fault.About(err, "changing what a stream exports")
		}
	}
	var folderErr error
	d.FolderID, d.FolderName, folderErr = placeInFolder(ctx, tx, in.Folder)
	err := errors.Join(Table.CheckName(ctx, tx, d.Name, d.ID), catalog.CheckDescription(d.Description), folderErr, s.define(ctx, tx, d, old, in))
	return d, err
}

// content is the part of a spec that says which values go out, as opposed to where.
func content(spec transform.Spec) transform.Spec {
	var what transform.Config
	if spec.Export != nil {
		what = transform.Config{Edges: spec.Export.Edges, Codes: spec.Export.Codes, Mappings: spec.Export.Mappings, Omit: spec.Export.Omit, AllowClear: spec.Export.AllowClear}
	}
	spec.Export = &what
	return spec
}

func (s *Service) define(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, in Input) error {
	if wantsExport := in.Type == Export || in.Type == "" && in.Data == nil; wantsExport != (old.Type == Export) {
		return fault.At(fault.Invalid("only append and change streams have a schema, and neither can become an export stream, or the reverse"), "type")
	}
	if old.Type != Export {
		return defineData(ctx, tx, d, old, in)
	}
	if in.Data != nil {
		return fault.At(fault.Invalid("an export stream has no schema; its mappings say what it sends"), "schema")
	}
	return s.defineExport(ctx, tx, d, old, in)
}

func (s *Service) defineExport(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, in Input) error {
	spec := in.Spec
	fields, err := s.Store.Catalog(ctx, tx)
	if err != nil {
		return err
	}
	if spec.Export == nil {
		d.moved = old.TargetID() != ""
		d.Definition, _, err = s.compile(old, in, spec, fields, connector.Spec{})
		return err
	}

	config := *spec.Export
	spec.Export = &config
	if config.Target == "" {
		return fault.At(fault.Invalid("name the export target to send to"), "export", "target")
	}
	t, err := s.Targets.Lookup(ctx, tx, config.Target)
	if err == nil && t.ID != old.TargetID() {
		err = s.Targets.RequireUsable(ctx, tx, t)
	}
	if err != nil {
		return fault.At(err, "export", "target")
	}
	config.Target, config.Name = t.ID, cmp.Or(config.Name, d.Name)
	definition, feed, err := s.compile(old, in, spec, fields, t.Spec)
	autoSelect := config.AutoSelect
	if err == nil && autoSelect {
		if config.Mappings, err = s.autoSelect(ctx, tx, old.Definition, definition, fields, in.declared); err != nil {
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
	if definition, feed, err = s.reviewEdit(ctx, tx, old.Definition, definition, feed); err != nil {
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
func (s *Service) place(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, t *target.Target, container connector.Container) error {
	if err := t.Validate(container); err != nil {
		return err
	}
	place, err := t.Place(ctx, d.ID, container)
	if err != nil {
		return err
	}
	d.place = &place
	var stored *uuid.UUID
	if err := tx.QueryRow(ctx, "select (select place from stream where id = $1)", d.ID).Scan(&stored); err != nil {
		return err
	}
	d.moved = stored == nil || *stored != *d.place
	if before := old.Definition.Export; container.TakeOver && (d.moved || before == nil || !before.TakeOver) {
		if err := t.RequireMayTakeOver(ctx, tx); err != nil {
			return fault.At(err, "take_over")
		}
	}
	if d.moved {
		if err := t.RequireFree(ctx, tx, d.ID, place, container); err != nil {
			return err
		}
	}
	if t.Spec.Name == sluicedb.StreamConnector {
		d.feedsID, err = s.prepareFed(ctx, tx, d, container)
	}
	return err
}

// compile keeps the keys' old types for a spec that has not changed: a key that
// an action makes may have been registered since, which is no reason to reprocess.
func (s *Service) compile(old *Stream, in Input, spec transform.Spec, fields *field.Catalog, to connector.Spec) (transform.Definition, *transform.Feed, error) {
	owner := s.InstallationID + "/" + old.ID
	if !in.retyped {
		definition, feed, err := s.Compiler.Define(spec, owner, old.Definition.Links, field.NewCatalog(old.Definition.Keys...), to)
		if err == nil && catalog.Same(output(definition), output(old.Definition)) {
			return definition, feed, nil
		}
	}
	return s.Compiler.Define(spec, owner, old.Definition.Links, fields, to)
}
