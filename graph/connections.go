package graph

import (
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/connector/source"
	"github.com/sluice/sluice/internal/datastream/connection"
)

type connectionFields struct {
	flowFields[*model.Connection]
}

func (r root) Connection() generated.ConnectionResolver {
	return connectionFields{flowFields[*model.Connection](r)}
}

func (q query) Connection(ctx context.Context, id string) (*model.Connection, error) {
	c, err := orNull(q.s.Connections.Get(ctx, id))
	return one(c, model.Connections), err
}

func (q query) Connections(ctx context.Context, first int, after *string) (*model.ConnectionPage, error) {
	found, err := q.s.Connections.List(ctx, pageOf(first, after))
	return &model.ConnectionPage{Nodes: model.Connections(found.Nodes...), PageInfo: found.PageInfo}, err
}

func (q query) ConnectionKinds(ctx context.Context) ([]connection.Kind, error) {
	kinds, err := q.s.Connections.AllKinds(ctx)
	return values(kinds), err
}

func (f connectionFields) Properties(ctx context.Context, c *model.Connection) ([]model.Pair, error) {
	settings, err := f.s.Connections.Settings(ctx, c.Connection)
	return model.Pairs(settings.Properties), err
}

func (f connectionFields) Secrets(ctx context.Context, c *model.Connection) ([]string, error) {
	settings, err := f.s.Connections.Settings(ctx, c.Connection)
	return settings.Secrets, err
}

func (f connectionFields) Target(ctx context.Context, c *model.Connection) (*model.Target, error) {
	return targetOf(ctx, f.s, c.Peers, c.Connection, func(c *connection.Connection) string { return c.TargetID })
}

func (f connectionFields) Streams(ctx context.Context, c *model.Connection) (mappings []model.StreamMapping, err error) {
	byID, err := streamsOf(ctx, f.s, c.Peers, func(c *connection.Connection) []string {
		return mapSlice(c.Streams, func(m connection.Mapping) string { return m.Stream })
	})
	for _, m := range c.Streams {
		if st := byID[m.Stream]; st != nil {
			mappings = append(mappings, model.StreamMapping{Stream: *st, Resource: model.Pairs(m.Resource)})
		}
	}
	return mappings, err
}

func (f connectionFields) SourceLag(ctx context.Context, c *model.Connection) (*source.Lag, error) {
	return f.s.Connections.Lag(ctx, c.Connection)
}

func (f connectionFields) NewColumns(ctx context.Context, c *model.Connection) ([]source.Column, error) {
	return f.s.Connections.NewColumns(ctx, c.Connection)
}

func (f connectionFields) ExportRuns(ctx context.Context, c *model.Connection, first int, after *string) (*model.ExportRunConnection, error) {
	return runConnection(f.s.Streams.Runs(ctx, c.ID, pageOf(first, after)))
}
