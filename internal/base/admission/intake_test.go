package admission_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/admission"
)

func TestValuesAreCountedOutsideOfStrings(t *testing.T) {
	t.Parallel()
	for text, values := range map[string]int{`1`: 0, `[ ]`: 0, `[{}, [], 1]`: 3, `{"a,[": "\",{", "b\\": [1,2]}`: 4} {
		body, err := admission.NewRoom().Receive(iotest.OneByteReader(strings.NewReader(text)))
		require.NoError(t, err)
		require.Equal(t, values, body.Values, text)
	}
}

func TestHeavyBodiesTakeTurnsAndLightOnesPass(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		room := admission.NewRoom()
		admit := func(ctx context.Context, text string) (*admission.Body, error) {
			body, err := room.Receive(strings.NewReader(text))
			require.NoError(t, err)
			t.Cleanup(body.Close)
			read, err := body.Admit(ctx)
			require.True(t, err != nil || string(read) == text, "the body has changed")
			return body, err
		}
		first, err := admit(t.Context(), `"`+strings.Repeat("0123456789", 2<<20)+`"`)
		require.NoError(t, err)

		ctx, giveUp := context.WithCancel(t.Context())
		manyValues, admitted := "["+strings.Repeat("1,", 500_000)+"1]", make(chan error, 2)
		for _, ctx := range []context.Context{ctx, t.Context()} {
			go func() {
				_, err := admit(ctx, manyValues)
				admitted <- err
			}()
			synctest.Wait()
		}
		_, err = admit(t.Context(), `{"query": "{ version }"}`)
		require.NoError(t, err)
		require.Empty(t, admitted)

		giveUp()
		require.ErrorIs(t, <-admitted, context.Canceled)
		first.Close()
		require.NoError(t, <-admitted)
	})
}

func TestBodyThatBreaksOffIsTheSendersFailure(t *testing.T) {
	t.Parallel()
	for _, size := range []int{10, 5 << 20} {
		_, err := admission.NewRoom().Receive(io.MultiReader(strings.NewReader(strings.Repeat(" ", size)), iotest.ErrReader(io.ErrUnexpectedEOF)))
		require.ErrorAs(t, err, new(admission.ReadError))
	}
}
