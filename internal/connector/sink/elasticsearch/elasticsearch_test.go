package elasticsearch_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/base/value"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/connector/sink/elasticsearch"
)

const secret = "never-to-be-shown"

func connect(tb testing.TB, settings connector.Settings) connector.BatchTarget {
	tb.Helper()
	return connectortest.Connect(tb, elasticsearch.Connector{}, settings)
}

func text(name string) connector.Column { return connector.Column{Name: name, Type: value.Text} }

func TestNamesTheWrongSetting(t *testing.T) {
	t.Parallel()
	const host = "https://127.0.0.1:9200"
	for _, c := range []struct {
		settings   connector.Settings
		path, says string
	}{
		{connector.Settings{"url": "127.0.0.1:9200"}, "url", "https://host:9200"},
		{connector.Settings{"url": "https://127.0.0.1:99999"}, "url", "port"},
		{connector.Settings{"url": host + "?key=" + secret}, "url", "without parameters"},
		{connector.Settings{"url": "https://user:12/" + secret + "@127.0.0.1"}, "url", "its own setting"},
		{connector.Settings{"url": host, "api_key": secret, "username": "u"}, "api_key", "not both"},
		{connector.Settings{"url": host, "api_key": "id:" + secret}, "api_key", "encoded form"},
		{connector.Settings{"url": host, "api_key": secret + "\n"}, "api_key", "one word"},
		{connector.Settings{"url": host, "password": secret}, "username", "needs a user name"},
		{connector.Settings{"url": host, "username": "u"}, "password", "needs a password"},
		{connector.Settings{"url": host, "ca_certificate": "/etc/ca.pem"}, "ca_certificate", "BEGIN CERTIFICATE"},
		{connector.Settings{"url": "http://127.0.0.1", "ca_certificate": "any"}, "ca_certificate", "https"},
	} {
		_, err := connectortest.Locate(elasticsearch.Connector{}, c.settings)
		connectortest.RequireFault(t, err, c.path, c.says)
		require.NotContains(t, err.Error(), secret)
	}
}

func TestRefusesOnSaveWhatAnIndexCannotHold(t *testing.T) {
	t.Parallel()
	validate := func(name string, columns ...connector.Column) error {
		container := connectortest.NewSource(name, connector.Synchronized, columns...).Container()
		container.Codes = true
		return elasticsearch.Connector{}.Validate(nil, container)
	}
	for name, says := range map[string]string{
		"": "needs a name", "Customers": `"customers"`, "a,b": "cannot have", "a*": "cannot have", "a/b": "cannot have", "_all": "start with",
		"..": "start with", "a-sluice-1": "its own", "a-sluice": "its own", strings.Repeat("é", 101): "202 bytes",
	} {
		connectortest.RequireFault(t, validate(name), "name", says)
	}

	const both = `"org.address.city" as a field inside "org.address"`
	connectortest.RequireFault(t, validate("a", text("org.address"), text("org.address.city")), "columns.8", both)
	connectortest.RequireFault(t, validate("a", text("org.address.city"), text("org.address")), "columns.8", both)
	for name, says := range map[string]string{
		"Id.part": `inside "Id"`, "Codes.part": `inside "Codes"`, "Codes": "taken", "name": "two fields", "a..b": "blank", "a.": "blank",
		"": "blank", "_id": "underscore", strings.Repeat("a.", 20) + "a": "21 parts",
	} {
		connectortest.RequireFault(t, validate("a", text(name)), "columns.7", says)
	}
	connectortest.RequireFault(t, validate("a", connector.Column{Name: "n", Type: value.Number, Native: "long"}), "columns.7", "double, float, keyword")
}

// secured answers as a cluster with security does, and repeats the credentials as a careless proxy might.
func secured(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	authorization := r.Header.Get("Authorization")
	switch {
	case user == "reader":
		http.Error(w, `{"error":{"type":"security_exception","reason":"action [cluster:monitor/main] is unauthorized"}}`, http.StatusForbidden)
	case user+password != "sluice"+secret && !strings.EqualFold(authorization, "ApiKey "+secret):
		http.Error(w, fmt.Sprintf(`{"error":{"type":"security_exception","reason":"not %s %s"}}`, authorization, password), http.StatusUnauthorized)
	case r.URL.Path == "/search/":
		_, _ = io.WriteString(w, `{"version":{"number":"8.19.0"}}`)
	case r.URL.Path == "/kibana/":
		_, _ = io.WriteString(w, `<html>`)
	case r.URL.Path == "/starting/":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		http.NotFound(w, r)
	}
}

func TestChecksCredentialsAndCertificates(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(secured))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	plain := httptest.NewServer(http.HandlerFunc(secured))
	t.Cleanup(plain.Close)
	search := server.URL + "/search/"
	check := func(url string, settings connector.Settings) error {
		settings["url"], settings["ca_certificate"] = url, connectortest.CertificateOf(server)
		err := connect(t, settings).Check(t.Context())
		require.NotContains(t, fmt.Sprint(err), secret)
		return err
	}
	key := func() connector.Settings { return connector.Settings{"api_key": secret} }

	require.NoError(t, check(search, key()))
	require.NoError(t, check(search, connector.Settings{"username": "sluice", "password": secret}))
	require.NoError(t, check(strings.Replace(search, "//", "//sluice:"+secret+"@", 1), connector.Settings{}))
	require.NoError(t, check(strings.Replace(search, "//", "//sluice:outdated@", 1), connector.Settings{"password": secret}))

	connectortest.RequireFault(t, check(search, connector.Settings{}), "username", "wants credentials")
	connectortest.RequireFault(t, check(search, connector.Settings{"api_key": secret + "2"}), "api_key", "correct the credentials")
	connectortest.RequireFault(t, check(search, connector.Settings{"username": "other", "password": secret}), "password", "not Basic *** ***")
	connectortest.RequireFault(t, check(search, connector.Settings{"username": "reader", "password": secret}), "password", "privilege monitor")
	connectortest.RequireFault(t, check(server.URL+"/kibana", key()), "url", "not an Elasticsearch")
	connectortest.RequireFault(t, check(server.URL+"/customers", key()), "url", "404")
	connectortest.RequireFault(t, check(strings.Replace(search, "127.0.0.1", "localhost", 1), key()), "url", "host name")
	connectortest.RequireFault(t, check(strings.Replace(plain.URL, "http", "https", 1), key()), "url", "does not speak TLS")
	connectortest.RequireFault(t, connect(t, connector.Settings{"url": search}).Check(t.Context()), "ca_certificate", "not trusted")

	starting := check(server.URL+"/starting", key())
	require.ErrorContains(t, starting, "503")
	require.Nil(t, fault.List(starting))
}
