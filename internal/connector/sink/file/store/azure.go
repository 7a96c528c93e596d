package store

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/sluice/sluice/internal/connector"
)

const schemeAzure = "azblob"

// azureCredentials has the secrets, of which the first that is set is used.
type azureCredentials struct{ key, token, connectionString string }

type azureLocation struct {
	address
	client *container.Client
	// credential is the setting to blame when the server denies access.
	credential string
}

func parseAzure(parsed *url.URL, settings connector.Settings) (Location, error) {
	a, err := parseAddress(parsed, settings, settingAccount, "domain", "protocol", "localemu")
	if err != nil {
		return nil, err
	}
	p := &azureLocation{address: a}
	account := a.option(settings, settingAccount)
	secrets := azureCredentials{settings[settingAccountKey], settings[settingSASToken], settings[settingConnectionString]}
	if secrets == (azureCredentials{}) {
		secrets = p.serversCredentials(account)
	}
	options := &container.ClientOptions{}
	options.Retry = policy.RetryOptions{MaxRetries: 2, RetryDelay: 200 * time.Millisecond, TryTimeout: requestTimeout}
	switch {
	case secrets.key != "" || secrets.token != "":
		err = p.signIn(account, secrets, options)
	case secrets.connectionString != "":
		err = p.signInByString(secrets.connectionString, options)
	default:
		err = invalid(settingAccountKey, "Azure needs credentials, and the server has none for this account; set %s, %s or %s",
			settingAccountKey, settingSASToken, settingConnectionString)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// serversCredentials returns the credentials in the server's environment, if they are for the account. Whoever receives a token
// can reuse it, so tokens are not sent to an endpoint or domain that a target chooses.
func (p *azureLocation) serversCredentials(account string) (secrets azureCredentials) {
	if account != "" && account != azureblob.NewDefaultServiceURLOptions().AccountName {
		return secrets
	}
	secrets.key = os.Getenv("AZURE_STORAGE_KEY")
	if p.endpoint == "" && !p.query.Has("domain") {
		secrets.token, secrets.connectionString = os.Getenv("AZURE_STORAGE_SAS_TOKEN"), os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
	}
	return secrets
}

func (p *azureLocation) signIn(account string, secrets azureCredentials, options *container.ClientOptions) (err error) {
	service := azureblob.NewDefaultServiceURLOptions()
	service.AccountName, service.SASToken = cmp.Or(account, service.AccountName), ""
	if service.AccountName == "" && (p.endpoint == "" || secrets.key != "") {
		return invalid(settingAccount, "Azure needs the name of the storage account; set it")
	}
	if p.endpoint == "" {
		service.StorageDomain = cmp.Or(p.query.Get("domain"), service.StorageDomain)
		service.Protocol = cmp.Or(p.query.Get("protocol"), service.Protocol)
		service.IsLocalEmulator, err = p.flag(service.IsLocalEmulator, "localemu")
		if err != nil {
			return err
		}
		endpoint, err := azureblob.NewServiceURL(service)
		if err != nil {
			return invalid(settingURL, "the account has no address (%v); correct %s, domain and protocol, or set %s", err, settingAccount, settingEndpoint)
		}
		p.endpoint = string(endpoint)
	}

	containerURL := p.endpoint + "/" + p.bucket
	if secrets.key == "" {
		token := strings.TrimPrefix(secrets.token, "?")
		if fields, err := url.ParseQuery(token); err != nil || fields.Get("sig") == "" || strings.ContainsAny(token, " \t\r\n#?") {
			return invalid(settingSASToken, "enter only the token's parameters, as in sv=…&sp=rwd&sig=…")
		}
		p.credential = settingSASToken
		p.client, err = container.NewClientWithNoCredential(containerURL+"?"+token, options)
		return err
	}
	key, err := container.NewSharedKeyCredential(service.AccountName, secrets.key)
	if err != nil {
		return invalid(settingAccountKey, "the key is not Base64; copy it whole from the account's access keys")
	}
	p.credential = settingAccountKey
	p.client, err = container.NewClientWithSharedKeyCredential(containerURL, key, options)
	return err
}

// signInByString signs in with a connection string. It hides the SDK's errors, which may quote the string.
func (p *azureLocation) signInByString(connectionString string, options *container.ClientOptions) error {
	malformed := invalid(settingConnectionString, "write it as AccountName=…;AccountKey=…, as the account's access keys show it")
	client, err := container.NewClientFromConnectionString(connectionString, p.bucket, options)
	if err != nil {
		return malformed
	}
	at, err := url.Parse(client.URL())
	if err != nil || at.Host == "" {
		return malformed
	}
	endpoint := at.Scheme + "://" + at.Host + strings.TrimSuffix(at.Path, "/"+p.bucket)
	if p.endpoint != "" && p.endpoint != endpoint {
		return invalid(settingEndpoint, "the connection string leads to %s; remove the endpoint or the string", endpoint)
	}
	p.client, p.endpoint, p.credential = client, endpoint, settingConnectionString
	return nil
}

func (p *azureLocation) Open(ctx context.Context) (Store, error) {
	blobs, err := azureblob.OpenBucket(ctx, p.client, nil)
	if err != nil {
		return nil, err
	}
	return &bucket{address: p.address, blobs: blobs, answerIn: p.answerIn}, nil
}

func (p *azureLocation) answerIn(err error) (answer, bool) {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return answer{}, false
	}
	a := answer{status: response.StatusCode, code: response.ErrorCode}
	switch {
	case a.code == "ContainerNotFound":
		a.setting, a.fix = settingURL, "create the container, or name another"
	case a.status == http.StatusForbidden || a.status == http.StatusUnauthorized:
		a.setting, a.fix = p.credential, "enter current credentials of this account that may read, write and delete"
	}
	return a, true
}
