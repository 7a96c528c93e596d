package sqlserver

import (
	"cmp"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	settingURL            = "url"
	settingPassword       = "password"
	settingSchema         = "schema"
	settingAuthentication = "authentication"
	settingTenant         = "tenant_id"
	settingClient         = "client_id"
	settingEncryption     = "encryption"
	settingCertificate    = "ca_certificate"

	authSQL              = "sql"
	authServicePrincipal = "service_principal"
	authManagedIdentity  = "managed_identity"
	authDefault          = "default_credential"

	encryptVerified   = "verified"
	encryptStrict     = "strict"
	encryptUnverified = "unverified"
	encryptOff        = "off"

	exampleURL = "sqlserver://user@host:1433?database=crm"
)

func declaredSettings() []connector.Setting {
	return []connector.Setting{
		{
			Name: settingURL, Title: "URL", Kind: connector.KindURL, Required: true,
			Help: "Where the database is, as " + exampleURL + ".",
		},
		{
			Name: settingPassword, Title: "Password", Kind: connector.KindText, Secret: true,
			Help: "The user's password, or the service principal's client secret. It replaces one in the URL.",
		},
		{
			Name: settingSchema, Title: "Schema", Kind: connector.KindText, Default: "dbo",
			Help: "The schema that gets the tables. It must exist.",
		},
		{
			Name: settingAuthentication, Title: "Authentication", Kind: connector.KindChoice, Default: authSQL,
			Choices: []string{authSQL, authServicePrincipal, authManagedIdentity, authDefault},
			Help:    "How to sign in: as the SQL login in the URL, or with Microsoft Entra.",
		},
		{
			Name: settingTenant, Title: "Tenant ID", Kind: connector.KindText, Advanced: true,
			Help: "The Microsoft Entra tenant of the service principal.",
		},
		{
			Name: settingClient, Title: "Client ID", Kind: connector.KindText, Advanced: true,
			Help: "The client ID of the service principal, or of a user-assigned managed identity.",
		},
		{
			Name: settingEncryption, Title: "Encryption", Kind: connector.KindChoice, Default: encryptVerified,
			Choices: []string{encryptVerified, encryptStrict, encryptUnverified, encryptOff},
			Help:    "verified checks the server's certificate, strict also needs TDS 8.0, and unverified takes any certificate.",
		},
		{
			Name: settingCertificate, Title: "CA certificate", Kind: connector.KindMultiline, Advanced: true,
			Help: "The certificates to trust, in PEM form, instead of the system's.",
		},
	}
}

// urlParameters lists the allowed parameters. It omits those that make the driver read the server's files, log rows or change the
// login.
var urlParameters = []string{msdsn.Database, msdsn.AppName, msdsn.HostNameInCertificate, msdsn.MultiSubnetFailover, msdsn.PacketSize}

// movedParameters are those that have a setting instead.
var movedParameters = map[string]string{
	msdsn.Password: settingPassword, "fedauth": settingAuthentication, msdsn.Certificate: settingCertificate,
	msdsn.Encrypt: settingEncryption, msdsn.TrustServerCertificate: settingEncryption,
}

var encryptionParameters = map[string]string{
	encryptVerified:   "encrypt=true&tlsmin=1.2",
	encryptStrict:     "encrypt=strict&tlsmin=1.2",
	encryptUnverified: "encrypt=true&tlsmin=1.2&trustservercertificate=true",
	encryptOff:        "encrypt=disable",
}

func parseSettings(settings connector.Settings) (msdsn.Config, error) {
	config, err := parseURL(settings[settingURL], encryptionParameters[settings[settingEncryption]])
	schemaErr := fault.At(rules.ValidateName("schema", settings[settingSchema]), settingSchema)
	if err != nil {
		return config, errors.Join(fault.At(err, settingURL), schemaErr)
	}
	if settings[settingAuthentication] == authSQL {
		config.Password = cmp.Or(settings[settingPassword], config.Password)
	}
	config.AppName = cmp.Or(config.Parameters[msdsn.AppName], "sluice")
	return config, errors.Join(schemaErr, checkSignIn(settings, config), fault.At(trust(settings[settingCertificate], config), settingCertificate))
}

