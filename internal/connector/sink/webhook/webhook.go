// Package webhook is the http connector: it posts events to an endpoint, signed by the Standard Webhooks scheme.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
	"github.com/sluice/sluice/internal/connector/shared/tlssetting"
)

const (
	settingURL           = httpcall.SettingURL
	settingAuthorization = "authorization"
	settingSigningSecret = "signing_secret"
	settingBatchSize     = "batch_size"
	settingTimeout       = "timeout_seconds"
	settingHealthCheck   = "health_check"

	checkStatus    = "status"
	checkAnyAnswer = "any_answer"

	maxBatchSize = 1000
	// maxTimeoutSeconds is inside the minute that the engine gives a batch.
	maxTimeoutSeconds = 55
	maxNameBytes      = 255
)

// Connector is the http connector.
type Connector struct{}

// Spec implements connector.Connector.
func (Connector) Spec() connector.Spec {
	return connector.Spec{
		Name:          httpcall.WebhookConnector,
		Title:         "HTTP endpoint",
		Description:   "Posts batches of events as JSON, signed by the Standard Webhooks scheme. Delivery is at least once.",
		ContainerKind: "endpoint",
		NameSetting:   "name",
		InfiniteTimes: true,
		Modes:         []connector.Mode{connector.EventLog},
		Settings: []connector.Setting{
			{
				Name: settingURL, Title: "URL", Kind: connector.KindURL, Required: true,
				Help: "Where to post events, as https://host/path.",
			},
			{
				Name: settingAuthorization, Title: "Authorization", Kind: connector.KindText, Secret: true,
				Help: "The whole value of the Authorization header, such as Bearer and a token.",
			},
			{
				Name: settingSigningSecret, Title: "Signing secret", Kind: connector.KindText, Secret: true,
				Help: "Signs each request: whsec_ and then 24 to 64 random bytes in Base64. To rotate, give two with a space between.",
			},
			{
				Name: settingBatchSize, Title: "Batch size", Kind: connector.KindInteger, Default: "100", Advanced: true,
				Help: "The most events in one request, up to 1,000.",
			},
			{
				Name: settingTimeout, Title: "Timeout in seconds", Kind: connector.KindInteger, Default: "15", Advanced: true,
				Help: "How long to wait for an answer, up to 55.",
			},
			{
				Name: settingHealthCheck, Title: "Health check", Kind: connector.KindChoice, Advanced: true,
				Choices: []string{checkStatus, checkAnyAnswer}, Default: checkStatus,
				Help: "How to judge the answer to a HEAD request. Choose any_answer for an endpoint that answers all but POST with 401, 403 or 500.",
			},
			tlssetting.CA,
		},
		OptionalBuiltins: true,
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
	faults := []error{connector.CheckMembers(container)}
	name := container.Name
	if name == "" || len(name) > maxNameBytes || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
		faults = append(faults, fault.At(fault.Invalid(
			"the name is sent in a header; give 1 to %d bytes, without control characters or a space at either end", maxNameBytes), "name"))
	}
	if len(container.Columns) == 0 {
		faults = append(faults, fault.At(fault.Invalid("an event needs at least one field; export one"), "columns"))
	}
	return errors.Join(faults...)
}

// Connect implements connector.Connector.
func (Connector) Connect(_ context.Context, settings connector.Settings) (connector.Target, error) {
	config, err := parseSettings(settings)
	if err != nil {
		return nil, err
	}
	return &target{config: config, client: &http.Client{
		Transport: config.endpoint.Transport(),
		Timeout:   time.Duration(settings.Int(settingTimeout)) * time.Second,
		// Follow no redirect: it would take the events and the credentials elsewhere, or turn the POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}
