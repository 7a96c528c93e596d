package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// askSearchServer makes a request of the test server for Elasticsearch, and returns the count in its answer, if any.
func (w *world) askSearchServer(method, path, body string) int {
	w.Helper()
	request, err := http.NewRequestWithContext(w.Context(), method, os.Getenv("SLUICE_TEST_ELASTICSEARCH_URL")+path, strings.NewReader(body))
	require.NoError(w, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer response.Body.Close()
	require.Equal(w, http.StatusOK, response.StatusCode)
	var answer struct{ Count int }
	require.NoError(w, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Count
}

func TestAnEditWaitsForAnAliasThatFiltersOnARemovedField(t *testing.T) {
	w := newWorld(t)
	index, _ := w.addElasticsearch("search")
	const spec = `export: {target: search, name: %s, mappings: [{source: item.n, name: %s}]}`
	w.fill(5)
	w.run("items", spec, index, "n")
	defer w.sluice("stream", "delete", "items", "--drop-data")
	alias := index + "-without-two"
	w.askSearchServer(http.MethodPut, "/"+index+"-sluice-*/_alias/"+alias, `{"filter":{"bool":{"must_not":{"term":{"n":2}}}}}`)
	shown := func() int { return w.askSearchServer(http.MethodGet, "/"+alias+"/_count", "") }

	stdout, stderr, _ := w.try(streamDocument("items", fmt.Sprintf(spec, index, "renamed")), "plan", "-")
	require.Contains(t, stdout+stderr, alias)
	w.define("items", spec, index, "renamed")
	w.until("the stream names the alias", func() bool {
		return strings.Contains(w.stream("items", "notExportingReason").At("notExportingReason").String(), alias)
	})
	require.Equal(t, 4, shown())

	w.define("items", spec, index, "n")
	w.wait("items")
	require.Equal(t, 4, shown())
}
