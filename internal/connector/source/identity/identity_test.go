package identity_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector/source/identity"
)

func TestGivesDifferentKeysDifferentShortNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("é", 5000)
	seen := map[string]bool{}
	for _, key := range [][]value.Value{
		{{}}, {value.Of("null")}, {value.Of("")}, {value.Of("a"), value.Of("b")}, {value.Of(`a", "b`)}, {value.Of(long + "1")}, {value.Of(long + "2")},
	} {
		name := identity.Of("orders", key)
		require.False(t, seen[name], name)
		require.Less(t, len(name), 250)
		require.NoError(t, value.CheckText(name))
		seen[name] = true
	}
	require.True(t, seen[`orders ("a", "b")`])
}
