package typedstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/datastream/streamlog"
)

// AllowNullKeys stores the next version of a change stream's log, in which fields of the primary key take null. What is attached
// follows it. It is for a pipeline that writes the stream, and checks no access.
func (s *Service) AllowNullKeys(ctx context.Context, tx *catalog.Tx, next *streamlog.Log) error {
	if err := s.interruptAttached(ctx, tx, next.ID); err != nil {
		return err
	}
	tx.BeforeCommit(func(ctx context.Context) error { return s.schemaChanged(ctx, tx, next.ID, false) })
	return next.Save(ctx, tx)
}

// schemaChanged tells everything that reads or writes a stream of its new schema.
func (s *Service) schemaChanged(ctx context.Context, tx *catalog.Tx, streamID string, broke bool) error {
	var faults []error
	for _, kind := range s.attachments {
		faults = append(faults, kind.SchemaChanged(access.AsSluice(ctx), tx, streamID, broke))
	}
	return errors.Join(faults...)
}

// interruptAttached waits for the commits of a stream's readers and writers. They lock their reader before the log, so an edit must do the same.
func (s *Service) interruptAttached(ctx context.Context, tx *catalog.Tx, streamID string) error {
	attached, err := catalog.Attached(ctx, tx, streamID)
	if err != nil {
		return fmt.Errorf("list what is attached to a stream: %w", err)
	}
	ids := make([]string, len(attached))
	for i, node := range attached {
		ids[i] = node.ID
	}
	return fault.Wrap(s.controls.Interrupt(ctx, tx, ids), "interrupt what is attached to a stream")
}
