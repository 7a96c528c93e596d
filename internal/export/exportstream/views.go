package exportstream

import (
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/catalog/stream"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/delivery"
	"github.com/sluice/sluice/internal/export/transform"
	"github.com/sluice/sluice/internal/records/record"
)

// Warnings returns the columns in which a value that the stream hides has been found, and those that no record fills.
func (s *Service) Warnings(ctx context.Context, st *stream.Stream) ([]string, error) {
	feed, err := s.compiler.Feed(st.Definition)
	if err := errors.Join(access.MayReadStreams(ctx), err); err != nil {
		return nil, err
	}
	return feed.Warnings(ctx)
}

// Data is a page of rows as they would be sent.
type Data struct {
	Columns []connector.Column
	page.Page[delivery.Item]
}

// Data returns the stream's rows as of its first page.
func (s *Service) Data(ctx context.Context, st *stream.Stream, request page.Request) (*Data, error) {
	if err := access.MayReadRecords(ctx); err != nil {
		return nil, err
	}
	if err := requireExport(st); err != nil {
		return nil, err
	}
	cursor, err := s.store.ReadCursor(ctx, request)
	if err != nil {
		return nil, err
	}
	feed, err := s.FeedToShow(ctx, st)
	if err != nil {
		return nil, err
	}
	var items []delivery.Item
	size, more := 0, false
	for after := cursor.After; after < cursor.At && len(items) <= request.First && !more; {
		read, err := feed.Snapshot(ctx, cursor.At, after, request.First+1-len(items))
		if err != nil {
			return nil, record.ExplainPruned(err)
		}
		for _, item := range read.Items {
			more = size >= page.MaxBytes
			if more {
				break
			}
			items, size = append(items, item), size+transform.RowBytes(item.Values)
		}
		after = read.Next
	}
	return &Data{Columns: feed.Container().Columns, Page: page.OfFull(request, items, more, func(item delivery.Item) any {
		return record.Cursor{At: cursor.At, After: item.Source}
	})}, nil
}

// ByField returns the streams that use each of the fields, by name.
func (s *Service) ByField(ctx context.Context, names []string) (map[string][]*stream.Stream, error) {
	streams, err := s.streams.All(ctx)
	if err != nil {
		return nil, err
	}
	byField := map[string][]*stream.Stream{}
	for _, st := range streams {
		feed, err := s.compiler.Feed(st.Definition)
		if err != nil {
			return nil, err
		}
		for _, f := range feed.Fields() {
			if slices.Contains(names, f.Name) {
				byField[f.Name] = append(byField[f.Name], st)
			}
		}
	}
	return byField, nil
}
