package sqlserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
)

// holds has each table answer with the given rows, whatever it is asked.
func (f *fixture) holds(tables map[string][][]string) {
	f.set(func() {
		f.otherwise = func(r request) reply {
			for table, rows := range tables {
				if strings.Contains(r.sql, "join [dbo].["+table+"] ") {
					return reply{rows: rows}
				}
			}
			return reply{}
		}
	})
}

func TestComparesWhatTheColumnsMakeOfTheValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized, name, connector.Column{Name: "amount", Type: value.Number},
		connector.Column{Name: "at", Type: value.DateTime}, connector.Column{Name: "second", Type: value.DateTime, Native: "datetime2(0)"})
	f.Container.Codes = true
	f.stands("")
	var rows []connector.Row
	var records, codes [][]string
	for _, key := range []string{"same", "edited", "recoded", "missing", "extra"} {
		row := f.Row(key, "Ada", "19.9", "2026-12-31T23:59:59.999999999Z", "2026-12-31T23:59:59.9Z")
		row.Codes = []string{"/Customer#crm:" + key}
		rows = append(rows, row)
		records = append(records, []string{
			row.Key, "1", row.Values[2].Text, row.Codes[0], "/Customer", "2020-01-01T00:00:00Z",
			"Ada", "19.9000000000", "2027-01-01T00:59:59.9999999+01:00", "2026-12-31T23:59:59Z",
		})
		codes = append(codes, []string{row.Key, row.Codes[0], "true"})
	}
	records[1][6], records[1][7], codes[2][1], rows[4].Change = "Ada ", "", "/Customer#crm:RECODED", connector.Delete
	f.holds(map[string][][]string{"customers": records[:3], "customersCodes": codes})

	found, err := f.Target.(connector.Comparer).Compare(t.Context(), f.Container, rows)
	require.NoError(t, err)
	require.Equal(t, []connector.Difference{
		{Index: 1, Kind: connector.Different, Fields: []string{"name", "amount"}},
		{Index: 2, Kind: connector.Different, Fields: []string{"Codes"}},
		{Index: 3, Kind: connector.Missing},
		{Index: 4, Kind: connector.Extra},
	}, found)

	f.set(func() { f.at.Tables = []string{"customers"} })
	_, err = f.Target.(connector.Comparer).Compare(t.Context(), f.Container, rows)
	require.ErrorIs(t, err, connector.ErrLost)
}

func TestAViewThatAReprocessWouldBreakIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.FormerColumns = []string{"gone"}
	f.stands("")
	require.NoError(t, f.Begin(true))
	f.stands(relational.Replacing)
	f.set(func() {
		f.shapes["customers"] = catalog(builtinCatalog + "\ncolumn|gone|bit|1|1|0|1||0|0|0|\nindex|PK_customers|1||Id")
		f.otherwise = func(r request) reply {
			if strings.Contains(strings.Join(r.statements(), ""), "sp_refreshview N'[sales].[Ada''s]'") {
				return reply{errors: []serverError{{758303, "View [sales].[Ada's] would break: Invalid column name 'gone'."}}}
			}
			return withView(r)
		}
	})
	requireFault(t, f.Publish(), "View [sales].[Ada's] would break")
}

func withView(r request) reply {
	if strings.Contains(r.sql, "select 'view'") {
		return reply{rows: [][]string{{"view", "sales", "Ada's", "1", "ada"}}}
	}
	return reply{}
}
