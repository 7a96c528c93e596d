package webhook

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

const (
	secretPrefix = "whsec_"
	// The bounds of a key in the Standard Webhooks specification.
	minKeyBytes, maxKeyBytes = 24, 64
	// minTokenLength is the shortest URL part that is treated as a secret. Hiding a value like the 2 in v=2 would garble messages.
	minTokenLength = 8
)

type config struct {
	// endpoint has no user: that has become authorization.
	endpoint      httpcall.Endpoint
	authorization string
	signingKeys   [][]byte
	batchSize     int
	anyAnswer     bool
	quoter        httpcall.Quoter
}

func parseSettings(settings connector.Settings) (config, error) {
	endpoint, endpointErr := httpcall.ParseEndpoint(settings, "https://host/path")
	keys, keysErr := parseSigningKeys(settings[settingSigningSecret])
	c := config{
		endpoint: endpoint, authorization: settings[settingAuthorization], signingKeys: keys,
		batchSize: settings.Int(settingBatchSize), anyAnswer: settings[settingHealthCheck] == checkAnyAnswer,
	}
	var headerErr error
	if !httpguts.ValidHeaderFieldValue(c.authorization) {
		headerErr = fault.Invalid("a header cannot hold a line break or a control character; remove it")
	}
	if err := errors.Join(
		endpointErr, fault.At(headerErr, settingAuthorization), fault.At(keysErr, settingSigningSecret),
		requireUpTo(settings, settingBatchSize, maxBatchSize), requireUpTo(settings, settingTimeout, maxTimeoutSeconds),
	); err != nil {
		return c, err
	}

	password, _ := endpoint.URL.User.Password()
	if user := endpoint.URL.User; user != nil {
		if c.authorization != "" {
			return c, fault.At(fault.Invalid("the URL has a user, who would be sent in the same header; remove one of the two"), settingAuthorization)
		}
		c.authorization, endpoint.URL.User = httpcall.Basic(user.Username(), password), nil
	}
	_, token, _ := strings.Cut(c.authorization, " ")
	secrets := append(strings.Fields(strings.ReplaceAll(settings[settingSigningSecret], secretPrefix, "")), c.authorization, token, password)
	for _, values := range endpoint.URL.Query() {
		for _, text := range values {
			if len(text) >= minTokenLength {
				secrets = append(secrets, text)
			}
		}
	}
	c.quoter = httpcall.NewQuoter(slices.Concat(secrets, pathSecrets(endpoint.URL), []string{endpoint.URL.RawQuery})...)
	return c, nil
}

// pathSecrets returns the path and its longer parts, as an answer may repeat them and they may be the endpoint's only credential.
func pathSecrets(address *url.URL) (secrets []string) {
	for _, path := range []string{address.Path, address.EscapedPath()} {
		if path != "/" {
			secrets = append(secrets, path)
		}
		for part := range strings.SplitSeq(path, "/") {
			if len(part) >= minTokenLength {
				secrets = append(secrets, part)
			}
		}
	}
	return secrets
}

func requireUpTo(settings connector.Settings, name string, most int) error {
	if n := settings.Int(name); n < 1 || n > most {
		return fault.At(fault.Invalid("give a number from 1 to %d", most), name)
	}
	return nil
}

func parseSigningKeys(text string) (keys [][]byte, err error) {
	for secret := range strings.FieldsSeq(text) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
		if err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
			return nil, fault.Invalid("write %s and then %d to %d random bytes in Base64, such as the output of: openssl rand -base64 32",
				secretPrefix, minKeyBytes, maxKeyBytes)
		}
		keys = append(keys, key)
	}
	return keys, nil
}
