package access

import (
	"context"
	"errors"
	"net/mail"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/catalog"
)

// UserTable holds the users.
const UserTable catalog.Table = "app_user"

// maxEmailBytes is the limit of SMTP.
const maxEmailBytes = 254

// User is a person or a program that calls.
type User struct {
	ID, Name string
	// Email is "" if there is none.
	Email    string
	Disabled bool
	// Linked is true once a sign-in has been matched to the user.
	Linked    bool
	CreatedAt time.Time
	// Roles were given by an administrator, and ProviderRoles by the last sign-in, if that is recent. Both are sorted by name.
	Roles, ProviderRoles []*Role
}

// UserInput is what an administrator sets of a user.
type UserInput struct {
	Name     string `json:"name"`
	Email    string `json:"email"`
	Disabled bool   `json:"disabled"`
	// Roles are ids or names.
	Roles []string `json:"roles"`
	// Unlink forgets the sign-in, so that the next one is matched by e-mail again.
	Unlink bool `json:"-"`
}

// Levels returns the highest level of each claim among the user's roles.
func (u *User) Levels() Levels {
	var grants []Levels
	for _, r := range slices.Concat(u.Roles, u.ProviderRoles) {
		grants = append(grants, r.Levels)
	}
	return highest(grants...)
}

func (u *User) input() UserInput {
	return UserInput{Name: u.Name, Email: u.Email, Disabled: u.Disabled, Roles: roleNames(u.Roles)}
}

func roleNames(roles []*Role) []string {
	names := make([]string, len(roles))
	for i, r := range roles {
		names[i] = r.Name
	}
	return names
}

// audited is what the audit log shows of a user, who may be nil.
func (u *User) audited() any {
	if u == nil {
		return nil
	}
	return struct {
		UserInput
		Linked        bool     `json:"linked"`
		ProviderRoles []string `json:"provider_roles"`
	}{u.input(), u.Linked, roleNames(u.ProviderRoles)}
}

// aboutUser makes the faults of UserTable say "user".
func aboutUser(err error) error {
	for _, e := range fault.List(err) {
		e.Message = strings.Replace(e.Message, string(UserTable), "user", 1)
	}
	return err
}

func queryUsers(ctx context.Context, q database.Querier, condition string, args ...any) ([]*User, error) {
	const roles = "(select jsonb_agg(r order by r.name) from role r join user_role on role_id = r.id where user_id = u.id and "
	users, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[User], "select id, name, coalesce(email, ''), disabled, subject is not null, created_at, "+
		roles+"not from_provider), "+roles+"from_provider and "+signedInLately+") from app_user u where "+condition, args...)
	return users, fault.Wrap(err, "read the users")
}

func lookupUser(ctx context.Context, q database.Querier, reference string) (*User, error) {
	u, err := catalog.Lookup(ctx, q, UserTable, queryUsers, reference)
	return u, aboutUser(err)
}

// Me returns the caller.
func (s *Service) Me(ctx context.Context) (*User, error) {
	return s.subject(ctx, s.pool, "", mayInspect)
}

// subject returns the user that a call is about. "" means the caller. For any other user, the check may must pass.
func (s *Service) subject(ctx context.Context, q database.Querier, reference string, may func(context.Context) error) (*User, error) {
	caller := From(ctx)
	if caller.UserID == "" {
		return nil, fault.Forbidden("this needs a user's token or session")
	}
	if reference == "" || reference == caller.UserID || reference == caller.Name {
		return lookupUser(ctx, q, caller.UserID)
	}
	if err := may(ctx); err != nil {
		return nil, err
	}
	u, err := lookupUser(ctx, q, reference)
	return u, fault.At(err, "user")
}

// User returns the user with an id or name.
func (s *Service) User(ctx context.Context, reference string) (*User, error) {
	if err := mayInspect(ctx); err != nil {
		return nil, err
	}
	return lookupUser(ctx, s.pool, reference)
}

// Users returns a page of users, by name.
func (s *Service) Users(ctx context.Context, request page.Request) (page.Page[*User], error) {
	var after string
	if err := mayInspect(ctx); err != nil {
		return page.Page[*User]{}, err
	}
	if err := request.Read(&after); err != nil {
		return page.Page[*User]{}, err
	}
	users, err := queryUsers(ctx, s.pool, "name > $1 order by name limit $2", after, request.First+1)
	return page.Of(request, users, func(u *User) any { return u.Name }), err
}

