package access

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

// SessionTime is how long a sign-in lasts.
const SessionTime = 12 * time.Hour

// providerRoleDays is how long roles from the identity provider last after a sign-in. The provider does not tell Sluice when it
// removes someone, so their roles have to expire.
const providerRoleDays = 30

// signedInLately is the SQL for "the roles that user u has from the provider still count".
var signedInLately = fmt.Sprintf("coalesce(u.signed_in_at > now() - interval '%d days', false)", providerRoleDays)

// Identity is what an OpenID Connect provider vouches for.
type Identity struct {
	Issuer, Subject string
	// Name is what to call a new user. It may be "".
	Name string
	// Email is "" unless the provider has verified it.
	Email string
	// Roles are the ids or names of the roles that the provider's claims give the person.
	Roles []string
}

// SignIn finds or makes the user of an identity and returns the secret of a new session.
func (s *Service) SignIn(ctx context.Context, identity Identity) (string, error) {
	ctx = AsSluice(ctx)
	if !isEmail(identity.Email) {
		identity.Email = ""
	}
	session, hash := newSecret(sessionPrefix)
	_, err := change(ctx, s, func(tx *catalog.Tx) (*User, error) {
		u, err := s.link(ctx, tx, identity)
		if err != nil {
			return nil, err
		}
		if u.Disabled {
			return nil, fault.Forbidden("the user %q is disabled; ask an administrator", u.Name)
		}
		_, err = tx.Exec(ctx, `with ended as (delete from credential where name is null and expires_at < now())
			insert into credential (id, hash, user_id, expires_at) values ($1, $2, $3, now() + $4::interval)`, rand.Text(), hash, u.ID, SessionTime)
		return u, fault.Wrap(err, "create the session")
	})
	if err != nil {
		return "", err
	}
	return session, nil
}

// link ties an identity to its user, whose roles from the provider it replaces.
func (s *Service) link(ctx context.Context, tx *catalog.Tx, identity Identity) (*User, error) {
	roleIDs, err := s.knownRoles(ctx, tx, identity.Roles)
	if err != nil {
		return nil, err
	}
	old, err := match(ctx, tx, identity)
	var id string
	switch {
	case err != nil:
	case old != nil:
		id = old.ID
	case len(roleIDs) == 0 && identity.Email == "":
		err = fault.Forbidden("you have no role in Sluice, and the provider did not say that your e-mail address is verified; " +
			"ask an administrator (Microsoft Entra ID says so only with the optional claim xms_edov)")
	case len(roleIDs) == 0:
		err = fault.Forbidden("you have no role in Sluice; ask an administrator to add a user with your e-mail address")
	default:
		id, err = enrol(ctx, tx, identity)
	}
	if err != nil {
		return nil, err
	}
	var batch pgx.Batch
	batch.Queue("update app_user set issuer = $2, subject = $3, signed_in_at = now() where id = $1", id, identity.Issuer, identity.Subject)
	queueRoles(&batch, id, roleIDs, true)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fault.Wrap(err, "link the user to the sign-in")
	}
	return auditUser(ctx, tx, id, old)
}

func (s *Service) knownRoles(ctx context.Context, tx *catalog.Tx, references []string) (ids []string, err error) {
	for _, reference := range references {
		id, err := roleTable.Find(ctx, tx, reference)
		switch {
		case fault.Has(err, fault.CodeNotFound):
			s.log.Warn("the sign-in settings name a role that does not exist", "error", err)
		case err != nil:
			return nil, err
		default:
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// match returns the user who has signed in with this identity before, or else the unlinked user with its e-mail address, or nil.
func match(ctx context.Context, tx *catalog.Tx, identity Identity) (*User, error) {
	users, err := queryUsers(ctx, tx, "(issuer, subject) = ($1, $2)", identity.Issuer, identity.Subject)
	if len(users) > 0 {
		return users[0], nil
	}
	if err != nil {
		return nil, err
	}
	// Ignore case for ASCII letters only. Unicode folds some other characters to ASCII ones, which would match another person's
	// address.
	users, err = queryUsers(ctx, tx, `lower(email collate "C") = lower($1 collate "C")`, identity.Email)
	if len(users) == 0 {
		return nil, err
	}
	if users[0].Linked {
		return nil, fault.Forbidden("the user with your e-mail address signs in with another account; an administrator can unlink it")
	}
	return users[0], nil
}

// enrol makes the user of an identity, under a name that is free.
func enrol(ctx context.Context, tx *catalog.Tx, identity Identity) (string, error) {
	id, err := UserTable.NewID(ctx, tx)
	if err != nil {
		return "", err
	}
	in := UserInput{Name: "user-" + id, Email: identity.Email}
	for _, name := range []string{strings.TrimSpace(identity.Name), identity.Email} {
		if !isName(name) || strings.EqualFold(name, ownName) {
			continue
		}
		var free bool
		if err := tx.QueryRow(ctx, "select "+UserTable.Reference("$1")+" is null", name).Scan(&free); err != nil {
			return "", fault.Wrap(err, "check the user's name")
		}
		if free {
			in.Name = name
			break
		}
	}
	return id, saveUser(ctx, tx, id, in)
}

// SignOut ends a session. One that has ended already is no error.
func (s *Service) SignOut(ctx context.Context, session string) error {
	defer s.recent.forget()
	hash := digestOf(session)
	_, err := s.pool.Exec(ctx, "delete from credential where hash = $1 and name is null", hash[:])
	return fault.Wrap(err, "end the session")
}
