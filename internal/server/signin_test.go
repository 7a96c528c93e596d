package server_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/internal/access/openid"
	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
)

type claims = map[string]any

// provider is an OpenID Connect provider on loopback that signs in whoever comes, with the claims set last.
type provider struct {
	url    string
	mu     sync.Mutex
	key    *rsa.PrivateKey
	claims claims
	codes  map[string]url.Values
	// userInfo is what its UserInfo endpoint answers.
	userInfo claims
}

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func startWithProvider(t *testing.T, options ...func(*server.Config)) (*servertest.Server, *provider) {
	p := &provider{key: newKey(t), codes: map[string]url.Values{}, userInfo: claims{"sub": "1"}}
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("/.well-known/openid-configuration", p.describe)
	mux.HandleFunc("/userinfo", p.serveUserInfo)
	mux.HandleFunc("/auth", p.authorize)
	mux.HandleFunc("/token", p.issue)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	p.url = web.URL
	discovery.SetIssuer(p.url)
	return servertest.Start(t, append(options, func(c *server.Config) {
		c.OIDC = openid.Config{
			Issuer: p.url, ClientID: "sluice", ClientSecret: "client secret", GroupRoles: []string{"cn=data=steward"}, DefaultRole: c.OIDC.DefaultRole,
		}
	})...), p
}

func (p *provider) vouch(person claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = person
}

func (p *provider) authorize(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked, code := r.URL.Query(), rand.Text()
	p.codes[code] = asked
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusFound)
}

func (p *provider) issue(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	_, secret, _ := r.BasicAuth()
	if secret != url.QueryEscape("client secret") || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	all := claims{"iss": p.url, "aud": "sluice", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
	maps.Copy(all, p.claims)
	payload, _ := json.Marshal(all)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(claims{"access_token": "access", "id_token": oidctest.SignIDToken(p.key, "k", oidc.RS256, string(payload))})
}

// browser keeps cookies and follows redirects.
type browser struct {
	*http.Client
	t   *testing.T
	url string
}

func newBrowser(t *testing.T, srv *servertest.Server) browser {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return browser{&http.Client{Jar: jar}, t, srv.URL}
}

type reply struct {
	status int
	body   string
	header http.Header
	// url is where the redirects ended.
	url string
}

// visit sends a request with headers, as pairs of a name and a value. A POST asks who the caller is.
func (b browser) visit(method, path string, headers ...string) reply {
	b.t.Helper()
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader(`{"query": "{ me { name email levels { streams } } }"}`)
	}
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.url+path, body)
	require.NoError(b.t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := b.Do(request)
	require.NoError(b.t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(b.t, err)
	return reply{answer.StatusCode, string(text), answer.Header, answer.Request.URL.String()}
}

func (b browser) signIn() reply { return b.visit(http.MethodGet, "/signin/start") }
func (b browser) me() reply     { return b.visit(http.MethodPost, "/graphql") }

// stopAt makes the browser stop before a redirect to a path.
func (b browser) stopAt(path string) browser {
	b.Client = &http.Client{Jar: b.Jar, Transport: b.Transport, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if next.URL.Path == path {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return b
}

func TestAPersonSignsInWithTheirGroupsRoleAndOutAgain(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t, func(c *server.Config) { c.OIDC.DefaultRole = "viewer" })
	b := newBrowser(t, srv)
	require.Contains(t, b.visit(http.MethodGet, "/signin").body, srv.URL+"/signin/start")
	require.Equal(t, http.StatusUnauthorized, b.me().status)
	require.JSONEq(t, `{"signedIn": false, "start": "`+srv.URL+`/signin/start"}`, b.visit(http.MethodGet, "/signin/state").body)

	p.vouch(claims{"preferred_username": "<b>analyst", "groups": []string{"other", "cn=data"}})
	require.Contains(t, b.signIn().body, "signed in as <strong>&lt;b&gt;analyst")
	require.Contains(t, b.me().body, "CONSULTED")
	require.Contains(t, b.visit(http.MethodGet, "/signin/state").body, `"signedIn":true`)

	p.vouch(nil)
	cookies := b.stopAt("/signin").signIn().header.Values("Set-Cookie")
	require.Regexp(t, `^sluice_session=\w+; Path=/; Max-Age=43200; HttpOnly; SameSite=Lax$`, cookies[1])
	require.Contains(t, b.me().body, "INFORMED", "the default role is all that is left")

	b.visit(http.MethodPost, "/signout")
	session, _, _ := strings.Cut(cookies[1], ";")
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodPost, "/graphql", "Cookie", session).status, "the session ends on the server")
}

