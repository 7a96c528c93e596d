package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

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
	if !bytes.Equal(toJSON(content(in.Spec)), toJSON(content(old.Definition.Spec))) || in.Export != nil && in.Export.AutoSelect {
		if err := mayReadRecords(ctx); err != nil {
			return nil, fault.About(err, "changing what a stream exports")
		}
	}
	var folderErr error
	d.FolderID, d.FolderName, folderErr = placeInFolder(ctx, tx, in.Folder)
	err := errors.Join(Table.CheckName(ctx, tx, d.Name, d.ID), catalog.CheckDescription(d.Description), folderErr, s.define(ctx, tx, d, old, in.Spec))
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

func (s *Service) define(ctx context.Context, tx *catalog.Tx, d *draft, old *Stream, spec export.Spec) error {
	fields, err := s.Store.Catalog(ctx, tx)
	if err != nil {
		return err
	}
	owner := s.InstallationID + "/" + d.ID
	if spec.Export == nil {
		d.moved = old.TargetID() != ""
		d.Definition, _, err = s.Compiler.Define(spec, owner, fields, connector.Spec{})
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
	definition, feed, err := s.Compiler.Define(spec, owner, fields, t.Spec)
	if err == nil && config.AutoSelect {
		if config.Mappings, err = s.autoSelect(ctx, tx, old, definition, feed); err != nil {
			return err
		}
		config.AutoSelect = false
		definition, feed, err = s.Compiler.Define(spec, owner, fields, t.Spec)
	}
	if err != nil {
		return err
	}
	d.Definition, d.place = definition, placeOf(t, config.Name)
	var stored *uuid.UUID
	if err := tx.QueryRow(ctx, "select (select place from stream where id = $1)", d.ID).Scan(&stored); err != nil {
		return err
	}
	d.moved = stored == nil || *stored != *d.place
	return feed.InSpec(checkContainer(ctx, tx, d, t, feed.Container()))
}

func placeOf(t *target.Target, name string) *uuid.UUID {
	return new(uuid.NewSHA1(uuid.Nil, []byte(t.Spec.Name+"\x00"+t.Location+"\x00"+name)))
}

// checkContainer refuses a container that the target cannot hold, or that is not this stream's to use.
func checkContainer(ctx context.Context, tx *catalog.Tx, d *draft, t *target.Target, container connector.Container) error {
	if err := t.Validate(container); err != nil || !d.moved {
		return err
	}
	others, err := database.Collect(ctx, tx, pgx.RowTo[string], "select name from stream where place = $1 and id <> $2", d.place, d.ID)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return fault.At(fault.Conflict("%s %q belongs to stream %q; choose another name", t.Spec.ContainerKind, container.Name, others[0]), "name")
	}
	return t.RequireOurs(tx, container, d.Version == 0)
}

// autoSelect returns the definition's mappings and one for each other key that
// the matching records have. While the filter stays, so do the keys selected
// before: a column does not go because its last value has.
func (s *Service) autoSelect(ctx context.Context, tx *catalog.Tx, old *Stream, definition export.Definition, feed *export.Feed) ([]export.Mapping, error) {
	keys, err := s.Store.KeysInUse(ctx, tx, feed.Selection())
	if err != nil {
		return nil, err
	}
	if before := old.Definition; before.Export != nil && bytes.Equal(toJSON(before.Filter), toJSON(definition.Filter)) {
		for _, mapping := range before.Export.Mappings {
			if slices.ContainsFunc(before.Keys, func(key field.Field) bool { return key.Name == mapping.Source }) && *mapping.Name == mapping.Source {
				keys = append(keys, field.Field{Name: mapping.Source})
			}
		}
	}
	slices.SortFunc(keys, func(a, b field.Field) int { return cmp.Compare(field.Fold(a.Name), field.Fold(b.Name)) })
	mappings := definition.Export.Mappings
	mapped := map[string]bool{}
	for _, mapping := range mappings {
		mapped[mapping.Source] = true
	}
	for _, key := range keys {
		if !mapped[key.Name] {
			mapped[key.Name] = true
			mappings = append(mappings, export.Mapping{Source: key.Name})
		}
	}
	return mappings, nil
}
