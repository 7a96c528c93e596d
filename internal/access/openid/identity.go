package openid

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
)

// claims are those of an ID token, or of the UserInfo endpoint.
type claims map[string]any

// isTrue also takes a string, which is how some providers send a flag.
func (c claims) isTrue(name string) bool {
	return c[name] == true || c[name] == "true" || c[name] == "1"
}

// verifiedEmail returns the address if it is verified, and whether the claims say either way. Microsoft Entra ID
// never sends email_verified. Its optional claim xms_edov says that the owner of the address's domain is verified.
func (c claims) verifiedEmail() (email string, said bool) {
	for _, flag := range []string{"email_verified", "xms_edov"} {
		if c[flag] == nil {
			continue
		}
		if c.isTrue(flag) {
			email, _ = c["email"].(string)
		}
		return email, true
	}
	return "", false
}

// withholds reports whether the provider has left a list of groups out for its size. Entra ID does so above 200 groups.
func (c claims) withholds(groupsClaim string) bool {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	return elsewhere[groupsClaim] != nil || groupsClaim == DefaultGroupsClaim && c.isTrue("hasgroups")
}

// identity reads the ID token, and asks the UserInfo endpoint for what that lacks.
// In this flow Okta's ID token has neither email_verified nor, by default, the groups.
func (p *Provider) identity(ctx context.Context, provider *oidc.Provider, token *oidc.IDToken, tokens *oauth2.Token) (access.Identity, error) {
	var signed claims
	if err := token.Claims(&signed); err != nil {
		return access.Identity{}, err
	}
	groupsClaim := cmp.Or(p.config.GroupsClaim, DefaultGroupsClaim)
	groups := signed[groupsClaim]
	email, emailSaid := signed.verifiedEmail()
	lacksGroups := len(p.groupRoles) > 0 && groups == nil
	if lacksGroups || !emailSaid {
		info, err := userInfo(ctx, provider, token.Subject, tokens)
		// Fail if the groups are unknown, since signing in without them would remove roles. A missing address is harmless: the person
		// just matches no user by e-mail.
		if err != nil && lacksGroups && !signed.withholds(groupsClaim) {
			return access.Identity{}, err
		}
		if !emailSaid {
			email, _ = info.verifiedEmail()
		}
		if lacksGroups {
			groups = info[groupsClaim]
		}
	}
	if lacksGroups && groups == nil && signed.withholds(groupsClaim) {
		return access.Identity{}, fault.Forbidden("you are in too many groups for the provider to list them, so your roles are unknown; " +
			"ask an administrator to have it send only the groups that are assigned to this application, or application roles")
	}
	name, _ := signed["preferred_username"].(string)
	return access.Identity{Issuer: token.Issuer, Subject: token.Subject, Name: name, Email: email, Roles: p.rolesOf(groups)}, nil
}

// userInfo returns no claims if the provider has no such endpoint.
func userInfo(ctx context.Context, provider *oidc.Provider, subject string, tokens *oauth2.Token) (claims, error) {
	if provider.UserInfoEndpoint() == "" {
		return nil, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, fmt.Errorf("ask the UserInfo endpoint: %w", err)
	}
	if info.Subject != subject {
		return nil, errors.New("the UserInfo endpoint answered about another subject than the ID token's")
	}
	var found claims
	err = info.Claims(&found)
	return found, err
}

// rolesOf takes a list of groups, or a single one.
func (p *Provider) rolesOf(claim any) (roles []string) {
	if p.config.DefaultRole != "" {
		roles = append(roles, p.config.DefaultRole)
	}
	groups, isList := claim.([]any)
	if !isList {
		groups = []any{claim}
	}
	for _, group := range groups {
		name, _ := group.(string)
		roles = append(roles, p.groupRoles[name]...)
	}
	return roles
}
