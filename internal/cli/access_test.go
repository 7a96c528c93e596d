package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (s shell) asNewUser(name, roles string) shell {
	s.t.Helper()
	s.ok("user", "create", name, "--email", name+"@example.com", "--role", roles)
	return newShell(s.t, s.env["SLUICE_URL"], strings.TrimSpace(s.ok("token", "create", "laptop", "--user", name)))
}

func TestUsersRolesAndTokensAreManaged(t *testing.T) {
	t.Parallel()
	admin := startShell(t)
	admin.ok("role", "create", "loader", "--records", "consulted")
	admin.ok("role", "update", "loader", "--administration", "informed")
	require.Regexp(t, `loader +none +none +consulted +informed`, admin.ok("role", "list"))
	analyst := admin.asNewUser("analyst", "viewer,loader")
	require.Regexp(t, `(?s)^analyst\n.*roles +loader, viewer\n.*records +consulted\n`, analyst.ok("whoami"))

	nightly := analyst.get("token", "create", "nightly", "--expires", "90d")
	require.NotEqual(t, "null", nightly.At("expires_at").String())
	job := newShell(t, admin.env["SLUICE_URL"], nightly.At("secret").String())
	require.Equal(t, []string{"laptop", "nightly"}, job.list("token", "list").Each("name"))
	analyst.ok("token", "revoke", "nightly")
	job.fails(3, "whoami")
	require.Contains(t, analyst.fails(1, "token", "create", "x", "--user", "admin"), "Administration")

	admin.ok("user", "disable", "analyst")
	analyst.fails(3, "whoami")
	admin.ok("user", "enable", "analyst")
	admin.ok("role", "delete", "loader")
	require.Regexp(t, `analyst +analyst@example.com +no +viewer\n`, admin.ok("user", "list"))
	admin.ok("user", "update", "analyst", "--role", "", "--email", "")
	user := admin.get("user", "get", "analyst")
	require.Equal(t, "NONE null", user.At("levels.streams").String()+" "+user.At("email").String())
	require.Regexp(t, `admin +update +USER +analyst +email, roles\n$`, admin.ok("audit", "--kind", "user", "--limit", "1"))
}

func TestOwnersAreAddedRemovedAndAudited(t *testing.T) {
	t.Parallel()
	admin := startShell(t)
	analyst := admin.asNewUser("analyst", "steward")
	admin.ok("stream", "create", "--name", "orders")
	admin.ok("folder", "create", "Sales")
	admin.addWarehouse()
	require.Contains(t, analyst.fails(1, "stream", "owners", "orders", "--add", "analyst"), "only its owners")

	for kind, name := range map[string]string{"stream": "orders", "folder": "Sales", "target": "warehouse"} {
		require.Equal(t, []string{"admin"}, analyst.list(kind, "owners", name).Each("name"))
		require.Equal(t, []string{"analyst"}, admin.list(kind, "owners", name, "--add", "analyst", "--remove", "admin").Each("name"))
		require.Contains(t, admin.fails(1, kind, "owners", name, "--remove", "analyst"), "last owner")
		require.Contains(t, admin.fails(1, kind, "owners", "nothing"), "no "+kind)
	}
	require.Equal(t, []string{"orders"}, admin.list("stream", "list", "--owner", "analyst").Each("name"))
	require.Empty(t, admin.list("stream", "list", "--owner", "admin").Items())
	require.NotContains(t, analyst.fails(1, "stream", "owners", "orders", "--add", "admn"), "admin")

	entries := analyst.list("audit", "--stream", "orders")
	require.Equal(t, []string{"remove-owner", "add-owner", "create"}, entries.Each("action"))
	require.JSONEq(t, `["admin", "analyst"]`, entries.At("0.before.owners").String())
	require.Len(t, analyst.list("audit", "--target", "warehouse").Items(), 3)
	require.Contains(t, analyst.fails(1, "audit"), "Administration")
}
