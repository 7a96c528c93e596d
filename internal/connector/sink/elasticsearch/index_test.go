package elasticsearch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

type values = map[string]string

// stream is one synchronized container on the test server.
type stream struct {
	*cluster
	*connectortest.Source
	target    connector.BatchTarget
	container connector.Container
}

func newStream(tb testing.TB, columns ...connector.Column) *stream {
	tb.Helper()
	c := newCluster(tb)
	source := connectortest.NewSource(c.newName(), connector.Synchronized, columns...)
	return &stream{c, source, connect(tb, connector.Settings{"url": c.url.String()}), source.Container()}
}

func (s *stream) begin() connector.Load {
	s.t.Helper()
	load := connectortest.NewLoad(true)
	require.NoError(s.t, s.target.Begin(s.t.Context(), s.container, load, connector.Fence{}))
	return load
}

func (s *stream) stage(load connector.Load, rows ...connector.Row) error {
	return s.target.Stage(s.t.Context(), s.container, load, connector.Batch{Rows: rows})
}

func (s *stream) publish(load connector.Load) error {
	return s.target.Publish(s.t.Context(), s.container, load, connector.Fence{})
}

func (s *stream) load(rows ...connector.Row) connector.Load {
	s.t.Helper()
	load := s.begin()
	require.NoError(s.t, s.stage(load, rows...))
	require.NoError(s.t, s.publish(load))
	return load
}

func (s *stream) write(rows ...connector.Row) error {
	return s.target.Write(s.t.Context(), s.container, connector.Batch{Rows: rows})
}

// found returns the values of the column "name" in the documents that match.
func (s *stream) found(query string) (names []string) {
	s.t.Helper()
	for _, source := range s.search(s.container.Name, query) {
		names = append(names, connectortest.ParseDocument(s.t, s.container, source).Values["name"])
	}
	return names
}

func TestTypesComeFromTheMappingsAndNotFromTheFirstValue(t *testing.T) {
	t.Parallel()
	s := newStream(t, text("org.code"), connector.Column{Name: "w", Type: value.Number}, connector.Column{Name: "n", Type: value.Integer},
		connector.Column{Name: "at", Type: value.DateTime}, connector.Column{Name: "price", Type: value.Number, Native: "Keyword"})
	s.container.Outgoing = true
	a := s.Row(connector.Insert, "a", values{"name": "A", "org.code": "2026-01-05", "w": "1", "n": "9007199254740993", "price": "12345678901234567.89"})
	a.Outgoing.Present = []connector.Edge{{ID: "1", Type: "/Owns", Code: "x"}, {ID: "2", Type: "/Knows", Code: "y"}}
	b := s.Row(connector.Insert, "b", values{"name": "B", "org.code": "N/A", "w": "1.5", "n": "9007199254740992", "at": "2026-12-31T23:59:59.999999Z"})
	b.Outgoing.Present = []connector.Edge{{ID: "3", Type: "/Owns", Code: "y"}}
	s.load(a, b, s.Row(connector.Insert, "c", values{"name": "C", "org.code": strings.Repeat("東", 40_000) + " needle"}))

	for query, want := range map[string]string{
		`{"range":{"w":{"gt":1.2}}}`:                                "B",
		`{"term":{"org.code.keyword":"N/A"}}`:                       "B",
		`{"match":{"org.code":"needle"}}`:                           "C",
		`{"term":{"n":9007199254740993}}`:                           "A",
		`{"term":{"price":"12345678901234567.89"}}`:                 "A",
		`{"range":{"at":{"lt":"2027-01-01T00:00:00Z"}}}`:            "B",
		`{"ids":{"values":["` + a.Key + `"]}}`:                      "A",
		`{"term":{"OriginEntityCode":"/Customer#crm:c"}}`:           "C",
		`{"nested":{"path":"OutgoingEdges","query":` + ownsY + `}}`: "B",
	} {
		require.Equal(t, []string{want}, s.found(query), query)
	}
	require.NotContains(t, string(s.must("GET /"+s.container.Name+"/_settings", "")), `"refresh_interval":"-1"`)
}

const ownsY = `{"bool":{"filter":[{"term":{"OutgoingEdges.EdgeType":"/Owns"}},{"term":{"OutgoingEdges.ToCode":"y"}}]}}`

