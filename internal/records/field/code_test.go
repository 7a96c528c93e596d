package field_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/records/field"
)

func TestCodeHasItsPartsAndALeadingSlash(t *testing.T) {
	t.Parallel()
	code, err := field.ParseCode("Document/Video#crm:a:b#c ")
	require.NoError(t, err)
	require.Equal(t, field.Code("/Document/Video#crm:a:b#c "), code)
	require.Equal(t, "/Document/Video", code.EntityType())
	require.Equal(t, "a:b#c ", code.Key())
}

func TestMalformedCodesAreRefused(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "/Customer", "/Customer#crm", "/Customer#:1", "/Customer#crm:", "#crm:1", "/C#crm:\x00", "/C#crm:" + strings.Repeat("1", 1024)} {
		_, err := field.ParseCode(text)
		require.Error(t, err, text)
	}
}

// Targets hold these Ids, so they can never change.
func TestIDsAreStable(t *testing.T) {
	t.Parallel()
	require.Equal(t, "852ebbca-f9cd-5797-b142-5b14541cfc37", field.Code("/Customer#import:1").ID().String())
	require.Equal(t, "e92de9cf-f1be-5e00-adc1-1e94bc36afab", field.EdgeID("/Customer#import:1", "/ServedBy", "/Employee#import:3").String())
}
