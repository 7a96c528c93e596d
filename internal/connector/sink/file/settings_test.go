package file_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/base/fault"
	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/sink/file"
)

// secret is Base64, as an Azure key has to be.
const secret = "c2VjcmV0"

func locate(t *testing.T, exportDir string, settings connector.Settings) (string, error) {
	t.Helper()
	return file.Connector{ExportDir: exportDir}.Locate(place{settings: settings}.resolve(t, nil))
}

func TestLocateNamesOnlyThePlace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sales := filepath.Join(dir, "sales")
	for want, spellings := range map[string][]connector.Settings{
		dir: {{"url": "."}, {"url": dir}},
		sales: {
			{"url": "sales"}, {"url": "./sales/"}, {"url": sales}, {"url": "file://" + sales},
			{"url": "sales", "format": "parquet", "schedule": "hourly", "time_zone": "Asia/Tokyo", "name_pattern": "x"},
		},
		"s3://exports/a/b": {{"url": "s3://exports/a/b/?region=eu-west-1"}, {"url": "S3://exports/a?prefix=b/", "access_key_id": "id", "secret_access_key": secret}},
		"s3://exports?endpoint=http://127.0.0.1:9000": {
			{"url": "s3://exports?endpoint=http://127.0.0.1:9000&use_path_style=true"}, {"url": "s3://exports/", "endpoint": "http://127.0.0.1:9000/"},
		},
		"azblob://exports/a?endpoint=https://acme.blob.core.windows.net": {
			{"url": "azblob://exports/a?storage_account=acme", "account_key": secret},
			{"url": "azblob://exports/a", "storage_account": "acme", "sas_token": "?sv=1&sig=" + secret},
			{"url": "azblob://exports/a", "connection_string": "AccountName=acme;AccountKey=" + secret},
		},
	} {
		for _, settings := range spellings {
			location, err := locate(t, dir, settings)
			require.NoError(t, err, settings)
			require.Equal(t, want, location)
		}
	}
}

func TestAWrongSettingIsNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, c := range []struct{ url, setting, text, message string }{
		{"", "url", "../x", "outside the export directory"},
		{"", "url", dir + "-other", "outside the export directory"},
		{"", "url", "gs://exports", "s3://bucket/prefix"},
		{"", "url", "s3:exports", "s3://bucket/prefix"},
		{"", "url", "s3:/exports", "name of a bucket"},
		{"", "url", "s3://127.0.0.1:9000/exports", "goes in endpoint"},
		{"", "url", "s3://id:" + secret + "@exports", "cannot hold credentials"},
		{"", "url", "s3://exports/a/../b", "prefix"},
		{"", "url", "s3://exports?regoin=x", `did you mean "region"`},
		{"", "url", "s3://exports?profile=admin", "unknown parameter"},
		{"", "url", "s3://exports?use_path_style=maybe", "true or false"},
		{"", "url", "s3://exports?ssetype=rot13", "aws:kms"},
		{"", "url", "s3://exports?endpoint=127.0.0.1", "https://host:port"},
		{"", "url", "azblob://exports?sig=" + secret, "unknown parameter"},
		{"s3://exports", "endpoint", "http://id:" + secret + "@127.0.0.1", "without credentials"},
		{"s3://exports", "region", "EU (Frankfurt)", "eu-central-1"},
		{"azblob://exports?storage_account=acme", "account_key", secret + "!", "Base64"},
		{"azblob://exports?storage_account=acme", "sas_token", secret, "sig="},
		{"azblob://exports", "connection_string", secret, "AccountName="},
		{"x", "schedule", "monthly", "hourly, daily, weekly"},
		{"x", "schedule", "0 0 0 * * *", "5 fields"},
		{"x", "schedule", "@every 1s", "not a schedule"},
		{"x", "schedule", "0 25 * * *", "above maximum"},
		{"x", "schedule", "TZ=UTC", "time_zone"},
		{"x", "schedule", "0 0 30 2 *", "never fires"},
		{"x", "schedule", ", , * * *", "never fires"},
		{"x", "time_zone", "Berlin", "Europe/Berlin"},
		{"x", "time_zone", "Local", "Europe/Berlin"},
	} {
		settings := connector.Settings{"url": c.url}
		settings[c.setting] = c.text
		_, err := locate(t, dir, settings)
		requireFault(t, err, c.message, c.setting)
		require.NotContains(t, err.Error(), secret)
	}
	_, err := locate(t, dir, connector.Settings{"url": "s3://exports", "access_key_id": "id"})
	requireFault(t, err, "needs its secret", "secret_access_key")
	_, err = locate(t, "", connector.Settings{"url": "sales"})
	requireFault(t, err, "--export-dir", "url")
}

