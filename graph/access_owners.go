package graph

import (
	"context"
	"strings"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog/stream"
)

type folderFields struct{ s *Services }

func (r root) Folder() generated.FolderResolver { return folderFields(r) }

func folderID(f *stream.Folder) string { return f.ID }

// kindOf reads an OwnedKind or an AuditKind.
func kindOf[T ~string](kind T) access.Kind { return access.Kind(strings.ToLower(string(kind))) }

func ownersOf[T any](ctx context.Context, s *Services, kind access.Kind, peers *loader.Peers[T], row T, id func(T) string) ([]access.Owner, error) {
	byID, err := loader.ByKey(ctx, peers, "owners", id, func(ctx context.Context, ids []string) (map[string][]access.Owner, error) {
		return s.Access.Owners(ctx, kind, ids)
	})
	return byID[id(row)], err
}

func (f streamFields) Owners(ctx context.Context, st *model.Stream) ([]access.Owner, error) {
	return ownersOf(ctx, f.s, access.KindStream, st.Peers, st.Stream, streamID)
}

func (f folderFields) Owners(ctx context.Context, folder *model.Folder) ([]access.Owner, error) {
	return ownersOf(ctx, f.s, access.KindFolder, folder.Peers, folder.Folder, folderID)
}

func (f targetFields) Owners(ctx context.Context, t *model.Target) ([]access.Owner, error) {
	return ownersOf(ctx, f.s, access.KindTarget, t.Peers, t.Target, targetID)
}

func canChange(ctx context.Context, r access.Resource, owners func() ([]access.Owner, error)) (*model.Permission, error) {
	err := access.RequireChangeAmong(ctx, r, owners)
	if faults := fault.List(err); faults != nil {
		return &model.Permission{Reason: &faults[0].Message}, nil
	}
	return &model.Permission{Allowed: err == nil}, err
}

func (f streamFields) CanChange(ctx context.Context, st *model.Stream) (*model.Permission, error) {
	return canChange(ctx, st.Resource(), func() ([]access.Owner, error) { return f.Owners(ctx, st) })
}

func (f folderFields) CanChange(ctx context.Context, folder *model.Folder) (*model.Permission, error) {
	r := access.Resource{Kind: access.KindFolder, ID: folder.ID, Name: folder.Name}
	return canChange(ctx, r, func() ([]access.Owner, error) { return f.Owners(ctx, folder) })
}

func (f targetFields) CanChange(ctx context.Context, t *model.Target) (*model.Permission, error) {
	return canChange(ctx, t.Resource(), func() ([]access.Owner, error) { return f.Owners(ctx, t) })
}

func ownersPayload(owners []access.Owner, err error) (*model.OwnersPayload, error) {
	refused, err := refusals(err)
	return &model.OwnersPayload{Owners: owners, UserErrors: refused}, err
}

func (m mutation) AddOwner(ctx context.Context, kind model.OwnedKind, id, user string) (*model.OwnersPayload, error) {
	return ownersPayload(m.s.Access.AddOwner(ctx, kindOf(kind), id, user))
}

func (m mutation) RemoveOwner(ctx context.Context, kind model.OwnedKind, id, user string) (*model.OwnersPayload, error) {
	return ownersPayload(m.s.Access.RemoveOwner(ctx, kindOf(kind), id, user))
}
