package access

import (
	"context"
	"errors"
	"maps"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

const roleTable catalog.Table = "role"

// Role grants each claim at a level. Its JSON names are its columns.
type Role struct {
	ID string `json:"id"`
	RoleInput
	BuiltIn bool `json:"built_in"`
}

// RoleInput is a role's whole definition.
type RoleInput struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Levels      Levels `json:"levels"`
}

func (r *Role) resource() Resource { return Resource{Kind: KindRole, ID: r.ID, Name: r.Name} }

func queryRoles(ctx context.Context, q database.Querier, condition string, args ...any) ([]*Role, error) {
	roles, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Role],
		"select id, name, description, levels, built_in from role where "+condition, args...)
	return roles, fault.Wrap(err, "read the roles")
}

// Roles returns all roles, by name.
func (s *Service) Roles(ctx context.Context) ([]*Role, error) {
	if err := mayInspect(ctx); err != nil {
		return nil, err
	}
	return queryRoles(ctx, s.pool, "true order by name")
}

// CreateRole saves a new role.
func (s *Service) CreateRole(ctx context.Context, in RoleInput) (*Role, error) {
	return grant(ctx, s, func(tx *catalog.Tx) (*Role, error) {
		id, err := roleTable.NewID(ctx, tx)
		if err != nil {
			return nil, err
		}
		r := &Role{ID: id, RoleInput: in}
		if err := r.save(ctx, tx); err != nil {
			return nil, err
		}
		return r, Audit(ctx, tx, r.resource(), "create", nil, r.RoleInput)
	})
}

// UpdateRole saves what edit makes of a role's definition.
func (s *Service) UpdateRole(ctx context.Context, reference string, edit func(*RoleInput)) (*Role, error) {
	return s.changeRole(ctx, reference, func(tx *catalog.Tx, r *Role) error {
		old := r.RoleInput
		r.Levels = maps.Clone(r.Levels)
		edit(&r.RoleInput)
		if r.Name == old.Name && r.Description == old.Description && maps.Equal(r.Levels, old.Levels) {
			return nil
		}
		if err := r.save(ctx, tx); err != nil {
			return err
		}
		return Audit(ctx, tx, r.resource(), "update", old, r.RoleInput)
	})
}

// DeleteRole deletes a role, which its users lose, and returns it.
func (s *Service) DeleteRole(ctx context.Context, reference string) (*Role, error) {
	return s.changeRole(ctx, reference, func(tx *catalog.Tx, r *Role) error {
		users, err := database.Collect(ctx, tx, pgx.RowTo[string],
			"select name from app_user where id in (select user_id from user_role where role_id = $1) order by name", r.ID)
		if err != nil {
			return fault.Wrap(err, "list the role's users")
		}
		if _, err := tx.Exec(ctx, "delete from role where id = $1", r.ID); err != nil {
			return fault.Wrap(err, "delete the role")
		}
		return Audit(ctx, tx, r.resource(), "delete", struct {
			RoleInput
			Users []string `json:"users"`
		}{r.RoleInput, users}, nil)
	})
}

func (s *Service) changeRole(ctx context.Context, reference string, work func(*catalog.Tx, *Role) error) (*Role, error) {
	return grant(ctx, s, func(tx *catalog.Tx) (*Role, error) {
		r, err := catalog.Lookup(ctx, tx, roleTable, queryRoles, reference)
		if err != nil {
			return nil, err
		}
		if r.BuiltIn {
			return nil, fault.Conflict("the role %q is built in and cannot be changed; create one of your own", r.Name)
		}
		return r, work(tx, r)
	})
}

func (r *Role) save(ctx context.Context, tx *catalog.Tx) error {
	if err := errors.Join(roleTable.CheckName(ctx, tx, r.Name, r.ID), catalog.CheckDescription(r.Description)); err != nil {
		return err
	}
	r.Levels = highest(r.Levels)
	_, err := tx.Exec(ctx, `insert into role (id, name, description, levels) values ($1, $2, $3, $4)
		on conflict (id) do update set name = $2, description = $3, levels = $4`, r.ID, r.Name, r.Description, r.Levels)
	return fault.Wrap(err, "save the role")
}
