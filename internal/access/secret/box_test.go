package secret_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/access/secret"
	"github.com/sluice/sluice/internal/base/fault"
)

const key = "0123456789abcdef"

func newBox(t *testing.T, key string) *secret.Box {
	t.Helper()
	box, err := secret.NewBox(key)
	require.NoError(t, err)
	return box
}

func TestAnotherBoxWithTheSameKeyOpensAValue(t *testing.T) {
	t.Parallel()
	for _, plain := range []string{"", "hunter2", strings.Repeat("é\x00", 10_000)} {
		opened, err := newBox(t, key).Open(newBox(t, key).Seal([]byte(plain)))
		require.NoError(t, err)
		require.Equal(t, plain, string(opened))
	}
}

func TestEqualValuesAreSealedDifferently(t *testing.T) {
	t.Parallel()
	box := newBox(t, key)
	require.NotEqual(t, box.Seal([]byte("hunter2")), box.Seal([]byte("hunter2")))
}

// The value was sealed by Node's crypto module. If this fails, so do users' stored secrets.
func TestTheStoredFormatStaysReadable(t *testing.T) {
	t.Parallel()
	sealed, err := hex.DecodeString("015aaffcec13e0d7c28769339e624150b47aa85afed44fb178499b9949fcc4009f565864")
	require.NoError(t, err)
	opened, err := newBox(t, key).Open(sealed)
	require.NoError(t, err)
	require.Equal(t, "hunter2", string(opened))
}

func TestAnotherKeyIsRefused(t *testing.T) {
	t.Parallel()
	_, err := newBox(t, key+"!").Open(newBox(t, key).Seal([]byte("hunter2")))
	require.ErrorIs(t, err, secret.ErrWrongKey)
}

func TestDamageAnywhereIsNoticed(t *testing.T) {
	t.Parallel()
	box := newBox(t, key)
	sealed := box.Seal([]byte("hunter2"))
	for i := range sealed {
		altered := bytes.Clone(sealed)
		altered[i] ^= 1
		_, err := box.Open(altered)
		require.Error(t, err, "byte %d altered", i)
		_, err = box.Open(sealed[:i])
		require.Error(t, err, "cut to %d bytes", i)
	}
}

func TestAKeyOfFifteenCharactersIsRefused(t *testing.T) {
	t.Parallel()
	_, err := secret.NewBox(strings.Repeat("é", 15))
	require.True(t, fault.Has(err, fault.CodeInvalid))
}
