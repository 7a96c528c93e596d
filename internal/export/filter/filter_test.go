package filter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/export/filter"
)

func TestRulesAndTheirNegationsInBothEngines(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	type texts = []string
	for _, c := range []struct {
		rule       string
		pass, fail texts
	}{
		{`k.text, op: equals, value: straße`, texts{"STRASSE", "Straße", "STRAẞE"}, texts{"strase", "straße ", ""}},
		{`k.text, op: equals, value: ΟΔΟΣ`, texts{"οδος", "οδοσ"}, texts{"οδός"}},
		{`k.text, op: in, value: [istanbul, łódź]`, texts{"İSTANBUL", "Istanbul", "ıstanbul", "ŁÓDŹ"}, texts{"lodz"}},
		{`k.text, op: equals, value: Ab, case_sensitive: true`, texts{"Ab"}, texts{"ab"}},
		{`k.text, op: equals, value: ""`, texts{""}, texts{" "}},
		{`k.text, op: exists`, texts{"", "a"}, nil},
		{`k.text, op: contains, value: '%_\'`, texts{`a%_\b`}, texts{`ab\`, "%_"}},
		{`k.text, op: contains, value: "'; --"`, texts{"a'; --"}, texts{"a"}},
		{`k.text, op: begins_with, value: οσ`, texts{"ΟΣ", "ΟΣΟ"}, texts{"σο"}},
		{`k.text, op: ends_with, value: ß`, texts{"MASS", "ß"}, texts{"s", "ssa"}},
		{`k.text, op: between, value: [b, D]`, texts{"B", "cz", "d"}, texts{"a", "da", "ć"}},
		{`k.text, op: greater, value: z`, texts{"ä", "ZZ"}, texts{"Z", "a"}},
		{`k.text, op: greater, value: 10`, texts{"10.01", "100", "011", " +11 ", "11.", ".2e2", "1E9999"}, texts{"9.9", "10.00", "-11", "1e-9999"}},
		{`k.text, op: greater, value: 10`, nil, texts{"", "N/A", "NaN", "Infinity", "1,000", "11 kg", "11\n", "0x11", "1_1", "1e", ".", "٢٠"}},
		{`k.text, op: greater, value: 10`, nil, texts{"1e99999999999999999999", "1e131072", strings.Repeat("9", 200_000)}},
		{`k.text, op: less, value: 9007199254740993`, texts{"9007199254740992.9", "-0"}, texts{"9007199254740993", "-"}},
		{`k.text, op: greater_or_equal, value: -1e-9999`, texts{"0", "-." + strings.Repeat("1", 490) + "e-9999"}, texts{"-2e-9999"}},
		{`k.text, op: between, value: [9, 10]`, texts{"9", "9.5", "10.0"}, texts{"90", "1", "9a"}},
		{`k.text, op: between, value: [10, 9]`, texts{"9", "9.5", "10.0"}, texts{"2", "100"}},
		{`k.text, op: between, value: [10, 9z]`, texts{"2", "100", "9a"}, texts{"0"}},
		{`k.text, op: less, value: 2026-01-05`, texts{"2026-01-04"}, texts{"3"}},
		{`k.text, op: equals, value: 10`, texts{"10"}, texts{"10.0", "010"}},
		{`Name, op: less_or_equal, value: 10`, texts{"9"}, texts{"1st"}},
		{`k.text, op: matches, value: '^ł\pL+\d{2}$'`, texts{"Łódź12"}, texts{"Łódź1", "Łódź12\n", "Łódź١٢"}},
		{`k.text, op: matches, value: '\bcat\b'`, texts{"a CAT", "écat"}, texts{"cats", "_cat"}},
		{`k.text, op: matches, value: '(?m)^b.$', case_sensitive: true`, texts{"a\nbc\nd"}, texts{"b\n", "Bc"}},
		{`k.integer, op: equals, value: 9007199254740993`, texts{"9007199254740993"}, texts{"9007199254740992"}},
		{`k.integer, op: in, value: [1.0, 2.5, 1e2]`, texts{"1", "100"}, texts{"2", "2.5", "10", "01"}},
		{`k.integer, op: greater, value: 9.5`, texts{"10", "9223372036854775807"}, texts{"9", "x", "10.5", "9223372036854775808"}},
		{`k.integer, op: begins_with, value: 10`, texts{"105"}, texts{"15", "10x"}},
		{`k.number, op: equals, value: 19.90`, texts{"19.9", "19.900"}, texts{"199", "19.9.", "19.91"}},
		{`k.number, op: between, value: [-1, 10]`, texts{"-1.0", "-0.5", "9", "10"}, texts{"10.01", "NaN", "1e0", "5\n", strings.Repeat("9", 200_000)}},
		{`k.number, op: exists`, texts{"0", "0.00"}, texts{"", "N/A", "-0"}},
		{`k.boolean, op: equals, value: TRUE`, texts{"true"}, texts{"false", "yes"}},
		{`k.date, op: less, value: 2026-01-05`, texts{"2026-01-04", "2000-02-29"}, texts{"2026-01-05", "1900-02-29", "2025-04-31", "0000-01-01", "1"}},
		{`k.datetime, op: equals, value: 2026-01-05`, texts{"2026-01-05T00:00:00Z"}, texts{"2026-01-05T00:00:00.1Z", "2026-01-05"}},
		{`k.datetime, op: greater, value: "2026-01-05T01:00:00+01:00"`, texts{"2026-01-05T00:00:00.000000001Z"}, texts{"2026-01-05T00:00:00Z", "soon"}},
		{`k.json, op: exists`, texts{"{}"}, nil},
		{`EntityType, op: equals, value: customer`, texts{"/Customer"}, texts{"/Customer/Gold"}},
		{`OriginEntityCode, op: begins_with, value: "Customer#"`, texts{"/Customer#crm:1"}, texts{"/Order#crm:1"}},
		{`Codes, op: in, value: ["A#x:1", "/B#x:2"]`, texts{`["/C#x:1","/A#x:1"]`, `["/B#x:2"]`}, texts{`["/A#x:2"]`, `[]`}},
		{`Tags, op: exists`, texts{`[""]`}, texts{`[]`, `null`, `"a"`}},
		{`Tags, op: contains, value: ip`, texts{`["a","VIP"]`}, texts{`["i","p"]`, `{}`}},
	} {
		n := parse(t, "{field: "+c.rule+"}")
		records, want := []record{{}}, []bool{false} // A missing value fails.
		for i, text := range slices.Concat(c.pass, c.fail) {
			records, want = append(records, record{n.Field: text}), append(want, i < len(c.pass))
		}
		require.Equal(t, want, verdicts(t, conn, n, records), c.rule)

		if n.Op = "not_" + n.Op; slices.Contains(filter.Ops, n.Op) {
			for i := range want {
				want[i] = !want[i]
			}
			require.Equal(t, want, verdicts(t, conn, n, records), "negated: %s", c.rule)
		}
	}
}

func TestGroupsNest(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	n := parse(t, `
all:
  - {field: EntityType, op: equals, value: /Customer}
  - any:
      - {field: K.TEXT, op: in, value: [Germany, Austria]}
      - {field: Name, op: exists}`)
	records := []record{
		{"EntityType": "/Customer", "k.text": "austria"}, {"EntityType": "/Customer", "Name": "A"},
		{"EntityType": "/Customer"}, {"EntityType": "/Order", "Name": "A"},
	}
	require.Equal(t, []bool{true, true, false, false}, verdicts(t, conn, n, records))
	for _, everything := range []*filter.Node{nil, {}, parse(t, "any: []")} {
		require.Equal(t, []bool{true, true, true, true}, verdicts(t, conn, everything, records))
	}
}
