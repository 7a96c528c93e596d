package access

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

// Owner is a user who owns a resource. It has only the details that anyone who can read the resource may see.
type Owner struct {
	ID, Name string
	Disabled bool
}

// Owners returns the owners of things of one kind, by the things' ids, earliest first.
func (s *Service) Owners(ctx context.Context, kind Kind, ids []string) (map[string][]Owner, error) {
	if err := Require(ctx, kind.claim(), Informed); err != nil {
		return nil, err
	}
	return ownersOf(ctx, s.pool, kind, ids...)
}

func ownersOf(ctx context.Context, q database.Querier, kind Kind, ids ...string) (map[string][]Owner, error) {
	rows, _ := q.Query(ctx, `select resource_id, id, name, disabled from owner join app_user on id = user_id
		where kind = $1 and resource_id = any($2) order by since`, kind, ids) // ForEachRow returns the error.
	owners := map[string][]Owner{}
	var id string
	var o Owner
	_, err := pgx.ForEachRow(rows, []any{&id, &o.ID, &o.Name, &o.Disabled}, func() error {
		owners[id] = append(owners[id], o)
		return nil
	})
	return owners, fault.Wrap(err, "read the owners")
}

// AddOwner makes a user an owner of a stream, folder or target, and returns its owners.
func (s *Service) AddOwner(ctx context.Context, kind Kind, reference, user string) ([]Owner, error) {
	return s.changeOwners(ctx, kind, reference, user, "add-owner", func(tx *catalog.Tx, r Resource, u *User, _ []Owner) error {
		if u.Disabled {
			return fault.At(fault.Conflict("user %q is disabled", u.Name), "user")
		}
		_, err := tx.Exec(ctx, "insert into owner (kind, resource_id, user_id) values ($1, $2, $3) on conflict do nothing", r.Kind, r.ID, u.ID)
		return fault.Wrap(err, "add the owner")
	})
}

// RemoveOwner takes a stream, folder or target from one of its owners, but not from the last, and returns the others.
func (s *Service) RemoveOwner(ctx context.Context, kind Kind, reference, user string) ([]Owner, error) {
	return s.changeOwners(ctx, kind, reference, user, "remove-owner", func(tx *catalog.Tx, r Resource, u *User, owners []Owner) error {
		if !slices.ContainsFunc(owners, func(o Owner) bool { return o.ID == u.ID }) {
			return fault.At(fault.NotFound("user %q is not an owner of %s %q", u.Name, r.Kind, r.Name), "user")
		}
		if len(owners) == 1 {
			return fault.At(fault.Conflict("user %q is the last owner of %s %q; add another first", u.Name, r.Kind, r.Name), "user")
		}
		_, err := tx.Exec(ctx, "delete from owner where kind = $1 and resource_id = $2 and user_id = $3", r.Kind, r.ID, u.ID)
		return fault.Wrap(err, "remove the owner")
	})
}

func (s *Service) changeOwners(ctx context.Context, kind Kind, reference, user, action string,
	work func(*catalog.Tx, Resource, *User, []Owner) error,
) ([]Owner, error) {
	if err := Require(ctx, kind.claim(), Consulted); err != nil {
		return nil, err
	}
	var owners []Owner
	err := s.catalog.Change(ctx, func(tx *catalog.Tx) error {
		r, err := ownedForChange(ctx, tx, kind, reference)
		if err != nil {
			return err
		}
		u, err := lookupUser(ctx, tx, user)
		if fault.List(err) != nil && mayInspect(ctx) != nil {
			err = fault.NotFound("there is no user %s", fault.Quote(user)) // A suggestion would tell who else there is.
		}
		if err != nil {
			return fault.At(err, "user")
		}
		before, err := ownersOf(ctx, tx, kind, r.ID)
		if err != nil {
			return err
		}
		if err := work(tx, r, u, before[r.ID]); err != nil {
			return err
		}
		after, err := ownersOf(ctx, tx, kind, r.ID)
		owners = after[r.ID]
		if err != nil || slices.Equal(before[r.ID], owners) {
			return err
		}
		return Audit(ctx, tx, r, action, ownerNames(before[r.ID]), ownerNames(owners))
	})
	if err != nil {
		return nil, err
	}
	return owners, nil
}

func ownedForChange(ctx context.Context, tx *catalog.Tx, kind Kind, reference string) (r Resource, err error) {
	if !slices.Contains([]Kind{KindStream, KindFolder, KindTarget, KindConnection, KindPipeline, KindTerm, KindSecret}, kind) {
		return r, fault.At(fault.Invalid("a %s has no owners", kind), "kind")
	}
	r.Kind = kind
	r.ID, err = catalog.Table(kind).Find(ctx, tx, reference)
	if err != nil {
		return r, err
	}
	if err := tx.QueryRow(ctx, "select name from "+string(kind)+" where id = $1", r.ID).Scan(&r.Name); err != nil {
		return r, fault.Wrap(err, "read the resource's name")
	}
	return r, RequireChange(ctx, tx, r)
}

func ownerNames(owners []Owner) map[string][]string {
	names := make([]string, len(owners))
	for i, o := range owners {
		names[i] = o.Name
	}
	return map[string][]string{"owners": names}
}
