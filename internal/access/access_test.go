package access_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/page"
)

func TestAUsersHighestLevelApplies(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.CreateRole(f.admin, access.RoleInput{Name: "loader", Levels: access.Levels{access.Records: access.Consulted, access.Streams: access.Informed}})
	require.NoError(t, err)
	token := f.newUser("ana", "steward", "loader")
	want := access.Levels{access.Streams: access.Consulted, access.Targets: access.Informed, access.Records: access.Consulted, access.Administration: access.None}
	require.Equal(t, want, access.From(f.as(token)).Levels)
	me, err := f.Me(f.as(token))
	require.NoError(t, err)
	require.Equal(t, want, me.Levels())

	_, err = f.DeleteRole(f.admin, "loader")
	require.NoError(t, err)
	require.Equal(t, access.Informed, access.From(f.as(token)).Levels[access.Records])
}

func TestWhatIsBuiltInCannotBeChanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.UpdateUser(f.admin, "admin", func(in *access.UserInput) { in.Disabled = true })
	requireFault(t, err, fault.CodeConflict, "built in")
	for _, role := range []string{"administrator", "steward", "viewer"} {
		_, err = f.UpdateRole(f.admin, role, func(in *access.RoleInput) { clear(in.Levels) })
		requireFault(t, err, fault.CodeConflict, "built in")
		_, err = f.DeleteRole(f.admin, role)
		requireFault(t, err, fault.CodeConflict, "built in")
	}
}

func TestBadUsersAndTokensAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.CreateUser(f.admin, access.UserInput{Name: "ana", Email: "ana@example.com"})
	require.NoError(t, err)
	for message, in := range map[string]access.UserInput{
		`name: there is a user named "ana" already`:                    {Name: "ana"},
		"name: a user needs a name":                                    {Name: " "},
		`email: user "ana" has this e-mail address already`:            {Name: "bo", Email: "ANA@example.com"},
		`email: "Bo <bo@example.com>" is not an e-mail address`:        {Name: "bo", Email: "Bo <bo@example.com>"},
		`roles[0]: there is no role "stewrd"; did you mean "steward"?`: {Name: "bo", Roles: []string{"stewrd"}},
	} {
		_, err = f.CreateUser(f.admin, in)
		require.EqualError(t, err, message)
	}
	f.newUser("bo")
	for message, in := range map[string]access.TokenInput{
		"already":           {Name: "test", User: "bo"},
		"control character": {Name: "a\x00"},
		"has passed":        {Name: "old", ExpiresAt: new(time.Now())},
		"there is no user":  {Name: "x", User: "nobody"},
	} {
		_, secret, err := f.CreateToken(f.admin, in)
		require.ErrorContains(t, err, message)
		require.Empty(t, secret)
	}
}

func TestATokenIsStoredHashedAndItsUseIsNoted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	secret := f.newUser("ana")
	var stored string
	require.NoError(t, f.pool.QueryRow(t.Context(),
		"select (select string_agg(c::text || encode(hash, 'escape'), '') from credential c) || (select string_agg(a::text, '') from audit a)").Scan(&stored))
	require.NotContains(t, stored, strings.TrimPrefix(secret, "sluice_"))

	lastUse := func() *time.Time {
		tokens, err := f.Tokens(f.admin, "ana")
		require.NoError(t, err)
		return tokens[0].LastUsedAt
	}
	require.Nil(t, lastUse())
	f.as(secret)
	first := lastUse()
	require.NotNil(t, first)
	f.beside().as(secret)
	require.Equal(t, first, lastUse(), "a second use within a minute writes nothing")
}

func TestRequestsAndWatchersShareTheirQueries(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	revoked, kept := f.newUser("ana"), f.newUser("bo")
	other := f.beside()
	var ending, staying context.Context
	for range 1000 {
		ending, staying = other.Watch(t.Context(), access.From(other.as(revoked))), other.Watch(t.Context(), access.From(other.as(kept)))
	}
	_, err := f.RevokeToken(f.admin, "ana", "test")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return ending.Err() != nil }, patience, 10*time.Millisecond)
	require.NoError(t, staying.Err())
	require.Less(t, other.queries.Load(), int64(200))
}

