package graph

import (
	"context"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"github.com/sluice/sluice/graph/loader"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/export/verify"
)

func verificationOf(v *verify.Verification) *model.Verification {
	if v == nil {
		return nil
	}
	return &model.Verification{
		ID: strconv.FormatInt(v.ID, 10), Manual: v.Manual, Repair: v.Repair, State: model.VerificationState(v.State),
		RequestedAt: v.RequestedAt, FinishedAt: v.FinishedAt, Error: v.Error,
		Checked: v.Checked, Missing: v.Missing, Extra: v.Extra, Different: v.Different, Repaired: v.Repaired,
		Findings: mapSlice(v.Findings, func(f verify.Finding) model.Finding {
			return model.Finding{Kind: model.FindingKind(f.Kind), RecordID: f.Key, Fields: append([]string{}, f.Fields...)}
		}),
	}
}

func (q query) Verification(ctx context.Context, id string) (*model.Verification, error) {
	v, err := orNull(q.s.Verifier.Get(ctx, id, graphql.FieldRequested(ctx, "findings")))
	return verificationOf(v), err
}

func (m mutation) VerifyStream(ctx context.Context, id string, repair bool) (*model.VerificationPayload, error) {
	v, err := m.s.Verifier.Request(ctx, id, repair)
	refused, err := refusals(err)
	return &model.VerificationPayload{Verification: verificationOf(v), UserErrors: refused}, err
}

func (m mutation) ScheduleVerification(ctx context.Context, id string, input *model.VerifyScheduleInput) (*model.StreamPayload, error) {
	var wanted *verify.Schedule
	if input != nil {
		wanted = &verify.Schedule{Schedule: input.Schedule, TimeZone: orZero(input.TimeZone), Repair: input.Repair}
	}
	return savedStreamPayload(m.s.Verifier.SetSchedule(ctx, id, wanted))
}

func (f streamFields) UnverifiableReason(ctx context.Context, st *model.Stream) (*string, error) {
	reasons, err := loader.Load(ctx, st.Peers, "unverifiable", f.s.Verifier.Obstacles)
	return model.Optional(reasons[st.ID]), err
}

func (f streamFields) LastVerification(ctx context.Context, st *model.Stream) (*model.Verification, error) {
	withFindings := graphql.FieldRequested(ctx, "findings")
	last, err := loader.ByKey(ctx, st.Peers, "verification "+strconv.FormatBool(withFindings), streamID,
		func(ctx context.Context, ids []string) (map[string]*verify.Verification, error) {
			return f.s.Verifier.Last(ctx, ids, withFindings)
		})
	return verificationOf(last[st.ID]), err
}

func (f streamFields) Verifications(ctx context.Context, st *model.Stream, first int, after *string) (*model.VerificationConnection, error) {
	found, err := f.s.Verifier.List(ctx, st.ID, pageOf(first, after), graphql.FieldRequested(ctx, "nodes.findings"))
	return &model.VerificationConnection{Nodes: values(page.Map(found, verificationOf).Nodes), PageInfo: found.PageInfo}, err
}

func (f streamFields) VerifySchedule(ctx context.Context, st *model.Stream) (*model.VerifySchedule, error) {
	schedules, err := loader.ByKey(ctx, st.Peers, "verify schedule", streamID, f.s.Verifier.Schedules)
	s := schedules[st.ID]
	if s == nil {
		return nil, err
	}
	return &model.VerifySchedule{Schedule: s.Schedule, TimeZone: s.TimeZone, Repair: s.Repair, NextRunAt: s.NextRunAt}, err
}
