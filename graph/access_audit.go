package graph

import (
	"context"
	"strconv"
	"strings"

	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/page"
)

func (q query) AuditLog(ctx context.Context, where *model.AuditWhere, first int, after *string) (*model.AuditConnection, error) {
	w := orZero(where)
	filter := access.AuditFilter{Kind: kindOf(orZero(w.Kind)), Resource: orZero(w.Resource), User: orZero(w.User), From: w.From, To: w.To}
	return auditConnection(q.s.Access.AuditLog(ctx, filter, pageOf(first, after)))
}

func (f streamFields) AuditLog(ctx context.Context, st *model.Stream, first int, after *string) (*model.AuditConnection, error) {
	return auditConnection(f.s.Access.AuditLogOf(ctx, st.Resource(), pageOf(first, after)))
}

func (f targetFields) AuditLog(ctx context.Context, t *model.Target, first int, after *string) (*model.AuditConnection, error) {
	return auditConnection(f.s.Access.AuditLogOf(ctx, t.Resource(), pageOf(first, after)))
}

func auditConnection(entries page.Page[*access.Entry], err error) (*model.AuditConnection, error) {
	return &model.AuditConnection{PageInfo: entries.PageInfo, Nodes: mapSlice(entries.Nodes, func(e *access.Entry) model.AuditEntry {
		return model.AuditEntry{
			ID: strconv.FormatInt(e.ID, 10), At: e.At, UserID: e.UserID, UserName: e.UserName,
			Kind: model.AuditKind(strings.ToUpper(string(e.Kind))), ResourceID: e.ResourceID, ResourceName: e.ResourceName,
			Action: e.Action, Before: e.Before, After: e.After,
		}
	})}, err
}
