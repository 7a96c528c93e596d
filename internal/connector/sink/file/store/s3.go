package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob/s3blob"

	"github.com/sluice/sluice/internal/connector"
)

const (
	schemeS3     = "s3"
	abortTimeout = 10 * time.Second
)

// s3Parameters are gocloud's URL parameters, without those such as profile and role that would choose among the server's own
// identities.
var s3Parameters = []string{
	settingRegion, "use_path_style", "s3ForcePathStyle", "hostname_immutable", "disable_https", "accelerate", "dualstack", "fips",
	"ssetype", "kmskeyid", "request_checksum_calculation", "awssdk",
}

var regionName = regexp.MustCompile(`^[A-Za-z0-9-]*$`)

type s3Location struct {
	address
	load    []func(*config.LoadOptions) error
	options s3blob.Options

	hasKeys bool

	hostStyle, pathStyle, noHTTPS, accelerate bool
}

func parseS3(parsed *url.URL, settings connector.Settings) (Location, error) {
	a, err := parseAddress(parsed, settings, s3Parameters...)
	if err != nil {
		return nil, err
	}
	p := &s3Location{address: a}
	region := a.option(settings, settingRegion)
	p.load = append(p.load, config.WithRegion(region), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)))
	if !regionName.MatchString(region) {
		err = invalid(settingRegion, "write the region as a name such as eu-central-1")
	}
	return p, errors.Join(err, p.parseCredentials(settings), p.parseFlags(), p.parseUploadOptions())
}

func (p *s3Location) parseCredentials(settings connector.Settings) error {
	id, secret, token := settings[settingAccessKeyID], settings[settingSecretKey], settings[settingSessionToken]
	switch {
	case id == "" && secret+token != "":
		return invalid(settingAccessKeyID, "the secret needs its access key ID; set it, or remove the secrets to use the server's credentials")
	case id != "" && secret == "":
		return invalid(settingSecretKey, "the access key ID needs its secret; set it, or remove the ID to use the server's credentials")
	case id != "":
		p.hasKeys = true
		p.load = append(p.load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, token)))
	}
	return nil
}

func (p *s3Location) parseFlags() error {
	var faults []error
	flag := func(names ...string) bool {
		on, err := p.flag(false, names...)
		faults = append(faults, err)
		return on
	}
	styles := []string{"use_path_style", "s3ForcePathStyle", "hostname_immutable"}
	p.pathStyle = flag(styles...)
	if !p.pathStyle {
		p.hostStyle = slices.ContainsFunc(styles, p.query.Has)
	}
	p.noHTTPS, p.accelerate = flag("disable_https"), flag("accelerate")
	if flag("dualstack") {
		p.load = append(p.load, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	if flag("fips") {
		p.load = append(p.load, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	return errors.Join(faults...)
}

func (p *s3Location) parseUploadOptions() error {
	p.options.KMSEncryptionID = p.query.Get("kmskeyid")
	if name := p.query.Get("ssetype"); name != "" {
		known := types.ServerSideEncryption("").Values()
		i := slices.IndexFunc(known, func(t types.ServerSideEncryption) bool { return strings.EqualFold(string(t), name) })
		if i < 0 {
			return invalid(settingURL, "the parameter ssetype must be one of %v", known)
		}
		p.options.EncryptionType = known[i]
	}
	switch strings.ToLower(p.query.Get("request_checksum_calculation")) {
	case "":
	case "when_supported":
		p.load = append(p.load, config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenSupported))
	case "when_required":
		p.load = append(p.load, config.WithRequestChecksumCalculation(aws.RequestChecksumCalculationWhenRequired))
	default:
		return invalid(settingURL, "the parameter request_checksum_calculation must be when_supported or when_required")
	}
	return nil
}

func (p *s3Location) Open(ctx context.Context) (Store, error) {
	loaded, err := config.LoadDefaultConfig(ctx, p.load...)
	if err != nil {
		return nil, fmt.Errorf("read the server's AWS configuration: %w", err)
	}
	client := s3.NewFromConfig(loaded, func(o *s3.Options) {
		if p.endpoint != "" {
			if !p.hasKeys && p.endpoint != strings.TrimRight(aws.ToString(o.BaseEndpoint), "/") {
				o.Credentials = withoutSessionToken(o.Credentials)
			}
			o.BaseEndpoint = &p.endpoint
		}
		// Few servers other than Amazon's have a host name for each bucket.
		o.UsePathStyle = p.pathStyle || o.BaseEndpoint != nil && !p.hostStyle
		o.UseAccelerate, o.EndpointOptions.DisableHTTPS = p.accelerate, p.noHTTPS
	})
	options := p.options
	options.RequestChecksumCalculation = loaded.RequestChecksumCalculation
	blobs, err := s3blob.OpenBucket(ctx, client, p.bucket, &options)
	if err != nil {
		return nil, err
	}
	// The uploader tries this itself, but in the context that has ended.
	abort := func(ended context.Context, key string, uploadErr error) {
		upload, ok := errors.AsType[transfermanager.MultipartUploadError](uploadErr)
		if !ok {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), abortTimeout)
		defer cancel()
		// If this fails too, the parts stay as they would after a crash.
		_, _ = client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &p.bucket, Key: &key, UploadId: new(upload.UploadID())})
	}
	return &bucket{address: p.address, blobs: blobs, answerIn: s3Answer, abort: abort}, nil
}

// withoutSessionToken refuses temporary credentials. A key only signs a request, but a session token is sent as it is.
func withoutSessionToken(provider aws.CredentialsProvider) aws.CredentialsProviderFunc {
	return func(ctx context.Context) (aws.Credentials, error) {
		found, err := provider.Retrieve(ctx)
		if found.SessionToken != "" {
			return aws.Credentials{}, invalid(settingAccessKeyID, "the server's temporary credentials are not sent to a target's endpoint; "+
				"give the target its own keys, or name the endpoint in the server's AWS_ENDPOINT_URL_S3")
		}
		return found, err
	}
}

func s3Answer(err error) (answer, bool) {
	response, ok := errors.AsType[*awshttp.ResponseError](err)
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !ok || !refused {
		return answer{}, false
	}
	a := answer{status: response.HTTPStatusCode(), code: refusal.ErrorCode()}
	switch a.code {
	case "NoSuchBucket":
		a.setting, a.fix = settingURL, "create the bucket, or name another"
	case "InvalidAccessKeyId":
		a.setting, a.fix = settingAccessKeyID, "enter an access key that the server knows"
	case "SignatureDoesNotMatch":
		a.setting, a.fix = settingSecretKey, "enter the secret of this access key"
	case "ExpiredToken", "InvalidToken":
		a.setting, a.fix = settingSessionToken, "enter a current token"
	case "AccessDenied", "Forbidden":
		a.setting, a.fix = settingAccessKeyID, "allow this key to put, get and delete objects under the prefix"
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		a.setting, a.fix = settingRegion, "enter the bucket's region"
	}
	return a, true
}
