package expression_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/export/action/expression"
	"github.com/sluice/sluice/internal/export/filter"
	"github.com/sluice/sluice/internal/records/field"
)

var (
	catalog = field.NewCatalog(
		field.Field{Name: "c.Email", Type: value.Text}, field.Field{Name: "c.Region Name", Type: value.Text},
		field.Field{Name: "c.a.b", Type: value.Text}, field.Field{Name: "c.None", Type: value.Text},
		field.Field{Name: "c.Big", Type: value.Integer}, field.Field{Name: "c.Price", Type: value.Number},
		field.Field{Name: "c.NoPrice", Type: value.Number}, field.Field{Name: "c.Born", Type: value.Date},
	)
	record = map[string]string{
		"Name": "Łódź 🏭", "Tags": `["vip","new"]`, "c.Email": "secret@example.com", "c.Region Name": "North", "c.a.b": "deep",
		"c.Big": "9007199254740993", "c.Price": "19.99", "c.Born": "1990-02-03",
	}
)

func eval(t *testing.T, source string) (value.Value, value.Type, error) {
	t.Helper()
	layout := field.NewLayout(catalog)
	e, err := expression.Compile(source, layout, &filter.PatternBudget{})
	require.NoError(t, err, source)
	var row []value.Value
	for _, slot := range layout.Slots() {
		text, present := record[slot.Name]
		row = append(row, value.Value{Text: text, Present: present})
	}
	v, err := e.Eval(row)
	return v, e.Type(), err
}

func TestResultsAreExactAndCanonical(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`c.Big`: "9007199254740993", `c.Big + 2`: "9007199254740995", `c.Big == 9007199254740992`: "false",
		`c.Big * c.Big`: "81129638414606699710187514626049", `c.Big / 2`: "4503599627370496.5",
		`c.Price * 3`: "59.97", `0.1 + 0.2 == 0.3`: "true", `1e3`: "1000", `-c.Price * 0`: "0.00", `7 % 4`: "3",
		`len("東京") + 12345678901234567.89`: "12345678901234569.89", `1000 / 10`: "100", `0 / 5`: "0", `1 / 1024`: "0.0009765625",
		`2 / 3`: "0.6666666666666666666666666666666667", `round(2.675, 2)`: "2.68", `round(-2.5)`: "-3", `round(1250, -2)`: "1300",
		`floor(-0.001)`: "-1", `ceil(0.001)`: "1", `floor(-0.5)`: "-1", `ceil(-0.5)`: "0", `round(0.5)`: "1", `round(0.04)`: "0", `round(0.005, 2)`: "0.01",
		`int(-1.9)`: "-1", `round(9.99, 1)`: "10.0", `max(abs(-3), 2)`: "3", `number("1.50")`: "1.50",
		`1 < c.Price < 20`: "true", `c.Price in [1, 19.990]`: "true", `c.Price > 10 ? "high" : "low"`: "high",
		`if c.Price > 20 { 1 } else { 2 }`: "2", `let p = c.Price; let q = p + 1; p * q`: "419.5901",

		`field("c.Region Name") + c["region name"] + c.a.b`: "NorthNorthdeep", `upper("straße")`: "STRASSE",
		`Name[0:3] + Name[-1:]`: "Łód🏭", `indexOf(Name, "ź")`: "3", `split(c.Email, "@")[1]`: "example.com",
		`c.Email | replace("secret", "x") | trimSuffix(".com")`: "x@example", `c.Email matches "^s.*m$"`: "true",
		`c.Email not contains "@"`: "false", `string(c.Price) + repeat("!", 2)`: "19.99!!",

		`"vip" in Tags`: "true", `"x" not in Tags`: "true", `join(map(Tags, upper(#)), ",")`: "VIP,NEW", `Tags == ["vip", "new"]`: "true",
		`filter(Tags, # startsWith "n")`: `["new"]`, `count(Tags, len(#) == 3)`: "2", `any(Aliases, # == "")`: "false", `len(Aliases)`: "0",

		`c.Born`: "1990-02-03", `year(c.Born)`: "1990", `c.Born < date("2000-01-01")`: "true",
		`formatDate(c.Born, "dd/MM/yyyy")`: "03/02/1990", `date("2026-01-01T01:00:00+02:00")`: "2025-12-31T23:00:00Z",

		`c.None ?? "none"`: "none", `(c.NoPrice ?? c.Price) + 1`: "20.99", `c.None == nil`: "true", `c.NoPrice > 0`: "false",
		`c.NoPrice != nil && 1 / 0 > 0`: "false", `Tags != nil`: "true",
	} {
		got, resultType, err := eval(t, source)
		require.NoError(t, err, source)
		require.Equal(t, value.Of(want), got, source)
		canonical, err := value.Parse(resultType, got.Text)
		require.NoError(t, err, source)
		require.Equal(t, canonical, got.Text, source)
	}
}

func TestNullPassesThrough(t *testing.T) {
	t.Parallel()
	for _, source := range []string{`nil`, `c.None + "x"`, `c.NoPrice * 2`, `upper(c.None)`, `Tags[5]`, `first(Aliases)`, `c.None[0:1]`} {
		got, _, err := eval(t, source)
		require.NoError(t, err, source)
		require.False(t, got.Present, source)
	}
}

func TestOnlyFieldsThatAreReadGetSlots(t *testing.T) {
	t.Parallel()
	layout := field.NewLayout(catalog)
	_, err := expression.Compile(`let x = c.email; x + C.EMAIL`, layout, &filter.PatternBudget{})
	require.NoError(t, err)
	require.Len(t, layout.Slots(), 1)
}

func TestMistakesAreRefusedOnSave(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`c.Emial`: `did you mean "c.Email"`, `now()`: `unknown function "now"`, `float(c.Big)`: "unknown function", `$env`: "unknown field",
		`1 +`: "column", `Name * 2`: "must be of type number", `Name + 1`: "not text and number", `2 ** 3`: "not supported", `1..9`: "not supported",
		`{a: 1}`: "not supported", `field(Name)`: "text in quotes", `Name matches "("`: "bad pattern", `upper()`: "does not take 0",
		`Name ? 1 : 2`: "boolean", `"a\x00"`: "NUL", `1e-600`: "at most 500 digits", `c.Born.Year()`: "unknown function",
		strings.Repeat("1+", 600) + "1": "at most 1000 parts", strings.Repeat(" ", 5000): "at most 4096 bytes",
	} {
		_, err := expression.Compile(source, field.NewLayout(catalog), &filter.PatternBudget{})
		require.ErrorContains(t, err, want, source)
		require.NotEmpty(t, fault.List(err), source)
	}
}

func TestFailuresAreBoundedAndQuoteNoValue(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`number(c.Email)`: "is not a number", `date(c.Email)`: "is not a date", `c.Price / 0`: "division by zero", `c.Price % 0`: "division by zero",
		`Tags[c.Price]`: "whole number", `repeat(c.Email, 1000000)`: "1 MiB", `1e300 * 1e300`: "500 digits",
		`let a = repeat(c.Email, 9999); replace(a, "", a)`:                       "1 MiB",
		`let l = split(repeat("a", 999), ""); all(l, all(l, all(l, true)))`:      "work",
		`let a = repeat("a", 99999); map(split(a, ""), a + c.Email)`:             "work",
		`let a = repeat(c.Email, 50000); let b = a + a; let c = b + b; len(c+c)`: "1 MiB",
	} {
		_, _, err := eval(t, source)
		require.ErrorContains(t, err, want, source)
		require.NotContains(t, err.Error(), "secret")
		require.NotContains(t, err.Error(), "19.99")
	}
}