func TestIndexesMoreFieldsThanTheDefaultLimits(t *testing.T) {
	t.Parallel()
	deepest := strings.Repeat("a.", 19) + "a"
	columns, row := []connector.Column{text(deepest)}, values{"name": "wide", deepest: "deep"}
	for i := range 600 {
		name := fmt.Sprintf("group%d.field", i)
		columns, row[name] = append(columns, text(name)), fmt.Sprint("value", i)
	}
	s := newStream(t, columns...)
	s.load(s.Row(connector.Insert, "a", row))
	require.Equal(t, []string{"wide"}, s.found(`{"match":{"group599.field":"value599"}}`))
}

func TestAPoisonRecordBlocksNoOtherAndItsReplayRestoresNothing(t *testing.T) {
	t.Parallel()
	s := newStream(t, connector.Column{Name: "n", Type: value.Integer, Native: "byte"})
	s.load()
	rows := s.Named("0", "1", "2", "3", "4").Rows
	stale := rows[2]
	rows[2] = s.Row(connector.Update, "2", values{"name": "poison", "n": "300"})
	refusals := connectortest.Refusals(t, s.write(rows...))
	require.Len(t, refusals, 1)
	require.Contains(t, refusals[2], "out of range for a byte")

	require.NoError(t, s.write(s.Row(connector.Update, "2", values{"name": "corrected"})))
	require.NoError(t, s.write(stale))
	s.records(s.container)
	require.ElementsMatch(t, []string{"0", "1", "corrected", "3", "4"}, s.found(everything))
}

func TestAStaleWorkerNeitherWritesNorCreatesAnIndex(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	held := s.Named("stale a", "stale b").Rows
	abandoned := s.begin()
	published := s.load(held...)
	require.NoError(t, s.write(s.Row(connector.Delete, "0", nil), s.Row(connector.Update, "1", values{"name": "new b"})))
	// As if the worker were held until the index has forgotten the delete.
	s.must("PUT /"+s.container.Name+"/_settings", `{"index.gc_deletes":"0s"}`)
	s.records(s.container)

	for _, load := range []connector.Load{abandoned, published} {
		require.ErrorIs(t, s.stage(load, held...), connector.ErrLost)
		require.ErrorIs(t, s.stage(load, s.Row(connector.Delete, "1", nil)), connector.ErrLost)
	}
	require.ErrorIs(t, s.publish(abandoned), connector.ErrLost)
	require.Len(t, s.indexes(), 1)
	require.Len(t, s.records(s.container), 1)
	require.Equal(t, []string{"new b"}, s.found(everything))
}

func TestTakingOverAnAliasLeavesItsIndex(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	theirs := s.newName()
	s.must("PUT /"+theirs, `{"aliases":{"`+s.container.Name+`":{}}}`)
	s.must("PUT /"+theirs+"/_doc/1?refresh=true", `{"name":"theirs"}`)
	_, err := s.target.Inspect(t.Context(), s.container)
	connectortest.RequireFault(t, err, "name", "take_over")
	require.ErrorIs(t, s.write(s.Named("intruder").Rows...), connector.ErrLost)

	s.container.TakeOver = true
	load := s.begin()
	require.NoError(t, s.stage(load, s.Named("ours").Rows...))
	require.Equal(t, []string{"theirs"}, s.found(everything))
	require.NoError(t, s.publish(load))
	require.Equal(t, []string{"ours"}, s.found(everything))
	require.Len(t, s.search(theirs, everything), 1)
}

func TestAStreamThatWasTakenOverWritesNoMore(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	first := s.load(s.Named("kept").Rows...)
	rival := *s
	rival.container.Owner, rival.container.TakeOver = "rival", true
	rival.load()
	require.ErrorIs(t, s.write(s.Named("intruder").Rows...), connector.ErrLost)
	require.Empty(t, s.records(s.container))

	require.NoError(t, s.target.Drop(t.Context(), s.container))
	require.Len(t, s.search(s.container.Name+"-sluice-"+first.ID, everything), 1, "what the first stream had sent is kept")
}

func TestANameStaysTextInPaths(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.container.Name += "%2a.größe+;&="
	s.load(s.Named("a").Rows...)
	require.NoError(t, s.write(s.Named("b").Rows...))
	require.Equal(t, "b", s.records(s.container)[0].Values["name"])
}
