package importer_test

import (
	"os"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/records/field"
	"github.com/sluice/sluice/internal/records/record"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func dataFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(pgtest.PublicData(t, name))
	require.NoError(t, err)
	return string(content)
}

// tally counts the records by their value of a key, those without one under "".
func (s *server) tally(key string) map[string]int {
	s.t.Helper()
	counts := map[string]int{}
	selection := record.Selection{Fields: []field.Field{{Name: key, Type: value.Text}}}
	for at, after := s.head(), int64(0); after < at; {
		page, err := s.store.Snapshot(s.t.Context(), selection, at, after, 5000)
		require.NoError(s.t, err)
		for _, e := range page.Entries {
			counts[e.Values[0].Text]++
		}
		after = page.Next
	}
	return counts
}

func TestWorldCities(t *testing.T) {
	t.Parallel()
	file := dataFile(t, "world-cities.csv")
	s := newServer(t)
	i := s.load("world-cities.csv", file, options{EntityType: "/City", Key: []string{"geonameid"}, Name: "name"})
	require.EqualValues(t, 34_032, i.Created)
	require.Empty(t, i.Notices)
	countries := s.tally("city.country")
	require.Equal(t, []int{3780, 2349, 1139}, []int{countries["India"], countries["Brazil"], countries["Germany"]})
	require.Equal(t, 123, s.tally("city.subcountry")[""])
}

func TestCountryCodes(t *testing.T) {
	t.Parallel()
	file := dataFile(t, "country-codes.csv")
	s := newServer(t)
	require.EqualValues(t, 249, s.load("country-codes.csv", file, options{EntityType: "/Country", Key: []string{"ISO3166-1-Alpha-3"}}).Created)
	require.Len(t, s.keys(), 56)
	regions := s.tally("country.Region Name")
	require.Equal(t, []int{60, 51}, []int{regions["Africa"], regions["Europe"]})
	require.Equal(t, "NA", s.record("/Country#import:NAM").Properties["country.ISO3166-1-Alpha-2"])
}

func TestChinook(t *testing.T) {
	t.Parallel()
	customers, invoices := dataFile(t, "chinook/customers.csv"), dataFile(t, "chinook/invoices.csv")
	s := newServer(t)
	require.EqualValues(t, 412, s.load("invoices.csv", invoices, options{
		EntityType: "/Invoice", Key: []string{"InvoiceId"}, ColumnTypes: []string{"Total=number", "InvoiceDate=datetime"},
	}).Created)
	var sum apd.Decimal
	for text, count := range s.tally("invoice.Total") {
		total, _, err := apd.NewFromString(text)
		require.NoError(t, err)
		for range count {
			_, err = apd.BaseContext.Add(&sum, &sum, total)
			require.NoError(t, err)
		}
	}
	require.Equal(t, "2328.60", sum.String())

	require.EqualValues(t, 59, s.load("customers.csv", customers, options{
		EntityType: "/Customer", Key: []string{"CustomerId"}, Name: "LastName", Edges: []string{"SupportRepId=/ServedBy:/Employee"},
	}).Created)
	norwegian := s.record("/Customer#import:4")
	require.Equal(t, "0171", norwegian.Properties["customer.PostalCode"])
	require.Equal(t, []record.Edge{{Type: "/ServedBy", To: "/Employee#import:4"}}, norwegian.Edges)
}
