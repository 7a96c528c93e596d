package target

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

// addressSettings are those, besides URLs, that say which server gets the credentials or how they are protected on the way.
var addressSettings = []string{
	"host", "hostname", "port", "brokers", "bootstrap_servers", "region", "storage_account", "tenant_id",
	"tls", "security_protocol", "encryption", "ca_certificate", "sasl_mechanism", "authentication",
}

// harmlessParameters are the URL parameters that are known not to affect the Address. Any other parameter is part of it.
var harmlessParameters = []string{
	"user", "dbname", "database", "application_name", "app name", "options", "connect_timeout", "packet size",
	"prefix", "ssetype", "kmskeyid", "request_checksum_calculation",
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "postgres": "5432", "postgresql": "5432"}

// Address identifies the servers that settings lead to, and how the connection to them is protected.
// A secret that was given for one address is not sent to another. It is "" for settings that reach no server.
func Address(spec connector.Spec, settings connector.Settings) string {
	parts := url.Values{}
	for _, setting := range spec.Settings {
		text := settings[setting.Name]
		switch {
		case strings.EqualFold(text, setting.Default):
			continue
		case setting.Kind == connector.KindURL:
			text = splitURL(spec, text).address()
		case !slices.Contains(addressSettings, setting.Name):
			continue
		case setting.Kind != connector.KindMultiline:
			// Neither letter case nor the order of brokers matters.
			text = strings.Join(slices.Sorted(strings.SplitSeq(strings.ToLower(strings.ReplaceAll(text, " ", "")), ",")), ",")
		}
		text = strings.TrimSpace(text)
		if text != "" {
			parts.Set(setting.Name, text)
		}
	}
	return parts.Encode()
}

// address is the URL's part of an Address.
func (u secretURL) address() string {
	if u.parsed == nil {
		return u.text
	}
	scheme := u.parsed.Scheme
	if scheme == "" {
		return "" // It is a folder.
	}
	server := scheme + "://" + u.parsed.Opaque + strings.ToLower(u.parsed.Host)
	if u.parsed.Port() == "" {
		server += ":" + defaultPorts[scheme]
	}
	switch scheme {
	case "http", "https":
		return server
	case "sqlserver":
		server += strings.TrimSuffix(u.parsed.Path, "/") // The path names an instance, which has a port of its own.
	}
	parameters := slices.DeleteFunc(slices.Clone(u.publicParameters), func(parameter string) bool {
		return slices.Contains(harmlessParameters, strings.ToLower(parameterName(parameter)))
	})
	// The sort is stable because the order of a repeated parameter's values decides which one is used.
	slices.SortStableFunc(parameters, func(a, b string) int { return cmp.Compare(parameterName(a), parameterName(b)) })
	return server + "?" + strings.Join(parameters, "&")
}

// leadsElsewhere reports whether the new settings could send rows to someone else. This is stricter than comparing Locations. A
// Location ignores standby servers, TLS and a webhook's query, so that changing those does not reprocess.
func (t *Target) leadsElsewhere(old *Target) bool {
	if t.Spec.Name != old.Spec.Name || t.Location != old.Location || Address(t.Spec, t.given) != Address(old.Spec, old.given) {
		return true
	}
	if !isWebhook(t.Spec) {
		return false
	}
	_, query, _ := strings.Cut(t.given[httpcall.SettingURL], "?")
	_, oldQuery, _ := strings.Cut(old.given[httpcall.SettingURL], "?")
	return query != oldQuery
}

// authorizeLocation refuses a change of location unless the caller may read records. It also records whether the caller may, for
// mayReceive. old is nil for a new target.
func (t *Target) authorizeLocation(ctx context.Context, old *Target) error {
	if old != nil && !t.leadsElsewhere(old) {
		t.locatedByReader = old.locatedByReader
		return nil
	}
	denial := access.MayReadRecords(ctx)
	t.locatedByReader = denial == nil
	if old == nil {
		return nil // A new target gets no rows until mayReceive allows it.
	}
	return fault.About(denial, "changing where a target's rows go")
}

// mayReceive refuses to send rows to a target unless the caller, or the person who chose its location, may read records.
// Otherwise someone without that right could create a target, point a stream at it, and read the rows there.
func (t *Target) mayReceive(ctx context.Context) error {
	if t.locatedByReader {
		return nil
	}
	return fault.About(access.MayReadRecords(ctx), "sending to target %q, whose location was chosen by someone who cannot read records", t.Name)
}
