package server_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server"
	"github.com/sluice/sluice/internal/server/servertest"
)

func TestTheSecretKeyChangesInARollingRestart(t *testing.T) {
	t.Parallel()
	const nextKey = "the new secret key for tests"
	addTarget := func(on *servertest.Server, name string) {
		on.Mutate(t, mutation(`createTarget(input: {name: "`+name+`", connector: "file", properties: [{name: "url", value: "`+name+`"}]})`))
	}
	settings := func(on *servertest.Server) []string {
		return on.Query(t, `{ targets { nodes { properties { value } } } }`).At("nodes").Each("properties.0.value")
	}
	hashed := func(on *servertest.Server) string {
		row := on.Query(t, `{ stream(id: "hashed") { data { nodes { values } } } }`).At("data.nodes.0.values").Items()
		return row[len(row)-1].String()
	}
	rotations := func(on *servertest.Server) int {
		return len(on.Query(t, `{ auditLog(where: {kind: SECRET_KEY}) { nodes { id } } }`).At("nodes").Items())
	}

	old := servertest.Start(t)
	addTarget(old, "a")
	old.Mutate(t, mutation(`writeRecord(input: {code: "/Customer#crm:1", properties: {customer: {email: "a@example.com"}}})`))
	old.Mutate(t, mutation(`createStream(input: {name: "hashed", actions: [{type: HASH, field: "customer.email"}],
		export: {target: "a", mappings: [{source: "customer.email"}]}})`))
	hash := hashed(old)
	require.Regexp(t, `^[0-9a-f]{16,}$`, hash)

	both := servertest.Start(t, servertest.Beside(old), func(c *server.Config) { c.SecretKey, c.PreviousSecretKey = nextKey, c.SecretKey })
	addTarget(both, "b")
	addTarget(old, "c")
	require.Equal(t, []string{"a", "b", "c"}, settings(old), "a server without the new key goes on working")
	require.Equal(t, settings(old), settings(both))
	require.Zero(t, rotations(both))

	require.NoError(t, old.Close())
	require.Eventually(t, func() bool { return rotations(both) == 1 }, time.Minute, 50*time.Millisecond)
	addTarget(both, "d")

	renewed := servertest.Start(t, servertest.Beside(old), func(c *server.Config) { c.SecretKey = nextKey })
	require.Equal(t, []string{"a", "b", "c", "d"}, settings(renewed))
	require.Equal(t, hash, hashed(renewed))
	_, err := server.Start(t.Context(), old.Config)
	require.ErrorContains(t, err, "sealed with another key")

	// With no other server running, the change is made during the start.
	require.NoError(t, both.Close())
	require.NoError(t, renewed.Close())
	back := servertest.Start(t, servertest.Beside(old), func(c *server.Config) { c.PreviousSecretKey = nextKey })
	require.Equal(t, 2, rotations(back))
}
