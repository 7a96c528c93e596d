package console_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/server/console"
)

func get(t *testing.T, path string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	mux := http.NewServeMux()
	console.Register(mux)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, http.NoBody)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, request)
	return answer
}

func TestOnlyPageAddressesGetThePage(t *testing.T) {
	t.Parallel()
	for path, status := range map[string]int{
		"/": 200, "/streams": 200, "/streams/0a1b2c3d/log": 200, "/records/a.b": 200,
		"/graphq": 404, "/assets/gone.js": 404, "/assets/": 404, "/index.html": 404,
	} {
		require.Equal(t, status, get(t, path).Code, path)
	}
}

func TestThePageHasAFreshNonceAndAllowsNoInlineScript(t *testing.T) {
	t.Parallel()
	answer := get(t, "/")
	policy := answer.Header().Get("Content-Security-Policy")
	require.Contains(t, policy, "default-src 'none'; script-src 'self';")
	require.NotContains(t, policy, "unsafe")
	nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)[1]
	require.Contains(t, answer.Body.String(), `property="csp-nonce" nonce="`+nonce+`"`)
	require.NotContains(t, get(t, "/").Body.String(), nonce)
}

func TestThePagesFilesAreCompressedAndCachedForGood(t *testing.T) {
	t.Parallel()
	script := regexp.MustCompile(`/assets/react-[\w-]+\.js`).FindString(get(t, "/").Body.String())
	answer := get(t, script, "Accept-Encoding", "gzip")
	require.Contains(t, answer.Header().Get("Cache-Control"), "immutable")
	require.Contains(t, answer.Header().Get("Content-Type"), "javascript")
	reader, err := gzip.NewReader(answer.Body)
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, get(t, script).Body.Bytes(), text)
}
