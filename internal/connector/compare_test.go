package connector_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

func TestNumbersAreTheSameExactlyIfTheirValuesAre(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number := func() (string, *big.Rat) {
		text := fmt.Sprint(pick("", "-"), pick("0", "1", "10", "100", "11"), pick("", ".0", ".1", ".10", ".01"), pick("", "", "e1", "E+2", "e-1", "e-02"))
		exact, _ := new(big.Rat).SetString(text)
		return text, exact
	}
	for range 20_000 {
		a, x := number()
		b, y := number()
		require.Equal(t, x.Cmp(y) == 0, connector.SameValue(value.JSON, "["+a+"]", "[ "+b+" ]"), "%s and %s", a, b)
	}
}

func TestWhatIsNoValueOfItsTypeEqualsNone(t *testing.T) {
	t.Parallel()
	for _, held := range []string{"", "-", ".", "NaN", "Infinity", "e", "1e99999999999", "0 0"} {
		for _, valueType := range []value.Type{value.Number, value.Integer, value.JSON} {
			require.False(t, connector.SameValue(valueType, "0", held), "%s %q", valueType, held)
		}
	}
}
