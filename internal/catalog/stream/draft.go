package stream

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/schema"
)

// Kind is what export streams, or append and change streams, add to the saving and deleting of a stream.
type Kind interface {
	// Define checks the kind's part of in, and puts it into the draft. For a new stream, old has only its id and type.
	Define(ctx context.Context, tx *catalog.Tx, d *Draft, old *Stream, in Input) error
	// Created gives a new stream its reader. It runs before the stream's row is inserted.
	Created(ctx context.Context, tx *catalog.Tx, d *Draft) error
	// Updated runs after an edit has been stored, and may still refuse it.
	Updated(ctx context.Context, tx *catalog.Tx, old *Stream, d *Draft, in Input) error
	// Retire prepares a deletion. It runs outside any transaction, so it may wait for a target.
	Retire(ctx context.Context, st *Stream, dropData bool) error
	// Deleted runs in the deletion's transaction, and may still refuse it.
	Deleted(ctx context.Context, tx *catalog.Tx, st *Stream) error
}

// SetKinds names the two kinds. They depend on the service, so they are made after it.
func (s *Service) SetKinds(exports, typed Kind) { s.exports, s.typed = exports, typed }

func (s *Service) kindOf(st *Stream) Kind {
	if st.Type == Export {
		return s.exports
	}
	return s.typed
}

// Draft is a checked stream that is about to be saved.
type Draft struct {
	Stream
	// Place identifies its container, and is nil without a target.
	Place *uuid.UUID
	// Moved says that this is another container than before.
	Moved bool
	// FeedsID is the stream that its target writes, if that is one.
	FeedsID string
	// FieldHistory has the earlier fields of an append or change stream that is edited.
	FieldHistory schema.History
}

// Draft checks what in would make of old, which for a new stream has only its id and type.
func (s *Service) Draft(ctx context.Context, tx *catalog.Tx, old *Stream, in Input) (*Draft, error) {
	d := &Draft{Stream: *old}
	d.Name, d.Description = in.Name, in.Description
	var folderErr error
	d.FolderID, d.FolderName, folderErr = placeInFolder(ctx, tx, in.Folder)
	err := errors.Join(Table.CheckName(ctx, tx, d.Name, d.ID), catalog.CheckDescription(d.Description), folderErr, s.define(ctx, tx, d, old, in))
	return d, err
}

func (s *Service) define(ctx context.Context, tx *catalog.Tx, d *Draft, old *Stream, in Input) error {
	wantsExport := in.Type == Export || in.Type == "" && in.Data == nil
	if wantsExport != (old.Type == Export) {
		return fault.At(fault.Invalid("only append and change streams have a schema, and neither can become an export stream, or the reverse"), "type")
	}
	return s.kindOf(old).Define(ctx, tx, d, old, in)
}
