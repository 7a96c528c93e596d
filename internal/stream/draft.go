package stream

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/export"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/field"
	"github.com/sluice/sluice/internal/target"
)

// draft is a checked stream that is about to be saved.
type draft struct {
	Stream
	// place identifies its container, and is nil without a target.
	place *uuid.UUID
	// moved says that this is another container than before.
	moved bool
}

// draft checks what in would make of old, which for a new stream has only its id and type.
func (s *Service) draft(ctx context.Context, tx *catalog.Tx, old *Stream, in Input) (*draft, error) {
	d := &draft{Stream: *old}
	d.Name, d.Description = in.Name, in.Description
	if !sameJSON(content(in.Spec), content(old.Definition.Spec)) || in.Export != nil && in.Export.AutoSelect {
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
func content(spec export.Spec) export.Spec {
	var what export.Config
	if spec.Export != nil {
		what = export.Config{Edges: spec.Export.Edges, Codes: spec.Export.Codes, Mappings: spec.Export.Mappings, Omit: spec.Export.Omit}
	}
	spec.Export = &what
	return spec
}

func (s *Service) define(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, in Input) error {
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
		err = s.Targets.RequireHealthy(ctx, tx, t)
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
	if before := old.Definition; autoSelect {
		definition.AutoSelected = len(definition.Export.Mappings) > len(in.Export.Mappings)
	} else if before.AutoSelected {
		definition.AutoSelected = sameJSON(before.Export.Mappings, definition.Export.Mappings)
	}
	if err := feed.InSpec(t.Validate(feed.Container())); err != nil {
		return err
	}
	place, err := t.Place(ctx, d.ID, feed.Container())
	if err != nil {
		return feed.InSpec(err)
	}
	d.Definition, d.place = definition, &place
	var stored *uuid.UUID
	if err := tx.QueryRow(ctx, "select (select place from stream where id = $1)", d.ID).Scan(&stored); err != nil {
		return err
	}
	d.moved = stored == nil || *stored != *d.place
	return feed.InSpec(checkContainer(ctx, tx, d, t, feed.Container()))
}

// compile keeps the keys' old types for a spec that has not changed: a key that
// an action makes may have been registered since, which is no reason to reprocess.
func (s *Service) compile(old *Stream, in Input, spec export.Spec, fields *field.Catalog, to connector.Spec) (export.Definition, *export.Feed, error) {
	owner := s.InstallationID + "/" + old.ID
	if !in.retyped {
		definition, feed, err := s.Compiler.Define(spec, owner, field.NewCatalog(old.Definition.Keys...), to)
		if err == nil && sameJSON(output(definition), output(old.Definition)) {
			return definition, feed, nil
		}
	}
	return s.Compiler.Define(spec, owner, fields, to)
}

// checkContainer refuses a new container that is not this stream's to use.
func checkContainer(ctx context.Context, tx *catalog.Tx, d *draft, t *target.Target, container connector.Container) error {
	if !d.moved {
		return nil
	}
	others, err := database.Collect(ctx, tx, pgx.RowTo[string], "select name from stream where place = $1 and id <> $2", d.place, d.ID)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		if t.Spec.Scheduled {
			return fault.At(fault.Conflict("stream %q writes files of the same names; choose another name, "+
				"and have {ContainerName} or {StreamId} in the target's name_pattern", others[0]), "name")
		}
		return fault.At(fault.Conflict("%s %q belongs to stream %q; choose another name", t.Spec.ContainerKind, container.Name, others[0]), "name")
	}
	return t.RequireOurs(tx, container, d.Version == 0)
}
