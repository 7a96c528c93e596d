package access_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
)

func (f *fixture) makeToken(caller context.Context, in access.TokenInput) (*access.Token, string) {
	f.t.Helper()
	token, secret, err := f.CreateToken(caller, in)
	require.NoError(f.t, err)
	return token, secret
}

func TestATokenMadeWithAnotherEndsWithIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.newUser("ana", "administrator")
	f.newUser("robot", "viewer")
	hour := time.Now().Add(time.Hour).Truncate(time.Second)
	_, short := f.makeToken(f.admin, access.TokenInput{Name: "short", User: "ana", ExpiresAt: &hour})
	maker := f.as(short)

	child, childSecret := f.makeToken(maker, access.TokenInput{Name: "child"})
	grandchild, grandchildSecret := f.makeToken(f.as(childSecret), access.TokenInput{Name: "grandchild", User: "ana", ExpiresAt: new(hour.AddDate(1, 0, 0))})
	sooner, _ := f.makeToken(maker, access.TokenInput{Name: "sooner", ExpiresAt: new(hour.Add(-time.Minute))})
	forOther, otherSecret := f.makeToken(maker, access.TokenInput{Name: "nightly", User: "robot"})
	require.WithinDuration(t, hour, *child.ExpiresAt, 0)
	require.WithinDuration(t, hour, *grandchild.ExpiresAt, 0)
	require.True(t, sooner.ExpiresAt.Before(hour))
	require.Nil(t, forOther.ExpiresAt)

	_, err := f.RevokeToken(f.admin, "ana", "short")
	require.NoError(t, err)
	for _, secret := range []string{childSecret, grandchildSecret} {
		_, err = f.Authenticate(t.Context(), secret)
		require.ErrorIs(t, err, access.ErrUnauthenticated)
	}
	f.as(otherSecret)
	log, err := f.AuditLog(f.admin, access.AuditFilter{Resource: "grandchild"}, page.Request{First: 1})
	require.NoError(t, err)
	require.Equal(t, "revoke", log.Nodes[0].Action)

	// This request was let in before the revocation.
	_, _, err = f.CreateToken(maker, access.TokenInput{Name: "late"})
	requireFault(t, err, fault.CodeForbidden, "has ended")
}

func TestAProvidersRolesEndThirtyDaysAfterTheLastSignIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	person := access.Identity{Issuer: "issuer", Subject: "1", Name: "ana", Roles: []string{"steward"}}
	session, err := f.SignIn(t.Context(), person)
	require.NoError(t, err)
	signedIn, err := f.AuthenticateSession(t.Context(), session)
	require.NoError(t, err)
	token, secret := f.makeToken(access.With(t.Context(), signedIn), access.TokenInput{Name: "laptop"})
	require.Nil(t, token.ExpiresAt, "a token outlasts the session in which it was made")
	require.NoError(t, f.SignOut(t.Context(), session))
	after := func(days int) context.Context {
		_, err := f.pool.Exec(t.Context(), "update app_user set signed_in_at = now() - make_interval(days => $1)", days)
		require.NoError(t, err)
		f.updateAna(func(in *access.UserInput) { in.Roles = []string{"viewer"} })
		return f.as(secret)
	}

	require.NoError(t, access.Require(after(29), access.Records, access.Informed))
	lapsed := after(31)
	requireFault(t, access.Require(lapsed, access.Records, access.Informed), fault.CodeForbidden, "sign in again")
	require.NoError(t, access.Require(lapsed, access.Streams, access.Informed), "an administrator gave this role")
	me, err := f.Me(lapsed)
	require.NoError(t, err)
	require.Empty(t, me.ProviderRoles)

	_, err = f.SignIn(t.Context(), person)
	require.NoError(t, err)
	require.NoError(t, access.Require(f.as(secret), access.Records, access.Informed))
}
