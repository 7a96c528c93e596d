package elasticsearch_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/elasticsearch"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

const urlVariable = "SLUICE_TEST_ELASTICSEARCH_URL"

func TestConformance(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, connectortest.Harness{
		Connector: elasticsearch.Connector{},
		Versioned: true,
		Start: func(t *testing.T) connectortest.System {
			c := newCluster(t)
			front, _ := url.Parse(c.front())
			proxy := connectortest.NewProxy(t, "tcp", front.Host)
			return connectortest.System{
				Settings: connector.Settings{"url": "http://" + proxy.Address(), "username": "sluice", "password": "never-to-be-shown"},
				Outage:   proxy,
				Read:     func(_ *testing.T, container connector.Container) []connectortest.Record { return c.records(container) },
				List:     func(*testing.T) []string { return c.indexes() },
				Foreign: func(_ *testing.T, name string) {
					c.note(name)
					c.must("PUT /"+name+"/_doc/1", `{"name":1,"theirs":"row"}`)
				},
				Remove: func(_ *testing.T, container connector.Container) {
					c.must("DELETE /"+strings.Join(c.indexes(), ","), "")
				},
				Edit: func(_ *testing.T, container connector.Container, key, column, text string) {
					c.must("POST /"+container.Name+"/_update/"+key, `{"doc":{"`+column+`":"`+text+`"}}`)
				},
				Refuse: func(t *testing.T, container connector.Container, column, text string) {
					// The cluster may have no ingest processors, so the front spoils such a document.
					c.mu.Lock()
					defer c.mu.Unlock()
					c.spoil = strings.NewReplacer(`"`+column+`":"`+text+`"`, `"`+column+`":{"an":"object"}`)
				},
			}
		},
	})
}

// cluster is a user's own view of the test server, limited to the names that one test uses.
type cluster struct {
	t   testing.TB
	url *url.URL

	mu    sync.Mutex
	names []string
	spoil *strings.Replacer
}

func newCluster(tb testing.TB) *cluster {
	tb.Helper()
	if os.Getenv(urlVariable) == "" {
		pgtest.Missing(tb, urlVariable+" is not set")
	}
	parsed, err := url.Parse(strings.TrimRight(os.Getenv(urlVariable), "/"))
	require.NoError(tb, err)
	c := &cluster{t: tb, url: parsed, spoil: strings.NewReplacer()}
	tb.Cleanup(func() {
		for _, index := range c.indexes() {
			c.must("DELETE /"+url.PathEscape(index), "")
		}
	})
	return c
}

// note makes the indexes that start with name the test's, to list and to delete.
func (c *cluster) note(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.names, name) {
		c.names = append(c.names, name)
	}
	return name
}

func (c *cluster) newName() string { return c.note("c" + strings.ToLower(rand.Text()[:12])) }

var suiteName = regexp.MustCompile(`^/(c[a-z0-9]{12})\b`)

// front returns the URL of a plain HTTP proxy, which signs in as the variable says and notes the names in use.
func (c *cluster) front() string {
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if name := suiteName.FindStringSubmatch(r.In.URL.Path); name != nil {
			c.note(name[1])
		}
		r.SetURL(c.url)
		r.Out.Header.Del("Authorization")
		if password, ok := c.url.User.Password(); ok {
			r.Out.SetBasicAuth(c.url.User.Username(), password)
		}
		if r.Out.Body != nil {
			sent, _ := io.ReadAll(r.Out.Body)
			c.mu.Lock()
			body := c.spoil.Replace(string(sent))
			c.mu.Unlock()
			r.Out.Body, r.Out.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		}
	}})
	c.t.Cleanup(server.Close)
	return server.URL
}

// must makes a request such as "GET /path", which has to succeed.
func (c *cluster) must(call, body string) []byte {
	c.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(context.Background(), method, c.url.String()+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Less(c.t, response.StatusCode, 300, "%s: %s", call, answer)
	return answer
}

func (c *cluster) indexes() (indexes []string) {
	c.mu.Lock()
	names := slices.Clone(c.names)
	c.mu.Unlock()
	for _, name := range names {
		indexes = append(indexes, strings.Fields(string(c.must("GET /_cat/indices/"+name+"*?h=index&s=index", "")))...)
	}
	return indexes
}

// search returns the sources of the documents that match, without refreshing.
func (c *cluster) search(name, query string) (sources []json.RawMessage) {
	c.t.Helper()
	var answer struct {
		Hits struct {
			Hits []struct {
				Source json.RawMessage `json:"_source"`
			}
		}
	}
	found := c.must("POST /"+url.PathEscape(name)+"/_search?ignore_unavailable=true", `{"size":10000,"query":`+query+`}`)
	require.NoError(c.t, json.Unmarshal(found, &answer))
	for _, hit := range answer.Hits.Hits {
		sources = append(sources, hit.Source)
	}
	return sources
}

const everything = `{"match_all":{}}`

func (c *cluster) records(container connector.Container) (records []connectortest.Record) {
	c.t.Helper()
	c.must("POST /"+url.PathEscape(container.Name)+"/_refresh?ignore_unavailable=true", "")
	for _, source := range c.search(container.Name, everything) {
		records = append(records, connectortest.ParseDocument(c.t, container, source))
	}
	return records
}
