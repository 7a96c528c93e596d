package server

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	sessionCookie = "sluice_session"
	attemptCookie = "sluice_signin"
)

// site holds the server's public origin, and reads and writes its cookies.
type site struct {
	origin     string
	secure     bool
	protection *http.CrossOriginProtection
}

func newSite(publicURL string) (*site, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(publicURL, "/")))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		return nil, fmt.Errorf("--public-url is a scheme and a host without a path, such as https://sluice.example.com, not %q", publicURL)
	}
	s := &site{secure: u.Scheme == "https", protection: http.NewCrossOriginProtection()}
	// Browsers leave the default port out of an origin.
	s.origin = strings.TrimSuffix(u.String(), map[bool]string{false: ":80", true: ":443"}[s.secure])
	return s, s.protection.AddTrustedOrigin(s.origin)
}

// mayUseCookies reports whether a request may use the cookies, which it may unless a page of another origin sent it. SameSite
// alone would trust other ports and sibling domains.
func (s *site) mayUseCookies(r *http.Request) bool {
	if r.Header.Get("Upgrade") != "" {
		// Check WebSockets separately. CrossOriginProtection allows every GET, and any origin can read a WebSocket's replies.
		return r.Header.Get("Origin") == s.origin
	}
	return s.protection.Check(r) == nil
}

// cookieName has, under https, the prefix that keeps other hosts from setting the cookie.
func (s *site) cookieName(name string) string {
	if s.secure {
		return "__Host-" + name
	}
	return name
}

func (s *site) read(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (s *site) set(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	// SameSite is Lax, as Strict would keep the cookies from the redirects that bring a person back from the provider.
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure follows the public URL.
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: s.secure, SameSite: http.SameSiteLaxMode,
	})
}

func (s *site) clear(w http.ResponseWriter, name string) { s.set(w, name, "", -time.Second) }
