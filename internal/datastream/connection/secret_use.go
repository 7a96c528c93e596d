package connection

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
	"github.com/sluice/sluice/internal/connector/target"
)

// Whoever chooses where a named secret is sent could learn it. So it goes only to addresses that it has gone to before.
// The user who has just given its value may add addresses, in one change.

func (c *Connection) address() string { return target.Address(c.Connector.Spec, c.settings.Given) }

// giveValue stores a secret with a value that the caller has given, which may be the stored one.
func (s *Service) giveValue(ctx context.Context, tx *catalog.Tx, secret *Secret, text, stored string) error {
	if err := s.requireSameLocations(ctx, tx, secret.ID, text); err != nil {
		return err
	}
	if err := s.storeSecret(ctx, tx, secret, text); err != nil {
		return err
	}
	// A new value has been allowed nowhere yet but at the secret's present users.
	_, err := tx.Exec(ctx, "update secret set given_by = $2, sent_to = case when $3 then '{}' else sent_to end where id = $1",
		secret.ID, access.From(ctx).UserID, text != stored)
	return fault.Wrap(err, "store who has given a secret")
}

// checkSecretUse refuses the named secrets that may not go to the connection's address, and returns those for which it is new.
func (s *Service) checkSecretUse(ctx context.Context, q database.Querier, c *Connection) (newIDs []string, err error) {
	address := c.address()
	if address == "" {
		return nil, nil
	}
	var faults []error
	for _, setting := range slices.Sorted(maps.Keys(c.settings.Secrets)) {
		id := c.settings.Secrets[setting]
		var name string
		var sentBefore, givenByCaller bool
		err := q.QueryRow(ctx, "select name, $2 = any(sent_to), given_by is not distinct from $3 from secret where id = $1",
			id, address, access.From(ctx).UserID).Scan(&name, &sentBefore, &givenByCaller)
		if err != nil {
			return nil, fault.Wrap(err, "read where a secret has been sent")
		}
		users, err := s.usersOf(ctx, q, id)
		switch {
		case err != nil:
			return nil, err
		case sentBefore || slices.ContainsFunc(users, func(user *Connection) bool { return user.address() == address }):
		case givenByCaller:
			newIDs = append(newIDs, id)
		default:
			faults = append(faults, fault.At(fault.Invalid(
				"secret %q is not sent to a new address or with other TLS settings until its value is given again; set the secret again first", name),
				"properties", setting))
		}
	}
	return newIDs, errors.Join(faults...)
}

// useSecrets is checkSecretUse for a connection that is being saved.
func (s *Service) useSecrets(ctx context.Context, tx *catalog.Tx, c *Connection) error {
	newIDs, err := s.checkSecretUse(ctx, tx, c)
	if err != nil || newIDs == nil {
		return err
	}
	address := c.address()
	// This waits for the end of the change, in which other connections may take the secret to other addresses.
	tx.BeforeCommit(func(ctx context.Context) error {
		_, err := tx.Exec(ctx, "update secret set given_by = null, sent_to = array_append(sent_to, $2) where id = any($1)", newIDs, address)
		return fault.Wrap(err, "store where a secret is sent")
	})
	return nil
}

// requireSameLocations refuses a new value that would move a sink, as an Azure connection string can.
// A move is an edit of the connection, which checks the caller's rights and loads the new place.
func (s *Service) requireSameLocations(ctx context.Context, q database.Querier, secretID, text string) error {
	users, err := s.usersOf(ctx, q, secretID)
	if err != nil {
		return err
	}
	for _, c := range users {
		if c.Connector.Type != Sink {
			continue
		}
		settings, err := s.resolve(ctx, q, c)
		if err != nil {
			return err
		}
		before, _ := c.Connector.sink.Locate(settings) // Settings that cannot be used have no location.
		for setting, id := range c.settings.Secrets {
			if id == secretID {
				settings[setting] = text
			}
		}
		if after, _ := c.Connector.sink.Locate(settings); after != before {
			return fault.At(fault.Conflict("with this value connection %q would not write where it does now; "+
				"to move it, save the value as another secret and edit the connection", c.Name), "value")
		}
	}
	return nil
}
