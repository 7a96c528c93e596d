package server

import (
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/access/openid"
	"github.com/sluice/sluice/internal/base/fault"
)

const (
	signInPath   = "/signin"
	startPath    = signInPath + "/start"
	callbackPath = signInPath + "/callback"
	// attemptTime is how long a person has at the provider.
	attemptTime = 10 * time.Minute
)

//go:embed signin.html
var signInSource string

var signInPage = template.Must(template.New("signin").Parse(signInSource))

func signInFlags(flags *pflag.FlagSet, c *Config) {
	flags.StringVar(&c.PublicURL, "public-url", "", "address at which browsers reach the server (default: the one it listens on)")
	flags.StringVar(&c.OIDC.Issuer, "oidc-issuer", "", "issuer URL of the OpenID Connect provider that people sign in with")
	flags.StringVar(&c.OIDC.ClientID, "oidc-client-id", "", "Sluice's client id at the provider; its secret is SLUICE_OIDC_CLIENT_SECRET")
	flags.StringSliceVar(&c.OIDC.Scopes, "oidc-scope", nil, "scopes to ask for besides openid, profile and email")
	flags.StringVar(&c.OIDC.DefaultRole, "oidc-default-role", "", "role of everyone who signs in")
	flags.StringVar(&c.OIDC.GroupsClaim, "oidc-groups-claim", openid.DefaultGroupsClaim, "claim that lists a person's groups")
	flags.StringSliceVar(&c.OIDC.GroupRoles, "oidc-group-role", nil, "role of a group's members, as `GROUP=ROLE`; repeatable")
}

// prepareSignIn checks the settings for browsers.
func (s *services) prepareSignIn() (err error) {
	s.site, err = newSite(s.config.PublicURL)
	if err != nil {
		return err
	}
	if c := s.config.OIDC; c.Issuer != "" || c.ClientID != "" {
		s.provider, err = openid.New(c, s.site.origin+callbackPath)
	}
	return err
}

func (s *services) signInRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+signInPath, func(w http.ResponseWriter, r *http.Request) { s.showSignIn(w, r, http.StatusOK, "") })
	mux.HandleFunc("GET "+signInPath+"/state", s.signInState)
	mux.Handle("POST /signout", s.site.protection.Handler(s.redirecting(s.signOut)))
	if s.provider != nil {
		mux.Handle("GET "+startPath, s.redirecting(s.beginSignIn))
		mux.Handle("GET "+callbackPath, s.redirecting(s.finishSignIn))
	}
}

// signInState tells the console whether the browser has a session, and where a sign-in starts.
func (s *services) signInState(w http.ResponseWriter, r *http.Request) {
	_, err := s.Access.AuthenticateSession(r.Context(), s.site.read(r, sessionCookie))
	w.Header().Set("Cache-Control", "no-store")
	answer(w, http.StatusOK, map[string]any{"signedIn": err == nil, "start": s.startURL()})
}

// startURL is empty without a provider. It is absolute, as the attempt's cookie
// has to be set on the host that the provider sends people back to.
func (s *services) startURL() string {
	if s.provider == nil {
		return ""
	}
	return s.site.origin + startPath
}

// redirecting runs handle and redirects the browser to the URL that it returns. On an error it shows the sign-in page.
func (s *services) redirecting(handle func(http.ResponseWriter, *http.Request) (string, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		next, err := handle(w, r)
		switch faults := fault.List(err); {
		case err == nil:
			http.Redirect(w, r, next, http.StatusSeeOther)
		case faults != nil:
			s.showSignIn(w, r, http.StatusForbidden, faults[0].Message)
		default:
			s.config.Log.Warn("signing in or out failed", "path", r.URL.Path, "error", err)
			s.showSignIn(w, r, http.StatusBadGateway, "something failed; the server's log has the details")
		}
	})
}

func (s *services) beginSignIn(w http.ResponseWriter, r *http.Request) (string, error) {
	page, a, err := s.provider.Begin(r.Context())
	if err == nil {
		kept := url.Values{"state": {a.State}, "nonce": {a.Nonce}, "verifier": {a.Verifier}, "next": {r.URL.Query().Get("next")}}
		s.site.set(w, attemptCookie, kept.Encode(), attemptTime)
	}
	return page, err
}

func (s *services) finishSignIn(w http.ResponseWriter, r *http.Request) (string, error) {
	kept, _ := url.ParseQuery(s.site.read(r, attemptCookie)) // What cannot be read matches no state.
	s.site.clear(w, attemptCookie)
	attempt := openid.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	identity, err := s.provider.Finish(r.Context(), attempt, r.URL.Query())
	if err != nil {
		return "", err
	}
	session, err := s.Access.SignIn(r.Context(), identity)
	if err != nil {
		return "", err
	}
	if err := s.Access.SignOut(r.Context(), s.site.read(r, sessionCookie)); err != nil {
		return "", err
	}
	s.site.set(w, sessionCookie, session, access.SessionTime)
	// Putting the origin and a slash in front keeps next from redirecting to another site.
	if next := kept.Get("next"); strings.HasPrefix(next, "/") {
		return s.site.origin + next, nil
	}
	return signInPath, nil
}

func (s *services) signOut(w http.ResponseWriter, r *http.Request) (string, error) {
	if err := s.Access.SignOut(r.Context(), s.site.read(r, sessionCookie)); err != nil {
		return "", err
	}
	s.site.clear(w, sessionCookie)
	return signInPath, nil
}

func (s *services) showSignIn(w http.ResponseWriter, r *http.Request, status int, problem string) {
	page := struct{ Nonce, Problem, User, Start string }{Nonce: rand.Text(), Problem: problem}
	if p, err := s.Access.AuthenticateSession(r.Context(), s.site.read(r, sessionCookie)); err == nil {
		page.User = p.Name
	}
	if start := s.startURL(); start != "" {
		page.Start = start + "?" + url.Values{"next": {r.URL.Query().Get("next")}}.Encode()
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", "default-src 'none'; style-src 'nonce-"+page.Nonce+"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "same-origin")
	w.WriteHeader(status)
	_ = signInPage.Execute(w, page) // Only a closed connection fails.
}
