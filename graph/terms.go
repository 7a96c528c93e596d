package graph

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/export/term"
)

type termFields struct{ s *Services }

func (r root) Term() generated.TermResolver { return termFields(r) }

func termID(t *term.Term) string { return t.ID }

func (q query) Term(ctx context.Context, id string) (*model.Term, error) {
	t, err := orNull(q.s.Terms.Get(ctx, id))
	return one(t, model.Terms), err
}

func (q query) Terms(ctx context.Context, first int, after *string) (*model.TermConnection, error) {
	found, err := q.s.Terms.List(ctx, pageOf(first, after))
	return &model.TermConnection{Nodes: model.Terms(found.Nodes...), PageInfo: found.PageInfo}, err
}

func (q query) PlanTerm(ctx context.Context, id string, input model.UpdateTermInput) (*model.PlanPayload, error) {
	plans, err := q.s.Explainer.PlanTerm(ctx, id, input.ExpectedVersion, termEdit(input))
	refused, err := inputRefusals(err)
	return &model.PlanPayload{Plans: mapSlice(plans, streamPlan), UserErrors: refused}, err
}

func (f termFields) Streams(ctx context.Context, t *model.Term) ([]model.Stream, error) {
	byTerm, err := loader.ByKey(ctx, t.Peers, "streams", termID, asPeers(f.s.Exports.ByTerm))
	return byTerm[t.ID], err
}

func (f termFields) Inbound(ctx context.Context, t *model.Term) ([]model.LineageNode, error) {
	found, err := neighboursOf(ctx, f.s, t.Peers, termID)
	return found.inbound[t.ID], err
}

func (f termFields) Outbound(ctx context.Context, t *model.Term) ([]model.LineageNode, error) {
	found, err := neighboursOf(ctx, f.s, t.Peers, termID)
	return found.outbound[t.ID], err
}

func (f termFields) Owners(ctx context.Context, t *model.Term) ([]access.Owner, error) {
	return ownersOf(ctx, f.s, access.KindTerm, t.Peers, t.Term, termID)
}

func (f termFields) CanChange(ctx context.Context, t *model.Term) (*model.Permission, error) {
	return canChange(ctx, t.Resource(), func() ([]access.Owner, error) { return f.Owners(ctx, t) })
}

func (f termFields) AuditLog(ctx context.Context, t *model.Term, first int, after *string) (*model.AuditConnection, error) {
	return auditConnection(f.s.Access.AuditLogOf(ctx, t.Resource(), pageOf(first, after)))
}

func termPayload(t *term.Term, err error) (*model.TermPayload, error) {
	refused, err := inputRefusals(err)
	return &model.TermPayload{Term: one(t, model.Terms), UserErrors: refused}, err
}

func (m mutation) CreateTerm(ctx context.Context, input model.CreateTermInput) (*model.TermPayload, error) {
	return termPayload(m.s.Terms.Create(ctx, term.Input{Name: input.Name, Description: orZero(input.Description), Filter: &input.Filter}))
}

func (m mutation) UpdateTerm(ctx context.Context, id string, input model.UpdateTermInput) (*model.TermPayload, error) {
	return termPayload(m.s.Terms.Update(ctx, id, input.ExpectedVersion, termEdit(input)))
}

func termEdit(input model.UpdateTermInput) func(*term.Input) {
	return func(in *term.Input) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Description, input.Description)
		in.Filter = cmp.Or(input.Filter, in.Filter)
	}
}

func (m mutation) DeleteTerm(ctx context.Context, id string) (*model.DeletePayload, error) {
	t, err := m.s.Terms.Delete(ctx, id)
	return deletePayload(orZero(t).ID, err)
}
