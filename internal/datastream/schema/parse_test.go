package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/datastream/schema"
)

func TestGivesEachValueOneText(t *testing.T) {
	t.Parallel()
	for name, texts := range map[string]map[string]string{
		"char(3)":       {" é🏭": " é🏭", "": ""},
		"varbinary(2)":  {"AQI=": "AQI=", `\x0102`: "AQI=", "AQ\nI=": "AQI=", "": ""},
		"boolean":       {"t": "true", "F": "false", " TRUE ": "true"},
		"tinyint":       {"-128": "-128", "+007": "7", "1e2": "100", "1.00": "1", "-0": "0"},
		"bigint":        {"9007199254740993": "9007199254740993", "-9223372036854775808": "-9223372036854775808"},
		"decimal(5, 2)": {"1.5": "1.50", "1e2": "100.00", "-.5": "-0.50", "999.9900": "999.99", "-0.00": "0.00"},
		"decimal(2, 2)": {"0.25": "0.25", "0": "0.00"},
		"decimal(38)":   {"1e37": "1" + strings.Repeat("0", 37), "5.0": "5"},
		"float":         {"1.50": "1.5", "1000000": "1e+06", "0.0001": "0.0001", "3.14159265358979": "3.1415927", "0e5": "0"},
		"double":        {"1e14": "100000000000000", "1E15": "1e+15", "0.00001": "1e-05", "1e23": "9.999999999999999e+22", "-0.0": "-0"},
		"date":          {"0000-02-29": "0000-02-29", "0001-01-01 BC": "0000-01-01", "2026-12-31T00:00:00Z": "2026-12-31"},
		"time(3)":       {"23:59:59.500": "23:59:59.5", "07:30": "07:30:00", "00:00:00.000000": "00:00:00"},
		"timestamp(3)":  {"2026-12-31T23:59:59.120": "2026-12-31 23:59:59.12", "2026-12-31": "2026-12-31 00:00:00", "2026-12-31 23:00-02": "2027-01-01 01:00:00"},
		"timestamp_ltz(9)": {
			"9999-12-31T23:59:59.999999999Z": "9999-12-31 23:59:59.999999999Z", "2026-01-01 00:00:00+00": "2026-01-01 00:00:00Z",
			"2026-01-01T05:30:00+0530": "2026-01-01 00:00:00Z", "1900-01-01 05:53:28+05:53:28": "1900-01-01 00:00:00Z",
			"2026-01-01T01:00:00.5+01:00": "2026-01-01 00:00:00.5Z", "2026-01-01 12:00": "2026-01-01 12:00:00Z",
		},
		"interval": {
			"-90.50": "-90.5", "1 day 02:03:04.5": "93784.5", "-1 days +02:00:00": "-79200", "-00:00:00.25": "-0.25", "3 days": "259200",
			"100:08:09": "360489", "P1DT2H3M4.5S": "93784.5", "-PT1M": "-60", "PT0S": "0",
		},
		"array<decimal(4, 1)>":        {` [1, "2.5", null] `: "[1.0,2.5,null]", "[]": "[]"},
		"map<int, timestamp(0)>":      {`{"2": null, "01": "2026-01-01T00:00:00"}`: `{"1":"2026-01-01 00:00:00","2":null}`},
		"map<array<int>, boolean>":    {`{"[1, 2]": "t"}`: `{"[1,2]":true}`},
		"multiset<string>":            {`{"b": 1, "a": "2"}`: `{"a":2,"b":1}`},
		"row<z int, a row<b string>>": {`{"a": {"b": 1.50}, "z": 1}`: `{"z":1,"a":{"b":"1.50"}}`, `{"z": null, "a": {}}`: `{"a":{}}`},
	} {
		for text, want := range texts {
			for _, given := range []string{text, want} {
				got, err := typeOf(t, name).Parse(given)
				require.NoError(t, err, "%s %s", name, given)
				require.Equal(t, want, got, name)
			}
		}
	}
}

