package graph

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/export/exportstream"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/importer"
	"github.com/sluice/sluice/internal/records/record"
)

type (
	recordFields           struct{ s *Services }
	recordConnectionFields struct{}
	importFields           struct{}
	filterInputFields      struct{}
)

func (r root) Record() generated.RecordResolver { return recordFields(r) }
func (root) RecordConnection() generated.RecordConnectionResolver {
	return recordConnectionFields{}
}
func (root) Import() generated.ImportResolver           { return importFields{} }
func (root) FilterInput() generated.FilterInputResolver { return filterInputFields{} }

func (q query) Record(ctx context.Context, id string) (*model.Record, error) {
	r, err := orNull(q.s.Records.Find(ctx, id))
	return one(r, model.Records), err
}

func (q query) Records(ctx context.Context, node *filter.Node, search *string, first int, after *string) (*model.RecordConnection, error) {
	listing, err := q.s.Records.List(ctx, node, orZero(search), pageOf(first, after))
	if err != nil {
		return nil, err
	}
	count := sync.OnceValues(func() (int64, error) { return listing.Count(ctx) })
	return &model.RecordConnection{Nodes: model.Records(listing.Nodes...), PageInfo: listing.PageInfo, Count: count}, nil
}

func (recordConnectionFields) TotalCount(_ context.Context, c *model.RecordConnection) (int64, error) {
	return c.Count()
}

func (filterInputFields) Value(_ context.Context, node *filter.Node, operands []string) error {
	node.Value = operands
	return nil
}

func (f recordFields) Properties(ctx context.Context, r *model.Record) ([]model.Property, error) {
	fields, err := loader.Load(ctx, r.Peers, "fields", func(ctx context.Context, _ []*record.Record) (*field.Catalog, error) {
		return f.s.Records.Fields(ctx)
	})
	if err != nil {
		return nil, err
	}
	return mapSlice(slices.Sorted(maps.Keys(r.Properties)), func(name string) model.Property {
		key, _ := fields.Find(name)
		return model.Property{Key: name, Type: key.Type, Value: r.Properties[name]}
	}), nil
}

func (f recordFields) IncomingEdges(ctx context.Context, r *model.Record, first int, after *string) (*model.EdgeConnection, error) {
	edges, err := f.s.Records.IncomingEdges(ctx, r.Record, pageOf(first, after))
	return &model.EdgeConnection{PageInfo: edges.PageInfo, Nodes: mapSlice(edges.Nodes, func(e record.IncomingEdge) model.Edge {
		return model.Edge{Type: e.Type, From: string(e.From), To: string(e.To), Properties: model.Pairs(e.Properties)}
	})}, err
}

func (f recordFields) History(ctx context.Context, r *model.Record, first int, after *string) (*model.RecordVersionConnection, error) {
	versions, err := f.s.Records.History(ctx, r.Record, pageOf(first, after))
	return &model.RecordVersionConnection{Nodes: model.Records(versions.Nodes...), PageInfo: versions.PageInfo}, err
}

func (f recordFields) Streams(ctx context.Context, r *model.Record) ([]model.RecordExport, error) {
	exports, err := f.s.Exports.ExportsOf(ctx, r.Record)
	streams := model.Streams(mapSlice(exports, func(e *exportstream.RecordExport) *stream.Stream { return e.Stream })...)
	result := make([]model.RecordExport, len(exports))
	for i, e := range exports {
		result[i] = model.RecordExport{Stream: streams[i], PersistVersion: e.PersistVersion, ChangeType: model.Optional(e.Change), ExportedAt: model.Optional(e.ExportedAt)}
	}
	return result, err
}

func (q query) RecordImport(ctx context.Context, id string) (*importer.Import, error) {
	return orNull(q.s.Records.GetImport(ctx, id))
}

func (m mutation) ImportRecords(ctx context.Context, file graphql.Upload, options importer.Options) (*model.ImportPayload, error) {
	started, err := m.s.Records.Import(ctx, file.Filename, file.File, options)
	refused, err := inputRefusals(err)
	return &model.ImportPayload{Import: started, UserErrors: refused}, err
}

func (importFields) Error(_ context.Context, i *importer.Import) (*string, error) {
	return model.Optional(i.Error), nil
}
