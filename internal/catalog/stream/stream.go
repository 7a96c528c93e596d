// Package stream keeps streams: their definitions, folders and statuses, and the views of what they do.
package stream

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
	"github.com/sluice/sluice/internal/datastream/lifecycle"
	"github.com/sluice/sluice/internal/datastream/streamlog"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Table holds the streams.
const Table catalog.Table = "stream"

// Type says what a stream carries.
type Type string

// The types.
const (
	Export Type = "EXPORT" // Golden records, to a target.
	Append Type = "APPEND" // Independent typed records.
	Keyed  Type = "CHANGE" // Inserts, updates and deletes by primary key.
)

// Status says whether a stream queues and sends.
type Status string

// The statuses.
const (
	New       Status = "NEW"
	Streaming Status = "STREAMING"
	Paused    Status = "PAUSED"
	Stopped   Status = "STOPPED"
)

// Stream is a definition with its status. Its reader in the delivery engine has the same id.
type Stream struct {
	ID, Name    string
	Type        Type
	Description string
	// FolderID and FolderName are "" in the root.
	FolderID, FolderName string
	// Definition is an export stream's, and DataLog any other's.
	Definition           transform.Definition
	DataLog              *streamlog.Log
	Version              int
	CreatedAt, UpdatedAt time.Time

	Status Status
	// StatusReason is set if an unhealthy target stopped the stream.
	StatusReason *string
	// ResumeTo is the status that it had then, for auto_resume. A person's stop clears it.
	ResumeTo *Status
}

// Resource names the stream for package access.
func (st *Stream) Resource() access.Resource {
	return access.Resource{Kind: access.KindStream, ID: st.ID, Name: st.Name}
}

// TargetID returns the id of the stream's target, or "".
func (st *Stream) TargetID() string {
	if st.Definition.Export == nil {
		return ""
	}
	return st.Definition.Export.Target
}

// Service keeps the streams.
type Service struct {
	Pool        *pgxpool.Pool
	Catalog     *catalog.Catalog
	Store       *record.Store
	Engine      *delivery.Engine
	Targets     *target.Service
	Compiler    transform.Compiler
	Attachments []Attachments
	Sinks       Sinks
	// Cleared runs at the end of a change that has cleared a stream.
	Cleared func(ctx context.Context, tx *catalog.Tx, streamID string) error
	// InstallationID is part of the mark on each stream's container.
	InstallationID string
}

var streamColumns = `s.id, s.name, s.type, s.description, coalesce(s.folder_id, ''), coalesce((select name from folder where id = s.folder_id), ''),
	s.definition, ` + streamlog.JSON("s.id") + `, s.version, s.created_at, s.updated_at, s.status, s.status_reason, s.resume_to`

func query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Stream, error) {
	return database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Stream], "select "+streamColumns+" from stream s where "+condition, args...)
}

func lookup(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	id, err := Table.Find(ctx, q, reference)
	if err != nil {
		return nil, err
	}
	streams, err := query(ctx, q, "id = $1", id)
	if err != nil {
		return nil, err
	}
	if len(streams) == 0 {
		return nil, fault.NotFound("stream %s has been deleted", fault.Quote(reference))
	}
	return streams[0], nil
}

func mayRead(ctx context.Context) error { return access.Require(ctx, access.Streams, access.Informed) }

func mayReadRecords(ctx context.Context) error {
	return access.Require(ctx, access.Records, access.Informed)
}

// Get returns the stream with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Stream, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	return lookup(ctx, s.Pool, reference)
}

// change runs a change to a stream that the caller may change, and returns the stream as it is afterwards.
func (s *Service) change(ctx context.Context, reference string, change func(*catalog.Tx, *Stream) error) (*Stream, error) {
	return catalog.Make(ctx, s.Catalog, func(tx *catalog.Tx) (*Stream, error) {
		st, err := forChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if err := change(tx, st); err != nil {
			return nil, err
		}
		return lookup(ctx, tx, st.ID)
	})
}

func forChange(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	st, err := lookup(ctx, q, reference)
	if err != nil {
		return nil, err
	}
	return st, access.RequireChange(ctx, q, st.Resource())
}

// targetOf returns the stream's target, or nil.
func (s *Service) targetOf(ctx context.Context, q database.Querier, st *Stream) (*target.Target, error) {
	if st.TargetID() == "" {
		return nil, nil
	}
	return s.Targets.Lookup(ctx, q, st.TargetID())
}

func (s *Service) progress(ctx context.Context, q database.Querier, st *Stream) (*delivery.Progress, error) {
	progress, err := lifecycle.ProgressOf(ctx, s.Engine, q, st.ID)
	if err == nil && progress[st.ID] == nil {
		return nil, fault.NotFound("stream %q has been deleted", st.Name)
	}
	return progress[st.ID], err
}