func TestTheSettingThatAServerRefusesIsNamed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ place, setting, text string }{
		{"s3", "access_key_id", "unknown"},
		{"s3", "secret_access_key", secret},
		{"azure", "account_key", secret},
		{"azure", "url", "azblob://no-such-container"},
	} {
		t.Run(c.place+"/"+c.setting, func(t *testing.T) {
			t.Parallel()
			target := places[c.place](t).connect(t, connector.Settings{c.setting: c.text})
			_, exportErr := target.Export(t.Context(), notes, "run", "out", repeat(manyParts, longRow, func() error { return nil }))
			for _, err := range []error{target.Check(t.Context()), exportErr} {
				requireFault(t, err, "the server answered 40", c.setting)
				require.NotContains(t, err.Error(), secret)
			}
		})
	}
}

// SeaweedFS gives none of these answers: it has no regions, and creates a missing bucket.
func TestOtherAnswersOfS3AreExplained(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status        int
		code, setting string
	}{
		{http.StatusNotFound, "NoSuchBucket", "url"},
		{http.StatusBadRequest, "AuthorizationHeaderMalformed", "region"},
		{http.StatusBadRequest, "ExpiredToken", "session_token"},
		{http.StatusForbidden, "AccessDenied", "access_key_id"},
		{http.StatusConflict, "OperationAborted", ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", c.code, secret)
		}))
		t.Cleanup(server.Close)
		p := place{settings: connector.Settings{"url": "s3://exports", "endpoint": server.URL, "access_key_id": "id", "secret_access_key": secret}}
		err := p.connect(t, nil).Check(t.Context())
		require.ErrorContains(t, err, c.code)
		require.NotContains(t, err.Error(), secret)
		if c.setting == "" {
			require.Empty(t, fault.List(err), "a passing condition is no setting's fault")
		} else {
			requireFault(t, err, c.code, c.setting)
		}
	}
}

func TestAzureTakesATokenOrAConnectionString(t *testing.T) {
	t.Parallel()
	p := newAzure(t)
	token := func(permissions sas.ContainerPermissions) connector.Settings {
		signed, err := azureClient(t).GetSASURL(permissions, time.Now().Add(time.Hour), nil)
		require.NoError(t, err)
		_, query, _ := strings.Cut(signed, "?")
		return connector.Settings{"account_key": "", "sas_token": query}
	}
	requireFault(t, p.connect(t, token(sas.ContainerPermissions{Read: true})).Check(t.Context()), "403", "sas_token")
	target := p.connect(t, token(sas.ContainerPermissions{Read: true, Write: true, Delete: true}))
	require.NoError(t, target.Check(t.Context()))
	require.NoError(t, p.connect(t, connector.Settings{
		"account_key": "", "storage_account": "", "endpoint": "",
		"connection_string": "AccountName=" + azureAccount + ";AccountKey=" + azureKey + ";BlobEndpoint=" + p.settings["endpoint"],
	}).Check(t.Context()))

	if p.outage != nil {
		p.outage.Cut()
		err := target.Check(t.Context())
		require.Error(t, err)
		require.Empty(t, fault.List(err))
		require.NotContains(t, err.Error(), "sig=")
	}
}

func TestTheServersS3CredentialsApplyWhenNoneIsSet(t *testing.T) {
	p := newS3(t)
	t.Setenv("AWS_ACCESS_KEY_ID", s3KeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", s3Secret)
	query := url.Values{"endpoint": {p.settings["endpoint"]}, "region": {s3Region}, "use_path_style": {"true"}}
	p.settings = connector.Settings{"url": p.settings["url"] + "?" + query.Encode()}
	require.NoError(t, p.connect(t, nil).Check(t.Context()))
}

func TestTheServersAzureCredentialsApplyToItsOwnAccount(t *testing.T) {
	p := newAzure(t)
	t.Setenv("AZURE_STORAGE_ACCOUNT", azureAccount)
	t.Setenv("AZURE_STORAGE_KEY", azureKey)
	p.settings = connector.Settings{"url": p.settings["url"], "endpoint": p.settings["endpoint"]}
	require.NoError(t, p.connect(t, nil).Check(t.Context()))
	_, err := locate(t, "", p.resolve(t, connector.Settings{"storage_account": "another"}))
	requireFault(t, err, "needs credentials", "account_key")

	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "sig="+secret)
	_, err = locate(t, "", p.settings)
	requireFault(t, err, "needs credentials", "account_key")
}

func TestTheServersSessionTokenGoesOnlyToTheServersEndpoint(t *testing.T) {
	var tokens atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") == secret {
			tokens.Add(1)
		}
	}))
	defer server.Close()
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "key")
	t.Setenv("AWS_SESSION_TOKEN", secret)
	p := place{settings: connector.Settings{"url": "s3://exports", "endpoint": server.URL}}
	require.ErrorContains(t, p.connect(t, nil).Check(t.Context()), "temporary credentials")
	require.Zero(t, tokens.Load())

	t.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	require.NoError(t, p.connect(t, nil).Check(t.Context()))
	require.Positive(t, tokens.Load())
}
