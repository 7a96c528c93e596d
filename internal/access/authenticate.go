package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice/sluice/internal/base/database"
	"github.com/sluice/sluice/internal/base/fault"
)

const (
	// The prefixes keep a session from serving as a token, and let secret scanners find tokens.
	tokenPrefix   = "sluice_"
	sessionPrefix = "session_"

	// cacheTime is how long a credential's lookup is cached. A revocation takes that long to reach other servers.
	cacheTime = 500 * time.Millisecond
	// lookupTimeout keeps an unresponsive database from blocking requests, or the next check of watched credentials.
	lookupTimeout = 10 * time.Second
	// useResolution is how stale a token's last use may be. It spares a write for each request.
	useResolution = time.Minute
)

// ErrUnauthenticated means that a credential is missing, unknown, expired or revoked, or that its user is disabled.
var ErrUnauthenticated = errors.New("this needs a valid token; send it as \"Authorization: Bearer TOKEN\"")

// digest is a credential's SHA-256 hash. Only this is stored.
type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

func newSecret(prefix string) (secret string, hash []byte) {
	secret = prefix + strings.ToLower(rand.Text())
	sum := digestOf(secret)
	return secret, sum[:]
}

// Authenticate returns the principal that a token belongs to, which callers must not change.
// The built-in user's token needs no database.
func (s *Service) Authenticate(ctx context.Context, token string) (*Principal, error) {
	if hash := digestOf(token); subtle.ConstantTimeCompare(hash[:], s.adminToken[:]) == 1 {
		return &Principal{UserID: AdminID, Name: AdminID, Levels: everything()}, nil
	}
	return s.authenticate(ctx, token, tokenPrefix)
}

// AuthenticateSession is Authenticate for what SignIn returned.
func (s *Service) AuthenticateSession(ctx context.Context, session string) (*Principal, error) {
	return s.authenticate(ctx, session, sessionPrefix)
}

func (s *Service) authenticate(ctx context.Context, secret, prefix string) (*Principal, error) {
	if !strings.HasPrefix(secret, prefix) {
		return nil, ErrUnauthenticated
	}
	hash := digestOf(secret)
	p, err := s.recent.answer(hash, func() (*Principal, error) {
		// Other requests share this lookup, so it must not be cancelled with this request.
		found, err := s.lookUp(context.WithoutCancel(ctx), [][]byte{hash[:]})
		return found[hash], err
	})
	if err != nil {
		return nil, err
	}
	if p == nil || p.expires != nil && !time.Now().Before(*p.expires) {
		return nil, ErrUnauthenticated
	}
	return p, nil
}

// lookUp returns the principals of the valid credentials among hashes, and records their last use, in one statement.
func (s *Service) lookUp(ctx context.Context, hashes [][]byte) (map[digest]*Principal, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	principals, err := database.Collect(ctx, s.pool, scanPrincipal, `with good as (
			select c.id, c.hash, c.expires_at, u.id as user_id, u.name, `+signedInLately+` as lately
			from credential c join app_user u on u.id = c.user_id
			where c.hash = any($1) and not u.disabled and coalesce(c.expires_at > now(), true)
		), used as (
			update credential set last_used_at = now() where id in (select id from credential
				where id in (select id from good) and coalesce(last_used_at < now() - $2::interval, true) for no key update skip locked)
		)
		select hash, expires_at, user_id, name,
			(select jsonb_agg(levels) from role join user_role on role_id = role.id where user_role.user_id = good.user_id and (lately or not from_provider)),
			not lately and exists (select from user_role where user_role.user_id = good.user_id and from_provider) from good`,
		hashes, useResolution)
	found := map[digest]*Principal{}
	for _, p := range principals {
		found[digest(p.credential)] = p
	}
	return found, fault.Wrap(err, "look up credentials")
}

func scanPrincipal(row pgx.CollectableRow) (*Principal, error) {
	var p Principal
	var grants []Levels
	err := row.Scan(&p.credential, &p.expires, &p.UserID, &p.Name, &grants, &p.rolesLapsed)
	p.Levels = highest(grants...)
	return &p, err
}

// recent caches credential lookups. The whole cache is dropped every cacheTime, which bounds both its age and its size.
type recent struct{ current atomic.Pointer[lookups] }

type lookups struct {
	since   time.Time
	answers sync.Map // From a digest to a func() (*Principal, error).
}

func (r *recent) answer(hash digest, lookUp func() (*Principal, error)) (*Principal, error) {
	for {
		current := r.current.Load()
		if current != nil && time.Since(current.since) < cacheTime {
			once, _ := current.answers.LoadOrStore(hash, sync.OnceValues(lookUp))
			return once.(func() (*Principal, error))()
		}
		r.current.CompareAndSwap(current, &lookups{since: time.Now()})
	}
}

func (r *recent) forget() { r.current.Store(nil) }
