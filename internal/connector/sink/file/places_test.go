package file_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/s3blob"

	"github.com/sluice/sluice/internal/connector"
	"github.com/sluice/sluice/internal/connector/connectortest"
	"github.com/sluice/sluice/internal/testing/pgtest"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	m.Run()
}

// place is an empty folder or prefix, and a view of it that does not go through the connector.
type place struct {
	exportDir string
	settings  connector.Settings
	files     fs.FS
	outage    connectortest.Switch
}

var places = map[string]func(testing.TB) place{"folder": newFolder, "s3": newS3, "azure": newAzure}

func inEveryPlace(t *testing.T, run func(t *testing.T, p place)) {
	t.Helper()
	for name, start := range places {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, start(t))
		})
	}
}

func (p place) list(tb testing.TB) (names []string) {
	tb.Helper()
	entries, err := fs.ReadDir(p.files, ".")
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(tb, err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (p place) read(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := fs.ReadFile(p.files, name)
	require.NoError(tb, err)
	return data
}

func newFolder(tb testing.TB) place { return folderUnder(tb.TempDir()) }

func folderUnder(exportDir string) place {
	path := filepath.Join(exportDir, rand.Text(), "Größe")
	return place{exportDir: exportDir, settings: connector.Settings{"url": path}, files: os.DirFS(path)}
}

func serverAt(tb testing.TB, variable string) string {
	tb.Helper()
	if os.Getenv(variable) == "" {
		pgtest.Missing(tb, variable+" is not set; see docs/connectors/file.md")
	}
	return os.Getenv(variable)
}

var (
	s3Bucket       = cmp.Or(os.Getenv("SLUICE_TEST_S3_BUCKET"), "sluice-test")
	s3Region       = cmp.Or(os.Getenv("SLUICE_TEST_S3_REGION"), "us-east-1")
	s3KeyID        = os.Getenv("SLUICE_TEST_S3_ACCESS_KEY_ID")
	s3Secret       = os.Getenv("SLUICE_TEST_S3_SECRET_ACCESS_KEY")
	azureContainer = cmp.Or(os.Getenv("SLUICE_TEST_AZURE_CONTAINER"), "sluice-test")
	azureAccount   = os.Getenv("SLUICE_TEST_AZURE_ACCOUNT")
	azureKey       = os.Getenv("SLUICE_TEST_AZURE_KEY")

	creatingBucket sync.Mutex
)

func s3Client(tb testing.TB) *s3.Client {
	tb.Helper()
	return s3.New(s3.Options{
		BaseEndpoint: aws.String(serverAt(tb, "SLUICE_TEST_S3_ENDPOINT")), Region: s3Region, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(s3KeyID, s3Secret, ""),
	})
}

func newS3(tb testing.TB) place {
	tb.Helper()
	client := s3Client(tb)
	creatingBucket.Lock()
	defer creatingBucket.Unlock()
	if _, err := client.HeadBucket(tb.Context(), &s3.HeadBucketInput{Bucket: &s3Bucket}); err != nil {
		_, err = client.CreateBucket(tb.Context(), &s3.CreateBucketInput{Bucket: &s3Bucket})
		require.NoError(tb, err)
	}
	bucket, err := s3blob.OpenBucket(tb.Context(), client, s3Bucket, nil)
	require.NoError(tb, err)
	return prefixIn(tb, bucket, "s3://"+s3Bucket, *client.Options().BaseEndpoint,
		connector.Settings{"region": s3Region, "access_key_id": s3KeyID, "secret_access_key": s3Secret})
}

func azureClient(tb testing.TB) *container.Client {
	tb.Helper()
	endpoint := serverAt(tb, "SLUICE_TEST_AZURE_ENDPOINT")
	key, err := container.NewSharedKeyCredential(azureAccount, azureKey)
	require.NoError(tb, err)
	client, err := container.NewClientWithSharedKeyCredential(endpoint+"/"+azureContainer, key, nil)
	require.NoError(tb, err)
	return client
}

func newAzure(tb testing.TB) place {
	tb.Helper()
	client := azureClient(tb)
	if _, err := client.Create(tb.Context(), nil); !bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
		require.NoError(tb, err)
	}
	bucket, err := azureblob.OpenBucket(tb.Context(), client, nil)
	require.NoError(tb, err)
	return prefixIn(tb, bucket, "azblob://"+azureContainer, os.Getenv("SLUICE_TEST_AZURE_ENDPOINT"),
		connector.Settings{"storage_account": azureAccount, "account_key": azureKey})
}

// prefixIn takes a new prefix, and empties it when the test ends. A server without TLS is put behind a proxy.
func prefixIn(tb testing.TB, bucket *blob.Bucket, bucketURL, endpoint string, settings connector.Settings) place {
	tb.Helper()
	prefix := rand.Text() + "/Größe"
	bucket = blob.PrefixedBucket(bucket, prefix+"/")
	bucket.SetIOFSCallback(func() (context.Context, *blob.ReaderOptions) { return context.Background(), nil })
	p := place{settings: settings, files: bucket}
	tb.Cleanup(func() {
		for _, name := range p.list(tb) {
			require.NoError(tb, bucket.Delete(context.Background(), name))
		}
		require.NoError(tb, bucket.Close())
	})
	server, err := url.Parse(endpoint)
	require.NoError(tb, err)
	if server.Scheme == "http" {
		proxy := connectortest.NewProxy(tb, "tcp", server.Host)
		server.Host, p.outage = proxy.Address(), proxy
	}
	settings["url"], settings["endpoint"] = bucketURL+"/"+prefix, server.String()
	return p
}
