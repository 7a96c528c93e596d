package access_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
)

func (f *fixture) signIn(identity access.Identity) (string, *access.Principal) {
	f.t.Helper()
	session, err := f.SignIn(f.t.Context(), identity)
	require.NoError(f.t, err)
	p, err := f.AuthenticateSession(f.t.Context(), session)
	require.NoError(f.t, err)
	return session, p
}

func TestAnAddressIsMatchedOnceAndTheSubjectAfterThat(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ana, err := f.CreateUser(f.admin, access.UserInput{Name: "ana", Email: "Ana.K@example.com", Roles: []string{"viewer"}})
	require.NoError(t, err)

	_, err = f.SignIn(t.Context(), access.Identity{Issuer: "a", Subject: "0", Email: "ana.\u212a@example.com"})
	requireFault(t, err, fault.CodeForbidden, "no role")

	_, p := f.signIn(access.Identity{Issuer: "a", Subject: "1", Email: "ana.k@example.com"})
	require.Equal(t, ana.ID, p.UserID)
	_, p = f.signIn(access.Identity{Issuer: "a", Subject: "1", Email: "new@example.com"})
	require.Equal(t, ana.ID, p.UserID)

	elsewhere := access.Identity{Issuer: "b", Subject: "1", Email: "ana.k@example.com"}
	_, err = f.SignIn(t.Context(), elsewhere)
	requireFault(t, err, fault.CodeForbidden, "another account")
	f.updateAna(func(in *access.UserInput) { in.Unlink = true })
	_, p = f.signIn(elsewhere)
	require.Equal(t, ana.ID, p.UserID)
}

func TestANameFromTheProviderClaimsNobody(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, name := range []string{"admin", "Sluice", "a\nb"} {
		_, p := f.signIn(access.Identity{Issuer: "a", Subject: name, Name: name, Roles: []string{"viewer", "misspelt"}})
		require.Equal(t, "user-"+p.UserID, p.Name)
		require.Equal(t, access.None, p.Levels[access.Administration])
	}
}

func TestASignInReplacesOnlyTheProvidersRoles(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, p := f.signIn(access.Identity{Issuer: "a", Subject: "1", Name: "ana", Roles: []string{"administrator"}})
	require.Equal(t, access.Accountable, p.Levels[access.Streams])
	f.updateAna(func(in *access.UserInput) { in.Roles = []string{"viewer"} })
	_, p = f.signIn(access.Identity{Issuer: "a", Subject: "1"})
	require.Equal(t, access.Informed, p.Levels[access.Streams])
}

func TestASessionEndsOnSignOutAndForGoodWithItsUser(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	identity := access.Identity{Issuer: "a", Subject: "1", Name: "ana", Roles: []string{"viewer"}}
	first, p := f.signIn(identity)
	second, _ := f.signIn(identity)
	_, err := f.Authenticate(t.Context(), first)
	require.ErrorIs(t, err, access.ErrUnauthenticated, "a session is no token")

	watched := f.Watch(t.Context(), p)
	require.NoError(t, f.SignOut(t.Context(), first))
	_, err = f.AuthenticateSession(t.Context(), first)
	require.ErrorIs(t, err, access.ErrUnauthenticated)
	require.Eventually(t, func() bool { return watched.Err() != nil }, patience, 10*time.Millisecond)
	require.ErrorIs(t, context.Cause(watched), access.ErrAccessEnded)
	_, err = f.AuthenticateSession(t.Context(), second)
	require.NoError(t, err)

	f.updateAna(func(in *access.UserInput) { in.Disabled = true })
	_, err = f.SignIn(t.Context(), identity)
	requireFault(t, err, fault.CodeForbidden, "disabled")
	f.updateAna(func(in *access.UserInput) { in.Disabled = false })
	_, err = f.AuthenticateSession(t.Context(), second)
	require.ErrorIs(t, err, access.ErrUnauthenticated)
}
