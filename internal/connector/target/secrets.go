package target

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

// passwordSetting is the setting that can be given in place of a password in the URL.
const passwordSetting = "password"

// notSent is the middle of each sentence that asks for a secret again.
const notSent = "is not sent to a new address or with other TLS settings"

// Settings is what can be shown of a target's settings.
type Settings struct {
	Location string
	// Properties are the given settings without secrets.
	Properties map[string]string
	// Secrets names the settings that have one.
	Secrets []string
}

// Settings returns what the caller may see of a target's settings.
func (s *Service) Settings(ctx context.Context, t *Target) (Settings, error) {
	if err := access.Require(ctx, access.Targets, access.Informed); err != nil {
		return Settings{}, err
	}
	return t.shown().For(t.Spec, func() error { return access.RequireChange(ctx, s.pool, t.Resource()) })
}

// For takes a webhook's path and query out of the settings if mayChange refuses the caller.
func (s Settings) For(spec connector.Spec, mayChange func() error) (Settings, error) {
	address, given := s.Properties[httpcall.SettingURL]
	if !isWebhook(spec) || !given {
		return s, nil
	}
	switch err := mayChange(); {
	case err == nil:
		return s, nil
	case !fault.Has(err, fault.CodeForbidden):
		return Settings{}, err
	}
	s.Location, s.Properties = httpcall.HidePath(s.Location), maps.Clone(s.Properties)
	s.Properties[httpcall.SettingURL] = httpcall.HidePath(address)
	return s, nil
}

// PublicLocation returns the Location with a webhook's path hidden. Use it in messages, which anyone may read.
func (t *Target) PublicLocation() string {
	if isWebhook(t.Spec) {
		return httpcall.HidePath(t.Location)
	}
	return t.Location
}

func (t *Target) shown() Settings {
	shown := Hide(t.Spec, t.given)
	shown.Location = t.Location
	return shown
}

// Hide takes the secrets out of settings.
func Hide(spec connector.Spec, settings connector.Settings) Settings {
	shown := Settings{Properties: map[string]string{}}
	for _, setting := range spec.Settings {
		text, given := settings[setting.Name]
		if !given {
			continue
		}
		public := text
		if setting.Kind == connector.KindURL {
			public = splitURL(spec, text).public()
		}
		if setting.Secret || public != text {
			shown.Secrets = append(shown.Secrets, setting.Name)
		}
		if !setting.Secret {
			shown.Properties[setting.Name] = public
		}
	}
	return shown
}

// KeepSecrets returns given with the stored secrets that it leaves out, and without empty settings.
// It refuses to keep a secret if the settings have another Address now. A fault's path is a setting's name.
func KeepSecrets(spec connector.Spec, given, stored connector.Settings) (connector.Settings, error) {
	merged := connector.Settings{}
	maps.Copy(merged, given)
	if err := restorePath(spec, merged, stored); err != nil {
		return nil, err
	}
	moved := Address(spec, merged) != Address(spec, stored)
	var faults []error
	// A password given one way replaces the one that was stored the other way.
	newPassword := given[passwordSetting] != ""
	for _, setting := range spec.Settings {
		if text := merged[setting.Name]; setting.Kind == connector.KindURL && text != "" {
			edit := urlEdit{typed: splitURL(spec, text), stored: splitURL(spec, stored[setting.Name]), moved: moved, newPassword: newPassword}
			kept, err := edit.merge()
			merged[setting.Name], faults = kept, append(faults, fault.At(err, setting.Name))
			newPassword = newPassword || edit.typed.hasPassword()
		}
	}
	for _, setting := range spec.Settings {
		_, mentioned := given[setting.Name]
		switch {
		case !setting.Secret || mentioned || stored[setting.Name] == "" || setting.Name == passwordSetting && newPassword:
		case moved:
			faults = append(faults, fault.At(fault.Invalid("the stored secret %s; give it again, or remove it", notSent), setting.Name))
		default:
			merged[setting.Name] = stored[setting.Name]
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	maps.DeleteFunc(merged, func(_, text string) bool { return text == "" })
	return merged, nil
}

// restorePath puts a webhook's stored path and query back into a URL that was shown without them.
func restorePath(spec connector.Spec, given, stored connector.Settings) error {
	typed := given[httpcall.SettingURL]
	if !isWebhook(spec) || !strings.Contains(typed, httpcall.HiddenPath) {
		return nil
	}
	public := splitURL(spec, stored[httpcall.SettingURL]).public()
	if typed != httpcall.HidePath(public) {
		return fault.At(fault.Invalid("%s stands for a path that was not shown; give the whole URL", httpcall.HiddenPath), httpcall.SettingURL)
	}
	given[httpcall.SettingURL] = public
	return nil
}

// StoredLocation is the Location as the database has it. A webhook's path can be its secret, so only a digest is kept.
func (t *Target) StoredLocation() string {
	if isWebhook(t.Spec) {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(t.Location)))
	}
	return t.Location
}

// audited is the definition as the audit log has it.
func (t *Target) audited() Input {
	in := t.input()
	if isWebhook(t.Spec) {
		in.Properties[httpcall.SettingURL] = httpcall.HidePath(in.Properties[httpcall.SettingURL])
	}
	return in
}
