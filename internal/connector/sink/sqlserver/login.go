package sqlserver

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
)

const (
	loginTimeout = 15 * time.Second
	// tokenScope is fixed. The driver's azuread package would fetch a token for any scope that the server names, which would let
	// that server act as Sluice anywhere in Azure.
	tokenScope = "https://database.windows.net/.default"
)

// newCredential returns nil for a SQL login. It asks for no token yet.
func newCredential(settings connector.Settings) (azcore.TokenCredential, error) {
	var credential azcore.TokenCredential
	var err error
	setting := settingAuthentication
	switch settings[settingAuthentication] {
	case authServicePrincipal:
		setting = settingTenant
		credential, err = azidentity.NewClientSecretCredential(settings[settingTenant], settings[settingClient], settings[settingPassword], nil)
	case authManagedIdentity:
		options := &azidentity.ManagedIdentityCredentialOptions{}
		if client := settings[settingClient]; client != "" {
			options.ID = azidentity.ClientID(client)
		}
		credential, err = azidentity.NewManagedIdentityCredential(options)
	case authDefault:
		credential, err = azidentity.NewDefaultAzureCredential(nil)
	}
	if err != nil {
		return nil, fault.At(fault.Invalid("Microsoft Entra sign-in cannot be set up: %v", err), setting)
	}
	return credential, nil
}

// login is a driver.Connector that gives up in time, and explains a refusal.
type login struct {
	config     msdsn.Config
	credential azcore.TokenCredential
}

func newLogin(settings connector.Settings) (l login, err error) {
	l.config, err = parseSettings(settings)
	if err == nil {
		l.credential, err = newCredential(settings)
	}
	return l, err
}

func (login) Driver() driver.Driver { return &mssql.Driver{} }

func (l login) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	// The driver's handshake ignores the context, so a timeout has to close its socket.
	abandoned, abandon := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, abandon)()

	config := l.config
	config.TLSConfig = config.TLSConfig.Clone() // The driver writes to it.
	opener := mssql.NewConnectorConfig(config)
	if l.credential != nil {
		opener, _ = mssql.NewSecurityTokenConnector(config, l.token) // It fails only without a function.
	}
	opener.Dialer = dialer{abandoned}
	conn, err := opener.Connect(ctx)
	if err != nil {
		return nil, l.explain(errors.Join(ctx.Err(), err))
	}
	return conn, nil
}

func (l login) token(ctx context.Context) (string, error) {
	token, err := l.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{tokenScope}})
	return token.Token, err
}

// dialer closes its connections when abandoned ends.
type dialer struct{ abandoned context.Context }

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(d.abandoned, func() { _ = conn.Close() })
	}
	return conn, err
}

// explain turns a refusal to let the user in into a fault.
func (l login) explain(err error) error {
	at := func(setting, format string, args ...any) error {
		return fault.At(fault.Invalid(format, args...), setting)
	}
	entra, failed := errors.AsType[*azidentity.AuthenticationFailedError](err)
	// The driver keeps only the text of its TLS errors.
	_, certificate, untrusted := strings.Cut(err.Error(), "failed to verify certificate: ")
	switch {
	case failed && entra.RawResponse != nil && (entra.RawResponse.StatusCode == http.StatusBadRequest || entra.RawResponse.StatusCode == http.StatusUnauthorized):
		return at(settingAuthentication, "Microsoft Entra gave no token; correct tenant_id, client_id or the secret: %v", entra)
	case failed:
	case untrusted:
		return at(settingEncryption, "the server's certificate is not trusted (%s); set ca_certificate, use the certificate's host name, or set encryption to unverified", certificate)
	case strings.Contains(err.Error(), "server does not support encryption"):
		return at(settingEncryption, "the server does not offer encryption; give it a certificate, or set encryption to off")
	case hasError(err, errorCannotOpenDatabase, errorOtherDatabase, errorUnknownDatabase):
		return at(settingURL, "%s Correct the database in the URL, or give the login a user in it", message(err))
	case hasError(err, errorFirewall):
		return at(settingURL, "%s", message(err))
	case hasError(err, errorsOfLogin...) && l.credential != nil:
		return at(settingAuthentication, "%s In the database, run: create user [the identity's name] from external provider", message(err))
	case hasError(err, errorsOfLogin...):
		return at(settingPassword, "%s Correct the password, or the user in the URL", message(err))
	}
	return fmt.Errorf("sign in to SQL Server: %w", err)
}