func TestOnlyAVerifiedAddressMatchesAUser(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t)
	srv.Mutate(t, mutation(`createUser(input: {name: "analyst", email: "analyst@example.com", roles: ["steward"]})`))
	b := newBrowser(t, srv)
	for _, verified := range []any{nil, false, "false"} {
		p.vouch(claims{"email": "analyst@example.com", "email_verified": verified})
		require.Contains(t, b.signIn().body, "you have no role")
	}
	p.vouch(claims{"email": "analyst@example.com", "email_verified": true})
	b.signIn()
	require.Contains(t, b.me().body, `"name":"analyst"`)
}

func TestABadIDTokenOrStateSignsNobodyIn(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t, func(c *server.Config) { c.OIDC.DefaultRole = "viewer" })
	b := newBrowser(t, srv)
	for _, wrong := range []claims{{"nonce": "another"}, {"aud": "another"}, {"iss": "another"}, {"exp": 1}, {"sub": ""}} {
		p.vouch(wrong)
		require.Equal(t, http.StatusBadGateway, b.signIn().status, wrong)
	}

	p.vouch(nil)
	callback := strings.TrimPrefix(newBrowser(t, srv).stopAt("/signin/callback").signIn().header.Get("Location"), srv.URL)
	require.Contains(t, b.visit(http.MethodGet, callback).body, "not begun in this browser")
	b.stopAt("/auth").signIn()
	require.Contains(t, b.visit(http.MethodGet, callback).body, "not begun in this browser")

	p.mu.Lock()
	p.key = newKey(t)
	p.mu.Unlock()
	require.Equal(t, http.StatusBadGateway, b.signIn().status)
	require.Equal(t, http.StatusUnauthorized, b.me().status)
}

func TestASignInReturnsOnlyToThisServer(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t, func(c *server.Config) { c.OIDC.DefaultRole = "viewer" })
	elsewhere := strings.TrimPrefix(p.url, "http:")
	for next, want := range map[string]string{"/healthz": "/healthz", p.url: "/signin", elsewhere: elsewhere[1:]} {
		require.Equal(t, srv.URL+want, newBrowser(t, srv).visit(http.MethodGet, "/signin/start?next="+url.QueryEscape(next)).url)
	}
}

func TestAnotherOriginCannotUseTheCookie(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t, func(c *server.Config) { c.OIDC.DefaultRole = "viewer" })
	b := newBrowser(t, srv)
	b.signIn()
	for _, headers := range [][]string{
		{"Origin", p.url},
		{"Origin", "null"},
		{"Origin", p.url, "Sec-Fetch-Site", "same-site"},
		{"Origin", p.url, "Content-Type", "multipart/form-data; boundary=x"},
	} {
		require.Equal(t, http.StatusForbidden, b.visit(http.MethodPost, "/graphql", headers...).status, headers)
		require.Equal(t, http.StatusForbidden, b.visit(http.MethodPost, "/signout", headers...).status, headers)
	}
	require.Equal(t, http.StatusOK, b.visit(http.MethodPost, "/graphql", "Origin", srv.URL, "Sec-Fetch-Site", "same-origin").status)
	require.Equal(t, http.StatusOK, b.visit(http.MethodPost, "/graphql", "Origin", p.url, "Authorization", "Bearer "+srv.Token).status)
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodPost, "/graphql", "Authorization", "Bearer wrong").status, "no fallback to the cookie")
}

func TestAWebSocketHasTheCookiesUserOnlyFromThisOrigin(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t, func(c *server.Config) { c.OIDC.DefaultRole = "viewer" })
	b := newBrowser(t, srv)
	b.signIn()
	for origin, admitted := range map[string]bool{srv.URL: true, p.url: false, "": false} {
		//nolint:bodyclose // Dial closes it.
		socket, _, err := websocket.Dial(t.Context(), srv.URL+"/graphql", &websocket.DialOptions{
			HTTPClient: b.Client, HTTPHeader: http.Header{"Origin": {origin}}, Subprotocols: []string{"graphql-transport-ws"},
		})
		require.NoError(t, err)
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(`{"type": "connection_init"}`)))
		_, answer, _ := socket.Read(t.Context())
		require.Equal(t, admitted, strings.Contains(string(answer), "connection_ack"), origin)
		_ = socket.CloseNow()
	}
}

func TestOnlyAWebSocketUpgradeGetsPastWithoutAToken(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, servertest.Start(t))
	const path = "/graphql?query=%7Bconnectors%7Bname%7D%7D"
	passed := b.visit(http.MethodGet, path, "Upgrade", "websocket")
	require.NotEqual(t, http.StatusUnauthorized, passed.status)
	require.NotContains(t, passed.body, "postgres")
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodGet, path).status)
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodGet, path, "Upgrade", "other").status)
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodGet, path, "Upgrade", "websocket", "Authorization", "Bearer wrong").status)
	require.Equal(t, http.StatusUnauthorized, b.visit(http.MethodPost, path, "Upgrade", "websocket", "Accept", "text/event-stream").status)
}
