package spelling_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/datepattern"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/spelling"
)

func TestSpellingsWithOneMeaningAreRead(t *testing.T) {
	t.Parallel()
	for dataType, cases := range map[value.Type]map[string]string{
		value.Boolean: {"TRUE": "true", " Yes ": "true", "0": "false", "FALSCH": "false"},
		value.Integer: {"1,234,567": "1234567", "1 234": "1234", "12,34,567": "1234567", "12.0": "12", "１２": "12", "+7": "7"},
		value.Number: {
			"19.90": "19.90", "51.507": "51.507", "12,5": "12.5", "0,125": "0.125", "1.234,50": "1234.50", "1,234.50": "1234.50",
			"1\u202f234,5": "1234.5", "1’234.5": "1234.5", "(12.50)": "-12.50", "12.5-": "-12.5", "−3": "-3", ".5": "0.5",
			"1,5E+3": "1500", "12345678901234567.89": "12345678901234567.89",
		},
		value.Date: {
			"2024/2/1": "2024-02-01", "31.12.2024": "2024-12-31", "12/31/2024": "2024-12-31", "05/05/2024": "2024-05-05", "20240201": "2024-02-01",
			"1-Feb-2024": "2024-02-01", "February 1st, 2024": "2024-02-01", "Thu, 1 Feb 2024": "2024-02-01", "2024-02-01 00:00:00": "2024-02-01",
		},
		value.DateTime: {
			"12/31/2024 11:59 PM": "2024-12-31T23:59:00Z", "31.12.2024 9:05:01": "2024-12-31T09:05:01Z", "2024-06-01 12:00:00 +0200": "2024-06-01T10:00:00Z",
			"2024-06-01 12:00:00.25 UTC": "2024-06-01T12:00:00.25Z", "9999-12-31T23:59:59.999999Z": "9999-12-31T23:59:59.999999Z",
		},
	} {
		for text, want := range cases {
			got, err := spelling.NewColumn(spelling.Options{}).Parse(dataType, text)
			require.NoError(t, err, text)
			require.Equal(t, want, got, text)
		}
	}
}

func TestOtherSpellingsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	for dataType, cases := range map[value.Type]map[string]string{
		value.Boolean: {"maybe": "true, false"},
		value.Integer: {"1.000": "--decimal-separator", "1.5": "whole number"},
		value.Number: {
			"1,234": "--decimal-separator", "1,2,3": "not a number", "12 34": "not a number", "5%": "not a number", "$5.00": "not a number",
			"NaN": "not a number", "(-5)": "not a number", "-": "not a number", "1.2.2024": "not a number",
		},
		value.Date:     {"01/02/2024": "dd/MM/yyyy", "31/12/24": "--date-format", "2024-02-30": "not a date", "45000": "is a number", "2024-02-01 10:00": "time of day"},
		value.DateTime: {"2024-02-01 10:00 EST": "zone", "2024-02-01 25:00": "time"},
	} {
		for text, want := range cases {
			_, err := spelling.NewColumn(spelling.Options{}).Parse(dataType, text)
			require.ErrorContains(t, err, want, text)
		}
	}
}

func TestAColumnsOtherValuesSettleADoubtfulOne(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dataType value.Type
		texts    []string
		// want is the reading of the first text, or "" if there is none.
		want      string
		readAgain bool
	}{
		{value.Number, []string{"1,234", "0.5"}, "1234", true},
		{value.Number, []string{"1,234", "0,5"}, "1.234", true},
		{value.Number, []string{"1.234", "0,5"}, "1234", true},
		{value.Number, []string{"1.234", "0.5"}, "1.234", false},
		{value.Number, []string{"1.234", "0.5", "0,5"}, "", true},
		{value.Number, []string{"1,234", "1 234"}, "", false},
		{value.Date, []string{"01/02/2024", "02/13/2024"}, "2024-01-02", true},
		{value.Date, []string{"01/02/2024", "02/13/2024", "13/02/2024"}, "", false},
	} {
		column := spelling.NewColumn(spelling.Options{})
		for _, text := range c.texts {
			_, _ = column.Parse(c.dataType, text)
		}
		require.Equal(t, c.readAgain, column.Settle(), c.texts)
		got, _ := column.Parse(c.dataType, c.texts[0])
		require.Equal(t, c.want, got, c.texts)
	}
}

func TestGivenConventionsRuleOutTheOthers(t *testing.T) {
	t.Parallel()
	pattern, err := datepattern.Compile("dd/MM/yyyy")
	require.NoError(t, err)
	column := spelling.NewColumn(spelling.Options{DecimalSeparator: ',', DatePatterns: []*datepattern.Pattern{pattern}})
	_, err = column.Parse(value.Number, "12.5")
	require.ErrorContains(t, err, "--decimal-separator ','")
	_, err = column.Parse(value.Date, "12/31/2024")
	require.ErrorContains(t, err, "does not fit the pattern")
	iso, err := column.Parse(value.Date, "2024-12-31")
	require.NoError(t, err)
	require.Equal(t, "2024-12-31", iso)
}
