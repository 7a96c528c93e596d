package elasticsearch_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/elasticsearch"
)

// edit gives the stream another mode and other columns.
func (s *stream) edit(mode connector.Mode, columns ...connector.Column) {
	before := s.container
	s.Source = connectortest.NewSource(before.Name, mode, columns...)
	s.container = s.Container()
	s.container.Owner = before.Owner
}

func (s *stream) survey(load connector.Load) connector.Survey {
	s.t.Helper()
	survey, err := s.target.(connector.Surveyor).Survey(s.t.Context(), s.container, load)
	require.NoError(s.t, err)
	return survey
}

// addAlias gives the stream's index an alias of the user's, and returns its name.
func (s *stream) addAlias(filter string) string {
	s.t.Helper()
	alias := "alias-" + strings.ToLower(rand.Text())
	s.setAlias(alias, filter)
	return alias
}

// setAlias puts an alias on the first of the stream's indexes that readers see.
func (s *stream) setAlias(alias, filter string) {
	s.t.Helper()
	shown := strings.Fields(string(s.must("GET /_cat/indices/"+s.container.Name+"?h=index", "")))
	s.must("PUT /"+shown[0]+"/_alias/"+alias, `{"filter":`+filter+`}`)
}

func (s *stream) appendLoad(rows ...connector.Row) connector.Load {
	s.t.Helper()
	load := connectortest.NewLoad(false)
	require.NoError(s.t, s.target.Begin(s.t.Context(), s.container, load, connector.Fence{}))
	require.NoError(s.t, s.stage(load, rows...))
	require.NoError(s.t, s.publish(load))
	return load
}

func (s *stream) lastLoad() string {
	s.t.Helper()
	checkpoint, err := s.target.Inspect(s.t.Context(), s.container)
	require.NoError(s.t, err)
	return checkpoint.LoadID
}

const notBrazil = `{"bool":{"must_not":[{"term":{"country.keyword":"Brazil"}}]}}`

func TestAnAliasBlocksAnEditOfAFieldThatItFiltersOn(t *testing.T) {
	t.Parallel()
	s := newStream(t, text("country"), text("city"))
	s.load(s.Row(connector.Insert, "a", values{"country": "Brazil"}), s.Row(connector.Insert, "b", values{"country": "Chile"}))
	alias := s.addAlias(notBrazil)

	for edit, columns := range map[string][]connector.Column{
		"removed": nil, "renamed": {text("land")}, "retyped": {{Name: "country", Type: value.Text, Native: "keyword"}},
	} {
		s.edit(connector.Synchronized, columns...)
		survey := s.survey(connectortest.NewLoad(true))
		require.EqualValues(t, 2, survey.Rows)
		require.Len(t, survey.Obstacles, 1, edit)
		require.Contains(t, survey.Obstacles[0], fmt.Sprintf(`alias %q depends on the fields ["country.keyword"]`, alias))
	}
	s.edit(connector.Synchronized, text("country"))
	require.Empty(t, s.survey(connectortest.NewLoad(true)).Obstacles, "the alias does not read the city")

	s.edit(connector.Synchronized)
	load := s.begin()
	require.NoError(t, s.stage(load, s.Named("a", "b", "c").Rows...))
	require.ErrorContains(t, s.publish(load), alias)
	require.Len(t, s.search(alias, everything), 1)
	require.Len(t, s.search(s.container.Name, everything), 2)

	s.setAlias(alias, `{"terms":{"name.keyword":["a","c"]}}`)
	require.NoError(t, s.publish(load))
	require.Len(t, s.search(alias, everything), 2)
	require.Len(t, s.indexes(), 1)
}

