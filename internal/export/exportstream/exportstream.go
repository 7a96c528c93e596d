// Package exportstream has what is particular to export streams: checking a definition against its
// target, the controls, and deciding what an edit sends again. Package transform makes their rows.
package exportstream

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/catalog/feature"
	"github.com/sluice/sluice/internal/catalog/lifecycle"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Service controls export streams. It is their stream.Kind.
type Service struct {
	pool     *pgxpool.Pool
	catalog  *catalog.Catalog
	streams  *stream.Service
	store    *record.Store
	controls *delivery.Controls
	reports  *delivery.Reports
	targets  *target.Service
	compiler transform.Compiler
	// installationID is part of the mark on each stream's container.
	installationID string
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, streams *stream.Service, store *record.Store,
	controls *delivery.Controls, reports *delivery.Reports, targets *target.Service, compiler transform.Compiler,
	installationID string,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, streams: streams, store: store,
		controls: controls, reports: reports, targets: targets, compiler: compiler,
		installationID: installationID,
	}
}

// Created implements stream.Kind.
func (s *Service) Created(ctx context.Context, tx *catalog.Tx, d *stream.Draft) error {
	return s.controls.Add(ctx, tx, d.ID, delivery.RoleSink)
}

// Updated implements stream.Kind.
func (s *Service) Updated(ctx context.Context, tx *catalog.Tx, old *stream.Stream, d *stream.Draft, in stream.Input) error {
	if err := s.refuseUnaskedLoss(ctx, tx, old, d, in); err != nil {
		return err
	}
	if d.Moved {
		tx.AfterCommit(func(ctx context.Context) error {
			return fault.About(s.leave(ctx, old, &d.Stream, in.DropOldData), "the edit is saved, but")
		})
	}
	return s.afterEdit(ctx, tx, old, d)
}

// Retire implements stream.Kind. It stops the stream and, with dropData, drops its container.
func (s *Service) Retire(ctx context.Context, st *stream.Stream, dropData bool) error {
	if st.Status == stream.Streaming || st.Status == stream.Paused {
		if _, err := s.Stop(ctx, st.ID); err != nil {
			return err
		}
	}
	return s.leave(ctx, st, nil, dropData)
}

// Deleted implements stream.Kind. An export stream has nothing but its reader.
func (*Service) Deleted(context.Context, *catalog.Tx, *stream.Stream) error { return nil }

// leave tidies up the container that st's definition names, and with dropData drops it. next is nil if the stream is being deleted.
func (s *Service) leave(ctx context.Context, st, next *stream.Stream, dropData bool) error {
	if !dropData {
		return errors.Join(s.controls.AwaitDropped(ctx, st.ID), s.retireFromTable(ctx, st, next))
	}
	t, err := s.targetOf(ctx, s.pool, st)
	if err != nil || t == nil {
		return err
	}
	feed, err := s.compiler.Feed(st.Definition)
	if err != nil {
		return err
	}
	return s.drop(ctx, st, t, feed.Container())
}

// Duplicate makes a stream with another's filter and actions. name may be "".
func (s *Service) Duplicate(ctx context.Context, reference, name string) (*stream.Stream, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*stream.Stream, error) {
		if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
			return nil, err
		}
		if err := feature.Require(ctx, tx, feature.DuplicateActions); err != nil {
			return nil, err
		}
		original, err := stream.Lookup(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if original.Type != stream.Export {
			return nil, fault.Conflict("%q is not an export stream; clone it instead", original.Name)
		}
		in := original.Input()
		in.Name, in.Export = name, nil
		if name == "" {
			in.Name = original.Name + "_duplicate"
		}
		return s.streams.CreateIn(ctx, tx, in)
	})
}

// targetOf returns the stream's target, or nil.
func (s *Service) targetOf(ctx context.Context, q database.Querier, st *stream.Stream) (*target.Target, error) {
	if st.TargetID() == "" {
		return nil, nil
	}
	return s.targets.Lookup(ctx, q, st.TargetID())
}

func requireExport(st *stream.Stream) error {
	if st.Type != stream.Export {
		return fault.Conflict("%q is not an export stream: it has no controls or target of its own; use its connections and pipelines", st.Name)
	}
	return nil
}

func (s *Service) progress(ctx context.Context, q database.Querier, st *stream.Stream) (*delivery.Progress, error) {
	return lifecycle.ProgressOfOne(ctx, s.reports, q, st.Resource())
}
