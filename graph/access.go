package graph

import (
	"context"
	"strings"

	"github.com/sluice/sluice/graph/generated"
	"github.com/sluice/sluice/graph/model"
	"github.com/sluice/sluice/internal/access"
)

type (
	userFields struct{}
	roleFields struct{}
)

func (root) User() generated.UserResolver { return userFields{} }
func (root) Role() generated.RoleResolver { return roleFields{} }

func (q query) Me(ctx context.Context) (*access.User, error) { return q.s.Access.Me(ctx) }

func (q query) User(ctx context.Context, id string) (*access.User, error) {
	return orNull(q.s.Access.User(ctx, id))
}

func (q query) Users(ctx context.Context, first int, after *string) (*model.UserConnection, error) {
	users, err := q.s.Access.Users(ctx, pageOf(first, after))
	return &model.UserConnection{Nodes: values(users.Nodes), PageInfo: users.PageInfo}, err
}

func (userFields) Email(_ context.Context, u *access.User) (*string, error) {
	return model.Optional(u.Email), nil
}

func (userFields) Levels(_ context.Context, u *access.User) (*model.Levels, error) {
	return levelsOf(u.Levels()), nil
}

func (roleFields) Levels(_ context.Context, r *access.Role) (*model.Levels, error) {
	return levelsOf(r.Levels), nil
}

func levelsOf(levels access.Levels) *model.Levels {
	of := func(claim access.Claim) model.Level { return model.Level(strings.ToUpper(levels[claim].String())) }
	return &model.Levels{
		Streams: of(access.Streams), ExportTargets: of(access.Targets), Records: of(access.Records), Administration: of(access.Administration),
	}
}

// setLevels overwrites the levels that are given.
func setLevels(levels access.Levels, input *model.LevelsInput) {
	in := orZero(input)
	for claim, given := range map[access.Claim]*model.Level{
		access.Streams: in.Streams, access.Targets: in.ExportTargets, access.Records: in.Records, access.Administration: in.Administration,
	} {
		var level access.Level
		if given != nil && level.UnmarshalText([]byte(strings.ToLower(string(*given)))) == nil {
			levels[claim] = level
		}
	}
}

func userPayload(u *access.User, err error) (*model.UserPayload, error) {
	refused, err := inputRefusals(err)
	return &model.UserPayload{User: u, UserErrors: refused}, err
}

func (m mutation) CreateUser(ctx context.Context, input model.CreateUserInput) (*model.UserPayload, error) {
	return userPayload(m.s.Access.CreateUser(ctx, access.UserInput{Name: input.Name, Email: orZero(input.Email), Roles: input.Roles}))
}

func (m mutation) UpdateUser(ctx context.Context, id string, input model.UpdateUserInput) (*model.UserPayload, error) {
	return userPayload(m.s.Access.UpdateUser(ctx, id, func(in *access.UserInput) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Disabled, input.Disabled)
		patchText(&in.Email, input.Email)
		in.Unlink = input.Unlink
		if input.Roles != nil {
			in.Roles = input.Roles
		}
	}))
}

func (q query) Roles(ctx context.Context) ([]access.Role, error) {
	roles, err := q.s.Access.Roles(ctx)
	return values(roles), err
}

func rolePayload(r *access.Role, err error) (*model.RolePayload, error) {
	refused, err := inputRefusals(err)
	return &model.RolePayload{Role: r, UserErrors: refused}, err
}

func (m mutation) CreateRole(ctx context.Context, input model.CreateRoleInput) (*model.RolePayload, error) {
	in := access.RoleInput{Name: input.Name, Description: orZero(input.Description), Levels: access.Levels{}}
	setLevels(in.Levels, input.Levels)
	return rolePayload(m.s.Access.CreateRole(ctx, in))
}

func (m mutation) UpdateRole(ctx context.Context, id string, input model.UpdateRoleInput) (*model.RolePayload, error) {
	return rolePayload(m.s.Access.UpdateRole(ctx, id, func(in *access.RoleInput) {
		setIfGiven(&in.Name, input.Name)
		setIfGiven(&in.Description, input.Description)
		setLevels(in.Levels, input.Levels)
	}))
}

func (m mutation) DeleteRole(ctx context.Context, id string) (*model.DeletePayload, error) {
	r, err := m.s.Access.DeleteRole(ctx, id)
	return deletePayload(orZero(r).ID, err)
}

func (q query) Tokens(ctx context.Context, user *string) ([]access.Token, error) {
	tokens, err := q.s.Access.Tokens(ctx, orZero(user))
	return values(tokens), err
}

func (m mutation) CreateToken(ctx context.Context, input model.CreateTokenInput) (*model.TokenPayload, error) {
	t, secret, err := m.s.Access.CreateToken(ctx, access.TokenInput{Name: input.Name, User: orZero(input.User), ExpiresAt: input.ExpiresAt})
	refused, err := inputRefusals(err)
	return &model.TokenPayload{Token: t, Secret: model.Optional(secret), UserErrors: refused}, err
}

func (m mutation) RevokeToken(ctx context.Context, id string, user *string) (*model.DeletePayload, error) {
	t, err := m.s.Access.RevokeToken(ctx, orZero(user), id)
	return deletePayload(orZero(t).ID, err)
}
