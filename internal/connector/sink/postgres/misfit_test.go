package postgres_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/postgres"
)

// noise returns a text that does not compress.
func noise(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}

func TestScreenKnowsWhatAWriteRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Columns = []connector.Column{
		{Name: "k", Type: value.Text, Key: true}, {Name: "short", Type: value.Text, Native: "varchar(3)"},
		{Name: "amount", Type: value.Number, Native: "numeric(4,2)"}, {Name: "small", Type: value.Integer, Native: "smallint"},
		{Name: "medium", Type: value.Integer, Native: "integer"}, {Name: "more", Type: value.JSON},
	}
	f.Reload()
	screen := postgres.Connector{}.Screen(nil, f.Container)
	fitting := []string{noise(2692), "abc", "99.99", "-32768", "2147483647", `"\\u0000"`}
	row := dataRow(connector.Insert, fitting...)
	require.Empty(t, screen(&row))
	require.NoError(t, f.Write(row))
	for i, text := range []string{noise(2693), "abcd", "1.005", "32768", "2147483648", `"\u0000"`} {
		row := dataRow(connector.Insert, fitting...)
		row.Values[i].Text = text
		require.Contains(t, screen(&row), f.Container.Columns[i].Name)
		require.Equal(t, map[int]string{0: screen(&row)}, refusals(t, f.Write(row)))
	}
}

func TestScreenKnowsOfACodeThatIsTooLongForItsKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.EventLog, name)
	f.Container.Codes = true
	f.Reload(f.coded("a", noise(2644)))
	row := f.coded("b", noise(2700))
	require.Contains(t, postgres.Connector{}.Screen(nil, f.Container)(&row), "customersCodes")
}
