package server_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// describe serves the discovery document, with a UserInfo endpoint.
func (p *provider) describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(claims{
		"issuer": p.url, "authorization_endpoint": p.url + "/auth", "token_endpoint": p.url + "/token",
		"jwks_uri": p.url + "/keys", "userinfo_endpoint": p.url + "/userinfo",
	})
}

func (p *provider) serveUserInfo(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.userInfo == nil || r.Header.Get("Authorization") != "Bearer access" {
		http.Error(w, "invalid_token", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(p.userInfo)
}

// inform sets the UserInfo endpoint's answer. With nil it fails.
func (p *provider) inform(person claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.userInfo = person
}

const addAnalyst = `createUser(input: {name: "analyst", email: "analyst@example.com", roles: ["viewer"]})`

func TestWhatOktaLeavesOutOfTheIDTokenIsAskedOfUserInfo(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t)
	srv.Mutate(t, mutation(addAnalyst))
	b := newBrowser(t, srv)
	p.vouch(claims{"email": "analyst@example.com"})

	p.inform(claims{"sub": "another", "email": "analyst@example.com", "email_verified": true})
	require.Equal(t, http.StatusBadGateway, b.signIn().status)
	p.inform(claims{"sub": "1", "email": "other@example.com", "email_verified": true})
	require.Contains(t, b.signIn().body, "you have no role", "the flag is about the address beside it")

	p.inform(claims{"sub": "1", "email": "analyst@example.com", "email_verified": true, "groups": []string{"cn=data"}})
	b.signIn()
	require.Regexp(t, `"name":"analyst".*CONSULTED`, b.me().body)

	p.inform(nil)
	require.Equal(t, http.StatusBadGateway, b.signIn().status)
	require.Contains(t, b.me().body, "CONSULTED", "a failure takes no role away")
}

func TestEntraIDsVerifiedDomainMatchesAUserAndItsGroupOverageTakesNoRoleAway(t *testing.T) {
	t.Parallel()
	srv, p := startWithProvider(t)
	srv.Mutate(t, mutation(addAnalyst))
	b := newBrowser(t, srv)
	p.inform(claims{"sub": "1", "email": "analyst@example.com"})
	for _, verified := range []any{nil, false} {
		p.vouch(claims{"email": "analyst@example.com", "xms_edov": verified})
		require.Contains(t, b.signIn().body, "optional claim xms_edov")
	}
	p.vouch(claims{"email": "analyst@example.com", "xms_edov": true, "groups": []string{"cn=data"}})
	b.signIn()

	elsewhere := claims{"_claim_names": claims{"groups": "src1"}, "_claim_sources": claims{"src1": claims{"endpoint": p.url + "/getMemberObjects"}}}
	for _, overage := range []claims{elsewhere, {"hasgroups": true}} {
		p.vouch(overage)
		require.Contains(t, b.signIn().body, "too many groups")
		require.Regexp(t, `"name":"analyst".*CONSULTED`, b.me().body)
	}
}
