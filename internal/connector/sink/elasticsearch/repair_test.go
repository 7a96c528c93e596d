package elasticsearch_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

func (s *stream) overwrite(rows ...connector.Row) error {
	return s.target.Write(s.t.Context(), s.container, connector.Batch{Rows: rows, Overwrite: true})
}

func TestARepairBringsBackADeletedDocumentAndUndoesNoLaterChange(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	rows := s.Named("deleted", "stale").Rows
	s.load(rows...)
	s.must("DELETE /"+s.container.Name+"/_doc/"+rows[0].Key, "")
	require.NoError(t, s.write(s.Row(connector.Update, "1", values{"name": "later"})))

	refusals := connectortest.Refusals(t, s.overwrite(rows...))
	require.Len(t, refusals, 1)
	require.Contains(t, refusals[1], "later version")
	s.records(s.container)
	require.ElementsMatch(t, []string{"deleted", "later"}, s.found(everything))
}

func TestListsDocumentsMadeByHandWhateverTheirId(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	row := s.Named("a").Rows[0]
	s.load(row)
	for id, source := range map[string]string{"bare1": `{}`, "bare2": `{}`, "bare3": `{}`, "twin1": `{"Id":"` + row.Key + `"}`, "twin2": `{"Id":"` + row.Key + `"}`} {
		s.must("PUT /"+s.container.Name+"/_doc/"+id, source)
	}
	var all []string
	for after := ""; ; {
		keys, next, err := s.target.(connector.Comparer).Keys(t.Context(), s.container, after, 1)
		require.NoError(t, err)
		all, after = append(all, keys...), next
		if after == "" {
			break
		}
	}
	require.ElementsMatch(t, []string{row.Key, "bare1", "bare2", "bare3", "twin1", "twin2"}, all)
}

func TestAliasesThatUsersMadeSurviveAReprocess(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.load(s.Named("old", "other").Rows...)
	view := "view-" + s.container.Name
	s.must("PUT /"+s.indexes()[0]+"/_alias/"+view, `{"filter":{"terms":{"name.keyword":["old","new"]}}}`)
	s.load(s.Named("new", "other").Rows...)
	found := s.search(view, everything)
	require.Len(t, found, 1)
	require.Contains(t, string(found[0]), `"name":"new"`)
}

func TestAChangeAndARepairKeepTheValuesInFieldsAddedByHand(t *testing.T) {
	t.Parallel()
	s := newStream(t, text("org.city"))
	row := s.Row(connector.Insert, "a", values{"org.city": "Lima"})
	s.load(row)
	s.must("PUT /"+s.container.Name+"/_mapping", `{"properties":{"score":{"type":"double"},"org":{"properties":{"note":{"type":"keyword"}}}}}`)
	s.must("POST /"+s.container.Name+"/_update/"+row.Key, `{"doc":{"score":5,"org":{"note":"call"}}}`)
	differences := func() []connector.Difference {
		found, err := s.target.(connector.Comparer).Compare(t.Context(), s.container, []connector.Row{row})
		require.NoError(t, err)
		return found
	}
	requireKept := func() {
		t.Helper()
		require.Empty(t, differences())
		s.must("POST /"+s.container.Name+"/_refresh", "")
		require.Len(t, s.search(s.container.Name, `{"bool":{"must":[{"term":{"score":5}},{"term":{"org.note":"call"}},{"match":{"org.city":"Oslo"}}]}}`), 1)
		require.Empty(t, s.search(s.container.Name, `{"match":{"org.city":"Lima Rome"}}`))
	}
	row = s.Row(connector.Update, "a", values{"org.city": "Oslo"})
	require.NoError(t, s.write(row, s.Row(connector.Insert, "b", values{"org.city": "Bern"})))
	requireKept()

	s.must("POST /"+s.container.Name+"/_update/"+row.Key, `{"doc":{"org":{"city":"Rome"}}}`)
	require.Len(t, differences(), 1)
	require.NoError(t, s.overwrite(row))
	requireKept()
}

func TestAVerificationFailsOverDocumentsThatItCannotCompare(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.load(s.Named("a").Rows...)
	keys := func() error {
		_, _, err := s.target.(connector.Comparer).Keys(t.Context(), s.container, "", 10)
		return err
	}
	s.must("PUT /"+s.container.Name+"/_doc/routed?routing=x", `{}`)
	require.ErrorContains(t, keys(), "1 documents that Sluice did not write")
	s.must("DELETE /"+s.container.Name+"/_doc/routed?routing=x", "")
	require.NoError(t, keys())

	other := s.newName()
	s.must("PUT /"+other+"/_doc/1", `{}`)
	s.must("PUT /"+other+"/_alias/"+s.container.Name, `{"is_write_index":false}`)
	require.ErrorContains(t, keys(), "1 documents that Sluice did not write")
	s.must("DELETE /"+other, "")
}