func TestAFilterDependsOnTheFieldsThatItMayRead(t *testing.T) {
	t.Parallel()
	s := newStream(t, text("org.country"))
	s.load()
	s.edit(connector.Synchronized)
	var blocking []string
	for filter, blocks := range map[string]bool{
		`{"exists":{"field":"org"}}`:                                                 true,
		`{"exists":{"field":"o*y"}}`:                                                 true,
		`{"constant_score":{"filter":{"match":{"org.country":"Chile"}}}}`:            true,
		`{"query_string":{"query":"NOT Brazil"}}`:                                    true,
		`{"term":{"name":"org.country"}}`:                                            false,
		`{"bool":{"should":[{"ids":{"values":["1"]}},{"exists":{"field":"name"}}]}}`: false,
	} {
		if alias := s.addAlias(filter); blocks {
			blocking = append(blocking, alias)
		}
	}
	obstacles := s.survey(connectortest.NewLoad(true)).Obstacles
	require.Len(t, obstacles, len(blocking))
	for _, alias := range blocking {
		require.Contains(t, strings.Join(obstacles, " "), alias)
	}
}

func TestFieldsAddedByHandAreKeptOrBlockTheLoad(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	rows := s.Named("Ada").Rows
	s.load(rows...)
	s.container.Columns = append(s.container.Columns, connector.Column{Name: "extended", Type: value.Integer})
	require.NoError(t, s.target.(connector.Extender).Extend(t.Context(), s.container))
	s.edit(connector.Synchronized)
	s.must("PUT /"+s.container.Name+"/_mapping", `{"properties":{"review":{"properties":{"score":{"type":"long"}}},
		"name":{"type":"text","fields":{"exact":{"type":"keyword"}}}}}`)
	alias := s.addAlias(`{"term":{"name.exact":"Ada"}}`)
	s.must("POST /"+s.container.Name+"/_update/"+rows[0].Key, `{"doc":{"review":{"score":5},"extended":1}}`)

	load := s.begin()
	survey := s.survey(load)
	require.Len(t, survey.Obstacles, 1)
	require.Contains(t, survey.Obstacles[0], `["review.score"]`)
	require.NoError(t, s.stage(load, rows...))
	require.ErrorContains(t, s.publish(load), `The fields ["review.score"] were added`)
	require.Len(t, s.search(s.container.Name, `{"term":{"review.score":5}}`), 1)

	s.must("POST /"+s.container.Name+"/_update/"+rows[0].Key, `{"doc":{"review":{"score":null}}}`)
	require.NoError(t, s.publish(load))
	require.Len(t, s.search(alias, everything), 1, "the subfield has the new documents' values")
	mapping := string(s.must("GET /"+s.container.Name+"/_mapping", ""))
	require.Contains(t, mapping, `"score"`)
	require.NotContains(t, mapping, `"extended"`)
}

func TestAFieldThatATemplateFillsDoesNotBlockTheLoad(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	template := "/_index_template/" + s.container.Name
	s.must("PUT "+template, `{"index_patterns":["`+s.container.Name+`-sluice-*"],"template":{"mappings":{"properties":{
		"origin":{"type":"constant_keyword","value":"crm"}}}}}`)
	t.Cleanup(func() { s.must("DELETE "+template, "") })
	s.load(s.Named("first").Rows...)
	s.load(s.Named("second").Rows...)
	require.Equal(t, []string{"second"}, s.found(`{"term":{"origin":"crm"}}`))
}

func TestAnIndexWithoutANoteOfItsFieldsIsReplaced(t *testing.T) {
	t.Parallel()
	s := newStream(t, text("city"), connector.Column{Name: "size", Type: value.Integer})
	s.load(s.Row(connector.Insert, "a", values{"city": "Lima", "size": "1"}))
	s.must("PUT /"+s.container.Name+"/_mapping",
		fmt.Sprintf(`{"_meta":{"sluice":{"owner":%q,"name":%q,"mode":"synchronized"}}}`, s.container.Owner, s.container.Name))
	s.edit(connector.Synchronized)
	load := connectortest.NewLoad(true)
	require.Contains(t, strings.Join(s.survey(load).Obstacles, " "), `The fields ["size"] were added`)
	load.FormerColumns = []string{"size"}
	require.Equal(t, connector.Survey{Rows: 1}, s.survey(load))
}