func TestRefusesAValueThatWouldChange(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("9", 100_000)
	for name, texts := range map[string]map[string]string{
		"varchar(3)":    {"abcd": "has 4 characters", "a\x00": "NUL", "\xff": "UTF-8", long: "100000 characters"},
		"binary(1)":     {"AQI=": "has 2 bytes", "AQ": "base64", `\x0`: "base64"},
		"boolean":       {"yes": "neither", "": "neither"},
		"tinyint":       {"128": "range of TINYINT", "1.5": "whole", "0x1": "not a number", "": "not a number", long: "not a number", "1e999999999": "not a number"},
		"bigint":        {"9223372036854775808": "range"},
		"decimal(5, 2)": {"1000": "range", "0.001": "after the point", "NaN": "not a number"},
		"float":         {"1e39": "range", "1e-50": "range"},
		"double":        {"NaN": "finite", "-Infinity": "finite", "0x1p2": "finite", "1_0": "finite", "": "finite", long: "range"},
		"date":          {"2026-02-29": "not a date", "2026-01-01 00:00:01": "time of day", "infinite": "not a date", "0002-01-01 BC": "not a date"},
		"time":          {"24:00:00": "not a time", "12:00:00.5": "fraction", "12:00:00,5": "fraction"},
		"timestamp(9)": {
			"2026-01-01 00:00:00.0000000001": "fraction", "9999-12-31 23:00:00-02": "years 0 to 9999", "1767225600": "not a timestamp",
			"2026-01-01 00:00:00+1": "not a timestamp", "2026-01-01 00:00:00+01:00:00:00": "not a timestamp", long: "not a timestamp",
		},
		"interval":                   {"1 mon": "days to seconds", "P1M": "days to seconds", "P": "days to seconds", "": "days to seconds", "1e12": "range", "1e-10": "fraction"},
		"array<row<a int not null>>": {`[{"a":1},{}]`: `part "[1].a" that is missing`, `[{"a":null}]`: "is null", `[{"b":1}]`: "not in the schema", "{}": "not an array", "null": "is null", "[] []": "at byte 3", "[": "ends too soon"},
		"map<int, int>":              {`{"1":1,"01":2}`: "twice", `{"x":1}`: "key that is not a number", `{"` + long + `":1}`: "key that"},
		"multiset<int>":              {`{"1":0}`: "below 1", `{"1":null}`: "is null"},
	} {
		for text, says := range texts {
			_, err := typeOf(t, name).Parse(text)
			require.ErrorContains(t, err, says, "%s %.50s", name, text)
			require.Less(t, len(err.Error()), 200)
		}
	}
}

func TestWritesNestedValuesInTheOrderOfTheirType(t *testing.T) {
	t.Parallel()
	row := typeOf(t, "row<z array<double>, added int, a string>")
	written := row.AppendJSON([]byte("x"), value.Of(`{"a": "\u00e9", "z": [1000000000000000000000000000000]}`))
	require.Equal(t, `x{"z":[1e+30],"added":null,"a":"é"}`, string(written)) //nolint:testifylint // The order and the spacing matter.
	require.Equal(t, "null", string(row.AppendJSON(nil, value.Value{})))
}

func TestExportsTheTextsOfPackageValue(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, stored string
		valueType    value.Type
		want         string
	}{
		{"tinyint", "-1", value.Integer, "-1"}, {"decimal(4, 2)", "19.90", value.Number, "19.90"}, {"interval", "-90.5", value.Number, "-90.5"},
		{"float", "1.5e+06", value.Number, "1500000"}, {"double", "1e-05", value.Number, "0.00001"}, {"double", "-0", value.Number, "0"},
		{"double", "5e-324", value.Number, "0." + strings.Repeat("0", 323) + "5"},
		{"boolean", "true", value.Boolean, "true"}, {"bytes", "AQI=", value.Text, "AQI="}, {"time(1)", "23:59:59.5", value.Text, "23:59:59.5"},
		{"date", "0001-01-01", value.Date, "0001-01-01"}, {"timestamp", "2026-12-31 23:59:59.5", value.DateTime, "2026-12-31T23:59:59.5Z"},
		{"timestamp_ltz", "2026-12-31 23:59:59Z", value.DateTime, "2026-12-31T23:59:59Z"},
		{"array<string>", `["\b\t\n\f\r\u0001\u2028\u2029<\\u000a"]`, value.JSON, `["\b\t\n\f\r\u0001\u2028\u2029<\\u000a"]`},
		{"row<z bigint, a int>", `{"z": 9007199254740993}`, value.JSON, `{"a":null,"z":9007199254740993}`},
	} {
		exported, err := typeOf(t, c.name).Export(value.Of(c.stored))
		require.NoError(t, err)
		require.Equal(t, value.Of(c.want), exported)
		require.Equal(t, c.valueType, typeOf(t, c.name).ValueType())
	}
	_, err := typeOf(t, "timestamp").Export(value.Of("0000-12-31 00:00:00"))
	require.ErrorContains(t, err, "year 0")
	null, err := typeOf(t, "double").Export(value.Value{})
	require.NoError(t, err)
	require.False(t, null.Present)
}

func TestTakesTheValuesOfGoldenRecords(t *testing.T) {
	t.Parallel()
	for valueType, text := range map[value.Type]string{
		value.Text: " a ", value.Integer: "-9223372036854775808", value.Number: "12345678901234567.89", value.Boolean: "false", value.Date: "0001-01-01",
		value.DateTime: "9999-12-31T23:59:59.999999999Z", value.JSON: `{"a":1}`, value.UUID: "00112233-4455-6677-8899-aabbccddeeff", value.List: `["a","\""]`,
	} {
		stored, err := schema.TypeOf(valueType).Parse(text)
		require.NoError(t, err)
		back, err := schema.TypeOf(valueType).Export(value.Of(stored))
		require.NoError(t, err)
		require.True(t, value.Equal(valueType, text, back.Text), "%s came back as %s", text, back.Text)
	}
}
