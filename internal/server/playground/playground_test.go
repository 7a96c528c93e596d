package playground_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/playground"
)

func get(path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	playground.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestThePageNeedsOnlyWhatTheHandlerServes(t *testing.T) {
	t.Parallel()
	page := get("/playground")
	require.Equal(t, http.StatusOK, page.Code)
	require.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'")
	require.NotContains(t, page.Header().Get("Content-Security-Policy"), "unsafe")

	links := regexp.MustCompile(`(?:src|stylesheet" href)="([^"]+)"`).FindAllStringSubmatch(page.Body.String(), -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		require.Regexp(t, `^/playground/`, link[1])
		asset := get(link[1])
		require.Equal(t, http.StatusOK, asset.Code, link[1])
		require.Regexp(t, `javascript|css`, asset.Header().Get("Content-Type"), link[1])
	}
}

func TestNoFolderIsListed(t *testing.T) {
	t.Parallel()
	require.Equal(t, "/playground", get("/playground/").Header().Get("Location"))
	require.Equal(t, http.StatusNotFound, get("/playground/vendor/").Code)
}