// parseURL never quotes text in an error, because a malformed URL may have a password anywhere.
func parseURL(text, encryption string) (config msdsn.Config, err error) {
	malformed := fault.Invalid("write the URL as %s, and put the password in its own setting or percent-encode it", exampleURL)
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "sqlserver" || strings.Contains(parsed.EscapedPath(), "@") || parsed.Fragment != "" {
		return config, malformed
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return config, malformed
	}
	for name := range query {
		name = strings.ToLower(name)
		if setting := movedParameters[name]; setting != "" {
			return config, fault.Invalid("take %s out of the URL, and use the setting %s instead", name, setting)
		}
		if !slices.Contains(urlParameters, name) {
			return config, fault.Invalid("the URL has an unknown parameter%s (it can have %s)", fault.Suggest(name, urlParameters), strings.Join(urlParameters, ", "))
		}
	}
	if parsed.Hostname() == "" {
		return config, fault.Invalid("the URL names no host; write %s", exampleURL)
	}

	// A named instance's port is looked up.
	parsed.Path = strings.TrimSuffix(parsed.Path, "/")
	if parsed.Path == "" && parsed.Port() == "" {
		parsed.Host = net.JoinHostPort(parsed.Hostname(), defaultPort)
	}
	parsed.RawQuery = query.Encode() + "&" + encryption
	config, err = msdsn.Parse(parsed.String())
	if err != nil {
		return config, fault.Invalid("the URL cannot be used: %v", err)
	}
	if config.Database == "" {
		return config, fault.Invalid("the URL names no database (its path is for a named instance); write %s", exampleURL)
	}
	return config, nil
}

func checkSignIn(settings connector.Settings, config msdsn.Config) error {
	method := settings[settingAuthentication]
	var faults []error
	refuse := func(wrong bool, setting, message string) {
		if wrong {
			faults = append(faults, fault.At(fault.Invalid("authentication is %s, which %s", method, message), setting))
		}
	}
	const unused = "does not use this setting; clear it, or change authentication"
	principal := method == authServicePrincipal
	refuse(!principal && settings[settingTenant] != "", settingTenant, unused)
	refuse(!principal && method != authManagedIdentity && settings[settingClient] != "", settingClient, unused)
	if method == authSQL {
		// Require a user, or the driver on Windows would sign in as Sluice's own account.
		refuse(config.User == "", settingURL, "needs a user in the URL; write "+exampleURL)
		return errors.Join(faults...)
	}
	refuse(config.User != "" || config.Password != "", settingURL, "takes no user; remove it from the URL")
	refuse(!verifies(config), settingEncryption, "sends its token only to a verified server; choose verified or strict")
	refuse(!principal && !isAzureSQL(config.Host), settingURL,
		"signs in as the machine that runs Sluice, and so only to Azure SQL; use the server's name under database.windows.net, or choose service_principal")
	refuse(!principal && settings[settingPassword] != "", settingPassword, unused)
	refuse(principal && settings[settingPassword] == "", settingPassword, "needs the client secret here")
	refuse(principal && settings[settingTenant] == "", settingTenant, "needs the ID of the service principal's tenant here")
	refuse(principal && settings[settingClient] == "", settingClient, "needs the service principal's client ID here")
	return errors.Join(faults...)
}

func verifies(config msdsn.Config) bool {
	return config.TLSConfig != nil && !config.TLSConfig.InsecureSkipVerify
}

// trust makes config check the server against certificates, if there are any.
func trust(certificates string, config msdsn.Config) error {
	if certificates == "" {
		return nil
	}
	if !verifies(config) {
		return fault.Invalid("no certificate is checked with this encryption; clear the setting, or set encryption to verified")
	}
	config.TLSConfig.RootCAs = x509.NewCertPool()
	if !config.TLSConfig.RootCAs.AppendCertsFromPEM([]byte(certificates)) {
		return fault.Invalid("this is no PEM certificate; paste the text from -----BEGIN CERTIFICATE----- on")
	}
	return nil
}
