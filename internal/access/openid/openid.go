// Package openid asks an OpenID Connect provider who a person is, by the
// authorization code flow with PKCE, a state and a nonce.
package openid

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
)

// DefaultGroupsClaim is the default of Config.GroupsClaim.
const DefaultGroupsClaim = "groups"

const requestTimeout = 10 * time.Second

// Config names a provider and says which roles its people have.
type Config struct {
	Issuer, ClientID string
	// ClientSecret is "" for a public client.
	ClientSecret string
	// Scopes are asked for besides openid, profile and email.
	Scopes []string
	// DefaultRole, unless "", is given to everyone who signs in.
	DefaultRole string
	// GroupsClaim is the claim that lists a person's groups.
	GroupsClaim string
	// GroupRoles are of the form GROUP=ROLE.
	GroupRoles []string
}

// Provider signs people in. It is first contacted when somebody does, so its outage does not keep a server from starting.
type Provider struct {
	config      Config
	redirectURL string
	groupRoles  map[string][]string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

// New returns the provider, which will send people back to redirectURL.
func New(config Config, redirectURL string) (*Provider, error) {
	if config.Issuer == "" || config.ClientID == "" {
		return nil, errors.New("signing in needs both --oidc-issuer and --oidc-client-id")
	}
	p := &Provider{config: config, redirectURL: redirectURL, groupRoles: map[string][]string{}, client: &http.Client{Timeout: requestTimeout}}
	for _, mapping := range config.GroupRoles {
		at := strings.LastIndex(mapping, "=") // A directory's groups have = in their names.
		if at < 1 || at == len(mapping)-1 {
			return nil, fmt.Errorf("--oidc-group-role is GROUP=ROLE, not %q", mapping)
		}
		p.groupRoles[mapping[:at]] = append(p.groupRoles[mapping[:at]], mapping[at+1:])
	}
	return p, nil
}

// Attempt holds the random values of one sign-in. The browser keeps them in a cookie between Begin and Finish.
type Attempt struct{ State, Nonce, Verifier string }

// Begin returns the provider's page to send a person to.
func (p *Provider) Begin(ctx context.Context) (string, Attempt, error) {
	_, client, err := p.discover(oidc.ClientContext(ctx, p.client))
	if err != nil {
		return "", Attempt{}, err
	}
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish takes the parameters that the person came back with, and returns who they are.
func (p *Provider) Finish(ctx context.Context, a Attempt, reply url.Values) (access.Identity, error) {
	if !same(a.State, reply.Get("state")) {
		return access.Identity{}, fault.Invalid("this sign-in was not begun in this browser, or took too long; try again")
	}
	if reply.Has("error") {
		return access.Identity{}, fault.Forbidden("the provider refused: %s", fault.Quote(cmp.Or(reply.Get("error_description"), reply.Get("error"))))
	}
	ctx = oidc.ClientContext(ctx, p.client)
	provider, client, err := p.discover(ctx)
	if err != nil {
		return access.Identity{}, err
	}
	tokens, err := client.Exchange(ctx, reply.Get("code"), oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return access.Identity{}, fmt.Errorf("exchange the code: %w", err)
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return access.Identity{}, fmt.Errorf("verify the ID token: %w", err)
	}
	if !same(a.Nonce, token.Nonce) || token.Subject == "" {
		return access.Identity{}, errors.New("the ID token has the wrong nonce, or no subject")
	}
	return p.identity(ctx, provider, token, tokens)
}

func same(expected, given string) bool {
	return expected != "" && subtle.ConstantTimeCompare([]byte(expected), []byte(given)) == 1
}

func (p *Provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		provider, err = oidc.NewProvider(ctx, p.config.Issuer)
		if err != nil {
			return nil, nil, fmt.Errorf("discover the provider: %w", err)
		}
		p.discovered.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: slices.Concat([]string{oidc.ScopeOpenID, "profile", "email"}, p.config.Scopes),
	}, nil
}
