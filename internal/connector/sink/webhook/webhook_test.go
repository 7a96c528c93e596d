package webhook_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/webhook"
)

func connect(t *testing.T, settings connector.Settings) connector.BatchTarget {
	t.Helper()
	return connectortest.Connect(t, webhook.Connector{}, settings)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newSource() *connectortest.Source {
	return connectortest.NewSource("customers", connector.EventLog)
}

// Locate makes no connection.
func TestNamesTheWrongSetting(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, text, says string }{
		{"url", "ftp://127.0.0.1/" + token, "https://host/path"},
		{"url", "http://169.254.169.254/" + token, "metadata address"},
		{"authorization", token + "\r\nX: y", "line break"},
		{"signing_secret", token, "openssl rand"},
		{"signing_secret", "whsec_c2hvcnQ=", "24 to 64"},
		{"batch_size", "0", "1 to 1000"},
		{"batch_size", "1001", "1 to 1000"},
		{"timeout_seconds", "60", "1 to 55"},
		{"ca_certificate", "ca.pem", "BEGIN CERTIFICATE"},
	} {
		settings := connector.Settings{"url": "https://127.0.0.1"}
		settings[c.name] = c.text
		_, err := connectortest.Locate(webhook.Connector{}, settings)
		connectortest.RequireFault(t, err, c.name, c.says)
		require.NotContains(t, err.Error(), token)
	}
	_, err := connectortest.Locate(webhook.Connector{}, connector.Settings{"url": "https://u:p@127.0.0.1", "authorization": token})
	connectortest.RequireFault(t, err, "authorization", "remove one")
}

func TestRefusesOnSaveWhatARequestCannotHold(t *testing.T) {
	t.Parallel()
	container := newSource().Container()
	container.Name = "a\r\nX: y"
	connectortest.RequireFault(t, webhook.Connector{}.Validate(nil, container), "name", "header")
	connectortest.RequireFault(t, webhook.Connector{}.Validate(nil, connector.Container{Name: "a"}), "columns", "at least one")
}

func TestJudgesTheAnswerToItsCheck(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		if user, password, _ := r.BasicAuth(); r.Method != http.MethodHead || r.ContentLength != 0 || user+password != "u"+token {
			status = http.StatusBadGateway
		}
		w.Header().Set("Location", "/200")
		w.WriteHeader(status)
	})
	check := func(status int, kind string) error {
		return connect(t, connector.Settings{
			"url": fmt.Sprint(strings.Replace(url, "//", "//u:"+token+"@", 1), "/", status), "health_check": kind,
		}).Check(t.Context())
	}
	for _, status := range []int{200, 204, 400, 404, 405, 415, 429, 501} {
		require.NoError(t, check(status, ""), status)
	}
	for status, setting := range map[int]string{401: "authorization", 403: "authorization", 301: "url", 307: "url", 410: "url"} {
		connectortest.RequireFault(t, check(status, ""), setting, strconv.Itoa(status))
		require.NoError(t, check(status, "any_answer"))
	}
	down := check(503, "")
	require.ErrorContains(t, down, "503")
	require.Nil(t, fault.List(down))
}

func TestItsCheckFindsAWrongSecret(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	settings := r.settings()
	settings["authorization"] = "Bearer other"
	connectortest.RequireFault(t, connect(t, settings).Check(t.Context()), "authorization", "401")
	delete(settings, "authorization")
	connectortest.RequireFault(t, connect(t, settings).Check(t.Context()), "signing_secret", "401")
}

func TestTrustsTheGivenAuthority(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	connectortest.RequireFault(t, connect(t, connector.Settings{"url": server.URL}).Check(t.Context()), "ca_certificate", "not trusted")

	target, source := connect(t, connector.Settings{"url": server.URL, "ca_certificate": connectortest.CertificateOf(server)}), newSource()
	require.NoError(t, target.Check(t.Context()))
	require.NoError(t, target.Write(t.Context(), source.Container(), source.Named("a")))
}

func TestPostsToTheNamedEndpoint(t *testing.T) {
	t.Parallel()
	url := os.Getenv("SLUICE_TEST_HTTP_URL")
	if url == "" {
		url = serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodPost {
				w.WriteHeader(http.StatusNotImplemented)
			}
		})
	}
	target, source := connect(t, connector.Settings{"url": url, "signing_secret": os.Getenv("SLUICE_TEST_HTTP_SIGNING_SECRET")}), newSource()
	require.NoError(t, target.Check(t.Context()))
	require.NoError(t, target.Write(t.Context(), source.Container(), source.Numbered(3)))
}
