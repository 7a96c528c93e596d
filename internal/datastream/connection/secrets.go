package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/target"
)

const secretTable = catalog.Table(access.KindSecret)

// Secret is a value that connections refer to by name.
type Secret struct {
	ID          string `json:"-"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Resource names the secret for access checks.
func (secret *Secret) Resource() access.Resource {
	return access.Resource{Kind: access.KindSecret, ID: secret.ID, Name: secret.Name}
}

// SecretInput is a secret to save. With a nil Value an existing one keeps its own.
type SecretInput struct {
	Name, Description string
	Value             *string
}

// Secrets returns the secrets, by name.
func (s *Service) Secrets(ctx context.Context) ([]*Secret, error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return nil, err
	}
	found, err := database.Collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[Secret], "select id, name, description from secret order by name")
	return found, fault.Wrap(err, "list the secrets")
}

func (s *Service) openSecret(ctx context.Context, q database.Querier, id string) (*Secret, string, error) {
	secret := Secret{ID: id}
	var sealed []byte
	if err := q.QueryRow(ctx, "select name, description, value from secret where id = $1", id).Scan(&secret.Name, &secret.Description, &sealed); err != nil {
		return nil, "", fmt.Errorf("read secret %s: %w", id, err)
	}
	opened, err := s.box.Open(sealed)
	return &secret, string(opened), err
}

// PutSecret creates or updates the secret with the input's name.
func (s *Service) PutSecret(ctx context.Context, in SecretInput) (*Secret, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Secret, error) {
		secret, _, err := s.ApplySecret(ctx, tx, in)
		return secret, err
	})
}

// ApplySecret is PutSecret as part of a larger change.
func (s *Service) ApplySecret(ctx context.Context, tx *catalog.Tx, in SecretInput) (*Secret, catalog.Outcome, error) {
	if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
		return nil, "", err
	}
	id, err := secretTable.Named(ctx, tx, in.Name)
	if err := errors.Join(err, secretTable.CheckName(ctx, tx, in.Name, id), catalog.CheckDescription(in.Description)); err != nil {
		return nil, "", err
	}
	var old *Secret
	var stored string
	if id == "" {
		id, err = secretTable.NewID(ctx, tx)
	} else {
		old, stored, err = s.openSecret(ctx, tx, id)
	}
	if err == nil && old != nil {
		err = access.RequireChange(ctx, tx, old.Resource())
	}
	if err != nil {
		return nil, "", err
	}
	secret, text := &Secret{ID: id, Name: in.Name, Description: in.Description}, *cmp.Or(in.Value, &stored)
	if text == "" || target.CheckProperties(map[string]string{"": text}) != nil {
		return nil, "", fault.At(fault.Invalid("a secret needs a value, which is text of no more than a setting's length"), "value")
	}
	if in.Value != nil {
		if err := s.giveValue(ctx, tx, secret, text, stored); err != nil {
			return nil, "", err
		}
	} else if _, err := tx.Exec(ctx, "update secret set description = $2 where id = $1", id, secret.Description); err != nil {
		return nil, "", fault.Wrap(err, "store a secret's description")
	}
	if old == nil {
		return secret, catalog.Created, access.Created(ctx, tx, secret.Resource(), secret)
	}
	if *old == *secret && stored == text {
		return secret, catalog.Unchanged, nil
	}
	users, err := s.usersOf(ctx, tx, id)
	for _, c := range users {
		_, failure := tx.Exec(ctx, "update connection set version = version + 1 where id = $1", c.ID)
		err = errors.Join(err, fault.Wrap(failure, "raise a connection's version"), s.controls.Reconsider(ctx, tx, c.ID))
	}
	return secret, catalog.Updated, errors.Join(err, access.Audit(ctx, tx, secret.Resource(), "update", old, secret))
}

func (s *Service) storeSecret(ctx context.Context, tx *catalog.Tx, secret *Secret, text string) error {
	sealed, err := tx.Seal(ctx, s.box, []byte(text))
	if err == nil {
		_, err = tx.Exec(ctx, "insert into secret values ($1, $2, $3, $4) on conflict (id) do update set (description, value) = ($3, $4)",
			secret.ID, secret.Name, secret.Description, sealed)
	}
	return fault.Wrap(err, "store a secret")
}

func (s *Service) usersOf(ctx context.Context, q database.Querier, secretID string) ([]*Connection, error) {
	all, err := s.query(ctx, q, "true order by name")
	return slices.DeleteFunc(all, func(c *Connection) bool {
		return !slices.Contains(slices.Collect(maps.Values(c.settings.Secrets)), secretID)
	}), err
}

// DeleteSecret deletes a secret that no connection refers to, and returns it.
func (s *Service) DeleteSecret(ctx context.Context, reference string) (*Secret, error) {
	return catalog.Make(ctx, s.catalog, func(tx *catalog.Tx) (*Secret, error) {
		if err := access.Require(ctx, access.Targets, access.Consulted); err != nil {
			return nil, err
		}
		id, err := secretTable.Find(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		secret, _, err := s.openSecret(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		users, err := s.usersOf(ctx, tx, id)
		if err := errors.Join(err, access.RequireChange(ctx, tx, secret.Resource())); err != nil {
			return nil, err
		}
		if len(users) > 0 {
			return nil, fault.Conflict("secret %q cannot be deleted while connection %q refers to it", secret.Name, users[0].Name)
		}
		_, err = tx.Exec(ctx, "delete from secret where id = $1", id)
		return secret, errors.Join(fault.Wrap(err, "delete a secret"), access.Deleted(ctx, tx, secret.Resource(), secret))
	})
}

// refer finds the secrets that the given settings name. A stored literal value stays
// literal, even if a secret with that text as its name has been created since.
func (s *Service) refer(ctx context.Context, q database.Querier, spec connector.Spec, given connector.Settings, stored settings) (settings, error) {
	next := settings{Given: given, Secrets: map[string]string{}}
	for _, setting := range spec.Settings {
		text := given[setting.Name]
		if !setting.Secret || text == "" || text == stored.Given[setting.Name] && stored.Secrets[setting.Name] == "" {
			continue
		}
		named, err := database.Collect(ctx, q, pgx.RowToStructByPos[Secret], "select id, name, description from secret where id = "+secretTable.Reference("$1"), text)
		if err != nil {
			return next, fault.Wrap(err, "look up a secret")
		}
		for _, secret := range named {
			next.Secrets[setting.Name] = secret.ID
			// Changed settings need the right to change the secret, as whoever chooses where it is sent could learn it.
			if err := access.RequireChange(ctx, q, secret.Resource()); err != nil && !maps.Equal(given, stored.Given) {
				return next, fault.About(err, "using secret %q", secret.Name)
			}
		}
	}
	return next, nil
}

// reveal returns settings with the values of the secrets that they name.
func (s *Service) reveal(ctx context.Context, q database.Querier, stored settings) (revealed connector.Settings, err error) {
	revealed = maps.Clone(stored.Given)
	for name, id := range stored.Secrets {
		_, revealed[name], err = s.openSecret(ctx, q, id)
		if err != nil {
			return nil, err
		}
	}
	return revealed, nil
}

// Reseal seals every secret and every connection's settings again, in the change that has replaced the sealing key.
func (s *Service) Reseal(ctx context.Context, tx *catalog.Tx) error {
	ids, err := database.Collect(ctx, tx, pgx.RowTo[string], "select id from secret")
	for _, id := range ids {
		secret, text, err := s.openSecret(ctx, tx, id)
		if err == nil {
			err = s.storeSecret(ctx, tx, secret, text)
		}
		if err != nil {
			return err
		}
	}
	all, failure := s.query(ctx, tx, "true")
	for _, c := range all {
		sealed, err := tx.Seal(ctx, s.box, catalog.JSON(c.settings))
		if err == nil {
			_, err = tx.Exec(ctx, "update connection set settings = $2 where id = $1", c.ID, sealed)
		}
		if err != nil {
			return fault.Wrap(err, "reseal a connection's settings")
		}
	}
	return errors.Join(fault.Wrap(err, "list the secrets"), failure)
}
