package access

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/database"
	"github.com/sluice/sluice/internal/fault"
)

// Kind is a kind of thing that is audited. Streams, folders and targets also have owners.
type Kind string

// The kinds.
const (
	KindStream     Kind = "stream"
	KindFolder     Kind = "folder"
	KindTarget     Kind = "target"
	KindVocabulary Kind = "vocabulary"
	KindFeature    Kind = "feature"
)

// Resource is one thing of some kind.
type Resource struct {
	Kind     Kind
	ID, Name string
}

func (r Resource) claim() Claim {
	if r.Kind == KindTarget {
		return Targets
	}
	return Streams
}

// RequireChange refuses a caller who is neither accountable nor a consulted owner of r.
func RequireChange(ctx context.Context, q database.Querier, r Resource) error {
	if err := Require(ctx, r.claim(), Consulted); err != nil || From(ctx).Levels[r.claim()] == Accountable {
		return err
	}
	var owns bool
	err := q.QueryRow(ctx, "select exists (select from owner where kind = $1 and resource_id = $2 and user_id = $3)",
		r.Kind, r.ID, From(ctx).UserID).Scan(&owns)
	if err == nil && !owns {
		return fault.Forbidden("only its owners, and those accountable for %s, can change %s %q", claimTitles[r.claim()], r.Kind, r.Name)
	}
	return err
}

// Created audits the making of r and makes the caller its first owner.
func Created(ctx context.Context, tx pgx.Tx, r Resource, definition any) error {
	if user := From(ctx).UserID; user != "" {
		if _, err := tx.Exec(ctx, "insert into owner (kind, resource_id, user_id) values ($1, $2, $3)", r.Kind, r.ID, user); err != nil {
			return err
		}
	}
	return Audit(ctx, tx, r, "create", nil, definition)
}

// Deleted audits the deletion of r and forgets its owners.
func Deleted(ctx context.Context, tx pgx.Tx, r Resource, definition any) error {
	if _, err := tx.Exec(ctx, "delete from owner where kind = $1 and resource_id = $2", r.Kind, r.ID); err != nil {
		return err
	}
	return Audit(ctx, tx, r, "delete", definition, nil)
}

// Audit records a change by the caller. before and after are nil, or are stored as JSON objects and hold no secret.
func Audit(ctx context.Context, tx pgx.Tx, r Resource, action string, before, after any) error {
	caller := From(ctx)
	_, err := tx.Exec(ctx, `insert into audit (user_id, user_name, kind, resource_id, resource_name, action, before, after)
		values (nullif($1, ''), $2, $3, $4, $5, $6, $7, $8)`, caller.UserID, caller.Name, r.Kind, r.ID, r.Name, action, before, after)
	return err
}
