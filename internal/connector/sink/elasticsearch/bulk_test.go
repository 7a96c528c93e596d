package elasticsearch_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
)

// bulkMock has answer reply to each bulk request, given the names in its
// documents. It returns a function that stages a batch there.
func bulkMock(t *testing.T, source *connectortest.Source, answer func(w http.ResponseWriter, names []string)) func(connector.Batch) error {
	t.Helper()
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var names []string
		for lines := json.NewDecoder(r.Body); ; {
			var action, document struct{ Name string }
			if lines.Decode(&action) != nil || lines.Decode(&document) != nil {
				break
			}
			names = append(names, document.Name)
		}
		mu.Lock()
		defer mu.Unlock()
		answer(w, names)
	}))
	t.Cleanup(server.Close)
	target, load := connect(t, connector.Settings{"url": server.URL}), connectortest.NewLoad(true)
	return func(batch connector.Batch) error { return target.Stage(t.Context(), source.Container(), load, batch) }
}

func answerItems(w http.ResponseWriter, names []string, statusOf func(name string) int) {
	var items []string
	for _, name := range names {
		status, problem := statusOf(name), ""
		if status >= 400 {
			problem = `,"error":{"type":"unheard_of_exception","reason":"no","caused_by":{"reason":"because"}}`
		}
		items = append(items, fmt.Sprintf(`{"index":{"status":%d%s}}`, status, problem))
	}
	_, _ = io.WriteString(w, `{"items":[`+strings.Join(items, ",")+`]}`)
}

func newSource() *connectortest.Source { return connectortest.NewSource("a", connector.Synchronized) }

func TestLosesNoItemToAFailureOrAThrottle(t *testing.T) {
	t.Parallel()
	var requests [][]string
	source := newSource()
	stage := bulkMock(t, source, func(w http.ResponseWriter, names []string) {
		requests = append(requests, names)
		switch len(requests) {
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2:
			answerItems(w, names, func(name string) int { return map[string]int{"a": 201, "b": 429, "c": 400}[name] })
		default:
			answerItems(w, names, func(string) int { return 201 })
		}
	})
	batch := source.Named("a", "b", "c")
	require.ErrorContains(t, stage(batch), "500")
	require.Equal(t, map[int]string{2: "the server answered 400 Bad Request: unheard_of_exception: no: because"}, connectortest.Refusals(t, stage(batch)))
	require.Equal(t, [][]string{{"a", "b", "c"}, {"a", "b", "c"}, {"b"}}, requests)
}

func TestGetsThroughABatchThatNoOneCallCouldDeliver(t *testing.T) {
	t.Parallel()
	source, taken, allowance := newSource(), map[string]int{}, 0
	stage := bulkMock(t, source, func(w http.ResponseWriter, names []string) {
		answerItems(w, names, func(name string) int {
			if allowance--; allowance < 0 {
				return 429
			}
			taken[name]++
			return 201
		})
	})
	batch := source.Numbered(2500)
	allowance = 1300
	require.ErrorAs(t, stage(batch), new(*connector.ThrottledError))
	allowance = 1300
	require.NoError(t, stage(batch))
	require.Len(t, taken, 2500)
	require.Equal(t, 1, slices.Max(slices.Collect(maps.Values(taken))))
}

func TestSplitsRequestsThatAreTooLarge(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusRequestEntityTooLarge, http.StatusTooManyRequests} {
		source, taken := newSource(), 0
		stage := bulkMock(t, source, func(w http.ResponseWriter, names []string) {
			switch {
			case len(names) > 100:
				w.WriteHeader(status)
			case slices.Contains(names, "7"):
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			default:
				taken += len(names)
				answerItems(w, names, func(string) int { return 201 })
			}
		})
		refusals := connectortest.Refusals(t, stage(source.Numbered(1500)))
		require.Equal(t, map[int]string{7: "the server answered 413 Request Entity Too Large"}, refusals)
		require.Equal(t, 1499, taken)
	}
}

func TestParksNothingForTheClustersFailures(t *testing.T) {
	t.Parallel()
	for says, answer := range map[string]string{
		"403":         `{"items":[{"index":{"status":403,"error":{"type":"cluster_block_exception","reason":"read-only"}}}]}`,
		"closed":      `{"items":[{"index":{"status":400,"error":{"type":"index_closed_exception","reason":"closed"}}}]}`,
		"503":         `{"items":[{"index":{"status":503,"error":{"type":"unavailable_shards_exception","reason":"no primary"}}}]}`,
		"0 of 1":      `{}`,
		"answered 0":  `{"items":[{}]}`,
		"is not an E": `<html>`,
	} {
		source := newSource()
		err := bulkMock(t, source, func(w http.ResponseWriter, _ []string) { _, _ = io.WriteString(w, answer) })(source.Named("a"))
		require.ErrorContains(t, err, says)
		_, refused := errors.AsType[*connector.RefusedError](err)
		require.False(t, refused, "%v", err)
	}
}

func TestPassesOnRetryAfter(t *testing.T) {
	t.Parallel()
	source, requests := newSource(), 0
	err := bulkMock(t, source, func(w http.ResponseWriter, _ []string) {
		requests++
		w.Header().Set("Retry-After", "30")
		w.WriteHeader(http.StatusTooManyRequests)
	})(source.Named("a"))
	var throttled *connector.ThrottledError
	require.ErrorAs(t, err, &throttled)
	require.Equal(t, 30*time.Second, throttled.After)
	require.Equal(t, 1, requests)
}
