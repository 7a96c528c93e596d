// Package elasticsearch exports to an Elasticsearch or OpenSearch index, behind an alias.
package elasticsearch

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
)

const (
	settingURL      = httpcall.SettingURL
	settingAPIKey   = "api_key"
	settingUsername = "username"
	settingPassword = "password"

	// maxNameBytes leaves room, in the 255 that a name may have, for what stagingAlias adds.
	maxNameBytes = 200
)

// Connector is the elasticsearch connector.
type Connector struct{}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:          "elasticsearch",
		Title:         "Elasticsearch or OpenSearch",
		Description:   "Keeps an index with explicit mappings behind an alias. A repeated write changes nothing.",
		ContainerKind: "index",
		NameSetting:   "index",
		Aliases:       map[string]string{"hosts": settingURL, "index_name": "index"},
		Modes:         []connector.Mode{connector.Synchronized, connector.EventLog},
		Settings: []connector.Setting{
			{
				Name: settingURL, Title: "URL", Kind: connector.KindURL, Required: true,
				Help: "Where the cluster is, as https://host:9200.",
			},
			{
				Name: settingAPIKey, Title: "API key", Kind: connector.KindText, Secret: true,
				Help: "An API key in its encoded form. Give either this or a user name and password.",
			},
			{
				Name: settingUsername, Title: "User name", Kind: connector.KindText,
				Help: "The user for basic authentication. It replaces one in the URL.",
			},
			{
				Name: settingPassword, Title: "Password", Kind: connector.KindText, Secret: true,
				Help: "The user's password. It replaces one in the URL.",
			},
			tlssetting.CA,
		},
		FixedTypes: true,
		Verifiable: true,
	}
}

// Locate implements connector.Connector.
func (Connector) Locate(settings connector.Settings) (string, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return "", err
	}
	return config.endpoint.Location(), nil
}

// Validate implements connector.Connector.
func (Connector) Validate(_ connector.Settings, container connector.Container) error {
	_, err := mappingOf(container)
	return errors.Join(fault.At(validateName(container.Name), "name"), err)
}

// Connect implements connector.Connector.
func (Connector) Connect(_ context.Context, settings connector.Settings) (connector.Target, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	return &target{client: client}, nil
}

func validateName(name string) error {
	switch {
	case name == "":
		return fault.Invalid("an index needs a name")
	case len(name) > maxNameBytes:
		return fault.Invalid("the index name has %d bytes and at most %d fit; shorten it", len(name), maxNameBytes)
	case name != strings.ToLower(name):
		return fault.Invalid("index names are in lower case; write %s", fault.Quote(strings.ToLower(name)))
	case strings.ContainsAny(name, `\/*?"<>|,#: `) || strings.ContainsFunc(name, unicode.IsControl):
		return fault.Invalid(`an index name cannot have a space, a control character or any of \ / * ? " < > | , # :; choose another`)
	case strings.ContainsAny(name[:1], "-_+."):
		return fault.Invalid("an index name cannot start with - _ + or a dot; choose another")
	case strings.Contains(name+"-", indexInfix):
		return fault.Invalid("Sluice marks its own indexes with %s, so a name cannot have that in it; choose another", strings.TrimSuffix(indexInfix, "-"))
	}
	return nil
}

type config struct {
	// endpoint has no user: the transport would prefer it to the settings.
	endpoint                   httpcall.Endpoint
	apiKey, username, password string
}

func parseSettings(settings connector.Settings) (config, error) {
	endpoint, err := httpcall.ParseEndpoint(settings, "https://host:9200")
	if err != nil {
		return config{}, err
	}
	c := config{endpoint: endpoint, apiKey: settings[settingAPIKey], username: settings[settingUsername], password: settings[settingPassword]}
	if c.username == "" {
		c.username = endpoint.URL.User.Username()
	}
	if c.password == "" {
		c.password, _ = endpoint.URL.User.Password()
	}
	endpoint.URL.User, endpoint.URL.Path = nil, strings.TrimRight(endpoint.URL.Path, "/")

	switch {
	case endpoint.URL.RawQuery != "" || strings.Contains(endpoint.URL.Path, "@"):
		err = fault.At(fault.Invalid("write the URL as https://host:9200, without parameters, and put the password in its own setting"), settingURL)
	case c.apiKey != "" && c.username+c.password != "":
		err = fault.At(fault.Invalid("give either an API key or a user name and password, not both"), settingAPIKey)
	case strings.ContainsAny(c.apiKey, " :") || !httpguts.ValidHeaderFieldValue(c.apiKey):
		err = fault.At(fault.Invalid("give the key's encoded form alone: one word, the Base64 of id:key"), settingAPIKey)
	case c.username == "" && c.password != "":
		err = fault.At(fault.Invalid("a password needs a user name; give one"), settingUsername)
	case c.username != "" && c.password == "":
		err = fault.At(fault.Invalid("a user name needs a password; give one"), settingPassword)
	}
	return c, err
}
