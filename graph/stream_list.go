package graph

import (
	"context"
	"strings"
	"sync"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/catalog/stream"
)

type (
	streamConnectionFields     struct{}
	streamListConnectionFields struct{}
)

func (root) StreamConnection() generated.StreamConnectionResolver { return streamConnectionFields{} }
func (root) StreamListConnection() generated.StreamListConnectionResolver {
	return streamListConnectionFields{}
}

func (streamConnectionFields) TotalCount(_ context.Context, c *model.StreamConnection) (int64, error) {
	return c.Count()
}

func (streamListConnectionFields) TotalCount(_ context.Context, c *model.StreamListConnection) (int64, error) {
	return c.Count()
}

func (q query) Streams(ctx context.Context, where *stream.Where, sort stream.Sort, descending bool, first int, after *string) (*model.StreamConnection, error) {
	list, err := q.list(ctx, stream.Listing{Where: orZero(where), Sort: sort, Descending: descending, Request: pageOf(first, after)})
	streams := mapSlice(list.Nodes, func(item model.StreamListItem) model.Stream { return item.(model.Stream) })
	return &model.StreamConnection{Nodes: streams, PageInfo: list.PageInfo, Count: list.Count}, err
}

func (q query) StreamList(ctx context.Context, where *stream.Where, sort stream.Sort, descending bool, first int, after *string) (*model.StreamListConnection, error) {
	return q.list(ctx, stream.Listing{Root: true, Where: orZero(where), Sort: sort, Descending: descending, Request: pageOf(first, after)})
}

func (q query) list(ctx context.Context, listing stream.Listing) (*model.StreamListConnection, error) {
	listing.Sort = stream.Sort(strings.ToUpper(string(listing.Sort))) // gqlparser takes an enum variable in any case.
	rows, err := q.s.Streams.List(ctx, listing)
	list := &model.StreamListConnection{
		PageInfo: rows.PageInfo,
		Count:    sync.OnceValues(func() (int64, error) { return q.s.Streams.Count(ctx, listing) }),
	}
	var folders []*stream.Folder
	var streams []*stream.Stream
	for _, row := range rows.Nodes {
		if row.Folder != nil {
			folders = append(folders, row.Folder)
		} else {
			streams = append(streams, row.Stream)
		}
	}
	for _, folder := range model.Folders(folders...) {
		list.Nodes = append(list.Nodes, folder)
	}
	for _, st := range model.Streams(streams...) {
		list.Nodes = append(list.Nodes, st)
	}
	return list, err
}

func (q query) Folders(ctx context.Context) ([]model.Folder, error) {
	folders, err := q.s.Streams.Folders(ctx)
	return model.Folders(folders...), err
}

func folderPayload(folder *stream.Folder, err error) (*model.FolderPayload, error) {
	refused, err := refusals(err)
	return &model.FolderPayload{Folder: one(folder, model.Folders), UserErrors: refused}, err
}

func (m mutation) CreateFolder(ctx context.Context, name string) (*model.FolderPayload, error) {
	return folderPayload(m.s.Streams.CreateFolder(ctx, name))
}

func (m mutation) RenameFolder(ctx context.Context, id, name string) (*model.FolderPayload, error) {
	return folderPayload(m.s.Streams.RenameFolder(ctx, id, name))
}

func (m mutation) DeleteFolder(ctx context.Context, id string) (*model.DeletePayload, error) {
	folder, err := m.s.Streams.DeleteFolder(ctx, id)
	return deletePayload(orZero(folder).ID, err)
}

func deletePayload(id string, err error) (*model.DeletePayload, error) {
	refused, err := refusals(err)
	return &model.DeletePayload{DeletedID: model.Optional(id), UserErrors: refused}, err
}
