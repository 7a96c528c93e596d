package target

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/shared/httpcall"
)

// keyLength is the length from which a value in a webhook's query is taken for a key.
const keyLength = 16

var secretParameter = regexp.MustCompile(`(?i)pass|pwd|secret|token|jwt|credential|auth(orization)?$|key$|^sig(nature)?$|^code$`)

func isWebhook(spec connector.Spec) bool { return spec.Name == httpcall.WebhookConnector }

// secretURL is a URL taken apart into what can be shown and what cannot.
type secretURL struct {
	text string
	// parsed is nil if text is no URL. A connector refuses that, unless it is a path.
	parsed                             *url.URL
	publicParameters, secretParameters []string
	// A webhook's URL is often all that is needed to call it, and its parts have no agreed names.
	isWebhook bool
	// userIsSecret is set where a user name on its own is a token.
	userIsSecret bool
}

func splitURL(spec connector.Spec, text string) secretURL {
	u := secretURL{text: text, isWebhook: isWebhook(spec)}
	u.parsed, _ = url.Parse(text)
	if u.parsed == nil {
		return u
	}
	u.userIsSecret = u.isWebhook && u.parsed.User != nil && u.password() == ""
	for _, parameter := range u.parameters() {
		_, text, _ := strings.Cut(parameter, "=")
		if !isEmptied(parameter) && (secretParameter.MatchString(parameterName(parameter)) || u.isWebhook && len(text) >= keyLength) {
			u.secretParameters = append(u.secretParameters, parameter)
		} else {
			u.publicParameters = append(u.publicParameters, parameter)
		}
	}
	return u
}

func (u secretURL) parameters() []string {
	return strings.FieldsFunc(u.parsed.RawQuery, func(r rune) bool { return r == '&' })
}

func parameterName(parameter string) string {
	escaped, _, _ := strings.Cut(parameter, "=")
	if name, err := url.QueryUnescape(escaped); err == nil {
		return name
	}
	return escaped
}

// isEmptied reports whether a parameter is written as "name=", which removes a stored secret.
func isEmptied(parameter string) bool {
	_, text, hasValue := strings.Cut(parameter, "=")
	return hasValue && text == ""
}

// hasPassword also counts an empty one, which removes a stored password.
func (u secretURL) hasPassword() bool {
	if u.parsed == nil {
		return false
	}
	_, has := u.parsed.User.Password()
	return has
}

func (u secretURL) password() string {
	password, _ := u.parsed.User.Password()
	return password
}

func (u secretURL) public() string {
	if !u.hasPassword() && !u.userIsSecret && u.secretParameters == nil {
		return u.text
	}
	public := *u.parsed
	public.RawQuery = strings.Join(u.publicParameters, "&")
	if u.userIsSecret {
		public.User = nil
	} else if u.hasPassword() {
		public.User = url.User(public.User.Username())
	}
	return public.String()
}

// urlEdit is a URL that a user has entered to replace a stored one.
type urlEdit struct {
	typed, stored secretURL
	// moved says that the settings have another Address now, and newPassword that one is given in its own setting.
	moved, newPassword bool
}

// merge returns the typed URL with the stored secrets that it lacks. It refuses if one of them was given for another address.
func (e urlEdit) merge() (string, error) {
	if e.typed.parsed == nil || e.stored.public() == e.stored.text {
		return e.typed.text, nil
	}
	if !e.moved && e.typed.text == e.stored.public() && (!e.newPassword || !e.stored.hasPassword()) {
		return e.stored.text, nil
	}
	user, userErr := e.user()
	query, queryErr := e.query()
	if err := errors.Join(userErr, queryErr); err != nil {
		return "", err
	}
	merged := *e.typed.parsed
	merged.User, merged.RawQuery = user, query
	if merged == *e.typed.parsed {
		return e.typed.text, nil
	}
	return merged.String(), nil
}

// changesEndpoint reports whether the address has changed. For a webhook, a new path counts too, since its keys belong to the
// path.
func (e urlEdit) changesEndpoint() bool {
	return e.moved || e.typed.isWebhook && e.typed.parsed.Path != e.stored.parsed.Path
}

func (e urlEdit) user() (*url.Userinfo, error) {
	typed, stored := e.typed.parsed.User, e.stored.parsed.User
	switch {
	case e.stored.userIsSecret && typed == nil && e.changesEndpoint():
		return nil, fault.Invalid("the stored user name in the URL is a secret, and %s; write it in the URL again, or write only @ before the host to remove it", notSent)
	case e.stored.userIsSecret && typed == nil:
		return stored, nil
	case e.stored.userIsSecret && typed.String() == "":
		return nil, nil
	case e.stored.password() == "" || e.newPassword || e.typed.hasPassword() || typed == nil:
		return typed, nil
	case e.moved || typed.Username() != stored.Username():
		return nil, fault.Invalid("the stored password in the URL %s, nor for another user; give it again, or write user:@host to remove it", notSent)
	}
	return stored, nil
}

func (e urlEdit) query() (string, error) {
	parameters := e.typed.parameters()
	var faults []error
	for _, stored := range e.stored.secretParameters {
		name := parameterName(stored)
		isNamed := func(parameter string) bool { return parameterName(parameter) == name }
		switch {
		case slices.ContainsFunc(e.typed.parameters(), isNamed):
			parameters = slices.DeleteFunc(parameters, func(parameter string) bool { return isNamed(parameter) && isEmptied(parameter) })
		case name == passwordSetting && e.newPassword:
		case e.changesEndpoint():
			faults = append(faults, fault.Invalid("the URL's stored parameter %s %s; give it again, or write %[1]s= to remove it", name, notSent))
		default:
			parameters = append(parameters, stored)
		}
	}
	return strings.Join(parameters, "&"), errors.Join(faults...)
}
