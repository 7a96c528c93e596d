package httpcall_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

func parse(text string) (httpcall.Endpoint, error) {
	return httpcall.ParseEndpoint(connector.Settings{"url": text}, "https://example")
}

// Only the checks are called: nothing here resolves a name or opens a socket.
func TestRefusesMetadataAddressesOnSaveAndAfterResolution(t *testing.T) {
	t.Parallel()
	control := httpcall.Dialer().Control
	for _, host := range []string{
		"169.254.169.254", "169.254.170.2", "::ffff:169.254.169.254", "::ffff:a9fe:a9fe", "64:ff9b::a9fe:a9fe", "fe80::1", "fe80::1%eth0",
		"fd00:ec2::254", "fd20:ce::254", "168.63.129.16", "100.100.100.200", "192.0.0.192",
	} {
		address := net.JoinHostPort(host, "80")
		_, err := parse((&url.URL{Scheme: "http", Host: address}).String())
		connectortest.RequireFault(t, err, "url", "metadata address")
		dialed := &net.OpError{Op: "dial", Err: control("tcp", address, nil)}
		connectortest.RequireFault(t, httpcall.Explain(dialed), "url", "metadata address")
	}
	_, err := parse("http://Metadata.Google.Internal./x")
	connectortest.RequireFault(t, err, "url", "metadata address")

	for _, host := range []string{"127.0.0.1", "::1", "::ffff:127.0.0.1", "10.0.0.5", "192.168.1.1", "fd12::1", "100.64.0.1", "203.0.113.7"} {
		address := net.JoinHostPort(host, "80")
		_, err := parse("http://" + address)
		require.NoError(t, err)
		require.NoError(t, control("tcp", address, nil))
	}
}

func TestOnlyHTTPSGoesThroughAProxy(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, "http://proxy.example:3128")
	}
	t.Setenv("NO_PROXY", "other.example")
	t.Setenv("no_proxy", "other.example")
	endpoint, err := parse("https://hooks.example")
	require.NoError(t, err)
	choose := endpoint.Transport().Proxy

	proxy, err := choose(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "https://hooks.example", nil))
	require.NoError(t, err)
	require.Equal(t, "proxy.example:3128", proxy.Host)
	proxy, err = choose(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://hooks.example", nil))
	require.NoError(t, err)
	require.Nil(t, proxy)
}

func TestLocationHasNoCredentials(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"https://Hooks.example/in/", "https://user:secret@hooks.example:443/in?code=secret"} {
		endpoint, err := parse(text)
		require.NoError(t, err)
		require.Equal(t, "hooks.example:443/in", endpoint.Location())
	}
}

func TestReadsRetryAfter(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"Sun, 01 Mar 2026 12:01:30 GMT": 90 * time.Second,
		"Sun, 01 Mar 2026 11:00:00 GMT": 0,
		"":                              0, "-5": 0, "soon": 0, "99999999999999999999": 0,
	} {
		require.Equal(t, want, httpcall.RetryAfter(http.Header{"Retry-After": {text}, "Date": {"Sun, 01 Mar 2026 12:00:00 GMT"}}), text)
	}
	inAnHour := http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}
	require.InDelta(t, 60, httpcall.RetryAfter(inAnHour).Minutes(), 5)
}

func TestQuotesOneShortLineWithoutSecrets(t *testing.T) {
	t.Parallel()
	quoter := httpcall.NewQuoter("", "key", `key"2 +`)
	require.Equal(t, "a *** *** *** *** \uFFFD", quoter.Quote("a\x00\r\nkey key\"2 + key%222+%2B key\\\"2 + \xff"))
	require.Equal(t, strings.Repeat("é", 499)+"*…", quoter.Quote(strings.Repeat("é", 499)+"key"))
}
