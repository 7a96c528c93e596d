package store

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._-]{1,254}$`)

// address is what the URLs of S3 and Azure have in common.
type address struct {
	scheme, bucket string
	// prefix is a folder, with no slash at either end.
	prefix string
	// endpoint is "" for the provider's own.
	endpoint string
	query    url.Values
}

// parseAddress allows the given query parameters, besides endpoint and prefix.
func parseAddress(parsed *url.URL, settings connector.Settings, parameters ...string) (address, error) {
	a := address{scheme: parsed.Scheme, bucket: parsed.Host}
	if !bucketName.MatchString(a.bucket) {
		return a, invalid(settingURL, "the URL must begin with the name of a bucket or container, as in %s://exports/sales; a server's address goes in %s", a.scheme, settingEndpoint)
	}
	var err error
	a.query, err = url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return a, invalid(settingURL, "the URL's parameters are malformed; percent-encode their values")
	}
	parameters = append([]string{settingEndpoint, "prefix"}, parameters...)
	for name := range a.query {
		if !slices.Contains(parameters, name) {
			return a, invalid(settingURL, "the URL has an unknown parameter%s (it can have %s; credentials have their own settings)",
				fault.Suggest(name, parameters), strings.Join(parameters, ", "))
		}
	}
	a.prefix = strings.Trim(strings.Trim(parsed.Path, "/")+"/"+strings.Trim(a.query.Get("prefix"), "/"), "/")
	// Refuse the characters that the drivers would alter in a stored name.
	altered := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`\"#%?`, r) }
	if a.prefix != "" && !fs.ValidPath(a.prefix) || a.prefix == "." || strings.Contains(a.prefix+"/", "../") || strings.ContainsFunc(a.prefix, altered) {
		return a, invalid(settingURL, `write the prefix as folder names between single slashes, without . or .. and without any of \"#%%?`)
	}

	endpoint, from := settings[settingEndpoint], settingEndpoint
	if endpoint == "" {
		endpoint, from = a.query.Get(settingEndpoint), settingURL
	}
	if endpoint == "" {
		return a, nil
	}
	server, err := url.Parse(endpoint)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Hostname() == "" ||
		server.User != nil || strings.ContainsAny(endpoint, "?#@") {
		return a, invalid(from, "write the endpoint as https://host:port, without credentials or parameters")
	}
	server.Host = strings.ToLower(server.Host)
	a.endpoint = strings.TrimRight(server.String(), "/")
	return a, nil
}

// flag returns the value of the first of the named parameters that is there, or fallback.
func (a address) flag(fallback bool, names ...string) (bool, error) {
	for _, name := range names {
		if a.query.Has(name) {
			on, err := strconv.ParseBool(a.query.Get(name))
			if err != nil {
				return false, invalid(settingURL, "the parameter %s must be true or false", name)
			}
			return on, nil
		}
	}
	return fallback, nil
}

// option returns a setting or, failing that, the parameter of the same name.
func (a address) option(settings connector.Settings, name string) string {
	return cmp.Or(settings[name], a.query.Get(name))
}

func (a address) key(name string) string { return path.Join(a.prefix, name) }

func (a address) locate(name string) string {
	return a.scheme + "://" + path.Join(a.bucket, a.key(name))
}

func (a address) String() string {
	if a.endpoint == "" {
		return a.locate("")
	}
	return a.locate("") + "?endpoint=" + a.endpoint
}
