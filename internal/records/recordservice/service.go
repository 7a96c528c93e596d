// Package recordservice is users' way to the golden records: it checks their access,
// and pages what the record store reads.
package recordservice

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/export/term"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
)

// Service reads and writes golden records for the caller.
type Service struct {
	pool     *pgxpool.Pool
	store    *record.Store
	importer *importer.Service
}

// NewService returns the service.
func NewService(pool *pgxpool.Pool, store *record.Store, imports *importer.Service) *Service {
	return &Service{pool: pool, store: store, importer: imports}
}

func mayWrite(ctx context.Context) error {
	return access.Require(ctx, access.Records, access.Consulted)
}

// Write applies all writes or none. The path of a fault starts with the index of its write.
func (s *Service) Write(ctx context.Context, writes []record.Write) ([]record.Outcome, error) {
	if err := mayWrite(ctx); err != nil {
		return nil, err
	}
	return s.store.Write(ctx, writes)
}

// Delete deletes the records with the Ids or codes: all or, if one does not exist, none.
func (s *Service) Delete(ctx context.Context, references []string) ([]record.Outcome, error) {
	if err := mayWrite(ctx); err != nil {
		return nil, err
	}
	codes, err := s.store.FindCodes(ctx, references)
	if err != nil {
		return nil, err
	}
	writes := make([]record.Write, len(codes))
	for i, code := range codes {
		writes[i] = record.Write{Code: code, Delete: true}
	}
	return s.store.Write(ctx, writes)
}

// Import starts importing a file.
func (s *Service) Import(ctx context.Context, fileName string, file io.Reader, options importer.Options) (*importer.Import, error) {
	if err := mayWrite(ctx); err != nil {
		return nil, err
	}
	return s.importer.Start(ctx, fileName, file, options)
}

// PreviewImport returns the start of a file as an import would read it.
func (s *Service) PreviewImport(ctx context.Context, fileName string, file io.Reader, options importer.Options) (*importer.Preview, error) {
	if err := mayWrite(ctx); err != nil {
		return nil, err
	}
	return importer.PreviewFile(ctx, fileName, file, options)
}

// GetImport returns an import's progress or outcome.
func (s *Service) GetImport(ctx context.Context, id string) (*importer.Import, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	return s.importer.Get(ctx, id)
}

// Find returns the record with an Id or a code.
func (s *Service) Find(ctx context.Context, reference string) (*record.Record, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	r, err := s.store.FindOne(ctx, reference)
	return r, fault.At(err, "id")
}

// Get returns those of the records that exist, by Id.
func (s *Service) Get(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*record.Record, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	return s.store.Get(ctx, ids)
}

// Fields returns the catalog that gives records' values their types.
func (s *Service) Fields(ctx context.Context) (*field.Catalog, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	return s.store.Catalog(ctx, s.pool)
}

// Listing is a page of records.
type Listing struct {
	page.Page[*record.Record]
	// Count counts the records of all pages.
	Count func(context.Context) (int64, error)
}

// List returns the records that a filter, which may be nil, selects and that
// have a text, which may be "", in a name or code. All pages show the instant of the first.
func (s *Service) List(ctx context.Context, node *filter.Node, search string, request page.Request) (*Listing, error) {
	fields, err := s.Fields(ctx)
	if err != nil {
		return nil, err
	}
	if len(node.Terms()) > 0 {
		if err := access.MayReadStreams(ctx); err != nil {
			return nil, fault.About(err, "using a term")
		}
	}
	node, err = node.ReplaceTerms(term.WriteOut(ctx, s.pool))
	if err != nil {
		return nil, fault.At(err, "filter")
	}
	selection := record.Selection{Present: true}
	selection.Filter, err = filter.Compile(node, fields.Lookup)
	if err != nil {
		return nil, fault.At(err, "filter")
	}
	if search != "" {
		selection.Filter, err = filter.Compile(narrowed(node, selection.Filter.IsEmpty(), search), fields.Lookup)
		if err != nil {
			return nil, fault.At(fault.Invalid("%s", fault.List(err)[0].Message), "search")
		}
	}
	cursor, err := s.store.ReadCursor(ctx, request)
	if err != nil {
		return nil, err
	}
	entries, err := s.store.Collect(ctx, selection, cursor.At, cursor.After, request.First+1)
	if err != nil {
		return nil, record.ExplainPruned(err)
	}
	positions := make([]int64, len(entries))
	for i := range entries {
		positions[i] = entries[i].Position
	}
	records, more, err := s.store.PageOfVersions(ctx, positions)
	return &Listing{
		Page:  page.OfFull(request, records, more, func(r *record.Record) any { return record.Cursor{At: cursor.At, After: r.Position} }),
		Count: func(ctx context.Context) (int64, error) { return s.store.CountSnapshot(ctx, selection, cursor.At) },
	}, err
}

func narrowed(node *filter.Node, isEmpty bool, search string) *filter.Node {
	var anywhere filter.Node
	for _, name := range []string{field.Name, field.DisplayName, field.Codes, field.Aliases} {
		anywhere.Any = append(anywhere.Any, filter.Node{Field: name, Op: filter.Contains, Value: filter.Operands{search}})
	}
	if isEmpty {
		return &anywhere
	}
	return &filter.Node{All: []filter.Node{*node, anywhere}}
}

// History returns a page of a record's versions, newest first.
func (s *Service) History(ctx context.Context, r *record.Record, request page.Request) (page.Page[*record.Record], error) {
	before := int64(math.MaxInt64)
	if err := errors.Join(access.MayReadRecords(ctx), request.Read(&before)); err != nil {
		return page.Page[*record.Record]{}, err
	}
	versions, more, err := s.store.History(ctx, r.ID, before, request.First+1)
	return page.OfFull(request, versions, more, func(v *record.Record) any { return v.Position }), err
}

// IncomingEdges returns a page of the edges that end at a record now, oldest first.
func (s *Service) IncomingEdges(ctx context.Context, r *record.Record, request page.Request) (page.Page[record.IncomingEdge], error) {
	var after record.EdgeCursor
	if err := errors.Join(access.MayReadRecords(ctx), request.Read(&after)); err != nil {
		return page.Page[record.IncomingEdge]{}, err
	}
	edges, more, err := s.store.IncomingNow(ctx, append([]string{string(r.Code)}, r.Codes...), after, request.First+1)
	return page.OfFull(request, edges, more, func(e record.IncomingEdge) any { return e.Cursor() }), err
}
