package sqlserver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/relational"
	"github.com/sluice/sluice/internal/connector/sink/sqlserver"
)

const keyedCatalog = builtinCatalog + "\nindex|PK_customers|1||Id\n"

// answers has the recorder give these rows to the scripts that contain a text.
func (f *fixture) answers(text, rows string) {
	f.set(func() {
		earlier := f.otherwise
		f.otherwise = func(r request) reply {
			if strings.Contains(r.sql, text) {
				return reply{rows: catalog(rows)}
			}
			return earlier(r)
		}
	})
}

// withColumnToDrop has a table with Sluice's column city, which is no longer exported, and a user's column note.
func withColumnToDrop(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, connector.Synchronized)
	f.FormerColumns = []string{"city"}
	f.stands("")
	f.set(func() {
		f.shapes["customers"] = catalog(keyedCatalog + "column|city|int|4|10|0|1||0|0|0|\ncolumn|note|int|4|10|0|1||0|0|0|")
	})
	return f
}

func TestASurveyCountsRowsAndNamesAddedColumns(t *testing.T) {
	t.Parallel()
	f := withColumnToDrop(t)
	f.answers("select count_big(*) from [dbo].[customers];", "24")
	require.Equal(t, connector.Survey{Rows: 24, KeptColumns: []string{"note"}}, f.Survey(true))

	f.MapTo(connector.Column{Name: "NOTE", Type: value.Text})
	f.RequireObstacle(true, `column "note" of table "customers" was added by hand`)

	f.Container.Owner = "rival"
	foreign := f.Survey(true).Foreign
	require.Len(t, foreign, 1)
	require.Equal(t, connector.Foreign{Name: "customers", Rows: 24, Columns: foreign[0].Columns, Copy: "customers_before_sluice"}, foreign[0])
	require.Contains(t, foreign[0].Columns, "note")
}

func TestWhatWouldGoWrongUnnoticedIsAnObstacle(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct{ question, answer string }{
		"grant view definition to [ada]":         {"select 'view'", "unseen|ada"},
		"grant alter on [dbo].[report] to [ada]": {"select 'view'", "view|dbo|report|0|ada"},
		"rows that Sluice cannot see":            {"select 'hidden'", "hidden"},
	} {
		f := withColumnToDrop(t)
		f.answers(c.question, c.answer)
		obstacles := f.Survey(true).Obstacles
		require.Len(t, obstacles, 1)
		require.Contains(t, obstacles[0], want)
		f.Load = connector.Load{ID: "load", Replace: true, FormerColumns: f.FormerColumns}
		f.stands(relational.Replacing)
		requireFault(t, f.Publish(), want)
	}
}

func TestASurveyNamesWhatHoldsOnToAColumnThatGoes(t *testing.T) {
	t.Parallel()
	f := withColumnToDrop(t)
	f.set(func() {
		f.shapes["customers"] = append(f.shapes["customers"], catalog("dependent|index by_city|[city]\ndependent|index by_note|[note]")...)
	})
	f.answers("select distinct 'uses'", "uses|cities|[city]|0\nuses|notes|[note]|1")
	obstacles := f.Survey(true).Obstacles
	require.Len(t, obstacles, 2)
	require.Contains(t, obstacles[0], "index by_city")
	require.Contains(t, obstacles[1], "view cities")
}

func TestVerificationFailsWhereRowsAreHidden(t *testing.T) {
	t.Parallel()
	f := withColumnToDrop(t)
	f.answers("select 'hidden'", "hidden")
	_, _, err := f.Target.(connector.Comparer).Keys(t.Context(), f.Container, "", 10)
	requireFault(t, err, "cannot see")
}

// swapBesideAConflict sends a row that wants the value 2, and then two that swap 1 and 2.
func swapBesideAConflict(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, connector.Synchronized, name)
	f.stands("")
	f.set(func() {
		f.shapes["customers"] = catalog(keyedCatalog + "column|name|nvarchar|18|0|0|1|Polish_CI_AS|0|0|0|\nindex|by_name|0|([name] IS NOT NULL)|name")
	})
	f.onBatch(func(r request) []serverError {
		has := func(key string) bool { return strings.Contains(r.parameters["@batch"], "crm:"+key) }
		if has("c") || has("a") != has("b") {
			return []serverError{{2601, "Duplicate."}}
		}
		return nil
	})
	f.answers("select 'claim'", "claim|0|1|2\nclaim|1|0|1\nclaim|1|1|2\nclaim|2|0|2\nclaim|2|1|1")
	require.Equal(t, map[int]string{0: "Duplicate. (error 2601)"}, refusals(t, f.Write(f.Row("c", "2"), f.Row("a", "2"), f.Row("b", "1"))))
	return f
}

func TestScreenKnowsWhatAWriteRefuses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, connector.Synchronized)
	f.Container.Columns = []connector.Column{
		textKey, {Name: "short", Type: value.Text, Native: "varchar(3)"},
		{Name: "amount", Type: value.Number, Native: "numeric(4,2)"}, {Name: "small", Type: value.Integer, Native: "smallint"},
	}
	f.stands("")
	screen := sqlserver.Connector{}.Screen(nil, f.Container)
	fitting := []string{strings.Repeat("k", 450), "abc", "99.99", "-32768"}
	row := rowOf(connector.Insert, fitting...)
	require.Empty(t, screen(&row))
	for i, text := range []string{strings.Repeat("k", 451), "abcd", "1.005", "32768"} {
		row := rowOf(connector.Insert, fitting...)
		row.Values[i].Text = text
		require.Contains(t, screen(&row), `"`+f.Container.Columns[i].Name+`"`)
		require.Equal(t, map[int]string{0: screen(&row)}, refusals(t, f.Write(row)))
	}
}
