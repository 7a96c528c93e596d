package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/access"
)

var errCrossSite = errors.New("a page of another origin cannot use your sign-in; it needs a token")

// authenticated lets a request through with its principal, and refuses one that has none.
func (s *services) authenticated(next http.Handler) http.Handler {
	return s.guard(next, func(*http.Request) bool { return false })
}

// authenticatedOrUpgrading is authenticated, but lets a WebSocket upgrade without
// a token through with no principal: browsers can send one only in the first message.
// next must serve such a request nothing before it has authenticated it.
func (s *services) authenticatedOrUpgrading(next http.Handler) http.Handler {
	return s.guard(next, func(r *http.Request) bool { return graph.IsWebSocket(r) && r.Header.Get("Authorization") == "" })
}

func (s *services) guard(next http.Handler, mayWait func(*http.Request) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		principal, err := s.identify(r)
		switch {
		case err == nil:
			w.Header().Set("Cache-Control", "no-store") // Shared caches spare requests with a token, but not those with a cookie.
			next.ServeHTTP(w, r.WithContext(access.With(r.Context(), principal)))
		case mayWait(r):
			next.ServeHTTP(w, r)
		default:
			s.refuseCaller(w, err)
		}
	})
}

// refuseCaller answers a request for which identify has failed.
func (s *services) refuseCaller(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, errCrossSite):
		refuse(w, http.StatusForbidden, "FORBIDDEN", err.Error())
	case errors.Is(err, access.ErrUnauthenticated):
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, "UNAUTHENTICATED", err.Error())
	default:
		s.config.Log.Error("checking a credential failed", "error", err)
		refuse(w, http.StatusServiceUnavailable, "INTERNAL", "the credential cannot be checked now; try again")
	}
}

func bearerToken(r *http.Request) (token string, given bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

// identify goes by the Authorization header if there is one, and else by the session cookie.
func (s *services) identify(r *http.Request) (*access.Principal, error) {
	if r.Header.Get("Authorization") != "" {
		token, given := bearerToken(r)
		if !given {
			return nil, access.ErrUnauthenticated
		}
		return s.Access.Authenticate(r.Context(), token)
	}
	session := s.site.read(r, sessionCookie)
	if session == "" {
		return nil, access.ErrUnauthenticated
	}
	if !s.site.mayUseCookies(r) {
		return nil, errCrossSite
	}
	return s.Access.AuthenticateSession(r.Context(), session)
}
