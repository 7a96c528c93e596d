package elasticsearch_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

// restrict puts a proxy before the stream's cluster. It passes on each request for which answer returns the status 0.
func (s *stream) restrict(answer func(path, body string) (status int, text string)) {
	front, _ := url.Parse(s.front())
	cluster := httputil.NewSingleHostReverseProxy(front)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if status, text := answer(r.URL.Path, string(body)); status != 0 {
			http.Error(w, text, status)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		cluster.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	s.target = connect(s.t, connector.Settings{"url": server.URL})
}

func refusal(kind, reason string) string {
	return fmt.Sprintf(`{"error":{"type":%q,"reason":%q}}`, kind, reason)
}

func serverless(path, body string) (int, string) {
	switch {
	case strings.Contains(body, "gc_deletes"):
		return http.StatusBadRequest, refusal("illegal_argument_exception", "Settings [index.gc_deletes] are not available when running in serverless mode")
	case strings.Contains(path, "/_stats"), strings.Contains(path, "/_clone"):
		return http.StatusGone, refusal("api_not_available_exception", "exists but is not available when running in serverless mode")
	}
	return 0, ""
}

func TestLoadsIntoAServerlessProject(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.restrict(serverless)
	s.load(s.Named("first").Rows...)
	s.load(s.Named("second").Rows...)
	require.Equal(t, []string{"second"}, s.found(everything))
	require.Len(t, s.indexes(), 1)
}

func TestAsksForAFullLoadIfTheIndexCannotBeCloned(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.restrict(serverless)
	s.load(s.Named("first").Rows...)
	load := connectortest.NewLoad(true)
	load.Difference = &connector.ColumnChanges{}
	require.ErrorIs(t, s.target.Begin(t.Context(), s.container, load, connector.Fence{}), connector.ErrNeedsFullLoad)
	require.NoError(t, s.write(s.Named("second").Rows...), "the index takes writes again")
	s.load(s.Named("third").Rows...)
	require.Equal(t, []string{"third"}, s.found(everything))
	require.Len(t, s.indexes(), 1)
}

func TestAnIndexThatCannotBeCopiedIsNotTakenOver(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.restrict(serverless)
	s.must("PUT /"+s.container.Name+"/_doc/1", `{"salary":100}`)
	s.container.TakeOver = true
	connectortest.RequireFault(t, s.publish(s.begin()), "name", "cannot keep a copy")
	s.must("PUT /"+s.container.Name+"/_doc/2?refresh=true", `{"salary":200}`)
	require.Len(t, s.search(s.container.Name, everything), 2)
}

func TestNamesAnAliasThatTheCredentialsMayNotMove(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	s.load(s.Named("old").Rows...)
	alias := s.addAlias(everything)
	s.restrict(func(path, body string) (int, string) {
		if path == "/_aliases" && strings.Contains(body, alias) {
			return http.StatusForbidden, refusal("security_exception", "action [indices:admin/aliases] is unauthorized")
		}
		return 0, ""
	})
	err := s.publish(s.begin())
	require.ErrorContains(t, err, "privilege manage")
	require.ErrorContains(t, err, alias)
	require.Len(t, s.search(alias, everything), 1)

	s.restrict(func(path, _ string) (int, string) {
		if path == "/_security/user/_has_privileges" {
			return http.StatusOK, fmt.Sprintf(`{"index":{%q:{"manage":false}}}`, alias)
		}
		return 0, ""
	})
	obstacles := s.survey(connectortest.NewLoad(true)).Obstacles
	require.Len(t, obstacles, 1)
	require.Contains(t, obstacles[0], fmt.Sprintf("may not move the alias %q", alias))
}

func TestRefusesANameThatATemplateKeepsForDataStreams(t *testing.T) {
	t.Parallel()
	s := newStream(t)
	addTemplate := func(name, body string) {
		s.must("PUT /_index_template/"+name, body)
		t.Cleanup(func() { s.must("DELETE /_index_template/"+name, "") })
	}
	// Elasticsearch comes with such a template for logs-*-*.
	addTemplate(s.container.Name, `{"index_patterns":["`+s.container.Name+`-*-*"],"priority":100,"data_stream":{}}`)
	load := connectortest.NewLoad(true)
	obstacles := s.survey(load).Obstacles
	require.Len(t, obstacles, 1)
	require.Contains(t, obstacles[0], "for data streams")
	connectortest.RequireFault(t, s.target.Begin(t.Context(), s.container, load, connector.Fence{}), "name", "choose another name")

	addTemplate(s.container.Name+"-plain", `{"index_patterns":["`+s.container.Name+`-sluice-*"],"priority":501}`)
	require.Empty(t, s.survey(load).Obstacles)
	s.load(s.Named("a").Rows...)
	require.Equal(t, []string{"a"}, s.found(everything))
}
