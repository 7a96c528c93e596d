package floatsafe_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector/shared/floatsafe"
)

func TestFitsOnlyWhatComesBack(t *testing.T) {
	t.Parallel()
	zeros := strings.Repeat("0", 400)
	for number, want := range map[string]bool{
		"0": true, "0.00": true, "-19.90": true, "0.30000000000000004": true, "9007199254740992": true, "1" + zeros[:308]: true,
		"100000000000000000000000": true, "99999999999999990000000": true, "0." + zeros[:323] + "5": true,
		"9007199254740993": false, "123456789012.123456789": false, "1" + zeros: false, "0." + zeros + "1": false,
	} {
		_, fits := floatsafe.Parse(number)
		require.Equal(t, want, fits, number)
	}
}
