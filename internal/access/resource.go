package access

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

// Kind is a kind of thing that is audited. Those up to KindSecret also have owners.
type Kind string

// The kinds.
const (
	KindStream     Kind = "stream"
	KindFolder     Kind = "folder"
	KindTarget     Kind = "target"
	KindConnection Kind = "connection"
	KindPipeline   Kind = "pipeline"
	KindTerm       Kind = "term"
	KindSecret     Kind = "secret"
	KindVocabulary Kind = "vocabulary"
	KindRecord     Kind = "record"
	KindFeature    Kind = "feature"
	KindUser       Kind = "user"
	KindRole       Kind = "role"
	KindToken      Kind = "token"
	KindSecretKey  Kind = "secret_key"
)

// Resource is one thing of some kind.
type Resource struct {
	Kind     Kind
	ID, Name string
}

// claim returns the claim that covers things of the kind.
func (k Kind) claim() Claim {
	switch k {
	case KindTarget, KindSecret:
		return Targets
	case KindVocabulary, KindRecord:
		return Records
	case KindFeature, KindUser, KindRole, KindToken, KindSecretKey:
		return Administration
	default:
		return Streams
	}
}

// RequireChange refuses a caller who is neither accountable nor a consulted owner of r.
func RequireChange(ctx context.Context, q database.Querier, r Resource) error {
	return RequireChangeAmong(ctx, r, func() ([]Owner, error) {
		owners, err := ownersOf(ctx, q, r.Kind, r.ID)
		return owners[r.ID], err
	})
}

// RequireChangeAmong is like RequireChange, but gets r's owners from a function. It calls that only if ownership matters.
func RequireChangeAmong(ctx context.Context, r Resource, owners func() ([]Owner, error)) error {
	caller, claim := From(ctx), r.Kind.claim()
	if err := Require(ctx, claim, Consulted); err != nil || caller.Levels[claim] == Accountable {
		return err
	}
	all, err := owners()
	if err == nil && !slices.ContainsFunc(all, func(o Owner) bool { return o.ID == caller.UserID }) {
		return fault.Forbidden("only its owners, and those accountable for %s, can change %s %q", claimTitles[claim], r.Kind, r.Name)
	}
	return err
}

// Created audits the making of r and makes the caller its first owner.
func Created(ctx context.Context, tx pgx.Tx, r Resource, definition any) error {
	if user := From(ctx).UserID; user != "" {
		if _, err := tx.Exec(ctx, "insert into owner (kind, resource_id, user_id) values ($1, $2, $3)", r.Kind, r.ID, user); err != nil {
			return fault.Wrap(err, "add the first owner")
		}
	}
	return Audit(ctx, tx, r, "create", nil, definition)
}

// Deleted audits the deletion of r and forgets its owners.
func Deleted(ctx context.Context, tx pgx.Tx, r Resource, definition any) error {
	if _, err := tx.Exec(ctx, "delete from owner where kind = $1 and resource_id = $2", r.Kind, r.ID); err != nil {
		return fault.Wrap(err, "remove the owners")
	}
	return Audit(ctx, tx, r, "delete", definition, nil)
}

// Audit records a change by the caller. before and after are nil, or are stored as JSON objects and hold no secret.
func Audit(ctx context.Context, tx pgx.Tx, r Resource, action string, before, after any) error {
	caller := From(ctx)
	_, err := tx.Exec(ctx, `insert into audit (user_id, user_name, kind, resource_id, resource_name, action, before, after)
		values (nullif($1, ''), $2, $3, $4, $5, $6, $7, $8)`, caller.UserID, caller.Name, r.Kind, r.ID, r.Name, action, before, after)
	return fault.Wrap(err, "write the audit log")
}
