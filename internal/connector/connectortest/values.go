package connectortest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
)

type sample struct {
	valueType value.Type
	// Each of exact must come back. One of extreme may be refused instead, but never altered.
	exact, extreme []string
}

var samples = []sample{
	{
		valueType: value.Text,
		exact: []string{
			"", " ", " padded ", "Łódź 東京 🏭", "tab\there", "two\nlines\r\n", `back\slash\`, `\N`, `\.`, "\n\\.\n", `\u0000`, "NULL", "null", "<nil>",
			`"double" 'single'`, `{a,"b"}`, "'); drop table x; --", "$1 @p1 ? %s", "=1+1", "+44 20 7946 0000", "2026-01-05", "N/A", "\x01\x1f\u2028",
		},
		extreme: []string{strings.Repeat("a", 3999) + "😀", strings.Repeat("é\\", 50_000)},
	},
	{valueType: value.Integer, exact: []string{"0", "-1", "9007199254740993", "9007199254740992", "9223372036854775807", "-9223372036854775808"}},
	{
		valueType: value.Number,
		exact:     []string{"1", "1.5", "0", "19.99", "1.15", "-12.5", "19.90", "12345678901234567.89", "9007199254740993", "0.0000000001"},
		extreme:   []string{"0.1234567890123456789012345", strings.Repeat("9", 60)},
	},
	{valueType: value.Boolean, exact: []string{"true", "false"}},
	{valueType: value.Date, exact: []string{"2026-12-31", "1970-01-01", "0001-01-01", "1582-10-10", "9999-12-31"}},
	{valueType: value.DateTime, exact: []string{
		"1970-01-01T00:00:00Z", "2026-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z", "0001-01-01T00:00:00Z",
		"2026-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.1234567Z",
	}},
	{valueType: value.JSON, exact: []string{
		`{"a":[1,"two",null,{"b":9007199254740993}],"c":"tab\t\"\\u0000 🏭"}`, `{"a":"another type"}`, `{}`, `[]`, `"text"`, `1.15`, `true`,
	}},
	{valueType: value.UUID, exact: []string{"00112233-4455-6677-8899-aabbccddeeff"}},
	{valueType: value.List, exact: []string{`[]`, `["one"]`, `["a,b","\"c\"","","東京"]`}},
}

// roundTrip sends rows by every path that the target has, and verifies each. It returns the keys of refused rows.
func (s *stream) roundTrip(rows func() []connector.Row) (parked []string) {
	s.t.Helper()
	if s.spec.Scheduled {
		return s.exportAndVerify(rows())
	}
	s.begin(true)
	parked = s.park(s.tryStage, rows()...)
	s.publish()
	s.verify()
	parked = append(parked, s.park(s.tryWrite, rows()...)...)
	s.verify()
	return parked
}

func keepsEveryValue(s *stream) {
	var columns []connector.Column
	for _, sample := range samples {
		columns = append(columns, column("a_"+string(sample.valueType), sample.valueType))
	}
	s.mapTo(columns...)
	// Each row has one value, and null in every other column.
	rowsOf := func(kind string, texts func(sample) []string) (rows []connector.Row) {
		for i, sample := range samples {
			for j, text := range texts(sample) {
				rows = append(rows, s.row(connector.Insert, fmt.Sprint(kind, i, "-", j), fields{columns[i].Name: text}))
			}
		}
		return rows
	}
	exact := func() []connector.Row { return rowsOf("exact", func(sample sample) []string { return sample.exact }) }
	// Alone at first, because a refusal sends a batch down another path.
	require.Empty(s.t, s.roundTrip(exact))

	parked := s.roundTrip(func() []connector.Row {
		return append(rowsOf("extreme", func(sample sample) []string { return sample.extreme }), exact()...)
	})
	for _, row := range exact() {
		require.NotContains(s.t, parked, row.Key)
	}
}

var awkwardNames = []string{
	"customer.email", "org.address", "org.address.city", "with space", `double"quote`, "single'quote", "semi;colon --", "[bracket]",
	"back`tick", `back\slash`, "comma,name", "100%s", "$1", "select", "Mixed", "mixed", "Größe 東京", "9lives",
}

func keepsOrRefusesAwkwardNames(s *stream) {
	var columns []connector.Column
	mapped := fields{}
	for _, name := range awkwardNames {
		s.mapTo(append(slices.Clone(columns), column(name, value.Text))...)
		if err := s.harness.Connector.Validate(s.settings, s.container); err != nil {
			require.NotEmpty(s.t, fault.List(err), "%v is a fault", err)
			require.Equal(s.t, []string{"columns", strconv.Itoa(len(s.container.Columns) - 1)}, fault.List(err)[0].Path)
			continue
		}
		columns = append(columns, column(name, value.Text))
		mapped[name] = "under " + name
	}
	require.Contains(s.t, mapped, awkwardNames[0], "vocabulary keys are the default names, and have dots")
	s.mapTo(columns...)
	require.Empty(s.t, s.roundTrip(func() []connector.Row { return []connector.Row{s.row(connector.Insert, "a", mapped)} }))
}

// A collation may ignore letter case and trailing spaces.
func keepsSimilarKeysApart(s *stream) {
	s.exportEdgesAndCodes(true)
	rowsOf := func(keys ...string) (rows []connector.Row) {
		var edges []connector.Edge
		properties := map[string]string{}
		for _, key := range keys {
			properties[key] = key
			edges = append(edges, edge(key, properties))
		}
		for _, key := range keys {
			row := linked(s.insert(key), edges...)
			for _, other := range keys {
				row.Codes = append(row.Codes, "/Customer#erp:"+other)
			}
			rows = append(rows, row)
		}
		return rows
	}
	require.Empty(s.t, s.roundTrip(func() []connector.Row { return rowsOf("ab1", "AB1", "ab1 ") }))
	if !s.spec.Scheduled {
		s.write(s.remove("AB1"))
		s.verify()
		s.write(rowsOf("ab1", "ab1 ")...)
		s.verify()
	}
}