func TestLosingAccessReachesEveryServerAndItsWatchers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lose  func(*fixture) error
		cause error
	}{
		"revoked": {cause: access.ErrAccessEnded, lose: func(f *fixture) error {
			_, err := f.RevokeToken(f.admin, "ana", "test")
			return err
		}},
		"expired": {cause: access.ErrAccessEnded, lose: func(f *fixture) error {
			_, err := f.pool.Exec(f.admin, "update credential set expires_at = now()")
			return err
		}},
		"disabled": {cause: access.ErrAccessEnded, lose: func(f *fixture) error {
			_, err := f.UpdateUser(f.admin, "ana", func(in *access.UserInput) { in.Disabled = true })
			return err
		}},
		"role edited": {cause: access.ErrLevelsChanged, lose: func(f *fixture) error {
			_, err := f.UpdateRole(f.admin, "reader", func(in *access.RoleInput) { in.Levels[access.Records] = access.None })
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			_, err := f.CreateRole(f.admin, access.RoleInput{Name: "reader", Levels: access.Levels{access.Records: access.Informed}})
			require.NoError(t, err)
			token := f.newUser("ana", "reader")
			watching, idle := f.beside(), f.beside()
			watched := watching.Watch(t.Context(), access.From(watching.as(token)))
			require.NoError(t, access.Require(watched, access.Records, access.Informed))
			idle.as(token)
			lost := func(on *fixture) bool {
				p, err := on.Authenticate(t.Context(), token)
				return err != nil || p.Levels[access.Records] == access.None
			}

			require.NoError(t, c.lose(f))
			require.Eventually(t, func() bool { return watched.Err() != nil }, patience, 10*time.Millisecond)
			require.ErrorIs(t, context.Cause(watched), c.cause)
			require.Eventually(t, func() bool { return lost(idle) && lost(watching) }, patience, 10*time.Millisecond)
		})
	}
}

func TestTheAuditLogIsFilteredAndPaged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ana := f.as(f.newUser("ana", "viewer"))
	f.updateAna(func(*access.UserInput) {})
	f.updateAna(func(in *access.UserInput) { in.Name, in.Roles = "anna", []string{"steward"} })
	_, err := f.RevokeToken(ana, "", "test")
	require.NoError(t, err)

	list := func(filter access.AuditFilter) (entries []*access.Entry, lines []string) {
		for request := (page.Request{First: 1}); ; {
			found, err := f.AuditLog(f.admin, filter, request)
			require.NoError(t, err)
			for _, e := range found.Nodes {
				entries, lines = append(entries, e), append(lines, e.UserName+" "+e.Action+" "+string(e.Kind))
			}
			if !found.PageInfo.HasNextPage {
				return entries, lines
			}
			request.After = *found.PageInfo.EndCursor
		}
	}
	all, lines := list(access.AuditFilter{})
	require.Equal(t, []string{"ana revoke token", "admin update user", "admin create token", "admin create user"}, lines)
	require.Equal(t, []any{"viewer"}, all[1].Before["roles"])
	require.Equal(t, []any{"steward"}, all[1].After["roles"])
	require.Nil(t, all[3].Before)
	for _, c := range []struct {
		filter access.AuditFilter
		want   []string
	}{
		{access.AuditFilter{Kind: access.KindToken}, []string{lines[0], lines[2]}},
		{access.AuditFilter{Resource: "ana"}, []string{lines[1], lines[3]}},
		{access.AuditFilter{User: "anna"}, lines[:1]},
		{access.AuditFilter{From: &all[2].At, To: &all[0].At}, lines[1:3]},
	} {
		_, got := list(c.filter)
		require.Equal(t, c.want, got)
	}
}
