// Package stream has what all three types of stream share: the list, folders, saving, history and logs.
// Packages exportstream and typedstream add what is particular to each type.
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
	// ExecutionDeclared says that the file which was last applied to the stream says whether it is to send.
	ExecutionDeclared bool
}

// Resource names the stream for package access.
func (st *Stream) Resource() access.Resource {
	return access.Resource{Kind: access.KindStream, ID: st.ID, Name: st.Name}
}

// IsActive reports whether the stream is streaming, or would be if an unhealthy target had not stopped it.
func (st *Stream) IsActive() bool {
	return st.Status == Streaming || st.ResumeTo != nil && *st.ResumeTo == Streaming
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
	pool     *pgxpool.Pool
	catalog  *catalog.Catalog
	store    *record.Store
	controls *delivery.Controls
	reports  *delivery.Reports
	compiler transform.Compiler

	exports, typed Kind
}

// NewService returns the service.
func NewService(
	pool *pgxpool.Pool, definitions *catalog.Catalog, store *record.Store, controls *delivery.Controls,
	reports *delivery.Reports, compiler transform.Compiler,
) *Service {
	return &Service{
		pool: pool, catalog: definitions, store: store, controls: controls,
		reports: reports, compiler: compiler,
	}
}

var streamColumns = `s.id, s.name, s.type, s.description, coalesce(s.folder_id, ''), coalesce((select name from folder where id = s.folder_id), ''),
	s.definition, ` + streamlog.JSON("s.id") + `, s.version, s.created_at, s.updated_at, s.status, s.status_reason, s.resume_to, s.execution_declared`

// Query returns the streams s that meet a SQL condition. It checks no access.
func Query(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Stream, error) {
	found, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Stream], "select "+streamColumns+" from stream s where "+condition, args...)
	return found, fault.Wrap(err, "read streams")
}

// Lookup returns the stream with an id or name. It checks no access.
func Lookup(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	return catalog.Lookup(ctx, q, Table, Query, reference)
}

// Get returns the stream with an id or name.
func (s *Service) Get(ctx context.Context, reference string) (*Stream, error) {
	if err := access.MayReadStreams(ctx); err != nil {
		return nil, err
	}
	return Lookup(ctx, s.pool, reference)
}

// Change runs a change to a stream that the caller may change, and returns the stream as it is afterwards.
func (s *Service) Change(ctx context.Context, reference string, change func(*catalog.Tx, *Stream) error) (*Stream, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Stream, error) {
		st, err := ForChange(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if err := change(tx, st); err != nil {
			return nil, err
		}
		return Lookup(ctx, tx, st.ID)
	})
}

// ForChange is Lookup for a caller who may change the stream.
func ForChange(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	if err := access.Require(ctx, access.Streams, access.Consulted); err != nil {
		return nil, err
	}
	st, err := Lookup(ctx, q, reference)
	if err != nil {
		return nil, err
	}
	return st, access.RequireChange(ctx, q, st.Resource())
}

// LookupData returns the append or change stream with an id or name. It is for other services, and checks no access.
func LookupData(ctx context.Context, q database.Querier, reference string) (*Stream, error) {
	st, err := Lookup(ctx, q, reference)
	if err == nil && st.Type == Export {
		return nil, fault.Invalid("%q is an export stream, and this needs an append or change stream; "+
			"an export target with the stream connector puts golden records on one", st.Name)
	}
	return st, err
}

// MayWrite refuses a caller who may not attach a writer to the stream, which changes what all its readers get.
func (st *Stream) MayWrite(ctx context.Context, q database.Querier) error {
	return fault.About(access.RequireChange(ctx, q, st.Resource()), "writing to stream %q", st.Name)
}
