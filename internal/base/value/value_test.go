package value_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
)

var spellings = map[value.Type]map[string]string{
	value.Text:    {" kept ": " kept ", "": "", `\u0000`: `\u0000`},
	value.Integer: {"007": "7", " +42 ": "42", "3.0": "3", "1e3": "1000", "-0": "0", "-9223372036854775808": "-9223372036854775808"},
	value.Number: {
		"19.90": "19.90", ".5": "0.5", "-0.50": "-0.50", "-0.0": "0.0", "1.5E-3": "0.0015", "0e5": "0",
		"12345678901234567.89": "12345678901234567.89", "-1e-500": "-0." + strings.Repeat("0", 499) + "1",
	},
	value.Boolean: {"TRUE": "true", " false": "false"},
	value.Date:    {"2026-01-05": "2026-01-05", "2026-01-05T00:00:00": "2026-01-05", "2026-01-05 00:00:00+02:00": "2026-01-05"},
	value.DateTime: {
		"2026-01-05": "2026-01-05T00:00:00Z", "2026-01-05 08:30": "2026-01-05T08:30:00Z", "2026-01-05T08:30:00.500+0100": "2026-01-05T07:30:00.5Z",
		"9999-12-31T23:59:59.9999999Z": "9999-12-31T23:59:59.9999999Z", "0001-01-01T00:00:00Z": "0001-01-01T00:00:00Z",
	},
	value.JSON: {`{ "b": 1.10, "a": ["<\\u0000>"] }`: `{"a":["<\\u0000>"],"b":1.10}`, "9007199254740993": "9007199254740993"},
}

func TestSpellingsHaveOneCanonicalText(t *testing.T) {
	t.Parallel()
	for kind, texts := range spellings {
		for text, canonical := range texts {
			parsed, err := value.Parse(kind, text)
			require.NoError(t, err, text)
			require.Equal(t, canonical, parsed, text)
		}
	}
}

func TestMisfitsAreRefusedWithoutBeingRepeated(t *testing.T) {
	t.Parallel()
	for kind, texts := range map[value.Type][]string{
		value.Text:     {"Ac\x00me", "caf\xe9"},
		value.Integer:  {"1.5", "9223372036854775808", "1,000", "twelve"},
		value.Number:   {"NaN", "Infinity", "1,5", "1e999999", "1e-999999", strings.Repeat("9", 600), "--1"},
		value.Boolean:  {"perhaps"},
		value.Date:     {"01/02/2024", "2026-02-30", "2026-01-05T08:30:00", "0000-01-01"},
		value.DateTime: {"tomorrow", "9999-12-31T23:59:59-01:00"},
		value.JSON:     {"{", `"a" "b"`, `{"a": "\u0000"}`},
	} {
		for _, text := range texts {
			_, err := value.Parse(kind, text)
			require.Error(t, err, "%s as %s", text, kind)
			require.NotContains(t, err.Error(), text)
		}
	}
}

func FuzzCanonicalTextIsItsOwnCanonicalText(f *testing.F) {
	for _, texts := range spellings {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range value.KeyTypes {
			canonical, err := value.Parse(kind, text)
			if kind != value.Text && kind != value.JSON {
				require.Equal(t, err == nil && canonical == text, value.IsCanonical(kind, text), kind)
			}
			if err != nil {
				continue
			}
			again, err := value.Parse(kind, canonical)
			require.NoError(t, err, kind)
			require.Equal(t, canonical, again, kind)
			require.True(t, json.Valid(value.AppendJSON(nil, kind, value.Of(canonical))), kind)
		}
	})
}

func TestScaleDoesNotMakeNumbersDiffer(t *testing.T) {
	t.Parallel()
	require.True(t, value.Equal(value.Number, "1.50", "1.5"))
	require.False(t, value.Equal(value.Number, "150", "15"))
	require.False(t, value.Equal(value.Text, "1.50", "1.5"))
}
