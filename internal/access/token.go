package access

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/catalog"
)

const (
	credentialTable catalog.Table = "credential"
	// maxTokens is how many tokens one user can have.
	maxTokens = 100
)

// Token describes an API token. It does not contain the token's secret.
type Token struct {
	ID         string     `json:"-"`
	Name       string     `json:"name"`
	UserName   string     `json:"user"`
	CreatedAt  time.Time  `json:"-"`
	ExpiresAt  *time.Time `json:"expires_at"`
	LastUsedAt *time.Time `json:"-"`
}

// TokenInput describes a new token.
type TokenInput struct {
	Name string
	// User is an id or name, or "" for the caller.
	User string
	// ExpiresAt is nil for a token that never expires. CreateToken may shorten it.
	ExpiresAt *time.Time
}

func (t *Token) resource() Resource { return Resource{Kind: KindToken, ID: t.ID, Name: t.Name} }

func tokensOf(ctx context.Context, q database.Querier, u *User) ([]*Token, error) {
	tokens, err := database.Collect(ctx, q, pgx.RowToAddrOfStructByPos[Token], `select id, name, $2::text, created_at, expires_at, last_used_at
		from credential where user_id = $1 and name is not null order by name`, u.ID, u.Name)
	return tokens, fault.Wrap(err, "read the tokens")
}

// Tokens returns a user's tokens, by name. user is an id or name, or "" for the caller.
func (s *Service) Tokens(ctx context.Context, user string) ([]*Token, error) {
	u, err := s.subject(ctx, s.pool, user, mayInspect)
	if err != nil {
		return nil, err
	}
	return tokensOf(ctx, s.pool, u)
}

// CreateToken makes a token that acts as its user, and returns the only copy of its secret.
// If callers use a token to make one for themselves, the new token expires no later than the old, and is revoked with it.
func (s *Service) CreateToken(ctx context.Context, in TokenInput) (*Token, string, error) {
	secret, hash := newSecret(tokenPrefix)
	t, err := s.changeTokens(ctx, in.User, func(tx *catalog.Tx, u *User, tokens []*Token) (_ *Token, err error) {
		if err := in.check(u, tokens); err != nil {
			return nil, err
		}
		t := &Token{Name: in.Name, UserName: u.Name, ExpiresAt: in.ExpiresAt}
		madeWith, limit, err := makerOf(ctx, tx, u)
		if err != nil {
			return nil, err
		}
		if limit != nil && (t.ExpiresAt == nil || t.ExpiresAt.After(*limit)) {
			t.ExpiresAt = limit
		}
		t.ID, err = credentialTable.NewID(ctx, tx)
		if err != nil {
			return nil, err
		}
		err = tx.QueryRow(ctx, "insert into credential (id, hash, user_id, name, expires_at, made_with) values ($1, $2, $3, $4, $5, $6) returning created_at",
			t.ID, hash, u.ID, t.Name, t.ExpiresAt, madeWith).Scan(&t.CreatedAt)
		if err != nil {
			return nil, fault.Wrap(err, "create the token")
		}
		return t, Audit(ctx, tx, t.resource(), "create", nil, t)
	})
	if err != nil {
		return nil, "", err
	}
	return t, secret, nil
}

// makerOf returns the id and the expiry of the caller's token, if a new token for u must depend on it. It returns nils if the
// caller is another user, or uses a session or the built-in token.
func makerOf(ctx context.Context, tx *catalog.Tx, u *User) (id *string, expiresAt *time.Time, err error) {
	caller := From(ctx)
	if caller.credential == nil {
		return nil, nil, nil
	}
	var isToken bool
	err = tx.QueryRow(ctx, "select id, expires_at, name is not null from credential where hash = $1", caller.credential).Scan(&id, &expiresAt, &isToken)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, fault.Forbidden("your token or session has ended")
	}
	if err != nil || !isToken || u.ID != caller.UserID {
		return nil, nil, fault.Wrap(err, "read the caller's token")
	}
	return id, expiresAt, nil
}

func (in TokenInput) check(u *User, tokens []*Token) error {
	switch {
	case !isName(in.Name):
		return fault.At(fault.Invalid("a token's name has 1 to %d characters, no control character and no space at either end", catalog.MaxName), "name")
	case in.ExpiresAt != nil && !in.ExpiresAt.After(time.Now()):
		return fault.At(fault.Invalid("this time has passed"), "expires_at")
	case len(tokens) >= maxTokens:
		return fault.Limit("a user has at most %d tokens; revoke one first", maxTokens)
	}
	for _, t := range tokens {
		if t.Name == in.Name {
			return fault.At(fault.Conflict("user %q has a token named %q already", u.Name, t.Name), "name")
		}
	}
	return nil
}

func isName(text string) bool {
	return text != "" && text == strings.TrimSpace(text) && utf8.ValidString(text) &&
		utf8.RuneCountInString(text) <= catalog.MaxName && !strings.ContainsFunc(text, unicode.IsControl)
}

// RevokeToken deletes the token with an id or name among a user's, and those that depend on it, and returns it. user is "" for the caller.
func (s *Service) RevokeToken(ctx context.Context, user, reference string) (*Token, error) {
	return s.changeTokens(ctx, user, func(tx *catalog.Tx, u *User, tokens []*Token) (*Token, error) {
		var found *Token
		var names []string
		for _, t := range tokens {
			names = append(names, t.Name)
			if t.ID == reference || t.Name == reference && found == nil {
				found = t
			}
		}
		if found == nil {
			return nil, fault.NotFound("user %q has no token %s%s", u.Name, fault.Quote(reference), fault.Suggest(reference, names))
		}
		if _, err := tx.Exec(ctx, "delete from credential where id = $1", found.ID); err != nil {
			return nil, fault.Wrap(err, "revoke the token")
		}
		return found, auditRevoked(ctx, tx, u, tokens)
	})
}

// auditRevoked records the revocation of each token that the user had before and has no longer.
func auditRevoked(ctx context.Context, tx *catalog.Tx, u *User, before []*Token) error {
	left, err := tokensOf(ctx, tx, u)
	if err != nil {
		return err
	}
	for _, t := range before {
		if slices.ContainsFunc(left, func(other *Token) bool { return other.ID == t.ID }) {
			continue
		}
		if err := Audit(ctx, tx, t.resource(), "revoke", t, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) changeTokens(ctx context.Context, user string, work func(*catalog.Tx, *User, []*Token) (*Token, error)) (*Token, error) {
	u, err := s.subject(ctx, s.pool, user, mayGrant)
	if err != nil {
		return nil, err
	}
	return change(ctx, s, func(tx *catalog.Tx) (*Token, error) {
		tokens, err := tokensOf(ctx, tx, u)
		if err != nil {
			return nil, err
		}
		return work(tx, u, tokens)
	})
}