func TestTakingOverAnIndexKeepsACopyWithItsAliases(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	require.Zero(t, s.survey(connectortest.NewLoad(true)))
	s.must("PUT /"+s.container.Name+"/_doc/1", `{"salary":100}`)
	alias := s.addAlias(`{"range":{"salary":{"gt":150}}}`)
	foreign := s.survey(connectortest.NewLoad(true)).Foreign
	require.Len(t, foreign, 1)
	require.Equal(t, connector.Foreign{Name: s.container.Name, Rows: 1, Columns: []string{"salary"}, Copy: foreign[0].Copy}, foreign[0])

	s.container.TakeOver = true
	load := s.begin()
	require.NoError(t, s.stage(load, s.Named("ours").Rows...))
	s.must("PUT /"+s.container.Name+"/_doc/2", `{"salary":200}`)
	require.NoError(t, s.publish(load))
	require.Equal(t, []string{"ours"}, s.found(everything))

	s.load()
	require.NoError(t, s.target.Drop(t.Context(), s.container))
	require.Len(t, s.search(foreign[0].Copy, everything), 2)
	require.Len(t, s.search(alias, everything), 1)
}

func TestAnAppendedLoadKeepsEveryEvent(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.edit(connector.EventLog, text("country"))
	require.Empty(t, s.lastLoad())
	chile := values{"country": "Chile"}
	first := s.appendLoad(s.Row(connector.Insert, "a", chile), s.Row(connector.Insert, "b", values{"country": "Brazil"}))
	require.Equal(t, first.ID, s.lastLoad())
	alias, parked := s.addAlias(notBrazil), s.Row(connector.Update, "a", chile)

	s.must("PUT /"+s.container.Name+"/_mapping", `{"properties":{"seen":{"type":"boolean"}}}`)
	require.Equal(t, connector.Survey{Rows: 2, KeptColumns: []string{"seen"}}, s.survey(connectortest.NewLoad(false)))

	second := s.appendLoad(s.Row(connector.Insert, "a", chile), parked, s.Row(connector.Delete, "b", nil))
	require.Equal(t, second.ID, s.lastLoad())
	require.Len(t, s.records(s.container), 5)
	require.Len(t, s.search(alias, everything), 4, "the user's alias shows the new events too")

	s.must("DELETE /"+strings.Join(s.indexes(), ",")+"/_alias/"+s.container.Name, "")
	require.ErrorIs(t, s.write(s.Named("lost").Rows...), connector.ErrLost)
	require.NoError(t, s.target.(connector.Stager).Abandon(t.Context(), s.container, second))
	third := s.appendLoad(s.Row(connector.Insert, "a", chile))
	require.Len(t, s.records(s.container), 6, "the events outlast their alias")

	replacing := s.begin()
	require.Equal(t, third.ID, s.lastLoad())
	require.NoError(t, s.publish(replacing))
	require.Empty(t, s.records(s.container))
	require.Len(t, s.indexes(), 1)
}

func TestScreensTheRowsThatTheServerRefuses(t *testing.T) {
	t.Parallel()
	s := newStream(t, connector.Column{Name: "tiny", Type: value.Integer, Native: "byte"}, connector.Column{Name: "n", Type: value.Number},
		connector.Column{Name: "f", Type: value.Number, Native: "float"}, connector.Column{Name: "at", Type: value.DateTime, Native: "date_nanos"})
	s.load()
	var rows []connector.Row
	for i, given := range []values{
		{}, {"tiny": "-128"}, {"n": "1" + strings.Repeat("0", 300)}, {"at": "1970-01-01T00:00:00Z"}, {"at": "2262-01-01T00:00:00Z"},
		{"tiny": "128"}, {"n": "1" + strings.Repeat("0", 400) + ".5"}, {"f": "1" + strings.Repeat("0", 40) + ".5"},
		{"at": "1969-12-31T23:59:59Z"}, {"at": "2263-01-01T00:00:00Z"}, {},
	} {
		rows = append(rows, s.Row(connector.Insert, fmt.Sprint(i), given))
	}
	rows[len(rows)-1].Key = strings.Repeat("k", 513)
	refusals, screen := connectortest.Refusals(t, s.write(rows...)), elasticsearch.Connector{}.Screen(nil, s.container)
	require.Len(t, refusals, 6)
	for i := range rows {
		require.Equal(t, refusals[i] != "", screen(&rows[i]) != "", "row %d: %s", i, refusals[i])
	}
}
