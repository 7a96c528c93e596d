// Package httpcall is what the connectors that speak HTTP share: reading a URL
// setting, keeping away from metadata services, and quoting an answer without secrets.
package httpcall

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
)

// SettingURL is the name of the setting that holds an Endpoint's URL.
const SettingURL = "url"

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Endpoint is a validated URL with its TLS configuration.
type Endpoint struct {
	URL *url.URL
	tls *tls.Config
}

// ParseEndpoint reads SettingURL and tlssetting.CA. example is a good URL, for the fault.
func ParseEndpoint(settings connector.Settings, example string) (Endpoint, error) {
	parsed, urlErr := parseURL(settings[SettingURL], example)
	config, tlsErr := tlssetting.Config(settings)
	if urlErr == nil && parsed.Scheme == "http" && settings[tlssetting.CA.Name] != "" {
		tlsErr = fault.At(fault.Invalid("a certificate has no effect on an http URL; remove it, or start the URL with https"), tlssetting.CA.Name)
	}
	return Endpoint{URL: parsed, tls: config}, errors.Join(fault.At(urlErr, SettingURL), tlsErr)
}

// parseURL never quotes text in an error, because a malformed URL may have a password anywhere.
func parseURL(text, example string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || defaultPorts[parsed.Scheme] == "" || parsed.Hostname() == "" || parsed.Fragment != "" {
		return nil, fault.Invalid("write the URL as %s, and percent-encode any password in it", example)
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, fault.Invalid("the URL's port must be from 1 to 65535")
	}
	return parsed, checkHost(parsed.Hostname())
}

// Location is the host, port and path. The user and the query are left out, as either may be a credential.
func (e Endpoint) Location() string {
	port := cmp.Or(e.URL.Port(), defaultPorts[e.URL.Scheme])
	return net.JoinHostPort(strings.ToLower(e.URL.Hostname()), port) + strings.TrimRight(e.URL.EscapedPath(), "/")
}

// Transport returns a new pool of connections, made by Dialer.
func (e Endpoint) Transport() *http.Transport {
	// A proxy resolves host names itself, so Dialer cannot check the address. Metadata services speak plain HTTP, so plain HTTP
	// never goes through a proxy.
	proxy := httpproxy.FromEnvironment()
	proxy.HTTPProxy = ""
	proxyFor := proxy.ProxyFunc()
	return &http.Transport{
		Proxy:               func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:         Dialer().DialContext,
		TLSClientConfig:     e.tls.Clone(),
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     30 * time.Second,
	}
}

// Explain turns a failure to connect that a setting caused into a fault at that setting.
func Explain(err error) error {
	if refused, ok := errors.AsType[*fault.Error](err); ok {
		return fault.At(refused, SettingURL)
	}
	return tlssetting.Explain(err, SettingURL, SettingURL)
}