// CreateUser saves a new user, who can call once they have a token or sign in with their e-mail address.
func (s *Service) CreateUser(ctx context.Context, in UserInput) (*User, error) {
	return grant(ctx, s, func(tx *catalog.Tx) (*User, error) {
		id, err := UserTable.NewID(ctx, tx)
		if err != nil {
			return nil, err
		}
		if err := saveUser(ctx, tx, id, in); err != nil {
			return nil, err
		}
		return auditUser(ctx, tx, id, nil)
	})
}

// UpdateUser saves what edit makes of a user.
func (s *Service) UpdateUser(ctx context.Context, reference string, edit func(*UserInput)) (*User, error) {
	return grant(ctx, s, func(tx *catalog.Tx) (*User, error) {
		old, err := lookupUser(ctx, tx, reference)
		if err != nil {
			return nil, err
		}
		if old.ID == AdminID {
			return nil, fault.Conflict("the user %q is built in and cannot be changed, so that there is always a way in", AdminID)
		}
		in := old.input()
		for i, r := range old.Roles {
			in.Roles[i] = r.ID // A role's name may be another's id.
		}
		edit(&in)
		if err := saveUser(ctx, tx, old.ID, in); err != nil {
			return nil, err
		}
		return auditUser(ctx, tx, old.ID, old)
	})
}

// auditUser records how a user differs from old, which is nil for a new one, and returns the user.
func auditUser(ctx context.Context, tx *catalog.Tx, id string, old *User) (*User, error) {
	u, err := lookupUser(ctx, tx, id)
	if err != nil || reflect.DeepEqual(old.audited(), u.audited()) {
		return u, err
	}
	action := "update"
	if old == nil {
		action = "create"
	}
	return u, Audit(ctx, tx, Resource{Kind: KindUser, ID: u.ID, Name: u.Name}, action, old.audited(), u.audited())
}

func saveUser(ctx context.Context, tx *catalog.Tx, id string, in UserInput) error {
	problems := []error{aboutUser(UserTable.CheckName(ctx, tx, in.Name, id)), fault.At(checkEmail(ctx, tx, in.Email, id), "email")}
	roleIDs := make([]string, len(in.Roles))
	for i, reference := range in.Roles {
		var err error
		roleIDs[i], err = roleTable.Find(ctx, tx, reference)
		if err != nil {
			problems = append(problems, fault.At(err, "roles", i))
			break
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`insert into app_user (id, name, email, disabled) values ($1, $2, nullif($3, ''), $4)
		on conflict (id) do update set name = $2, email = nullif($3, ''), disabled = $4`, id, in.Name, in.Email, in.Disabled)
	queueRoles(&batch, id, roleIDs, false)
	if in.Unlink {
		batch.Queue("update app_user set issuer = null, subject = null where id = $1", id)
		queueRoles(&batch, id, nil, true)
	}
	if in.Unlink || in.Disabled {
		batch.Queue("delete from credential where user_id = $1 and name is null", id)
	}
	return fault.Wrap(tx.SendBatch(ctx, &batch).Close(), "save the user")
}

// queueRoles replaces the roles that a user has from one source.
func queueRoles(batch *pgx.Batch, userID string, roleIDs []string, fromProvider bool) {
	batch.Queue("delete from user_role where user_id = $1 and from_provider = $2", userID, fromProvider)
	batch.Queue("insert into user_role select $1, id, $2 from role where id = any($3)", userID, fromProvider, roleIDs)
}

func checkEmail(ctx context.Context, tx *catalog.Tx, email, ownID string) error {
	if email == "" {
		return nil
	}
	if !isEmail(email) {
		return fault.Invalid("%s is not an e-mail address", fault.Quote(email))
	}
	others, err := queryUsers(ctx, tx, "lower(email) = lower($1) and id <> $2", email, ownID)
	if len(others) > 0 {
		return fault.Conflict("user %q has this e-mail address already", others[0].Name)
	}
	return err
}

func isEmail(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && address.Address == text && len(text) <= maxEmailBytes && value.CheckText(text) == nil
}
